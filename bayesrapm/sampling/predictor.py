"""Zθ for the rows of stints, and its gradient.

A stint differs from the one before by a substitution or two. So Zθ is a running total of Dθ, where
D holds the changes from row to row, and has a third as many entries as Z.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph import Apply, Op
from scipy import sparse

from bayesrapm.sampling.graphs import Tensor, data
from bayesrapm.sampling.kernels import register


def sparse_product(matrix: sparse.csr_array, vector: Tensor, order: np.ndarray) -> Tensor:
    """matrix @ vector. It is fastest if each row is like the one before it in `order`."""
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
    changes, product, total = np.zeros(len(order)), np.empty(len(order)), 0.0
    for column, coefficient in enumerate(vector):
        for entry in range(starts[column], starts[column + 1]):
            changes[rows[entry]] += values[entry] * coefficient
    for place, row in enumerate(order):
        total += changes[place]
        product[row] = total
    return product


@numba.njit(fastmath={"reassoc", "contract"})
def _transposed_product(
    vector: np.ndarray, order: np.ndarray, starts: np.ndarray, rows: np.ndarray, values: np.ndarray
) -> np.ndarray:
    later, product, total = np.empty(len(order)), np.empty(len(starts) - 1), 0.0
    for place in range(len(order) - 1, -1, -1):
        total += vector[order[place]]
        later[place] = total
    for column in range(len(product)):
        total = 0.0
        for entry in range(starts[column], starts[column + 1]):
            total += values[entry] * later[rows[entry]]
        product[column] = total
    return product


register(SparseProduct)
