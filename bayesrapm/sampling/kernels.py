"""How an operation that is written in Numba joins PyTensor's back ends."""

import inspect
import sys
import zlib
from typing import Any

from pytensor.compile import optdb
from pytensor.graph import Op, node_rewriter
from pytensor.graph.rewriting.basic import in2out
from pytensor.link.numba.dispatch.basic import register_funcify_default_op_cache_key


def register(kind: type[Op]) -> None:
    """Numba runs such an op's `kernel`. JAX and MLX cannot, and get its `plain` form."""

    @register_funcify_default_op_cache_key(kind)
    def compiled(op: Op, **_: object) -> tuple[Any, int]:
        return op.kernel, version(op.kernel)

    rewrite = node_rewriter([kind])(lambda graph, node: node.op.plain(*node.inputs))
    optdb.register(f"bayesrapm_{kind.__name__}", in2out(rewrite), "jax", "mlx", position=0)


def version(kernel: Any, written: str = "") -> int:
    """A number for PyTensor's cache key, so that an edited kernel is compiled afresh.

    It covers the kernel's whole module, and any source that was `written` around it.
    """
    return zlib.crc32((inspect.getsource(sys.modules[kernel.__module__]) + written).encode())
