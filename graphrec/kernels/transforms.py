"""The recipe of predictability: who horts whom, and the (s, t) that carries ratings between them.

Throughout, x is a rating of the user k whose edges are being made, and y one of the other, l.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import WEIGHT_GRID, Floats, Integers
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.overlap import (
    PLAIN_X,
    PLAIN_Y,
    XY,
    YY,
    N,
    Overlaps,
    Vectors,
    X,
    Y,
    measure,
    overlaps_for,
)
from graphrec.kernels.selection import Entries, Shortlists, keep_strongest, scratch_for, shortlists
from graphrec.kernels.simd import add_lanes
from graphrec.kernels.sparse import steps_through
from graphrec.kernels.threads import run_blocks

TRANSFORMS = ("shift", "signed", "integer", "linear")
SHIFT, SIGNED, INTEGER, LINEAR = range(4)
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


class Transformed(NamedTuple):
    """Each user's list, with the s, t and error of every slot."""

    lists: Shortlists
    s: Floats
    t: Floats
    error: Floats


class _Trials(NamedTuple):
    """Two candidate transforms for each other user, indexed by that user."""

    lines: Floats  # s, t, s, t
    errors: Floats  # The summed error of each, flat.


@helper
def _try_lines(
    vectors: Vectors, user: int, found: Overlaps, count: int, trials: _Trials, shift_only: bool
) -> None:
    rows, columns = vectors.rows, vectors.columns
    lines, errors = trials
    for i in range(count):
        errors[2 * found.others[i]] = errors[2 * found.others[i] + 1] = 0.0
    for entry in range(rows.starts[user], rows.starts[user + 1]):
        item, x = rows.indices[entry], rows.values[entry]
        for shared in range(np.uint64(columns.starts[item]), np.uint64(columns.starts[item + 1])):
            other, y = columns.indices[shared], columns.values[shared]
            if shift_only:
                errors[2 * other] += abs(x - y - lines[other, 1])
            else:
                first = abs(x - lines[other, 1] - lines[other, 0] * y)
                second = abs(x - lines[other, 3] - lines[other, 2] * y)
                add_lanes(errors, other, (first, second))


@helper
def _horted(fitting: Fitting, rated: int, found: Overlaps, count: int) -> int:
    """Keep only the users with enough overlap, and return how many they are."""
    needed = max(
        min(fitting.hort_fraction * rated, fitting.hort_count) - _SAME, fitting.min_overlap
    )
    kept = np.uint64(0)
    for i in range(count):
        enough = found.sums[N, i] >= needed
        found.others[kept] = found.others[i]
        for lane in range(len(found.sums)):
            found.sums[lane, kept] = found.sums[lane, i]
        kept += np.uint64(enough)
    return int(np.int64(kept))


@helper
def _mean_lines(fitting: Fitting, found: Overlaps, count: int, lines: Floats) -> None:
    """Start each pair from its two slopes, each with the t that makes the means agree."""
    sums = found.sums
    for i in range(count):
        n, x, y = (
            sums[N, i],
            sums[PLAIN_X if found.plain else X, i],
            sums[PLAIN_Y if found.plain else Y, i],
        )
        slopes = (1.0, -1.0)
        if fitting.transform == LINEAR:
            spread = sums[YY, i] - y * y / n + fitting.ridge
            slope = (sums[XY, i] - x * y / n + fitting.ridge) / spread
            slope = slope if spread > 1e-12 * sums[YY, i] else np.nan
            slopes = (slope, slope)
        for side in range(1 if fitting.transform == SHIFT else 2):
            t = (x - slopes[side] * y) / n
            if fitting.transform == INTEGER:
                t = np.floor(t / fitting.step + 0.5 + _SAME) * fitting.step
            lines[found.others[i], 2 * side] = slopes[side]
            lines[found.others[i], 2 * side + 1] = t


@helper
def _search_steps(
    vectors: Vectors,
    fitting: Fitting,
    user: int,
    found: Overlaps,
    count: int,
    best: _Trials,
    trial: _Trials,
    moved: Floats,
) -> None:
    """Move each t to the whole number of steps with the least error, the nearest among equals.

    The error is convex in t, so trying each stride both ways, halving it, ends at the minimum.
    """
    for i in range(count):
        moved[found.others[i], 0] = moved[found.others[i], 1] = 0.0
    stride = fitting.step
    while stride <= fitting.span:
        stride *= 2
    while stride >= fitting.step:
        for move in (-stride, stride):
            for i in range(count):
                for column in range(4):
                    other = found.others[i]
                    trial.lines[other, column] = best.lines[other, column] + move * (column % 2)
            _try_lines(vectors, user, found, count, trial, False)
            for i in range(count):
                other = found.others[i]
                for side in range(2):
                    gain = best.errors[2 * other + side] - trial.errors[2 * other + side]
                    gain /= found.sums[N, i]
                    nearer = abs(moved[other, side] + move) < abs(moved[other, side])
                    if gain > _SAME or (gain > -_SAME and nearer):
                        best.lines[other, 2 * side + 1] += move
                        best.errors[2 * other + side] = trial.errors[2 * other + side]
                        moved[other, side] += move
        stride /= 2


