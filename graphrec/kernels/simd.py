"""The few vector operations that the compiler does not find by itself.

They are written in LLVM's portable types, so every processor runs them at its own width.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

__all__ = ["CHUNK", "PANEL", "add_lanes", "at_least", "panel_sums", "prefetch", "trailing_zeros"]

PANEL = 32
CHUNK = 64
_INT32 = ir.IntType(32)


class _Code:
    """An intrinsic's arguments, and the builder of its code."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.context, self.builder = context, builder
        self._types, self.arguments = signature.args, arguments

    def index(self, argument: int) -> Any:
        value, kind = self.arguments[argument], self._types[argument]
        return self.context.cast(self.builder, value, kind, numba.intp)

    def address(self, argument: int, index: Any, stride: Any = None, seen_as: Any = None) -> Any:
        """Of an array's index-th element, or its index-th `stride`."""
        make = self.context.make_array(self._types[argument])
        data = make(self.context, self.builder, self.arguments[argument]).data
        if stride:
            data = self.builder.bitcast(data, stride.as_pointer())
        address = self.builder.gep(data, [index])
        return self.builder.bitcast(address, seen_as.as_pointer()) if seen_as else address

    def vector(self, values: list[Any]) -> Any:
        vector = ir.Constant(ir.VectorType(values[0].type, len(values)), None)
        for lane, value in enumerate(values):
            vector = self.builder.insert_element(vector, value, _INT32(lane))
        return vector


def _add_lanes(_typing: Any, totals: Any, slot: Any, terms: Any) -> Any:
    def generate(*given: Any) -> None:
        code = _Code(*given)
        builder, lanes = code.builder, range(terms.count)
        addend = code.vector([builder.extract_value(code.arguments[2], lane) for lane in lanes])
        address = code.address(0, code.index(1), addend.type)
        builder.store(builder.fadd(builder.load(address, align=8), addend), address, align=8)

    return numba.void(totals, slot, terms), generate


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    def generate(*given: Any) -> None:
        code = _Code(*given)
        address = code.address(0, code.index(1), seen_as=ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(code.builder.module, kind, "llvm.prefetch.p0")
        code.builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return numba.void(array, index), generate


def _at_least(_typing: Any, keys: Any, first: Any, floor: Any) -> Any:
    def generate(*given: Any) -> Any:
        code = _Code(*given)
        floors = code.vector([code.arguments[2]] * CHUNK)
        chunk = code.builder.load(code.address(0, code.index(1), seen_as=floors.type), align=8)
        passed = code.builder.fcmp_ordered(">=", chunk, floors)
        return code.builder.bitcast(passed, ir.IntType(CHUNK))

    return numba.uint64(keys, first, numba.float64), generate


def _panel_sums(_typing: Any, panel: Any, held: Any, indices: Any, values: Any, into: Any) -> Any:
    def generate(*given: Any) -> None:
        code = _Code(*given)
        builder, cast = code.builder, code.context.cast
        wide = ir.VectorType(code.context.get_value_type(panel.dtype), PANEL)
        zeros, intp = ir.Constant(wide, None), code.context.get_value_type(numba.intp)
        size = code.context.make_array(indices)(code.context, builder, code.arguments[2]).nitems
        room = code.context.make_array(into)(code.context, builder, code.arguments[4]).nitems

        def add_up(lanes: int) -> None:
            sums = [cgutils.alloca_once_value(builder, zeros) for _ in range(lanes)]
            with cgutils.for_range(builder, size) as loop:
                feature = builder.zext(builder.load(code.address(2, loop.index)), intp)
                value = builder.load(code.address(3, loop.index))
                y = code.vector([cast(builder, value, values.dtype, panel.dtype)] * PANEL)
                x = builder.load(code.address(0, feature, wide), align=4)
                bits = builder.load(code.address(1, feature))
                shared = builder.bitcast(bits, ir.VectorType(ir.IntType(1), PANEL))
                ones = ir.Constant(wide, [1.0] * PANEL)
                terms = [ones, builder.fmul(x, y), builder.fmul(x, x), builder.fmul(y, y)]
                for total, term in zip(sums, terms, strict=False):
                    term = builder.select(shared, term, zeros)
                    builder.store(builder.fadd(builder.load(total), term), total)
            for lane, total in enumerate(sums):
                builder.store(builder.load(total), code.address(4, intp(lane), wide), align=4)

        with builder.if_else(builder.icmp_signed("==", room, intp(2 * PANEL))) as branches:
            for branch, lanes in zip(branches, (2, 4), strict=True):
                with branch:
                    add_up(lanes)

    return numba.void(panel, held, indices, values, into), generate


# add_lanes(totals, slot, terms) adds a tuple of 2, 4 or 8 floats to the slot-th group of as many
# in a flat array, so several sums cost about as much as one.
add_lanes: Callable[[Any, Any, tuple[float, ...]], None] = intrinsic(_add_lanes)
# prefetch(array, index) starts to load an element. The index may be past the end.
prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
# at_least(keys, first, floor) has a bit for each of CHUNK keys: whether it reaches the floor.
at_least: Callable[[Any, int, float], Any] = intrinsic(_at_least)
# panel_sums(panel, held, indices, values, into) writes the first 2 or 4 sums of `overlap` between
# one sparse vector and PANEL nodes. `panel` has their values for each feature, and `held` a bit
# for each that has it. `into` has a row for each sum, and the panel's type.
panel_sums: Callable[[Any, Any, Any, Any, Any], None] = intrinsic(_panel_sums)
