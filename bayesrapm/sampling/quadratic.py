"""θ'Gθ for a block-diagonal symmetric G, and its gradient, in one pass over half of G.

Ten seasons of Gram matrices do not fit in cache, so reading them is the whole cost of NUTS.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import DisconnectedType, disconnected_type
from pytensor.graph import Apply, Op

from bayesrapm.sampling.graphs import Tensor, data
from bayesrapm.sampling.kernels import register


def quadratic_form(blocks: Sequence[np.ndarray], vector: Tensor) -> Tensor:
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
        products, start, entry = [], 0, 0
        while start < len(lengths.data):
            size = lengths.data[start]
            block, upper = np.zeros((size, size)), np.triu_indices(size)
            block[upper] = block.T[upper] = packed.data[entry : entry + len(upper[0])]
            products.append(block @ vector[start : start + size])
            start, entry = start + size, entry + len(upper[0])
        product = pt.concatenate(products)
        return [vector @ product, product]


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


register(Quadratic)
