"""Scoring over all shortest paths, without listing them.

A breadth-first search carries, for each user reached, the number of shortest paths to them and
the sums of the paths' composed s and t. A rating r of theirs then arrives, summed over those
paths, as `s * r + t`. A path's strength is the product of its edges' weights; in a weighted
search it scales the path's s and t.
"""

from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import Floats, Indices, Integers, Sparse
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.neighbour_rules import Deviations, no_deviations
from graphrec.kernels.ranking import (
    CLOSED,
    UNMET,
    TopLists,
    add_row,
    on_grid,
    set_row_state,
    take_best,
    tally_for,
    top_lists,
)
from graphrec.kernels.selection import cut, passes, scratch_for

PATHS, S, T, STRENGTH = range(4)
_UNREACHED = -1


class Predictors(NamedTuple):
    """Who predicts each user, with the weight, s and t of each edge."""

    edges: Sparse
    s: Floats
    t: Floats
    max_depth: int
    weighted: bool  # Predictions only: in a list every path of one length counts the same.


class _Search(NamedTuple):
    depths: Integers
    reached: Integers  # Users in the order reached, so that a layer is a range of it.
    sums: Floats


@kernel
def _search_for(users: int) -> _Search:
    return _Search(np.full(users, _UNREACHED), np.zeros(users, np.int64), np.zeros((users, 4)))


@helper
def _restart(search: _Search, count: int, user: int) -> None:
    depths, reached, sums = search
    for i in range(count):
        depths[reached[i]] = _UNREACHED
    depths[user], reached[0] = 0, user
    sums[user, PATHS], sums[user, S], sums[user, T], sums[user, STRENGTH] = 1.0, 1.0, 0.0, 1.0


@helper
def _next_layer(graph: Predictors, search: _Search, first: int, last: int, weighted: bool) -> int:
    """Extend the paths that end in `reached[first:last]`; return where the new layer ends."""
    depths, reached, sums = search
    edges, count = graph.edges, last
    for i in range(first, last):
        near = reached[i]
        for edge in range(edges.starts[near], edges.starts[near + 1]):
            far = edges.indices[edge]
            if depths[far] == _UNREACHED:
                depths[far], reached[count] = depths[near] + 1, far
                sums[far, PATHS] = sums[far, S] = sums[far, T] = sums[far, STRENGTH] = 0.0
                count += 1
            if depths[far] == depths[near] + 1:
                sums[far, PATHS] += sums[near, PATHS]
                weight = edges.values[edge] if weighted else 1.0
                sums[far, S] += weight * sums[near, S] * graph.s[edge]
                sums[far, T] += weight * (sums[near, S] * graph.t[edge] + sums[near, T])
                sums[far, STRENGTH] += sums[near, STRENGTH] * edges.values[edge]
    return count


@kernel
def path_lists(
    graph: Predictors,
    ratings: Sparse,
    seen: Sparse,
    items: int,
    pivot: float,
    enough: int,
    users: Integers,
    n: int,
    wanted: int,
) -> TopLists:
    """Each user's n best unseen items, each scored by its nearest raters.

    The search stops early once it has `enough` users and `wanted` items with a positive score.
    """
    lists, tally = top_lists(len(users), n), tally_for(items)
    search, last = _search_for(len(graph.edges.starts) - 1), 0
    for row, user in enumerate(users):
        _restart(search, last, user)
        set_row_state(tally, seen, user, CLOSED)
        first, last, count, liked = 0, 1, 0, 0
        for depth in range(graph.max_depth):
            first, last = last, _next_layer(graph, search, first, last, False)
            paths = 0.0
            for other in search.reached[first:last]:
                paths += search.sums[other, PATHS]
            share, nearer = 0.5**depth / paths, count
            for other in search.reached[first:last]:
                sums = search.sums[other]
                offset = share * (sums[T] - pivot * sums[PATHS])
                count = add_row(tally, count, ratings, other, share * sums[S], offset)
            for item in tally.met[nearer:count]:
                tally.states[item] = CLOSED
                liked += on_grid(tally.scores[item]) > 0
            if last - 1 >= enough and liked >= wanted:
                break
        take_best(tally, count, lists, row)
        set_row_state(tally, seen, user, UNMET)
    return lists


@kernel
def path_deviations(
    graph: Predictors, raters: Sparse, users: Indices, items: Indices, starts: Floats, k: int
) -> tuple[Deviations, Integers]:
    """For each pair, sum over the shortest paths to the k strongest of the item's nearest raters.

    Also returns how many hops away those are.
    Pairs of one user should be adjacent: they share a search, which goes only as deep as needed.
    """
    result, size = no_deviations(len(users)), len(graph.edges.starts) - 1
    search, hops = _search_for(size), np.zeros(len(users), np.int64)
    nearest, ratings, keys = np.empty(size, np.uint32), np.empty(size), scratch_for(size)
    first = last = searched = 0
    for pair in range(len(users)):
        if pair == 0 or users[pair] != users[pair - 1]:
            _restart(search, last, int(np.int64(users[pair])))
            first, last, searched = 0, 1, 0
        count = depth = 0
        while count == 0 and depth < graph.max_depth:
            depth += 1
            if depth > searched:
                first, last, searched = (
                    last,
                    _next_layer(graph, search, first, last, graph.weighted),
                    depth,
                )
            for entry in range(raters.starts[items[pair]], raters.starts[items[pair] + 1]):
                nearest[count], ratings[count] = raters.indices[entry], raters.values[entry]
                count += search.depths[raters.indices[entry]] == depth
        hops[pair] = depth
        for i in range(count):
            keys[0, i] = on_grid(search.sums[nearest[i], STRENGTH])
        bar = cut(keys[0, :count], nearest, k, keys[1])
        for i in range(count):
            if passes(keys[0, i], nearest[i], bar):
                sums = search.sums[nearest[i]]
                weight = sums[STRENGTH if graph.weighted else PATHS]
                result.total[pair] += sums[S] * ratings[i] + sums[T] - weight * starts[pair]
                result.weight[pair] += weight
                result.support[pair] += sums[PATHS]
    return result, hops
