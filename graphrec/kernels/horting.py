"""The recipe of predictability: who horts whom, and the lines between them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import WEIGHT_GRID, Floats, Indices, Integers, Sparse
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.overlap import XX, XY, YY, N, Overlaps, Vectors, X, Y, measure, overlaps_for
from graphrec.kernels.selection import Entries, Shortlists, keep_strongest, scratch_for, shortlists
from graphrec.kernels.sparse import steps_through
from graphrec.kernels.threads import run_blocks
from graphrec.kernels.transforms import (
    ERROR,
    EVIDENCE,
    LINE,
    SAME,
    CoRatings,
    Fitting,
    S,
    fit_lines,
    workspace_for,
)


class Lines(NamedTuple):
    """Each user's list of other users, and a row for each of `LINE` with a column per slot."""

    lists: Shortlists
    lines: Floats


@helper
def _list_co_ratings(own: Floats, others: Indices, into: CoRatings, found: Overlaps) -> int:
    """As `measure`, for a few users, given the user's rating of each item or NaN. Their co-ratings
    are listed too, and it returns how many those are."""
    rows, used = into.vectors.rows, np.uint64(0)
    for i, other in enumerate(others):
        first = used
        for theirs in range(np.uint64(rows.starts[other]), np.uint64(rows.starts[other + 1])):
            rating = own[rows.indices[theirs]]
            into.x[used], into.y[used] = rating, rows.values[theirs]
            used += np.uint64(not np.isnan(rating))
        sum_x = sum_y = xx = xy = yy = 0.0
        for place in range(first, used):
            into.others[place], x, y = other, into.x[place], into.y[place]
            sum_x, sum_y, xx, xy, yy = sum_x + x, sum_y + y, xx + x * x, xy + x * y, yy + y * y
        found.others[i], sums = other, found.sums
        sums[N, i], sums[X, i], sums[Y, i] = used - first, sum_x, sum_y
        sums[XX, i], sums[XY, i], sums[YY, i] = xx, xy, yy
    return int(np.int64(used))


@kernel
def _pairs_block(
    vectors: Vectors, fitting: Fitting, pairs: Sparse, lines: Floats, first: int, last: int
) -> None:
    rows, size = vectors.rows, len(vectors.rows.starts) - 1
    own = np.full(len(vectors.columns.starts), np.nan)
    found, space = overlaps_for(size, 8), workspace_for(size)
    for user in range(first, last):
        start, end = pairs.starts[user], pairs.starts[user + 1]
        if start == end:
            continue
        rated = range(rows.starts[user], rows.starts[user + 1])
        for entry in rated:
            own[rows.indices[entry]] = rows.values[entry]
        room = int(pairs.values[start:end].sum()) + 1
        others, x, y = np.empty(room, np.uint32), np.empty(room), np.empty(room)
        listing = CoRatings(vectors, user, others, x, y)
        used = _list_co_ratings(own, pairs.indices[start:end], listing, found)
        fit_lines(CoRatings(vectors, user, others[:used], x, y), fitting, found, end - start, space)
        for slot in range(start, end):
            for part in range(len(LINE)):
                lines[part, slot] = space.best.lines[pairs.indices[slot], part]
        for entry in rated:
            own[rows.indices[entry]] = np.nan


def lines_between(vectors: Vectors, fitting: Fitting, pairs: Sparse) -> Floats:
    """The line to each user from the others in their row of `pairs`, whose values are overlaps."""
    lines = np.empty((len(LINE), len(pairs.indices)))
    steps, width = steps_through(pairs, vectors.rows.starts), 20 * len(pairs.starts)
    run_blocks(partial(_pairs_block, vectors, fitting, pairs, lines), steps, width, "Fitting lines")
    return lines


def overlaps_to_hort(fitting: Fitting, counts: Integers) -> Floats:
    """How many items another must share with each user, given how many each user rated."""
    share = np.minimum(fitting.hort_fraction * counts, fitting.hort_count)
    needed: Floats = np.maximum(share - SAME, fitting.min_overlap)
    return needed


@helper
def _keep_horted(found: Overlaps, count: int, needed: float) -> int:
    """Keep only the users with enough overlap, and return how many they are."""
    kept = np.uint64(0)
    for i in range(count):
        enough = found.sums[N, i] >= needed
        found.others[kept] = found.others[i]
        for lane in (N, XY, XX, YY, X, Y):
            found.sums[lane, kept] = found.sums[lane, i]
        kept += np.uint64(enough)
    return int(np.int64(kept))


@helper
def _keep(
    row: Entries, count: int, keep: int, lines: Floats, into: Lines, owner: int, scratch: Floats
) -> None:
    lists = into.lists
    keep_strongest(row, 0, count, keep, lists, owner, scratch)
    for slot in range(lists.starts[owner], lists.starts[owner] + lists.sizes[owner]):
        for part in range(len(LINE)):
            into.lines[part, slot] = lines[lists.entries.candidates[slot], part]


@kernel
def _horting_block(
    vectors: Vectors,
    fitting: Fitting,
    users: Integers,
    steps: Integers,
    needed: Floats,
    horts: Lines,
    predicts: Lines,
    first: int,
    last: int,
) -> None:
    size = len(vectors.rows.starts) - 1
    found, scratch, space = overlaps_for(size, 8), scratch_for(size), workspace_for(size)
    horted, lines = (
        Entries(found.others, np.empty(size), np.empty(size, np.uint32)),
        space.best.lines,
    )
    predictors, nothing = Entries(found.others, np.empty(size), horted.overlaps), np.empty(0)
    for owner in range(first, last):
        count = measure(vectors, users[owner], False, steps[owner], found)
        count = _keep_horted(found, count, needed[owner])
        shared = CoRatings(vectors, users[owner], found.others[:0], nothing, nothing)
        fit_lines(shared, fitting, found, count, space)
        for i in range(count):
            other, n = found.others[i], found.sums[N, i]
            weight = (fitting.beta - lines[other, ERROR]) / fitting.beta * n / (n + fitting.shrink)
            weight = np.rint(weight * WEIGHT_GRID) / WEIGHT_GRID
            credible = (lines[other, S] >= 0) | (
                lines[other, EVIDENCE] >= fitting.contrarian_evidence
            )
            horted.overlaps[i], horted.weights[i] = n, 0.0 if np.isnan(weight) else n
            predictors.weights[i] = weight if credible & (weight > 0) else 0.0
        _keep(horted, count, fitting.keep, lines, horts, owner, scratch)
        _keep(predictors, count, fitting.keep, lines, predicts, owner, scratch)


def horts_and_predictors(
    vectors: Vectors, fitting: Fitting, users: Integers
) -> tuple[Lines, Lines]:
    """Fit a line for everyone whom each of `users` horts.

    Returns the `keep` largest overlaps, and the `keep` predictors with the largest
    (1 - error / beta) x n / (n + shrink).
    """
    size = len(vectors.rows.starts) - 1
    steps = steps_through(vectors.rows, vectors.columns.starts)[users]
    reach = np.minimum(steps, size)
    needed = overlaps_to_hort(fitting, np.diff(vectors.rows.starts)[users])

    def empty() -> Lines:
        lists = shortlists(np.minimum(reach, fitting.keep))
        return Lines(lists, np.empty((len(LINE), lists.starts[-1])))

    horts, predicts = empty(), empty()
    fit = partial(_horting_block, vectors, fitting, users, steps, needed, horts, predicts)
    run_blocks(fit, steps + 8 * reach, size, "Horting")
    return horts, predicts
