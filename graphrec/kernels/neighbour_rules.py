"""Scoring over one hop: the evidence sum and the weighted mean, for user and item edges alike."""

from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import Floats, Indices, Integers, Sparse
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.ranking import (
    CLOSED,
    UNMET,
    TopLists,
    add_row,
    add_row_unnoted,
    note_scored,
    set_row_state,
    take_best,
    tally_for,
    top_lists,
)


class Deviations(NamedTuple):
    """For each pair: the weighted deviations, their total weight, and how many there are."""

    total: Floats
    weight: Floats
    support: Integers


@kernel
def no_deviations(pairs: int) -> Deviations:
    return Deviations(np.zeros(pairs), np.zeros(pairs), np.zeros(pairs, np.int64))


@kernel
def evidence_lists(
    near: Sparse, far: Sparse, seen: Sparse, items: int, users: Integers, n: int
) -> TopLists:
    """The n best unseen items of each user's row of `near` x `far`.

    For user edges that is weights x ratings, and for item edges ratings x weights.
    """
    lists, tally = top_lists(len(users), n), tally_for(items)
    for row, user in enumerate(users):
        set_row_state(tally, seen, user, CLOSED)
        count, steps, entries = 0, 0, range(near.starts[user], near.starts[user + 1])
        for entry in entries:
            steps += far.starts[near.indices[entry] + 1] - far.starts[near.indices[entry]]
        # Noting each item as it is met triples the inner loop. Where most are met, look afterwards.
        for entry in entries:
            neighbour, vote = int(np.int64(near.indices[entry])), near.values[entry]
            if steps < items:
                count = add_row(tally, count, far, neighbour, vote, 0.0)
            else:
                add_row_unnoted(tally, far, neighbour, vote)
        if steps >= items:
            count = note_scored(tally)
        take_best(tally, count, lists, row)
        set_row_state(tally, seen, user, UNMET)
    return lists


@helper
def spread_row(ratings: Sparse, rows: Indices, at: int, dense: Floats) -> None:
    """Make `dense` hold the row `rows[at]`, given that it holds the one before. Blanks are NaN."""
    if at == 0 or rows[at] != rows[at - 1]:
        before = rows[max(at - 1, 0)]
        for entry in range(ratings.starts[before], ratings.starts[before + 1]):
            dense[ratings.indices[entry]] = np.nan
        for entry in range(ratings.starts[rows[at]], ratings.starts[rows[at] + 1]):
            dense[ratings.indices[entry]] = ratings.values[entry]


@kernel
def neighbour_deviations(
    neighbours: Sparse,
    neighbour_means: Floats,
    ratings: Sparse,
    targets: Indices,
    subjects: Indices,
    own_means: Floats,
    k: int,
) -> Deviations:
    """For each pair, sum over the first k of the target's neighbours that rated its subject.

    With user edges the target is the user and the subject the item; with item edges the reverse.
    `ratings` has a row per subject, and pairs with one subject should be adjacent. A rating
    deviates from its edge's `neighbour_means` or, if that is empty, from the pair's `own_means`.
    """
    result = no_deviations(len(targets))
    dense = np.full(len(neighbours.starts) - 1, np.nan)
    for pair, target in enumerate(targets):
        spread_row(ratings, subjects, pair, dense)
        total, weight, support = 0.0, 0.0, 0
        for edge in range(
            np.uint64(neighbours.starts[target]), np.uint64(neighbours.starts[target + 1])
        ):
            rating = dense[neighbours.indices[edge]]
            if not np.isnan(rating):
                mean = neighbour_means[edge] if len(neighbour_means) else own_means[pair]
                total += neighbours.values[edge] * (rating - mean)
                weight += abs(neighbours.values[edge])
                support += 1
                if support == k:
                    break
        result.total[pair], result.weight[pair], result.support[pair] = total, weight, support
    return result
