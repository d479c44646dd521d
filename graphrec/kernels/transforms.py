"""The recipe of predictability: who horts whom, and the line s * r + t between two users.

Throughout, x holds the ratings of the user whose edges are being made, and y another user's
ratings of the same items.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import WEIGHT_GRID, Floats, Integers, Sparse
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.overlap import N, Overlaps, Vectors, measure, overlaps_for
from graphrec.kernels.selection import Entries, Shortlists, keep_strongest, scratch_for, shortlists
from graphrec.kernels.sparse import steps_through
from graphrec.kernels.threads import run_blocks

TRANSFORMS = ("shift", "signed", "integer", "linear")
SHIFT, SIGNED, INTEGER, LINEAR = range(4)
LINE = ("s", "t", "error", "evidence")
S, T, ERROR, EVIDENCE = range(4)
# Mean errors that differ by less than this are equal.
_SAME = 1e-10


class Fitting(NamedTuple):
    transform: int
    hort_fraction: float
    hort_count: float
    min_overlap: float
    beta: float
    shrink: float
    ridge: float
    step: float
    span: float
    keep: int
    contrarian_evidence: float  # The least evidence that a line with a negative s needs.


class Lines(NamedTuple):
    """Each user's list of other users, and a row for each of `LINE` with a column per slot."""

    lists: Shortlists
    lines: Floats


@helper
def _mean_error(x: Floats, y: Floats, s: float, t: float) -> float:
    total = 0.0
    for i in range(len(x)):
        total += abs(x[i] - s * y[i] - t)
    return total / len(x)


@helper
def _intercept(
    fitting: Fitting, x: Floats, y: Floats, s: float, mean_t: float
) -> tuple[float, float]:
    """The t for a slope, and its error. `mean_t` is the one that makes the means agree.

    `integer` takes the whole number of steps with the least error, the nearest among equals.
    The error is convex in t, so trying each stride both ways, halving it, ends at the minimum.
    """
    if fitting.transform != INTEGER:
        return mean_t, _mean_error(x, y, s, mean_t)
    t = nearest = np.floor(mean_t / fitting.step + 0.5 + _SAME) * fitting.step
    error, stride = _mean_error(x, y, s, t), fitting.step
    while stride <= fitting.span:
        stride *= 2
    while stride >= fitting.step:
        for move in (-stride, stride):
            moved = _mean_error(x, y, s, t + move)
            nearer = abs(t + move - nearest) < abs(t - nearest)
            if moved < error - _SAME or (moved < error + _SAME and nearer):
                t, error = t + move, moved
        stride /= 2
    return t, error


@helper
def _fit_line(fitting: Fitting, x: Floats, y: Floats, lines: Floats, slot: int) -> None:
    """Write the line's s, t, mean absolute error and evidence. With no line the error is NaN.

    Over all shuffles of y, the correlation of x and y has mean 0 and variance 1 / (n - 1), and a
    line's squared error is linear in it. So correlation x sqrt(n - 1) is the number of standard
    deviations by which the line beats chance.
    """
    n, sum_x, sum_y, xx, xy, yy = len(x), 0.0, 0.0, 0.0, 0.0, 0.0
    for i in range(n):
        sum_x, sum_y = sum_x + x[i], sum_y + y[i]
        xx, xy, yy = xx + x[i] * x[i], xy + x[i] * y[i], yy + y[i] * y[i]
    spread_x, spread_y = xx - sum_x * sum_x / n, yy - sum_y * sum_y / n
    together, s = xy - sum_x * sum_y / n, 1.0
    if fitting.transform == LINEAR:
        spread = spread_y + fitting.ridge
        s = (together + fitting.ridge) / spread if spread > 1e-12 * yy else np.nan
    t, error = _intercept(fitting, x, y, s, (sum_x - s * sum_y) / n)
    if fitting.transform in (SIGNED, INTEGER):
        mirrored_t, mirrored_error = _intercept(fitting, x, y, -1.0, (sum_x + sum_y) / n)
        if mirrored_error < error - _SAME:
            s, t, error = -1.0, mirrored_t, mirrored_error
    evidence = 0.0
    if spread_x > 1e-12 * xx and spread_y > 1e-12 * yy:
        evidence = (-together if s < 0 else together) * np.sqrt((n - 1) / (spread_x * spread_y))
    lines[S, slot], lines[T, slot] = s, t
    lines[ERROR, slot] = np.rint(error * WEIGHT_GRID) / WEIGHT_GRID
    lines[EVIDENCE, slot] = np.rint(evidence * WEIGHT_GRID) / WEIGHT_GRID


