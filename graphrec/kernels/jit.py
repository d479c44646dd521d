"""How kernels are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = f"{zlib.crc32(_SOURCES):08x}"


def kernel(function: Function) -> Function:
    """Compile an entry point on first use, cache it on disk and let it run without the GIL."""
    # numba only notices edits to the function's own file, not to the files that it calls into.
    function.__qualname__ += f"_{_DIGEST}"
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates nothing."""
    # Without numba's runtime there is no atomic reference count on each array passed in.
    compile_ = numba.njit(
        error_model="numpy", _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True
    )
    return cast(Function, compile_(function))


def _add_lanes(_typing_context: Any, totals: Any, slot: Any, terms: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), terms.count)
        data = context.make_array(totals)(context, builder, arguments[0]).data
        index = context.cast(builder, arguments[1], slot, numba.intp)
        address = builder.gep(builder.bitcast(data, vector.as_pointer()), [index])
        addend = ir.Constant(vector, None)
        for lane in range(terms.count):
            term = builder.extract_value(arguments[2], lane)
            addend = builder.insert_element(addend, term, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(address, align=8), addend), address, align=8)

    return numba.void(totals, slot, terms), generate


# add_lanes(totals, slot, terms) adds a tuple of 2, 4 or 8 floats to the slot-th group of as many
# in a flat array. It is one SIMD instruction, so several sums cost about as much as one.
add_lanes: Callable[[Any, Any, tuple[float, ...]], None] = intrinsic(_add_lanes)
