"""Data in a graph, and how what is compiled for one league's data serves the next.

Rewriting and compiling a graph takes far longer than sampling one season. So `fit` keeps the data
and its sizes out of the graph, which then depends only on the kind of model.
"""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.metadata import version
from typing import Any, Self

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile import Mode, SharedVariable
from pytensor.graph import Constant, RewriteDatabaseQuery, clone_replace, graph_replace
from pytensor.graph.traversal import toposort

type Tensor = pt.TensorVariable

# `compile.py` uses private parts of these packages, so it is imported only on the releases that it
# was tested with. The dev group of pyproject.toml holds the tests to the same ones.
_TESTED_VERSIONS = {"nutpie": "0.16.11", "pytensor": "3.4.1"}
HAS_TESTED_VERSIONS = all(version(name) == tested for name, tested in _TESTED_VERSIONS.items())

_AS_INPUTS = ContextVar("data_as_inputs", default=False)


def data(values: np.ndarray | float) -> Tensor:
    """Numbers that change with the stints: a constant, except under `data_as_inputs`.

    `pm.sample` needs the constant, since it spends a quarter of a second on each shared variable.
    """
    values = np.asarray(values, order="C")
    if not (_AS_INPUTS.get() and values.size):
        return pt.constant(values)
    # An axis broadcasts only if its type says that it has one entry.
    return pytensor.shared(values, shape=[1 if n == 1 else None for n in values.shape], borrow=True)


@contextmanager
def data_as_inputs() -> Iterator[None]:
    """Make `data` give shared variables, of no fixed size."""
    token = _AS_INPUTS.set(True)
    try:
        yield
    finally:
        _AS_INPUTS.reset(token)


def custom_dist(parameters: Sequence[Tensor | np.ndarray], **options: Any) -> Tensor:
    """`pm.CustomDist.dist`, made on stand-ins that are then replaced by the `parameters`.

    PyMC keeps what it is given for the life of the process, and parameters lead to all the data.
    """
    stand_ins = {each.type(): each for each in map(pt.as_tensor, parameters)}
    return graph_replace(pm.CustomDist.dist(*stand_ins, **options), stand_ins)


@dataclass(frozen=True)
class Graph:
    """`outputs` as a function of `variables` and `data`. Those of one `structure` are equal."""

    structure: Hashable
    variables: Sequence[Tensor] = field(compare=False)
    data: Sequence[Tensor] = field(compare=False)
    outputs: Sequence[Tensor] = field(compare=False)

    @classmethod
    def of(cls, variables: Sequence[Tensor], outputs: list[Tensor]) -> tuple[Self, list[Any]]:
        """The graph with an input in place of each shared variable, and the values of those."""
        nodes = list(toposort(outputs))
        used = dict.fromkeys([*(each for node in nodes for each in node.inputs), *outputs])
        shared = [each for each in used if isinstance(each, SharedVariable)]
        named = [*variables, *shared, *(each for node in nodes for each in node.outputs)]
        numbers = {each: number for number, each in enumerate(named)}

        def names(some: Sequence[Tensor]) -> Hashable:
            return tuple(v.signature() if isinstance(v, Constant) else numbers[v] for v in some)

        structure = (
            tuple(each.type for each in named),
            tuple((node.op, names(node.inputs)) for node in nodes),
            names(outputs),
            len(variables),
        )
        inputs = {each: each.type() for each in shared}
        graph = cls(structure, variables, list(inputs.values()), clone_replace(outputs, inputs))
        return graph, [each.get_value(borrow=True) for each in shared]


def cache_by_graph[T](compiler: Callable[[Graph], T]) -> Callable[[Graph], T]:
    """Keep what a compiler made of the latest few graphs. Their data is not kept with them."""
    return lru_cache(16)(compiler)


def compile_in_numpy(
    inputs: Sequence[Tensor], outputs: Sequence[Tensor]
) -> Callable[..., list[Any]]:
    """Compile quickly, to a function that threads can share. It may return its own inputs."""
    rewrites = RewriteDatabaseQuery(["fast_compile", "local_batched_matmul_to_core_matmul"])
    function = pytensor.function(
        [pytensor.In(each, borrow=True) for each in inputs],
        [pytensor.Out(each, borrow=True) for each in outputs],
        mode=Mode("py", rewrites),
        on_unused_input="ignore",
    )
    lock = threading.Lock()

    def call(*values: np.ndarray) -> list[Any]:
        with lock:
            return function(*values)

    return call
