"""All that namelore asks of Numba. Other modules use it through `kernels`."""

# Numba and llvmlite have few annotations.
# mypy: disable-error-code="attr-defined, import-untyped, no-untyped-call"

import sys
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any
from zlib import crc32

import numba
import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic, is_jitted

_NO_BITCODE = binding.parse_assembly("").as_bitcode()


class _Loader(CompileResultCacheImpl):
    """A cached kernel has its machine code, and its bitcode, which is slow to parse.

    That is needed only to compile another kernel that calls this one, so it waits until then.
    """

    def rebuild(self, target_context: Any, payload: Any) -> Any:
        (name, kind, (machine_code, bitcode)), function, *rest = payload
        # Numba calls only what it knows to be defined, which it would learn from the bitcode.
        symbols = function.llvm_func_name, function.llvm_cpython_wrapper_name
        target_context.codegen()._engine._defined_symbols.update(symbols)
        loaded = super().rebuild(target_context, ((name, kind, (machine_code, _NO_BITCODE)), function, *rest))
        loaded.library._get_module_for_linking = cache(partial(binding.parse_bitcode, bitcode))
        return loaded


class _Cache(FunctionCache):
    """Numba's own cache first sets up the whole compiler, which takes half a second and imports SciPy.

    Code that is already compiled needs only the memory allocator. A miss still sets up the compiler.
    """

    _impl_class = _Loader

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        context = copy(target_context)
        context.refresh = lambda: None
        return super().load_overload(sig, context)


@cache
def _fingerprint(module: str) -> int:
    """A checksum of all that a module's kernels may have compiled in: its source, and what it imports.

    Numba notices only changes to a kernel's own file, but the kernels and constants of other files are
    compiled into it too. This runs at a module's first kernel, when its imports are done.
    """
    namespace = vars(sys.modules[module])
    parts: list[object] = [crc32(Path(namespace["__file__"]).read_bytes())]
    for value in namespace.values():
        if isinstance(value, int | float | np.number | tuple):
            parts.append(value)
        elif isinstance(value, type) and issubclass(value, tuple):
            parts.append(getattr(value, "_fields", ()))
        elif is_jitted(value) and value.__module__ != module:
            parts.append(_fingerprint(value.__module__))
        elif isinstance(value, ModuleType) and value.__name__.partition(".")[0] == module.partition(".")[0]:
            parts.append(_fingerprint(value.__name__))
    return crc32(repr(parts).encode())


def compiled(function: Callable[..., Any], makes_arrays: bool) -> Any:
    function.__qualname__ += f"_{_fingerprint(function.__module__):08x}"  # It names the cached file.
    options: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    options["_nrt"] = makes_arrays  # Numba's runtime allocates arrays and counts references to them.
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