@helper
def _choose_lines(
    fitting: Fitting,
    found: Overlaps,
    count: int,
    best: _Trials,
    horts: Entries,
    predicts: Entries,
) -> None:
    """Move each pair's better line and its mean error first, and weigh its two possible edges."""
    lines, errors = best
    for i in range(count):
        other, n = found.others[i], found.sums[N, i]
        side = int(
            fitting.transform != SHIFT and errors[2 * other + 1] < errors[2 * other] - _SAME * n
        )
        error = np.rint(errors[2 * other + side] / n * WEIGHT_GRID) / WEIGHT_GRID
        lines[other, 0], lines[other, 1] = lines[other, 2 * side], lines[other, 2 * side + 1]
        errors[2 * other] = error
        horted = not np.isnan(error)
        weight = (fitting.beta - error) / fitting.beta * n / (n + fitting.shrink)
        weight = np.rint(weight * WEIGHT_GRID) / WEIGHT_GRID
        horts.overlaps[i] = n
        horts.weights[i] = n if horted else 0.0
        predicts.weights[i] = weight if horted & (weight > 0) else 0.0


@helper
def _keep(
    row: Entries,
    count: int,
    keep: int,
    best: _Trials,
    edges: Transformed,
    owner: int,
    scratch: Floats,
) -> None:
    lists = edges.lists
    keep_strongest(row, 0, count, keep, lists, owner, scratch)
    for slot in range(lists.starts[owner], lists.starts[owner] + lists.sizes[owner]):
        other = lists.entries.candidates[slot]
        edges.s[slot], edges.t[slot] = best.lines[other, 0], best.lines[other, 1]
        edges.error[slot] = best.errors[2 * other]


@kernel
def _fit_block(
    vectors: Vectors,
    fitting: Fitting,
    users: Integers,
    steps: Integers,
    horts: Transformed,
    predicts: Transformed,
    first: int,
    last: int,
) -> None:
    size = len(vectors.rows.starts) - 1
    plain = fitting.transform != LINEAR
    found, scratch = overlaps_for(size, 4 if plain else 8, plain), scratch_for(size)
    best = _Trials(np.zeros((size, 4)), np.zeros(2 * size))
    trial, moved = _Trials(np.zeros((size, 4)), np.zeros(2 * size)), np.zeros((size, 2))
    hort_row = Entries(found.others, np.empty(size), np.empty(size, np.uint32))
    predict_row = Entries(found.others, np.empty(size), hort_row.overlaps)
    for owner in range(first, last):
        user = users[owner]
        count = measure(vectors, user, False, steps[owner], found)
        count = _horted(
            fitting, vectors.rows.starts[user + 1] - vectors.rows.starts[user], found, count
        )
        _mean_lines(fitting, found, count, best.lines)
        _try_lines(vectors, user, found, count, best, fitting.transform == SHIFT)
        if fitting.transform == INTEGER:
            _search_steps(vectors, fitting, user, found, count, best, trial, moved)
        _choose_lines(fitting, found, count, best, hort_row, predict_row)
        _keep(hort_row, count, fitting.keep, best, horts, owner, scratch)
        _keep(predict_row, count, fitting.keep, best, predicts, owner, scratch)


def horts_and_predictors(
    vectors: Vectors, fitting: Fitting, users: Integers
) -> tuple[Transformed, Transformed]:
    """For each of `users`: those whom they hort, and those who predict them."""
    size = len(vectors.rows.starts) - 1
    steps = steps_through(vectors.rows, vectors.columns.starts)[users]
    reach = np.minimum(steps, size)

    def empty() -> Transformed:
        lists = shortlists(np.minimum(reach, fitting.keep))
        return Transformed(lists, *(np.empty(lists.starts[-1]) for _ in range(3)))

    horts, predicts = empty(), empty()
    fit = partial(_fit_block, vectors, fitting, users, steps, horts, predicts)
    run_blocks(fit, steps + 8 * reach, size, "Horting")
    return horts, predicts
