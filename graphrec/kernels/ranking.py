"""Adding up scores for one user and cutting them to a top-n list."""

from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import SCORE_GRID, Floats, Indices, Integers, Sparse
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.selection import KEYS, PLACES, choose, scratch_for

UNMET, MET, CLOSED = range(3)


class TopLists(NamedTuple):
    """Row r holds the `sizes[r]` best items of the r-th user asked about, in no order."""

    sizes: Integers
    items: Indices
    scores: Floats


class Tally(NamedTuple):
    """One thread's running scores. `met` lists the items whose `states` entry was set to MET."""

    scores: Floats
    states: Indices
    met: Indices
    scratch: Floats


@kernel
def top_lists(users: int, n: int) -> TopLists:
    return TopLists(
        np.zeros(users, np.int64), np.zeros((users, n), np.uint32), np.zeros((users, n))
    )


@kernel
def tally_for(items: int) -> Tally:
    met = np.empty(items + 1, np.uint32)
    return Tally(np.zeros(items), np.zeros(items, np.uint32), met, scratch_for(items))


@helper
def on_grid(score: float) -> float:
    """The key that scores are ordered by."""
    return float(np.floor(score * SCORE_GRID + 0.5))


@helper
def set_row_state(tally: Tally, rows: Sparse, row: int, state: int) -> None:
    """Close the items in a row to scoring, or open them again."""
    for entry in range(rows.starts[row], rows.starts[row + 1]):
        tally.states[rows.indices[entry]] = state


@helper
def add_row(tally: Tally, count: int, rows: Sparse, row: int, scale: float, offset: float) -> int:
    """Add `scale * value + offset` to each open item in a row. Return the new count of met items."""
    scores, states, met, _ = tally
    slot = np.uint64(count)
    for entry in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
        item = rows.indices[entry]
        state = states[item]
        met[slot] = item
        slot += np.uint64(state == UNMET)
        states[item] = max(state, np.uint32(MET))
        scores[item] = (scale * rows.values[entry] + offset) * (state != CLOSED) + scores[item]
    return int(np.int64(slot))


@helper
def add_row_unnoted(tally: Tally, rows: Sparse, row: int, scale: float) -> None:
    """Like `add_row`, but for closed items too, and `note_scored` must follow."""
    scores = tally.scores
    for entry in range(np.uint64(rows.starts[row]), np.uint64(rows.starts[row + 1])):
        scores[rows.indices[entry]] += scale * rows.values[entry]


@helper
def note_scored(tally: Tally) -> int:
    """List the open items with a score as met, and return their count."""
    scores, states, met, _ = tally
    for item in range(len(scores)):
        scores[item] = scores[item] if states[item] != CLOSED else 0.0
    count = np.uint64(0)
    for item in range(len(scores)):
        met[count] = item
        count += np.uint64(scores[item] != 0)
    return int(np.int64(count))


@helper
def take_best(tally: Tally, count: int, lists: TopLists, row: int) -> None:
    """Move the best of the met items to a row of `lists`, and clear the tally."""
    scores, states, met, scratch = tally
    keys = scratch[KEYS]
    for i in range(count):
        keys[i] = on_grid(scores[met[i]])
    lists.sizes[row] = choose(met[:count], lists.items.shape[1], -np.inf, scratch)[0]
    for rank in range(lists.sizes[row]):
        item = met[int(scratch[PLACES, rank])]
        lists.items[row, rank], lists.scores[row, rank] = item, scores[item]
    for i in range(count):
        scores[met[i]], states[met[i]] = 0.0, UNMET


@kernel
def first_unseen(
    order: Indices, scores: Floats, seen: Sparse, items: int, users: Integers, n: int
) -> TopLists:
    """For each user, the first n items in `order` that they have not seen. User -1 has seen none."""
    lists, tally = top_lists(len(users), n), tally_for(items)
    for row, user in enumerate(users):
        if user >= 0:
            set_row_state(tally, seen, user, CLOSED)
        for place, item in enumerate(order):
            if lists.sizes[row] == n:
                break
            if tally.states[item] != CLOSED:
                lists.items[row, lists.sizes[row]], lists.scores[row, lists.sizes[row]] = (
                    item,
                    scores[place],
                )
                lists.sizes[row] += 1
        if user >= 0:
            set_row_state(tally, seen, user, UNMET)
    return lists