@kernel
def _pairs_block(
    rows: Sparse, width: int, fitting: Fitting, pairs: Sparse, lines: Floats, first: int, last: int
) -> None:
    own = np.full(width, np.nan)
    x, y = np.empty(width + 1), np.empty(width + 1)
    for user in range(first, last):
        if pairs.starts[user] == pairs.starts[user + 1]:
            continue
        rated = range(rows.starts[user], rows.starts[user + 1])
        for entry in rated:
            own[rows.indices[entry]] = rows.values[entry]
        for slot in range(pairs.starts[user], pairs.starts[user + 1]):
            other, n = pairs.indices[slot], np.uint64(0)
            for theirs in range(np.uint64(rows.starts[other]), np.uint64(rows.starts[other + 1])):
                rating = own[rows.indices[theirs]]
                x[n], y[n] = rating, rows.values[theirs]
                n += np.uint64(not np.isnan(rating))
            _fit_line(fitting, x[:n], y[:n], lines, slot)
        for entry in rated:
            own[rows.indices[entry]] = np.nan


def lines_between(vectors: Vectors, fitting: Fitting, pairs: Sparse) -> Floats:
    """The line to each user from each of the others in their row of `pairs`, as in `Lines`."""
    lines, width = np.empty((len(LINE), len(pairs.indices))), len(vectors.columns.starts) - 1
    fit = partial(_pairs_block, vectors.rows, width, fitting, pairs, lines)
    run_blocks(fit, steps_through(pairs, vectors.rows.starts), width, "Fitting lines")
    return lines


def overlaps_to_hort(fitting: Fitting, counts: Integers) -> Floats:
    """How many items another must share with each user, given how many each user rated."""
    share = np.minimum(fitting.hort_fraction * counts, fitting.hort_count)
    needed: Floats = np.maximum(share - _SAME, fitting.min_overlap)
    return needed


@helper
def _keep_horted(found: Overlaps, count: int, needed: float, into: Entries) -> int:
    """List the users with enough overlap, and return how many they are."""
    kept = np.uint64(0)
    for i in range(count):
        into.candidates[kept], into.overlaps[kept] = found.others[i], found.sums[N, i]
        kept += np.uint64(found.sums[N, i] >= needed)
    return int(np.int64(kept))


@helper
def _gather(vectors: Vectors, user: int, ends: Integers, x: Floats, y: Floats) -> None:
    """Append each co-rating to the other user's range of x and y. An end of -1 has no range."""
    rows, columns = vectors.rows, vectors.columns
    for entry in range(rows.starts[user], rows.starts[user + 1]):
        item, rating = rows.indices[entry], rows.values[entry]
        for shared in range(np.uint64(columns.starts[item]), np.uint64(columns.starts[item + 1])):
            other = columns.indices[shared]
            end = ends[other]
            if end >= 0:
                x[end], y[end], ends[other] = rating, columns.values[shared], end + 1


@helper
def _keep(
    row: Entries, count: int, keep: int, lines: Floats, into: Lines, owner: int, scratch: Floats
) -> None:
    lists = into.lists
    keep_strongest(row, 0, count, keep, lists, owner, scratch)
    for slot in range(lists.starts[owner], lists.starts[owner] + lists.sizes[owner]):
        for part in range(len(lines)):
            into.lines[part, slot] = lines[part, lists.entries.candidates[slot]]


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
    found, scratch = overlaps_for(size, 2, False), scratch_for(size)
    ends, lines = np.full(size, -1), np.empty((len(LINE), size))
    x, y = np.empty(steps[first:last].max()), np.empty(steps[first:last].max())
    horted = Entries(np.empty(size, np.uint32), np.empty(size), np.empty(size, np.uint32))
    predictors = Entries(horted.candidates, np.empty(size), horted.overlaps)
    for owner in range(first, last):
        count = measure(vectors, users[owner], False, steps[owner], found)
        count, used = _keep_horted(found, count, needed[owner], horted), 0
        for i in range(count):
            ends[horted.candidates[i]] = used
            used += horted.overlaps[i]
        _gather(vectors, users[owner], ends, x, y)
        for i in range(count):
            other, n = np.int64(horted.candidates[i]), np.int64(horted.overlaps[i])
            end, ends[other] = ends[other], -1
            _fit_line(fitting, x[end - n : end], y[end - n : end], lines, int(other))
            weight = (fitting.beta - lines[ERROR, other]) / fitting.beta * n / (n + fitting.shrink)
            weight = np.rint(weight * WEIGHT_GRID) / WEIGHT_GRID
            credible = lines[S, other] >= 0 or lines[EVIDENCE, other] >= fitting.contrarian_evidence
            horted.weights[i] = 0.0 if np.isnan(weight) else n
            predictors.weights[i] = weight if credible and weight > 0 else 0.0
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
    run_blocks(fit, 2 * steps + 8 * reach, size, "Horting")
    return horts, predicts
