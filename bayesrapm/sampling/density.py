"""A PyMC model's log density and gradient, as the C function that nutpie calls.

nutpie's own compiler builds the number of variables into that function, and compiles it again in
every process. This one reads sizes and data from a table, so Numba's cache on disk can keep it.
"""

import warnings
import zlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numba import types
from nutpie.compile_pymc import CompiledPyMCModel, address_as_void_pointer
from pytensor.compile import get_mode
from pytensor.graph import ancestors, clone_replace, rewrite_graph
from pytensor.graph.traversal import toposort
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS, compile_numba_function_src

from bayesrapm.sampling.graphs import Graph, Tensor, in_numpy, reused
from bayesrapm.sampling.loops import VECTOR_LOOPS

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


def for_nutpie(model: pm.Model, start: Sequence[np.ndarray]) -> CompiledPyMCModel:
    """A model whose draws are one vector: the value variables, end to end.

    Each chain begins within 1 of `start`, which has an array for each value variable.
    """
    graph, values = Graph.of(model.value_vars, [model.logp()])
    prepare, callback = _compiled(graph)
    arrays = [np.asarray(each, order="C") for each in prepare(*values)]
    centre = np.concatenate([each.ravel() for each in start], dtype=float)
    offsets = centre.itemsize * np.cumsum([0, *(each.size for each in start)])[:-1]
    places = zip([*offsets, *(each.ctypes.data for each in arrays)], [*start, *arrays], strict=True)
    size = len(centre)
    return CompiledPyMCModel(
        compiled_logp_func=callback,
        compiled_expand_func=_copier(),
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


@reused
def _compiled(graph: Graph) -> tuple[Callable[..., list[np.ndarray]], Any]:
    """A function that works out what depends on the data alone, and the callback that reads it."""
    logp = rewrite_graph(graph.outputs[0], include=["canonicalize", "stabilize"])
    fixed = {each: each.type() for each in _fixed_parts(logp, graph)}
    prepare = in_numpy(graph.data, list(fixed))
    # The sampler's point is in double precision, whatever the variables are in.
    doubles = {each: each.type.clone(dtype="float64")() for each in graph.variables}
    logp = clone_replace(logp, fixed | {v: double.astype(v.dtype) for v, double in doubles.items()})
    gradient = pt.concatenate([each.ravel() for each in pt.grad(logp, [*doubles.values()])])
    inputs = [*doubles.values(), *fixed.values()]
    mode = get_mode("NUMBA").including(VECTOR_LOOPS)
    function = pm.pytensorf.compile(inputs, [logp, gradient], mode=mode).vm.jit_fn
    return prepare, _callback(function, inputs, len(doubles))


def _fixed_parts(logp: Tensor, graph: Graph) -> list[Tensor]:
    """The largest parts of `logp` that depend on its data, and not on its variables."""
    moving, of_data = set(graph.variables), set(graph.data)
    for node in toposort([logp]):
        for known in (moving, of_data):
            if not known.isdisjoint(node.inputs):
                known.update(node.outputs)
    fixed = {each for each in of_data - moving if isinstance(each.type, pt.TensorType)}
    return [each for each in ancestors([logp], blockers=fixed) if each in fixed]


def _callback(function: Any, inputs: Sequence[Tensor], variables: int) -> Any:
    """The table has each input's address, or a variable's offset in the point, and its shape."""
    arguments, entry = [], 0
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
        cache_key=key and f"{key}_{zlib.crc32(source.encode())}",
    )
    signature = types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, types.voidptr)
    with warnings.catch_warnings():  # a large array in an author's prior only costs the cache
        warnings.filterwarnings("ignore", "Cannot cache compiled function", numba.NumbaWarning)
        return numba.cfunc(signature, cache=bool(key))(written)


@cache
def _copier() -> Any:
    """nutpie's callback from a point to what is stored of it, which here is the point."""

    def copy(size: int, stored: int, point: Any, out: Any, address: Any) -> int:
        for entry in range(size):
            out[entry] = point[entry]
        return 0

    return numba.cfunc(types.int64(types.uint64, types.uint64, _DOUBLES, _DOUBLES, types.voidptr))(
        copy
    )
