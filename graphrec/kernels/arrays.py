"""The array types that kernels take, and the rounding that makes ties exact."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.uint32]  # Unsigned, so that compiled code skips the negative-index check.
Integers = NDArray[np.int64]

# Equal sums added up in different orders differ in their last bits. Weights are rounded, and
# scores compared, on these grids so that they tie. The Cypher files use the same score grid.
WEIGHT_GRID = 1e12
SCORE_GRID = 1e9


class Sparse(NamedTuple):
    """Compressed rows: row r holds `indices` and `values` from `starts[r]` to `starts[r + 1]`."""

    starts: Integers
    indices: Indices
    values: Floats


def on_score_grid(scores: Floats) -> Floats:
    """The keys that scores are ordered by."""
    return np.floor(scores * SCORE_GRID + 0.5)


def starts_of(counts: Integers) -> Integers:
    """Where each row starts, given how long each is."""
    return np.concatenate((np.zeros(1, np.int64), np.cumsum(counts, dtype=np.int64)))


def row_numbers(starts: Integers) -> Indices:
    """The row of every entry."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.uint32), np.diff(starts))


def pair_numbers(rows: Indices, columns: Indices) -> Integers:
    """One number for each pair, which sorts by row and then by column."""
    return rows.astype(np.int64) << 32 | columns


def only_entries(rows: Sparse, chosen: NDArray[np.bool_]) -> Sparse:
    starts = np.searchsorted(np.flatnonzero(chosen), rows.starts)
    return Sparse(starts, rows.indices[chosen], rows.values[chosen])


def row_sums(rows: Sparse) -> Floats:
    sums, filled = np.zeros(len(rows.starts) - 1), np.flatnonzero(np.diff(rows.starts))
    sums[filled] = np.add.reduceat(rows.values, rows.starts[filled])
    return sums


def column_sums(indices: Indices, values: Floats | None, width: int) -> Floats:
    """With no values, the counts. It goes in pieces, as `bincount` copies the indices to 64 bits."""
    sums, piece = np.zeros(width), max(1 << 22, width)
    for first in range(0, len(indices), piece):
        part = slice(first, first + piece)
        sums += np.bincount(indices[part], None if values is None else values[part], width)
    return sums
