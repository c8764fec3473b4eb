"""θ'Gθ for a block-diagonal symmetric G, and its gradient, in one pass over half of G.

Ten seasons of Gram matrices do not fit in cache, so reading them is the whole cost of NUTS.
"""

import inspect
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.compile import optdb
from pytensor.gradient import DisconnectedType, disconnected_type
from pytensor.graph import Apply, Op, node_rewriter
from pytensor.graph.rewriting.basic import in2out
from pytensor.link.numba.dispatch.basic import register_funcify_default_op_cache_key


def quadratic_form(blocks: Sequence[np.ndarray], vector: pt.TensorVariable) -> pt.TensorVariable:
    packed = np.concatenate([block[np.triu_indices_from(block)] for block in blocks])
    lengths = np.concatenate([np.arange(len(block), 0, -1) for block in blocks])
    return Quadratic()(pt.constant(packed), pt.constant(lengths), vector)[0]


class Quadratic(Op):
    """(θ'Gθ, Gθ), given G's rows from the diagonal on and the length of each."""

    __props__ = ()

    def make_node(self, *inputs: pt.TensorVariable) -> Apply:
        return Apply(self, inputs, [pt.dscalar(), pt.dvector()])

    def perform(self, node: Apply, inputs: Sequence[np.ndarray], outputs: list[list[Any]]) -> None:
        outputs[0][0], outputs[1][0] = _quadratic(*inputs)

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


@numba.njit(fastmath={"reassoc", "contract"})
def _quadratic(
    packed: np.ndarray, lengths: np.ndarray, vector: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    packed, vector = np.ascontiguousarray(packed), np.ascontiguousarray(vector)
    product, start = np.zeros(len(vector)), 0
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


@register_funcify_default_op_cache_key(Quadratic)
def _compiled(op: Quadratic, **_: object) -> tuple[Callable[..., object], int]:
    """The number joins PyTensor's cache key, so that an edited kernel is compiled afresh."""
    return _quadratic, zlib.crc32(inspect.getsource(_quadratic.py_func).encode())


@node_rewriter([Quadratic])
def _as_plain_products(graph: object, node: Apply) -> list[pt.TensorVariable]:
    """The same in plain operations, for back ends that cannot run Numba's kernel."""
    packed, lengths, vector = node.inputs
    products, start, entry = [], 0, 0
    while start < len(lengths.data):
        size = lengths.data[start]
        block, upper = np.zeros((size, size)), np.triu_indices(size)
        block[upper] = block.T[upper] = packed.data[entry : entry + len(upper[0])]
        products.append(block @ vector[start : start + size])
        start, entry = start + size, entry + len(upper[0])
    product = pt.concatenate(products)
    return [vector @ product, product]


optdb.register("bayesrapm_quadratic", in2out(_as_plain_products), "jax", "mlx", position=0)
