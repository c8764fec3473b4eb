"""Elementwise work and its sums, as loops that Numba turns into vector instructions.

PyTensor's own loops take an entry at a time. These are written from the same scalar graph, so any
likelihood in PyMC gets them. They are used only where a mode includes `VECTOR_LOOPS`.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile import optdb
from pytensor.graph import Apply, FunctionGraph, Op, node_rewriter
from pytensor.graph.rewriting.basic import in2out
from pytensor.link.numba.cache import compile_numba_function_src
from pytensor.link.numba.dispatch import basic as dispatch
from pytensor.link.utils import fgraph_to_python
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import All, Sum

from bayesrapm.sampling import elementary
from bayesrapm.sampling.graphs import Tensor
from bayesrapm.sampling.kernels import version

VECTOR_LOOPS = "bayesrapm_vector_loops"

# LLVM must check that the arrays it writes do not overlap, and gives up if there are many.
_MOST_ARRAYS = 4
# How output {n} starts, takes in the value of each entry, and is returned.
_OUTPUTS = {
    "each": ("out{n} = np.empty(size, np.{dtype})", "out{n}[entry] = values[{n}]", "out{n}"),
    "sum": ("out{n} = 0.0", "out{n} += values[{n}]", "np.array(out{n})"),
    "all": ("out{n} = 0", "out{n} += not values[{n}]", "np.array(out{n} == 0)"),
}
_LOOP = """
def loop({inputs}):
    size = len({first})
    assert {same_lengths}
    {start}
    for entry in range(size):
        values = scalar({entries})
        {take}
    return {outputs}
"""


class Loop(Op):
    """A scalar graph over vectors. `kept` says of each output which of `_OUTPUTS` it is."""

    __props__ = ("scalar", "kept")

    def __init__(self, scalar: ps.Composite, kept: tuple[str, ...]) -> None:
        self.scalar, self.kept = scalar, kept

    def make_node(self, *inputs: Tensor) -> Apply:
        each = Elemwise(self.scalar).make_node(*inputs).outputs
        types = {"sum": pt.dscalar, "all": pt.TensorType("bool", ())}
        outputs = [types.get(kept, v.type)() for kept, v in zip(self.kept, each, strict=True)]
        return Apply(self, inputs, outputs)

    def perform(self, node: Apply, inputs: Sequence[np.ndarray], outputs: list[Any]) -> None:
        raise NotImplementedError("Only Numba runs a Loop.")


@dispatch.register_funcify_and_cache_key(Loop)
def _compiled(op: Loop, node: Apply, **_: object) -> tuple[Any, str | None]:
    long = {f"in{n}": not each.broadcastable[0] for n, each in enumerate(node.inputs)}
    vectors = [name for name in long if long[name]]
    lines = [
        [line.format(n=n, dtype=each.dtype.replace("bool", "bool_")) for line in _OUTPUTS[kept]]
        for n, (kept, each) in enumerate(zip(op.kept, node.outputs, strict=True))
    ]
    start, take, outputs = zip(*lines, strict=True)
    source = _LOOP.format(
        inputs=", ".join(long),
        first=vectors[0],
        same_lengths=" and ".join(f"len({name}) == size" for name in vectors),
        start="; ".join(start),
        entries=", ".join(f"{name}[{'entry' if long[name] else 0}]" for name in long),
        take="; ".join(take),
        outputs=", ".join(outputs),
    )
    scalar = fgraph_to_python(
        op.scalar.fgraph, _scalar_function, type_conversion_fn=dispatch.numba_typify
    )
    names = {"np": np, "scalar": dispatch.numba_njit(scalar, forceinline=True)}
    loop = dispatch.numba_njit(compile_numba_function_src(source, "loop", globals() | names))
    key = dispatch.numba_funcify_and_cache_key(op.scalar.fgraph)[1]
    return loop, key and f"{key}_{version(elementary.exp, source)}"


def _scalar_function(op: ps.ScalarOp, node: Apply, **_: object) -> Any:
    if op in elementary.KERNELS and node.inputs[0].dtype == "float64":
        return elementary.KERNELS[op]
    return dispatch.numba_funcify_ensure_cache(op, node=node)[0]


@node_rewriter([Elemwise])
def _as_loop(graph: FunctionGraph, node: Apply) -> dict[Tensor, Tensor] | None:
    if not isinstance(node.op.scalar_op, ps.Composite) or node.outputs[0].broadcastable != (False,):
        return None
    kept, replaced = zip(*(_use(graph, each) for each in node.outputs), strict=True)
    if kept.count("each") > _MOST_ARRAYS:
        return None
    outputs = Loop(node.op.scalar_op, kept)(*node.inputs, return_list=True)
    return dict(zip(replaced, outputs, strict=True))


def _use(graph: FunctionGraph, output: Tensor) -> tuple[str, Tensor]:
    """What the graph needs of an output, and the variable that holds that."""
    if len(graph.clients[output]) == 1:
        ((client, _),) = graph.clients[output]
        if isinstance(client.op, Sum | All) and not client.out.ndim:
            if isinstance(client.op, All):
                return "all", client.out
            if client.out.dtype == "float64":
                return "sum", client.out
    return "each", output


# After PyTensor has fused elementwise operations, and before it makes them work in place.
optdb.register(VECTOR_LOOPS, in2out(_as_loop), position=49.1)
