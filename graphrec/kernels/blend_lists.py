"""Ranking by a blend's edges, for many histories."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.kernels.arrays import Floats, Indices, Integers, Sparse
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.ranking import MET, UNMET, Tally, TopLists, take_best, tally_for, top_lists

_BARRED = 3  # A state beside those of `ranking`: met, and not to be listed.


class Network(NamedTuple):
    """The edges from each item, with a column of weights for each column of the votes."""

    starts: Integers
    targets: Indices
    weights: NDArray[np.float32]
    demand: Floats
    in_demand: Indices  # The items with any, the most first.


class Ballots(NamedTuple):
    """The items of each history, from `starts` on, with four votes each."""

    starts: Integers
    items: Indices
    votes: Floats
    own: Floats  # What the item scores for being in the history, in place of its demand.
    own_share: float  # How much edges count for such an item.
    with_demand: NDArray[np.bool_]  # For each history.


@helper
def _meet(tally: Tally, count: int, item: int) -> int:
    tally.met[count] = item
    count += int(tally.states[item] == UNMET)
    tally.states[item] = max(tally.states[item], np.uint32(MET))
    return count


@helper
def _follow_edges(network: Network, ballots: Ballots, row: int, tally: Tally, count: int) -> int:
    scores, weights = tally.scores, network.weights
    entries, steps = range(ballots.starts[row], ballots.starts[row + 1]), 0
    for entry in entries:
        steps += network.starts[ballots.items[entry] + 1] - network.starts[ballots.items[entry]]
    # Noting each item as it is met doubles the inner loop. Where most are met, look afterwards.
    note_as_met = steps < len(scores)
    for entry in entries:
        source, votes = ballots.items[entry], ballots.votes[entry]
        a, b, c, d = votes[0], votes[1], votes[2], votes[3]
        edges = range(np.uint64(network.starts[source]), np.uint64(network.starts[source + 1]))
        if note_as_met:
            for edge in edges:
                count = _meet(tally, count, network.targets[edge])
        for edge in edges:
            scores[network.targets[edge]] += (a * weights[edge, 0] + b * weights[edge, 1]) + (
                c * weights[edge, 2] + d * weights[edge, 3]
            )
    for item in range(0 if note_as_met else len(scores)):
        if scores[item] != 0:
            count = _meet(tally, count, item)
    return count


@kernel
def blend_lists(
    network: Network,
    ballots: Ballots,
    hidden: Sparse,
    admitted: NDArray[np.bool_],
    rows: Integers,
    n: int,
) -> TopLists:
    """The n best admitted items for each of `rows`, but for those that are hidden from it."""
    lists, tally = top_lists(len(rows), n), tally_for(len(admitted))
    scores, states, met, _ = tally
    for place, row in enumerate(rows):
        first, count = ballots.starts[row], 0
        own = ballots.starts[row + 1] - first
        for entry in range(first, first + own):  # So the history's items are the first met.
            count = _meet(tally, count, ballots.items[entry])
        for item in hidden.indices[hidden.starts[row] : hidden.starts[row + 1]]:
            count = _meet(tally, count, item)
            states[item] = _BARRED
        count = _follow_edges(network, ballots, row, tally, count)
        enough = count + n * ballots.with_demand[row]
        for item in network.in_demand:
            if count == enough:
                break
            if admitted[item]:
                count = _meet(tally, count, item)
        listed = 0
        for at in range(count):
            item = met[at]
            if states[item] == _BARRED or not admitted[item]:
                scores[item], states[item] = 0.0, UNMET
                continue
            if at < own:
                scores[item] = ballots.own_share * scores[item] + ballots.own[first + at]
            elif ballots.with_demand[row]:
                scores[item] += network.demand[item]
            met[listed] = item
            listed += 1
        take_best(tally, listed, lists, place)
    return lists
