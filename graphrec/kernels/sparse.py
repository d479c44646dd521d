"""Rearranging and summarising compressed rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphrec.kernels.arrays import Floats, Indices, Integers, Sparse, row_numbers
from graphrec.kernels.jit import kernel

COUNT, SUM, SQUARES = range(3)
_MOST_NARROW_INDICES = 1 << 16


@kernel
def _fill_columns(rows: Sparse, columns: Sparse, place_in_row: Indices) -> None:
    starts = columns.starts
    for column in rows.indices:
        starts[column + 1] += 1
    for column in range(1, len(starts)):
        starts[column] += starts[column - 1]
    filled = np.zeros(len(starts), np.uint32)
    for row in range(len(rows.starts) - 1):
        for entry in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
            column = rows.indices[entry]
            slot = np.uint64(starts[column] + filled[column])
            columns.indices[slot] = row
            columns.values[slot] = rows.values[entry]
            place_in_row[slot] = np.int64(entry) - rows.starts[row]
            filled[column] += 1


def transpose(rows: Sparse, width: int) -> tuple[Sparse, Indices]:
    """The columns of `rows`, and for each of their entries its place in the row it came from.

    Narrowed rows give narrowed columns, as far as their numbers allow.
    """
    kind = rows.indices.dtype if len(rows.starts) <= _MOST_NARROW_INDICES else np.uint32
    numbers, place_in_row = np.empty_like(rows.indices, kind), np.empty_like(rows.indices)
    columns = Sparse(np.zeros(width + 1, np.int64), numbers, np.empty_like(rows.values))
    _fill_columns(rows, columns, place_in_row)
    return columns, place_in_row


@kernel
def row_totals(rows: Sparse) -> Floats:
    """Each row's COUNT, SUM and sum of SQUARES, as three long arrays."""
    totals = np.zeros((3, len(rows.starts) - 1))
    for row in range(len(rows.starts) - 1):
        total = squares = 0.0
        for entry in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
            total += rows.values[entry]
            squares += rows.values[entry] * rows.values[entry]
        totals[COUNT, row] = rows.starts[row + 1] - rows.starts[row]
        totals[SUM, row] = total
        totals[SQUARES, row] = squares
    return totals


@kernel
def _misfits(values: Floats) -> tuple[int, int]:
    """How many values are not small whole numbers, and how many are not small halves either."""
    not_whole = not_half = 0
    for i in range(len(values)):
        large = not abs(values[i]) < 128
        not_whole += large | (values[i] != np.rint(values[i]))
        not_half += large | (2 * values[i] != np.rint(2 * values[i]))
    return not_whole, not_half


def narrowed(rows: Sparse, width: int) -> Sparse:
    """The same rows in fewer bytes, where that loses nothing. Kernels compile anew for them."""
    indices: NDArray[Any] = rows.indices
    values: NDArray[Any] = rows.values
    if values.dtype == np.float64:
        not_whole, not_half = _misfits(values)
        values = values if not_half else values.astype(np.float32 if not_whole else np.int8)
    if width <= _MOST_NARROW_INDICES:
        indices = indices.astype(np.uint16, copy=False)
    return Sparse(rows.starts, indices, values)


@kernel
def steps_through(rows: Sparse, column_starts: Integers) -> Integers:
    """For each row, the summed length of the columns that it touches."""
    steps = np.zeros(len(rows.starts) - 1, np.int64)
    for row in range(len(steps)):
        total = 0
        for entry in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
            column = rows.indices[entry]
            total += column_starts[column + 1] - column_starts[column]
        steps[row] = total
    return steps


@kernel
def group_order(groups: Indices, size: int) -> tuple[Integers, Integers]:
    """Where each of `size` groups starts, and the stable order that brings its members together."""
    starts = np.zeros(size + 2, np.int64)
    for group in groups:
        starts[group + 2] += 1
    for group in range(2, size + 2):
        starts[group] += starts[group - 1]
    order = np.empty(len(groups), np.int64)
    for member in range(len(groups)):
        order[starts[groups[member] + 1]] = member
        starts[groups[member] + 1] += 1
    return starts[:-1], order


def strongest_first(rows: Sparse) -> Integers:
    """The order that sorts each row by descending absolute value, then by index."""
    # Grouping twice sorts by index in linear time; the sort by strength is stable.
    by_index = group_order(rows.indices, int(rows.indices.max(initial=0)) + 1)[1]
    order = by_index[group_order(row_numbers(rows.starts)[by_index], len(rows.starts) - 1)[1]]
    _sort_rows(rows.starts, -np.abs(rows.values[order]), order)
    return order


@kernel
def _sort_rows(starts: Integers, keys: Floats, order: Integers) -> None:
    for row in range(len(starts) - 1):
        first, last = starts[row], starts[row + 1]
        unsorted = order[first:last].copy()
        for place, entry in enumerate(np.argsort(keys[first:last], kind="mergesort")):
            order[first + place] = unsorted[entry]
