"""Every similarity: how ratings are centred first, and the formula over the shared sums.

To add one, give it a row in SIMILARITIES and, if its formula is new, a branch in `weigh`.
"""

from typing import Literal, NamedTuple

import numpy as np

from graphrec.kernels.arrays import Floats
from graphrec.kernels.jit import helper
from graphrec.kernels.overlap import XX, XY, YY, F, N, Overlaps, X, Y
from graphrec.kernels.sparse import COUNT, SQUARES, SUM

(
    SHARED_COSINE,
    MSD,
    MSD_THRESHOLD,
    FULL_COSINE,
    EUCLIDEAN,
    JACCARD,
    CONDITIONAL,
    WEIGHTED_PEARSON,
    DEFAULT_VOTE,
    WALK,
    CO_OCCURRENCE,
) = range(11)


class Similarity(NamedTuple):
    formula: int
    lanes: int  # How many of the sums in `overlap` the formula reads.
    centre: Literal["own mean", "feature mean", "midpoint", "baseline"] | None = None
    symmetric: bool = True


SIMILARITIES = {
    "pearson": Similarity(SHARED_COSINE, 4, "own mean"),
    "pearson-baseline": Similarity(SHARED_COSINE, 4, "baseline"),
    "adjusted-cosine": Similarity(SHARED_COSINE, 4, "feature mean"),
    "constrained-pearson": Similarity(SHARED_COSINE, 4, "midpoint"),
    "cosine": Similarity(SHARED_COSINE, 4),
    "msd": Similarity(MSD, 4),
    "full-cosine": Similarity(FULL_COSINE, 2),
    "euclidean": Similarity(EUCLIDEAN, 2),
    "jaccard": Similarity(JACCARD, 2),
    "conditional": Similarity(CONDITIONAL, 2, symmetric=False),
    "co-occurrence": Similarity(CO_OCCURRENCE, 2),
}


class Formula(NamedTuple):
    """A formula's number and its constants."""

    number: int
    max_msd: float = 0.0
    extra_features: float = 0.0
    factors: Floats = np.zeros((2, 0))  # For each node: as a source, and as a target.


@helper
def _correlation(size: float, x: float, y: float, xy: float, xx: float, yy: float) -> float:
    spread_x, spread_y = size * xx - x * x, size * yy - y * y
    # A spread that is only rounding error is a zero denominator.
    if spread_x <= 1e-12 * size * xx or spread_y <= 1e-12 * size * yy:
        return 0.0
    return float((size * xy - x * y) / np.sqrt(spread_x * spread_y))


@helper
def weigh(
    formula: Formula,
    totals: Floats,
    node: int,
    node_is_source: bool,
    found: Overlaps,
    count: int,
    weights: Floats,
) -> None:
    """Write the weight between `node` and each of the `count` nodes found. NaN means no edge.

    It is the weight of the edge from `node` if `node_is_source`, else of the edge to it.
    Each formula has a loop of its own so that it is vectorised.
    """
    sums, others = found.sums, found.others
    size, squares = totals[COUNT, node], totals[SQUARES, node]
    if formula.number == SHARED_COSINE:
        for i in range(count):
            weights[i] = sums[XY, i] / np.sqrt(sums[XX, i] * sums[YY, i])
    elif formula.number == MSD or formula.number == MSD_THRESHOLD:
        limit = formula.max_msd
        for i in range(count):
            msd = (sums[XX, i] + sums[YY, i] - 2 * sums[XY, i]) / sums[N, i]
            weights[i] = 1 / (1 + msd) if formula.number == MSD else max(0.0, 1 - msd / limit)
    elif formula.number == FULL_COSINE or formula.number == EUCLIDEAN:
        for i in range(count):
            weights[i] = totals[SQUARES, others[i]]
        if formula.number == FULL_COSINE:
            for i in range(count):
                weights[i] = sums[XY, i] / np.sqrt(squares * weights[i])
        else:
            for i in range(count):
                weights[i] = 1 / (1 + np.sqrt(max(0.0, squares + weights[i] - 2 * sums[XY, i])))
    elif formula.number == JACCARD:
        for i in range(count):
            weights[i] = sums[N, i] / (size + totals[COUNT, others[i]] - sums[N, i])
    elif formula.number == CONDITIONAL:
        for i in range(count):
            weights[i] = sums[N, i] / (size if node_is_source else totals[COUNT, others[i]])
    elif formula.number == CO_OCCURRENCE:
        for i in range(count):
            weights[i] = sums[N, i]
    elif formula.number == WALK:
        own, theirs = (
            formula.factors[1 - node_is_source, node],
            formula.factors[int(node_is_source)],
        )
        for i in range(count):
            weights[i] = sums[XY, i] * own * theirs[others[i]]
    elif formula.number == WEIGHTED_PEARSON:
        for i in range(count):
            weights[i] = _correlation(
                sums[F, i], sums[X, i], sums[Y, i], sums[XY, i], sums[XX, i], sums[YY, i]
            )
    elif formula.number == DEFAULT_VOTE:
        # The values arrive less the default vote, so a missing one is 0 and adds to no sum.
        for i in range(count):
            other = others[i]
            union = size + totals[COUNT, other] - sums[N, i] + formula.extra_features
            x, y = totals[SUM, node], totals[SUM, other]
            weights[i] = _correlation(union, x, y, sums[XY, i], squares, totals[SQUARES, other])
