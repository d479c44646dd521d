"""Cluster smoothing: k-means by correlation, neighbours on smoothed ratings, and their rule.

`centred` holds each rating less its user's mean. `deviations[item, cluster]` stands in for a
member's missing rating of that item, so the smoothed matrix itself is never made.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import WEIGHT_GRID, Floats, Indices, Integers, Sparse
from graphrec.kernels.jit import kernel
from graphrec.kernels.neighbour_rules import Deviations, no_deviations, spread_row
from graphrec.kernels.neighbours import Shaping, shape
from graphrec.kernels.overlap import Vectors, overlaps_for
from graphrec.kernels.selection import Entries, Shortlists, keep_strongest, scratch_for, shortlists
from graphrec.kernels.simd import add_lanes
from graphrec.kernels.sparse import steps_through
from graphrec.kernels.threads import run_blocks

_MOST_ROUNDS = 15


@kernel
def _cluster_totals(
    centred: Sparse, members: Integers, items: int, clusters: int
) -> tuple[Floats, Floats]:
    sums, counts = np.zeros((items, clusters)), np.zeros((items, clusters))
    for user, cluster in enumerate(members):
        if cluster >= 0:
            for entry in range(centred.starts[user], centred.starts[user + 1]):
                sums[centred.indices[entry], cluster] += centred.values[entry]
                counts[centred.indices[entry], cluster] += 1
    return sums, counts


def cluster_deviations(
    centred: Sparse, members: Integers, items: int, clusters: int, prior: float
) -> Floats:
    """Each cluster's mean deviation on each item, with `prior` more members at the overall one."""
    sums, counts = _cluster_totals(centred, members, items, clusters)
    overall = sums.sum(1, keepdims=True) / np.maximum(counts.sum(1, keepdims=True), 1)
    # With no members and no prior the sum is 0 too.
    deviations: Floats = (sums + prior * overall) / np.maximum(counts + prior, 1e-300)
    return deviations


@kernel
def _centroid_sums(centred: Sparse, deviations: Floats, user: int, sums: Floats) -> float:
    """Over the user's items, sum x d and d^2 for each cluster's d, and return the sum of x^2."""
    sums[:] = 0.0
    products, squares, own = sums[0], sums[1], 0.0
    for entry in range(centred.starts[user], centred.starts[user + 1]):
        x, centroids = centred.values[entry], deviations[centred.indices[entry]]
        own += x * x
        for cluster in range(len(centroids)):
            products[cluster] += x * centroids[cluster]
            squares[cluster] += centroids[cluster] * centroids[cluster]
    return own


@kernel
def _correlations(sums: Floats, own: float) -> Floats:
    return np.where(
        sums[1] * own > 1e-18, np.rint(sums[0] / np.sqrt(sums[1] * own) * WEIGHT_GRID), 0.0
    )


@kernel
def _assign(
    centred: Sparse, deviations: Floats, members: Integers, fits: Floats, first: int, last: int
) -> None:
    sums = np.empty((2, deviations.shape[1]))
    for user in range(first, last):
        correlations = _correlations(sums, _centroid_sums(centred, deviations, user, sums))
        members[user] = np.argmax(correlations)
        fits[user] = correlations[members[user]]


def k_means(centred: Sparse, items: int, clusters: int, seed: int) -> Integers:
    """Each user's cluster, or -1 with no ratings. There must be `clusters` users with ratings."""
    sizes = np.diff(centred.starts)
    active = np.flatnonzero(sizes)
    members, fits = np.full(len(sizes), -1), np.zeros(len(sizes))
    members[active] = np.random.default_rng(seed).permutation(len(active)) % clusters
    for _ in range(_MOST_ROUNDS):
        before, deviations = (
            members.copy(),
            cluster_deviations(centred, members, items, clusters, 0.0),
        )
        run_blocks(
            partial(_assign, centred, deviations, members, fits), sizes * clusters, 0, "Clustering"
        )
        members[sizes == 0] = -1
        # An empty cluster takes the worst fitting user who is not alone in theirs.
        for empty in np.setdiff1d(np.arange(clusters), members):
            movable = active[np.bincount(members[active])[members[active]] > 1]
            members[movable[np.argmin(fits[movable])]] = empty
        if (members == before).all():
            break
    return members


class Smoothing(NamedTuple):
    centred: Sparse
    vectors: Vectors  # The same values, with any hubs cut into runs.
    members: Integers
    deviations: Floats
    smoothed_weight: float  # The paper's lambda.
    candidates: float  # How many users the nearest clusters must hold.
    shaping: Shaping
    keep: int


