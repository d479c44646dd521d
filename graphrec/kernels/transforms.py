"""Fitting the line s * r + t that carries one user's ratings to another's.

Throughout, x is a rating by the user whose edges are being made, and y another user's rating of the
same item.
"""

from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import WEIGHT_GRID, Floats, Indices
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.overlap import XX, XY, YY, N, Overlaps, Vectors, X, Y
from graphrec.kernels.simd import add_lanes

TRANSFORMS = ("shift", "signed", "integer", "linear")
SHIFT, SIGNED, INTEGER, LINEAR = range(4)
LINE = ("s", "t", "error", "evidence")
S, T, ERROR, EVIDENCE = range(4)
# Mean errors that differ by less than this are equal.
SAME = 1e-10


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


class CoRatings(NamedTuple):
    """One user's co-ratings: those listed here or, if none are, all those in `vectors`."""

    vectors: Vectors
    user: int
    others: Indices
    x: Floats
    y: Floats


class _Trials(NamedTuple):
    """Two candidate lines for each other user, indexed by that user."""

    lines: Floats  # s, t, s, t
    errors: Floats  # The summed error of each, flat.


class Workspace(NamedTuple):
    best: _Trials
    trial: _Trials
    moved: Floats  # How far the integer search has moved each t.


@kernel
def workspace_for(users: int) -> Workspace:
    best = _Trials(np.zeros((users, 4)), np.zeros(2 * users))
    trial = _Trials(np.zeros((users, 4)), np.zeros(2 * users))
    return Workspace(best, trial, np.zeros((users, 2)))


@helper
def _add_errors(trials: _Trials, shift_only: bool, other: int, x: float, y: float) -> None:
    lines, errors = trials
    if shift_only:
        errors[2 * other] += abs(x - y - lines[other, 1])
    else:
        first = abs(x - lines[other, 1] - lines[other, 0] * y)
        second = abs(x - lines[other, 3] - lines[other, 2] * y)
        add_lanes(errors, other, (first, second))


@helper
def _try_lines(
    shared: CoRatings, found: Overlaps, count: int, trials: _Trials, shift_only: bool
) -> None:
    rows, columns = shared.vectors.rows, shared.vectors.columns
    for i in range(count):
        trials.errors[2 * found.others[i]] = trials.errors[2 * found.others[i] + 1] = 0.0
    if len(shared.others):
        for i in range(len(shared.others)):
            _add_errors(trials, shift_only, shared.others[i], shared.x[i], shared.y[i])
        return
    for entry in range(rows.starts[shared.user], rows.starts[shared.user + 1]):
        item, x = rows.indices[entry], rows.values[entry]
        for theirs in range(np.uint64(columns.starts[item]), np.uint64(columns.starts[item + 1])):
            _add_errors(trials, shift_only, columns.indices[theirs], x, columns.values[theirs])


@helper
def _mean_lines(fitting: Fitting, found: Overlaps, count: int, lines: Floats) -> None:
    """Start each pair from its two slopes, each with the t that makes the means agree."""
    sums = found.sums
    for i in range(count):
        n, x, y, slopes = sums[N, i], sums[X, i], sums[Y, i], (1.0, -1.0)
        if fitting.transform == LINEAR:
            spread = sums[YY, i] - y * y / n + fitting.ridge
            slope = (sums[XY, i] - x * y / n + fitting.ridge) / spread
            slope = slope if spread > 1e-12 * sums[YY, i] else np.nan
            slopes = (slope, slope)
        for side in range(1 if fitting.transform == SHIFT else 2):
            t = (x - slopes[side] * y) / n
            if fitting.transform == INTEGER:
                t = np.floor(t / fitting.step + 0.5 + SAME) * fitting.step
            lines[found.others[i], 2 * side] = slopes[side]
            lines[found.others[i], 2 * side + 1] = t


@helper
def _search_steps(
    shared: CoRatings,
    fitting: Fitting,
    found: Overlaps,
    count: int,
    space: Workspace,
) -> None:
    """Move each t to the whole number of steps with the least error, the nearest among equals.

    The error is convex in t, so trying each stride both ways, halving it, ends at the minimum.
    """
    best, trial, moved = space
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
            _try_lines(shared, found, count, trial, False)
            for i in range(count):
                other = found.others[i]
                for side in range(2):
                    gain = best.errors[2 * other + side] - trial.errors[2 * other + side]
                    gain /= found.sums[N, i]
                    nearer = abs(moved[other, side] + move) < abs(moved[other, side])
                    if gain > SAME or (gain > -SAME and nearer):
                        best.lines[other, 2 * side + 1] += move
                        best.errors[2 * other + side] = trial.errors[2 * other + side]
                        moved[other, side] += move
        stride /= 2


@helper
def _evidence(sums: Floats, i: int, s: float) -> float:
    """By how many standard deviations a line beats chance.

    Over all shuffles of y, the correlation of x and y has mean 0 and variance 1 / (n - 1), and a
    line's squared error is linear in it.
    """
    n, x, y = sums[N, i], sums[X, i], sums[Y, i]
    spread_x, spread_y = n * sums[XX, i] - x * x, n * sums[YY, i] - y * y
    together = (n * sums[XY, i] - x * y) * (-1.0 if s < 0 else 1.0)
    evidence = together * np.sqrt((n - 1) / (spread_x * spread_y))
    varied = (spread_x > 1e-12 * n * sums[XX, i]) & (spread_y > 1e-12 * n * sums[YY, i])
    return float(np.rint(evidence * WEIGHT_GRID) / WEIGHT_GRID) if varied else 0.0


@helper
def fit_lines(
    shared: CoRatings, fitting: Fitting, found: Overlaps, count: int, space: Workspace
) -> None:
    """Make each other user's row of `space.best.lines` a `LINE`. With no line the error is NaN."""
    lines, errors = space.best
    _mean_lines(fitting, found, count, lines)
    _try_lines(shared, found, count, space.best, fitting.transform == SHIFT)
    if fitting.transform == INTEGER:
        _search_steps(shared, fitting, found, count, space)
    for i in range(count):
        other, n = found.others[i], found.sums[N, i]
        side = int(
            fitting.transform != SHIFT and errors[2 * other + 1] < errors[2 * other] - SAME * n
        )
        lines[other, S], lines[other, T] = lines[other, 2 * side], lines[other, 2 * side + 1]
        lines[other, ERROR] = np.rint(errors[2 * other + side] / n * WEIGHT_GRID) / WEIGHT_GRID
        lines[other, EVIDENCE] = _evidence(found.sums, i, lines[other, S])
