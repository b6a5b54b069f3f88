"""All that namelore asks of Numba. Other modules use it through `kernels`."""

# Numba and llvmlite have few annotations.
# mypy: disable-error-code="attr-defined, import-untyped, no-untyped-call"

from collections.abc import Callable
from contextlib import suppress
from copy import copy
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic


class _Cache(FunctionCache):
    """Numba's own cache first sets up the whole compiler, which takes half a second and imports SciPy.

    Code that is already compiled needs only the memory allocator. A miss still sets up the compiler.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        context = copy(target_context)
        context.refresh = lambda: None
        return super().load_overload(sig, context)


def compiled(function: Callable[..., Any]) -> Any:
    options: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    dispatcher = numba.njit(function, **options)
    with suppress(RuntimeError):  # With nowhere to keep the code, each run compiles it.
        dispatcher._cache = _Cache(function)
    return dispatcher


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        how = [cgutils.int32_t(value) for value in (0, 3, 1)]  # To read, into every level, as data.
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in (address, *how)])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch"), [address, *how])

    return numba.void(array, numba.int64), emit
