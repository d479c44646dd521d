"""How kernels are compiled."""

import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _checksum(module: str) -> int:
    """Of a kernel module's source, and of every kernel module that it imports."""
    source = Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    imported = re.findall(r"(?m)^from graphrec\.kernels\.(\w+) import", source)
    return zlib.crc32(f"{source}{[_checksum(name) for name in imported]}".encode())


def kernel(function: Function) -> Function:
    """Compile an entry point on first use, cache it on disk and let it run without the GIL."""
    # numba only notices edits to the function's own file, not to the files that it calls into.
    function.__qualname__ += f"_{_checksum(function.__module__.rpartition('.')[2]):08x}"
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # With nowhere to write, each process compiles for itself.
        compiled.enable_caching()
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing."""
    # Without numba's runtime there is no atomic reference count on each array passed in.
    compile_ = numba.njit(
        error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )
    return cast(Function, compile_(function))
