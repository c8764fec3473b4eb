"""A faster compiler for NUTS, and the only code that uses private parts of nutpie and PyTensor.

It is imported only if `HAS_TESTED_VERSIONS`. It improves on nutpie's compiler in two ways:

- nutpie builds the number of variables into the C function that it calls, and compiles that again
  in every process. Ours reads sizes and data from a table, so Numba's cache on disk can keep it.
- PyTensor's elementwise loops take an entry at a time. A `Loop` is written from the same scalar
  graph in a form that Numba turns into vector instructions, so any likelihood in PyMC gains.
"""

import inspect
import sys
import warnings
import zlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
import pyarrow as pa
import pymc as pm
import pytensor.scalar as ps
import pytensor.tensor as pt
import xarray as xr
from numba import types
from pytensor.compile import get_mode, optdb
from pytensor.graph import (
    Apply,
    FunctionGraph,
    Op,
    ancestors,
    clone_replace,
    node_rewriter,
    rewrite_graph,
)
from pytensor.graph.rewriting.basic import in2out
from pytensor.graph.traversal import toposort
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS, compile_numba_function_src
from pytensor.link.numba.dispatch import basic as dispatch
from pytensor.link.utils import fgraph_to_python
from pytensor.tensor.elemwise import Elemwise
from pytensor.tensor.math import All, Sum

from bayesrapm.sampling import elementary
from bayesrapm.sampling.graphs import Graph, Tensor, cache_by_graph, compile_in_numpy

_DOUBLES = types.CPointer(types.double)
# The statuses are nutpie's: it treats any positive one as a divergence.
_CALLBACK = """
def log_density(size, point, gradient, value, address):
    table = carray(address, {entries}, np.int64)
    arguments = ({arguments},)
    try:
        found, slope = function(*arguments)
    except Exception:
        return 1
    value[0], finite = found.item(), np.isfinite(found.item())
    for entry in range(size):
        gradient[entry] = slope[entry]
        finite &= np.isfinite(slope[entry])
    return 0 if finite else 3
"""

_VECTOR_LOOPS = "bayesrapm_vector_loops"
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


def compile_model(model: pm.Model, start: dict[str, np.ndarray]) -> Any:
    """What `nutpie.sample` takes. Its draws are one vector: the value variables, end to end.

    Each chain begins within 1 of `start`, which has an array for each value variable.
    """
    from nutpie.compile_pymc import CompiledPyMCModel  # slow to import, and `build` can do without

    graph, values = Graph.of(model.value_vars, [model.logp()])
    prepare, callback = _compile_density(graph)
    arrays = [np.asarray(each, order="C") for each in prepare(*values)]
    variables = list(start.values())
    centre = np.concatenate([each.ravel() for each in variables], dtype=float)
    offsets = centre.itemsize * np.cumsum([0, *(each.size for each in variables)])[:-1]
    addresses = [*offsets, *(each.ctypes.data for each in arrays)]
    places = zip(addresses, [*variables, *arrays], strict=True)
    size = len(centre)
    return CompiledPyMCModel(
        compiled_logp_func=callback,
        compiled_expand_func=_compile_copy(),
        initial_point_func=lambda seed: centre + np.random.default_rng(seed).uniform(-1, 1, size),
        user_data=np.array([n for place, each in places for n in (place, *each.shape)], np.int64),
        shared_data=dict(enumerate(arrays)),  # the table holds only their addresses
        shared_var_keys={},
        shape_info=(["point"], [slice(size)], [(size,)]),
        n_expanded=size,
        logp_func=None,
        expand_func=None,
        dims={},
        _n_dim=size,
        _shapes={"point": (size,)},
        _coords={},
    )