@kernel
def _neighbours_block(
    job: Smoothing,
    raters: Sparse,
    squares: Floats,
    users: Integers,
    lists: Shortlists,
    first: int,
    last: int,
) -> None:
    """`raters` and `squares` hold what a real rating adds to the sums, over a smoothed one."""
    centred, size, clusters = job.centred, len(job.members), job.deviations.shape[1]
    running, met, overlaps = overlaps_for(size, 4)
    row = Entries(met, np.empty(size), np.empty(size, np.uint32))
    sums, scratch = np.empty((2, clusters)), scratch_for(size)
    sizes = np.bincount(job.members + 1, minlength=clusters + 1)[1:]
    for owner in range(first, last):
        user, count = users[owner], np.uint64(0)
        for entry in range(centred.starts[user], centred.starts[user + 1]):
            item, x = job.vectors.rows.indices[entry], centred.values[entry]
            for shared in range(np.uint64(raters.starts[item]), np.uint64(raters.starts[item + 1])):
                other = raters.indices[shared]
                met[count] = other
                count += np.uint64(running[4 * other] == 0)
                add_lanes(running, other, (1.0, x * raters.values[shared], squares[shared], 0.0))
        own = _centroid_sums(centred, job.deviations, user, sums)
        chosen, held = np.zeros(clusters, np.bool_), 0
        for cluster in np.argsort(-_correlations(sums, own), kind="mergesort"):
            chosen[cluster] = held < job.candidates
            held += sizes[cluster]
        for i in range(np.int64(count)):
            other, cluster = met[i], job.members[met[i]]
            product = running[4 * other + 1] + job.smoothed_weight * sums[0, cluster]
            theirs = running[4 * other + 2] + job.smoothed_weight**2 * sums[1, cluster]
            usable = chosen[cluster] and other != user and own > 1e-18 and theirs > 1e-12
            row.weights[i] = product / np.sqrt(own * theirs) if usable else 0.0
            overlaps[0, i] = row.overlaps[i] = running[4 * other]
            running[4 * other] = running[4 * other + 1] = running[4 * other + 2] = 0.0
        shape(job.shaping, row.weights, overlaps[0], int(np.int64(count)))
        keep_strongest(row, 0, int(np.int64(count)), job.keep, lists, owner, scratch)


def smoothed_neighbours(job: Smoothing, users: Integers) -> Shortlists:
    """Each user's best candidates by the correlation of their ratings with the smoothed ones."""
    raters = job.vectors.columns
    items = np.repeat(
        np.arange(len(job.deviations)),
        np.bincount(job.centred.indices, minlength=len(job.deviations)),
    )
    smoothed = job.smoothed_weight * job.deviations[items, job.members[raters.indices]]
    real = (1 - job.smoothed_weight) * raters.values.astype(float, copy=False)
    steps, size = steps_through(job.vectors.rows, raters.starts)[users], len(job.members)
    lists = shortlists(np.minimum(steps, min(job.keep, size)))
    run = partial(
        _neighbours_block,
        job,
        raters._replace(values=real - smoothed),
        real**2 - smoothed**2,
        users,
        lists,
    )
    run_blocks(run, steps + 8 * np.minimum(steps, size), size, "Comparing")
    return lists


@kernel
def smoothed_deviations(
    neighbours: Sparse,
    neighbour_means: Floats,
    raters: Sparse,
    members: Integers,
    deviations: Floats,
    smoothed_weight: float,
    users: Indices,
    items: Indices,
) -> Deviations:
    """For each pair, sum over all the user's neighbours. Pairs of one item should be adjacent.

    An item whose `deviations` are NaN was not rated when the clusters were made, and gets nothing.
    """
    result, ratings = no_deviations(len(users)), np.full(len(members), np.nan)
    for pair, item in enumerate(items):
        spread_row(raters, items, pair, ratings)
        for edge in range(neighbours.starts[users[pair]], neighbours.starts[users[pair] + 1]):
            other = neighbours.indices[edge]
            share, deviation = smoothed_weight, deviations[item, members[other]]
            if np.isnan(deviation):
                continue
            if not np.isnan(ratings[other]):
                share, deviation = 1 - smoothed_weight, ratings[other] - neighbour_means[edge]
            result.total[pair] += share * neighbours.values[edge] * deviation
            result.weight[pair] += share * abs(neighbours.values[edge])
            result.support[pair] += share > 0
    return result
