"""Tables of edges between items, with a row for each target and its sources as the indices."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from graphrec.kernels.arrays import Floats, Indices, Integers, Sparse, starts_of
from graphrec.kernels.jit import kernel
from graphrec.kernels.selection import KEYS, PLACES, choose, scratch_for
from graphrec.kernels.sparse import steps_through
from graphrec.kernels.threads import over_blocks


@kernel
def largest_in_rows(rows: Sparse, keep: int) -> NDArray[np.bool_]:
    """Which entries are among their row's `keep` largest that are above 0."""
    chosen, scratch = np.zeros(len(rows.values), np.bool_), scratch_for(len(rows.starts))
    for row in range(len(rows.starts) - 1):
        first, last = rows.starts[row], rows.starts[row + 1]
        for entry in range(first, last):
            scratch[KEYS, entry - first] = rows.values[entry]
        for place in range(choose(rows.indices[first:last], keep, 1e-300, scratch)[0]):
            chosen[first + int(scratch[PLACES, place])] = True
    return chosen


@kernel
def _hop_block(rows: Sparse, keeps: Integers, first: int, last: int) -> Sparse:
    size, room = len(keeps), keeps[first:last].sum()
    totals, met, scratch = np.zeros(size), np.empty(size + 1, np.uint32), scratch_for(size)
    found = Sparse(np.zeros(last - first, np.int64), np.empty(room, np.uint32), np.empty(room))
    used = 0
    for row in range(first, last):
        if not keeps[row]:
            continue
        count = 0
        for near in range(rows.starts[row], rows.starts[row + 1]):
            middle = rows.indices[near]
            for far in range(rows.starts[middle], rows.starts[middle + 1]):
                other = met[count] = rows.indices[far]
                count += totals[other] == 0
                totals[other] += rows.values[near] * rows.values[far]
        totals[row] = 0.0
        for place in range(count):
            scratch[KEYS, place], totals[met[place]] = totals[met[place]], 0.0
        found.starts[row - first] = choose(met[:count], keeps[row], 1e-300, scratch)[0]
        for place in range(found.starts[row - first]):
            chosen = int(scratch[PLACES, place])
            found.indices[used], found.values[used] = met[chosen], scratch[KEYS, chosen]
            used += 1
    return Sparse(found.starts, found.indices[:used], found.values[:used])


def second_hops(rows: Sparse, keeps: Integers) -> Sparse:
    """The square of a table of positive weights: each row's `keeps[row]` largest, but for itself."""
    steps = 4 * steps_through(rows, rows.starts) * (keeps > 0)
    blocks = over_blocks(partial(_hop_block, rows, keeps), steps, len(keeps), "Walking")
    sizes, indices, values = map(np.concatenate, zip(*blocks, strict=True))
    return Sparse(starts_of(sizes), indices, values)


@kernel
def _merged(starts: Integers, indices: Indices, more: Sparse) -> tuple[Integers, Indices]:
    last_row = np.full(len(starts), -1)
    bounds, merged = (
        np.zeros_like(starts),
        np.empty(len(indices) + len(more.indices) + 1, np.uint32),
    )
    used = 0
    for row in range(len(starts) - 1):
        for index in indices[starts[row] : starts[row + 1]]:
            merged[used], last_row[index] = index, row
            used += 1
        for index in more.indices[more.starts[row] : more.starts[row + 1]]:
            merged[used] = index
            used += last_row[index] != row
        bounds[row + 1] = used
    return bounds, merged[:used]


def union(tables: Sequence[Sparse]) -> tuple[Integers, Indices]:
    """The starts and indices of the entries that any of the tables has."""
    starts, indices = tables[0].starts, tables[0].indices
    for table in tables[1:]:
        starts, indices = _merged(starts, indices, table)
    return starts, indices


@kernel
def values_at(starts: Integers, indices: Indices, table: Sparse) -> NDArray[np.float32]:
    """The table's value for each of some entries, 0 where it has none."""
    values, row_values = np.empty(len(indices), np.float32), np.zeros(len(starts), np.float32)
    for row in range(len(starts) - 1):
        for entry in range(table.starts[row], table.starts[row + 1]):
            row_values[table.indices[entry]] = table.values[entry]
        for entry in range(starts[row], starts[row + 1]):
            values[entry] = row_values[indices[entry]]
        for entry in range(table.starts[row], table.starts[row + 1]):
            row_values[table.indices[entry]] = 0.0
    return values


@kernel
def products_at(
    starts: Integers, indices: Indices, vectors: Sparse, width: int
) -> NDArray[np.float32]:
    """For each entry, the dot product of the vectors of its row and of its index."""
    products = np.zeros(len(indices), np.float32)
    own: Floats = np.zeros(width)
    for row in range(len(starts) - 1):
        for place in range(vectors.starts[row], vectors.starts[row + 1]):
            own[vectors.indices[place]] = vectors.values[place]
        for entry in range(starts[row], starts[row + 1]):
            other, total = indices[entry], 0.0
            for place in range(vectors.starts[other], vectors.starts[other + 1]):
                total += own[vectors.indices[place]] * vectors.values[place]
            products[entry] = total
        for place in range(vectors.starts[row], vectors.starts[row + 1]):
            own[vectors.indices[place]] = 0.0
    return products