def read_raw_trace(
    raw: Any, start: dict[str, np.ndarray], draws: int
) -> tuple[list[np.ndarray], xr.Dataset]:
    """Each value variable by chain and draw, and the statistics that are one number for each.

    nutpie's own conversion copies the tuning too, which adds an eighth to one season's sampling.
    """
    points, stats = ([*map(pa.record_batch, chains)] for chains in raw.get_arrow_trace())
    shape = len(stats), draws
    kept = np.stack([chain[-draws:].column(0).flatten().to_numpy() for chain in points])
    ends = np.cumsum([each.size for each in start.values()])
    parts = np.split(kept.reshape(*shape, -1), ends[:-1], axis=-1)
    values = [
        part.reshape(shape + each.shape).astype(each.dtype, copy=False)
        for part, each in zip(parts, start.values(), strict=True)
    ]

    table = pa.Table.from_batches([chain[-draws:] for chain in stats])
    found = {}
    for field, column in zip(table.schema, table.columns, strict=True):
        if not pa.types.is_nested(field.type):
            whole = column.fill_null(0) if pa.types.is_integer(field.type) else column
            found[field.name] = ("chain", "draw"), whole.to_numpy().reshape(shape).copy()
    return values, xr.Dataset(found)


def register_cached_kernel(kind: type[Op]) -> None:
    """Have Numba run such an op's `kernel`, and keep graphs that use it in its cache on disk."""
    register = dispatch.register_funcify_default_op_cache_key(kind)
    register(lambda op, **_: (op.kernel, _source_checksum(op.kernel)))


def _source_checksum(function: Any, written: str = "") -> int:
    """A number for a key in the cache on disk, so that edited or moved code is compiled afresh.

    It covers the function's whole module and any source that was `written` around it. It covers
    the names of that module and this one too, because Numba imports them to load what it kept.
    """
    module = sys.modules[function.__module__]
    return zlib.crc32(
        f"{__name__} {module.__name__} {inspect.getsource(module)} {written}".encode()
    )


@cache_by_graph
def _compile_density(graph: Graph) -> tuple[Callable[..., list[np.ndarray]], Any]:
    """A function that works out what depends on the data alone, and the callback that reads it."""
    logp = rewrite_graph(graph.outputs[0], include=["canonicalize", "stabilize"])
    fixed = {each: each.type() for each in _find_fixed_parts(logp, graph)}
    prepare = compile_in_numpy(graph.data, list(fixed))
    # The sampler's point is in double precision, whatever the variables are in.
    doubles = {each: each.type.clone(dtype="float64")() for each in graph.variables}
    logp = clone_replace(logp, fixed | {v: double.astype(v.dtype) for v, double in doubles.items()})
    gradient = pt.concatenate([each.ravel() for each in pt.grad(logp, [*doubles.values()])])
    inputs = [*doubles.values(), *fixed.values()]
    mode = get_mode("NUMBA").including(_VECTOR_LOOPS)
    function = pm.pytensorf.compile(inputs, [logp, gradient], mode=mode).vm.jit_fn
    return prepare, _compile_callback(function, inputs, len(doubles))


def _find_fixed_parts(logp: Tensor, graph: Graph) -> list[Tensor]:
    """The largest parts of `logp` that depend on its data, and not on its variables."""
    moving, of_data = set(graph.variables), set(graph.data)
    for node in toposort([logp]):
        for known in (moving, of_data):
            if not known.isdisjoint(node.inputs):
                known.update(node.outputs)
    fixed = {each for each in of_data - moving if isinstance(each.type, pt.TensorType)}
    return [each for each in ancestors([logp], blockers=fixed) if each in fixed]


