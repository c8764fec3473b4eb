"""The two products in which a gradient spends its time, as PyTensor operations.

Each has a `kernel` for Numba, and a `plain` form in PyTensor's own operations for the back ends
that cannot run one.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.compile import optdb
from pytensor.gradient import DisconnectedType, disconnected_type
from pytensor.graph import Apply, FunctionGraph, Op, node_rewriter
from pytensor.graph.rewriting.basic import in2out
from pytensor.link.numba.dispatch import numba_funcify
from scipy import sparse

from bayesrapm.sampling.graphs import HAS_TESTED_VERSIONS, Tensor, data


def quadratic_form(blocks: Sequence[np.ndarray], vector: Tensor) -> Tensor:
    """θ'Gθ for the symmetric G that has these `blocks` on its diagonal.

    Ten seasons of Gram matrices do not fit in cache, so reading them is the whole cost of NUTS.
    The value and its gradient take one pass over half of G.
    """
    packed = np.concatenate([block[np.triu_indices_from(block)] for block in blocks])
    lengths = np.concatenate([np.arange(len(block), 0, -1) for block in blocks])
    return Quadratic()(data(packed), data(lengths), vector)[0]


class Quadratic(Op):
    """(θ'Gθ, Gθ), given G's rows from the diagonal on and the length of each."""

    __props__ = ()

    def __init__(self) -> None:
        self.kernel = _quadratic

    def make_node(self, *inputs: Tensor) -> Apply:
        return Apply(self, inputs, [pt.dscalar(), pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[np.ndarray], outputs: list[list[Any]]) -> None:
        outputs[0][0], outputs[1][0] = self.kernel(*inputs)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[False, False], [False, False], [True, True]]

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        by_value, by_product = cotangents
        slope = pt.zeros_like(inputs[2])
        if not isinstance(by_value.type, DisconnectedType):
            slope += 2 * by_value * outputs[1]
        if not isinstance(by_product.type, DisconnectedType):
            slope += self(*inputs[:2], by_product)[1]
        return [disconnected_type(), disconnected_type(), slope]

    def plain(self, packed: Tensor, lengths: Tensor, vector: Tensor) -> list[Tensor]:
        products = []
        start = entry = 0
        while start < len(lengths.data):
            size = lengths.data[start]
            block = np.zeros((size, size))
            upper = np.triu_indices(size)
            block[upper] = block.T[upper] = packed.data[entry : entry + len(upper[0])]
            products.append(block @ vector[start : start + size])
            start += size
            entry += len(upper[0])
        product = pt.concatenate(products)
        return [vector @ product, product]


@numba.njit(fastmath={"reassoc", "contract"})
def _quadratic(
    packed: np.ndarray, lengths: np.ndarray, vector: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    packed, vector = np.ascontiguousarray(packed), np.ascontiguousarray(vector)
    product = np.zeros(len(vector))
    start = 0
    for row, length in enumerate(lengths):
        entries, own = packed[start + 1 : start + length], vector[row]
        others, sums = vector[row + 1 : row + length], product[row + 1 : row + length]
        total = packed[start] * own
        for column in range(length - 1):
            total += entries[column] * others[column]
            sums[column] += entries[column] * own
        product[row] += total
        start += length
    return np.array((product * vector).sum()), product


def sparse_product(matrix: sparse.csr_array, vector: Tensor, order: np.ndarray) -> Tensor:
    """Zθ for the rows of stints. It is fastest if each row is like the one before it in `order`.

    A stint differs from the one before by a substitution or two. So Zθ is a running total of Dθ,
    where D holds the changes from row to row, and has a third as many entries as Z.
    """
    steps = sparse.eye_array(len(order)) - sparse.eye_array(len(order), k=-1)
    changes = (steps.tocsr() @ matrix[order]).tocsc()
    # Unsigned indices spare Numba a test for negative ones at every entry.
    indices = (data(each.astype(np.uint32)) for each in (order, changes.indptr, changes.indices))
    return SparseProduct(transposed=False)(vector, *indices, data(changes.data))


class SparseProduct(Op):
    """Zθ or Z'r, given the vector, the order of the rows, and D by compressed columns."""

    __props__ = ("transposed",)

    def __init__(self, transposed: bool) -> None:
        self.transposed = transposed
        self.kernel = _transposed_product if transposed else _product

    def make_node(self, *inputs: Tensor) -> Apply:
        shape = (None,) if self.transposed else inputs[1].type.shape
        return Apply(self, inputs, [pt.tensor(dtype="float64", shape=shape)])

    def infer_shape(self, node: Apply, shapes: list[Any]) -> list[Any]:
        return [(shapes[2][0] - 1,) if self.transposed else shapes[1]]

    def perform(self, node: Apply, inputs: Sequence[np.ndarray], outputs: list[list[Any]]) -> None:
        outputs[0][0] = self.kernel(*inputs)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True]] + [[False]] * 4

    def pullback(self, inputs: list[Any], outputs: list[Any], cotangents: list[Any]) -> list[Any]:
        slope = SparseProduct(not self.transposed)(cotangents[0], *inputs[1:])
        return [slope, *(disconnected_type() for _ in inputs[1:])]

    def plain(
        self, vector: Tensor, order: Tensor, starts: Tensor, rows: Tensor, values: Tensor
    ) -> list[Tensor]:
        width = len(starts.data) - 1
        columns = np.repeat(np.arange(width), np.diff(starts.data))
        if self.transposed:
            later = pt.cumsum(vector[order][::-1])[::-1]
            return [pt.zeros(width)[columns].inc(values * later[rows])]
        changes = pt.zeros(order.shape)[rows].inc(values * vector[columns])
        return [pt.cumsum(changes)[np.argsort(order.data)]]


@numba.njit(fastmath={"reassoc", "contract"})
def _product(
    vector: np.ndarray, order: np.ndarray, starts: np.ndarray, rows: np.ndarray, values: np.ndarray
) -> np.ndarray:
    changes = np.zeros(len(order))
    for column, coefficient in enumerate(vector):
        for entry in range(starts[column], starts[column + 1]):
            changes[rows[entry]] += values[entry] * coefficient
    product = np.empty(len(order))
    total = 0.0
    for place, row in enumerate(order):
        total += changes[place]
        product[row] = total
    return product


@numba.njit(fastmath={"reassoc", "contract"})
def _transposed_product(
    vector: np.ndarray, order: np.ndarray, starts: np.ndarray, rows: np.ndarray, values: np.ndarray
) -> np.ndarray:
    later = np.empty(len(order))
    total = 0.0
    for place in range(len(order) - 1, -1, -1):
        total += vector[order[place]]
        later[place] = total
    product = np.empty(len(starts) - 1)
    for column in range(len(product)):
        total = 0.0
        for entry in range(starts[column], starts[column + 1]):
            total += values[entry] * later[rows[entry]]
        product[column] = total
    return product


@node_rewriter([Quadratic, SparseProduct])
def _to_plain(graph: FunctionGraph, node: Apply) -> list[Tensor]:
    return node.op.plain(*node.inputs)


optdb.register("bayesrapm_plain_products", in2out(_to_plain), "jax", "mlx", position=0)

for kind in (Quadratic, SparseProduct):
    if HAS_TESTED_VERSIONS:
        from bayesrapm.sampling.compile import register_cached_kernel

        register_cached_kernel(kind)
    else:
        numba_funcify.register(kind, lambda op, **_: op.kernel)
