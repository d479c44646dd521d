"""The inner loops of learning a blend: candidates' features, and a smooth measure of their ranks."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.kernels.arrays import Indices, Integers
from graphrec.kernels.jit import kernel
from graphrec.kernels.threads import run_blocks

Singles = NDArray[np.float32]

_HALF_CREDIT = 5.0  # A target with this many items above it earns half of the credit.


class Table(NamedTuple):
    """Compressed rows, as in `Sparse`, with several values for each entry."""

    starts: Integers
    indices: Indices
    values: Singles


@kernel
def _sum_block(
    votes: Table, edges: Table, rows: Integers, items: Indices, out: Singles, first: int, last: int
) -> None:
    kinds, width = votes.values.shape[1], edges.values.shape[1]
    places, hits = np.full(len(edges.starts), -1, np.int32), np.empty(len(edges.starts), np.uint32)
    for query in range(first, last):
        start = votes.starts[rows[query]]
        own = votes.indices[start : votes.starts[rows[query] + 1]]
        for place in range(len(own)):
            places[own[place]] = place
        for slot, item in enumerate(items[query]):
            count, incoming = 0, edges.starts[item]
            for edge in range(np.uint64(incoming), np.uint64(edges.starts[item + 1])):
                hits[count] = np.int64(edge) - incoming
                count += places[edges.indices[edge]] >= 0
            for hit in hits[:count]:
                features = edges.values[incoming + hit]
                cast = votes.values[start + places[edges.indices[incoming + hit]]]
                for kind in range(kinds):
                    vote, sums = cast[kind], out[query, slot, kind * width :]
                    for feature in range(width if abs(vote) > 1e-3 else 0):
                        sums[feature] += vote * features[feature]
        for item in own:
            places[item] = -1


def summed_features(
    votes: Table, edges: Table, rows: Integers, items: Indices, spare: int
) -> Singles:
    """For each of `rows` and each of its `items`, the sum of vote x value over the incoming edges.

    The last axis has a sum for each kind of vote and each value of an edge, then `spare` zeros.
    """
    width = votes.values.shape[1] * edges.values.shape[1] + spare
    out = np.zeros((*items.shape, width), np.float32)
    steps = 4 * np.diff(edges.starts)[items].sum(axis=1)
    run = partial(_sum_block, votes, edges, rows, items, out)
    run_blocks(run, steps, len(edges.starts), "Learning")
    return out


@kernel
def rank_loss(
    scores: Singles, credits: Singles, stands_for: Singles
) -> tuple[float, Singles, Singles]:
    """Minus the credit earned, and its slope and a bound on its curvature in each score.

    A row is one query's candidates. A target earns its credit x 5 / (5 + rank). Its rank is the
    sum over the others of sigmoid(their score - its own) x the items that each stands for.
    """
    slopes, curvatures, loss = np.zeros_like(scores), np.zeros_like(scores), 0.0
    size = scores.shape[1]
    odds, above = np.empty(size), np.empty(size)
    for query in range(len(scores)):
        top = scores[query].max()
        for slot in range(size):
            odds[slot] = np.exp(max(np.float64(scores[query, slot] - top), -200.0))
        for target in range(size):
            if credits[query, target] == 0:
                continue
            rank = 0.0
            for slot in range(size):
                above[slot] = odds[slot] / (odds[slot] + odds[target])
                rank += stands_for[query, slot] * above[slot]
            earned = credits[query, target] * _HALF_CREDIT / (_HALF_CREDIT + rank)
            loss, steepness, total = loss - earned, earned / (_HALF_CREDIT + rank), 0.0
            for slot in range(size):
                pull = steepness * stands_for[query, slot] * above[slot] * (1 - above[slot])
                slopes[query, slot] += pull
                curvatures[query, slot] += pull
                total += pull
            slopes[query, target] -= total
            curvatures[query, target] += total
    return loss, slopes, curvatures