def _compile_callback(function: Any, inputs: Sequence[Tensor], variables: int) -> Any:
    """Wrap a Numba function as the C function that nutpie calls, with its inputs from a table.

    For each input the table has an address and then a shape. The first few inputs are `variables`,
    whose address is an offset into the sampler's point.
    """
    from nutpie.compile_pymc import address_as_void_pointer

    arguments = []
    entry = 0
    for number, each in enumerate(inputs):
        base = "carray(point, size).ctypes.data + " if number < variables else ""
        shape = "".join(f"table[{entry + 1 + axis}], " for axis in range(each.ndim))
        dtype = f"np.{each.type.numpy_dtype.type.__name__.replace('bool', 'bool_')}"
        arguments.append(f"carray(pointer({base}np.uint64(table[{entry}])), ({shape}), {dtype})")
        entry += 1 + each.ndim
    source = _CALLBACK.format(entries=entry, arguments=", ".join(arguments))
    key = CACHED_SRC_FUNCTIONS.get(function.py_func)
    names = {"np": np, "carray": numba.carray, "pointer": address_as_void_pointer}
    written = compile_numba_function_src(
        source,
        "log_density",
        globals() | names | {"function": function},
        cache_key=key and f"{key}_{_source_checksum(_compile_callback, source)}",
    )
    signature = types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr)
    with warnings.catch_warnings():  # a large array in an author's prior only costs the cache
        warnings.filterwarnings("ignore", "Cannot cache compiled function", numba.NumbaWarning)
        return numba.cfunc(signature, cache=bool(key))(written)


@cache
def _compile_copy() -> Any:
    """nutpie's callback from a point to what is stored of it, which here is the point."""

    def copy(size: int, stored: int, point: Any, out: Any, address: Any) -> int:
        for entry in range(size):
            out[entry] = point[entry]
        return 0

    signature = types.int64(types.uint64, types.uint64, _DOUBLES, _DOUBLES, types.voidptr)
    return numba.cfunc(signature)(copy)


class Loop(Op):
    """A scalar graph over vectors. `kept` says of each output which of `_OUTPUTS` it is."""

    __props__ = ("scalar", "kept")

    def __init__(self, scalar: ps.Composite, kept: tuple[str, ...]) -> None:
        self.scalar = scalar
        self.kept = kept

    def make_node(self, *inputs: Tensor) -> Apply:
        each = Elemwise(self.scalar).make_node(*inputs).outputs
        reduced = {"sum": pt.dscalar, "all": pt.TensorType("bool", ())}
        outputs = [reduced.get(kept, v.type)() for kept, v in zip(self.kept, each, strict=True)]
        return Apply(self, inputs, outputs)

    def perform(self, node: Apply, inputs: Sequence[np.ndarray], outputs: list[Any]) -> None:
        raise NotImplementedError("Only Numba runs a Loop.")


@dispatch.register_funcify_and_cache_key(Loop)
def _compile_loop(op: Loop, node: Apply, **_: object) -> tuple[Any, str | None]:
    """The loop as a Numba function, and its key in the cache on disk."""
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
        op.scalar.fgraph, _compile_scalar, type_conversion_fn=dispatch.numba_typify
    )
    names = {"np": np, "scalar": dispatch.numba_njit(scalar, forceinline=True)}
    loop = dispatch.numba_njit(compile_numba_function_src(source, "loop", globals() | names))
    key = dispatch.numba_funcify_and_cache_key(op.scalar.fgraph)[1]
    return loop, key and f"{key}_{_source_checksum(elementary.exp, source)}"


def _compile_scalar(op: ps.ScalarOp, node: Apply, **_: object) -> Any:
    if op in elementary.KERNELS and node.inputs[0].dtype == "float64":
        return elementary.KERNELS[op]
    return dispatch.numba_funcify_ensure_cache(op, node=node)[0]


@node_rewriter([Elemwise])
def _rewrite_as_loop(graph: FunctionGraph, node: Apply) -> dict[Tensor, Tensor] | None:
    """Replace a fused operation on vectors, and any sums of its outputs, with one `Loop`."""
    if not isinstance(node.op.scalar_op, ps.Composite) or node.outputs[0].broadcastable != (False,):
        return None
    kept, replaced = zip(*(_find_use(graph, each) for each in node.outputs), strict=True)
    if kept.count("each") > _MOST_ARRAYS:
        return None
    outputs = Loop(node.op.scalar_op, kept)(*node.inputs, return_list=True)
    return dict(zip(replaced, outputs, strict=True))


def _find_use(graph: FunctionGraph, output: Tensor) -> tuple[str, Tensor]:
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
optdb.register(_VECTOR_LOOPS, in2out(_rewrite_as_loop), position=49.1)
