"""What comes before and after each item in users' histories, and a regression on it."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.kernels.arrays import Floats, Indices, Integers, starts_of
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.ridge import solve, solve_blocks
from graphrec.kernels.sparse import group_order
from graphrec.kernels.threads import over_blocks

Singles = NDArray[np.float32]

WINDOW = 30  # Events further apart than this are not paired.
SLOW, FAST = 10.0, 3.0  # A pair's weight falls by a factor of e in so many steps.
LARGEST_MOMENT = 200  # More simultaneous events than this are an import, and tell no order.
# The sums for an item and another: that the other came before it, with slow or fast decay or right
# before; that it came after or with it, or right after; and their product as regressors.
BEFORE_SLOW, BEFORE, JUST_BEFORE, AFTER, JUST_AFTER, PRODUCT = range(6)
_TOLERANCE = 1e-3


class Timeline(NamedTuple):
    """Timed events in order. Each is simultaneous with those from its `first` up to its `end`."""

    items: Indices
    users: Indices
    first: Integers
    end: Integers
    later: Integers  # How many of the user's events come after it.


class Windows(NamedTuple):
    """For each item, from `starts` on, the `others` likeliest to precede it and their `sums`."""

    starts: Integers
    others: Indices
    sums: Singles
    squares: Floats  # Each item's PRODUCT with itself.


class _Job(NamedTuple):
    line: Timeline
    mass: Floats
    curves: Singles  # What a pair adds to each sum, by WINDOW + the steps from the other to it.
    powers: Floats
    tails: Floats  # The sum of the squared slow decay over the events after each.
    item_starts: Integers
    by_item: Integers
    discounts: Floats
    keeps: Integers


@helper
def _add_window(job: _Job, event: int, totals: Singles, met: Indices, count: int) -> int:
    items, users, first, end, _ = job.line
    start = first[max(first[event] - WINDOW, 0)]
    for other in range(start, end[min(end[event] + WINDOW - 1, len(items) - 1)]):
        weight = job.mass[other] * job.mass[event]
        if users[other] != users[event] or weight == 0:
            continue
        steps = 0
        if other < first[event]:
            steps = first[event] - end[other] + 1
        elif other >= end[event]:
            steps = end[event] - first[other] - 1
        sums, curve = totals[items[other]], job.curves[WINDOW + steps]
        met[count] = items[other]
        count += sums[BEFORE] + sums[AFTER] == 0
        for lane in range(PRODUCT):
            sums[lane] += weight * curve[lane]
        apart = abs(end[other] - end[event])
        sums[PRODUCT] += weight * job.powers[apart] * job.tails[max(other, event)]
    return count


@kernel
def _window_block(job: _Job, first: int, last: int) -> Windows:
    size, room = len(job.keeps), job.keeps[first:last].sum()
    totals, met = np.zeros((size, PRODUCT + 1), np.float32), np.empty(size + 1, np.uint32)
    others, sums = np.empty(room, np.uint32), np.empty((room, PRODUCT + 1), np.float32)
    ends, squares, used = np.empty(last - first, np.int64), np.empty(last - first), 0
    for item in range(first, last):
        count = 0
        for event in job.by_item[job.item_starts[item] : job.item_starts[item + 1]]:
            count = _add_window(job, event, totals, met, count)
        keys = np.empty(count)
        for place in range(count):
            other = met[place]
            likely = totals[other, BEFORE_SLOW] + totals[other, AFTER]
            keys[place] = 1.0 if other == item else -likely * job.discounts[other]
        for place in np.argsort(keys, kind="mergesort")[: min(job.keeps[item], max(count - 1, 0))]:
            others[used] = met[place]
            for lane in range(PRODUCT + 1):
                sums[used, lane] = totals[met[place], lane]
            used += 1
        ends[item - first], squares[item - first] = used, totals[item, PRODUCT]
        for place in range(count):
            totals[met[place]] = 0
    return Windows(ends, others[:used].copy(), sums[:used].copy(), squares)


def window_sums(line: Timeline, keeps: Integers) -> Windows:
    """Sum over the pairs of nearby events, and keep `keeps[item]` other items for each."""
    steps, decay = np.arange(-WINDOW, WINDOW + 1), np.exp(-1 / SLOW)
    slow, fast = (np.where(steps > 0, np.exp((1 - steps) / span), 0) for span in (SLOW, FAST))
    curves = np.stack([slow, fast, steps == 1, fast[::-1] + (steps == 0), steps == -1], 1)
    together = line.end - line.first
    item_starts, by_item = group_order(line.items, len(keeps))
    counts = np.diff(item_starts)
    job = _Job(
        line,
        np.where(together > LARGEST_MOMENT, 0, together**-0.5),
        curves.astype(np.float32),
        decay ** np.arange(WINDOW + LARGEST_MOMENT + 1),
        (1 - decay ** (2 * line.later)) / (1 - decay**2),
        item_starts,
        by_item,
        (counts + 10) ** -0.5,
        keeps,
    )
    work = 20 * WINDOW * counts + 10 * keeps
    blocks = list(over_blocks(partial(_window_block, job), work, 4 * len(keeps), "Ordering"))
    sizes = np.concatenate([np.diff(block.starts, prepend=0) for block in blocks])
    others, sums, squares = (np.concatenate(part) for part in list(zip(*blocks, strict=True))[1:])
    return Windows(starts_of(sizes), others, sums, squares)


@kernel
def _regress_block(
    windows: Windows,
    products: Singles,
    ridge: float,
    sizes: Integers,
    weights: Floats,
    first: int,
    last: int,
) -> int:
    starts, others, sums, squares = windows
    most = sizes[first:last].max()
    # Items that are no candidate share the last seat.
    matrix, scratch = np.empty((most, most + 1)), np.empty((4, most))
    seats, failed = np.full(len(sizes), most, np.uint32), 0
    for item in range(first, last):
        start, size = starts[item], sizes[item]
        for a in range(size):
            seats[others[start + a]] = a
        for a in range(size):
            row, other = matrix[a], others[start + a]
            row[:size] = 0.0
            for entry in range(np.uint64(starts[other]), np.uint64(starts[other + 1])):
                row[seats[others[entry]]] = products[entry]
        for a in range(size):
            for b in range(a):  # Only one of the two items may have kept the other.
                matrix[a, b] = matrix[b, a] = max(matrix[a, b], matrix[b, a])
            matrix[a, a] = 1.1 * squares[others[start + a]] + ridge
            scratch[0, a], seats[others[start + a]] = sums[start + a, BEFORE_SLOW], most
        failed += not solve(matrix, size, weights[start : start + size], scratch, _TOLERANCE)
    return failed


def regress_on_earlier(windows: Windows, ridge: float, candidates: Integers) -> Floats:
    """A weight for each entry of `windows`, and 0 after an item's first `candidates[item]`.

    With a row per event, the regressors are the user's earlier items under the slow decay, and the
    target is whether the event is of the item. It is SLIST (Choi et al., 2021) made local.
    """
    sizes, weights = np.minimum(candidates, np.diff(windows.starts)), np.zeros(len(windows.others))
    products = windows.sums[:, PRODUCT].copy()
    regress = partial(_regress_block, windows, products, ridge, sizes, weights)
    solve_blocks(regress, 8 * sizes**2, len(sizes), "Solving")
    return weights
