"""Item neighbours on what biases leave unexplained."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from graphrec.core.edges import DEVIATES, SIMILAR_ITEM, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Rule, Scoring
from graphrec.kernels.arrays import Integers, Sparse, starts_of
from graphrec.kernels.neighbours import most_similar
from graphrec.kernels.overlap import Vectors
from graphrec.kernels.ridge import Learning, learn_slopes_and_offsets
from graphrec.kernels.similarities import SIMILARITIES, Formula
from graphrec.methods.biases import fit_biases
from graphrec.methods.item_ridge import check_candidates
from graphrec.methods.lists import cluster_edges, listed_edges, strongest_per_target
from graphrec.methods.parameters import FLAG, FRACTION, POSITIVE, Auto, limit, parameter, settled
from graphrec.methods.yardsticks import Bias


@dataclass(frozen=True, kw_only=True)
class BaselineKNN(Bias):
    """Start from your bias and the item's, and add your residuals on similar items.

    Over the k strongest neighbours that you rated, w being the cosine of two items' residuals:
    prediction = baseline + (1 - learn) x sum w residual / (sum |w| + damping)
                          + learn x sum (slope x residual + offset) / sqrt(their number).
    Each item's slopes and offsets are fitted jointly, by ridge regression (Koren, 2008).

    Args:
        keep: Edges stored per item.
        k: The most neighbours used in one prediction.
        learn: The share of the jointly fitted weights in a prediction.
        ridge: Pulls the fitted slopes towards 0.
        offset_ridge: Pulls the fitted offsets towards 0.

    `graphrec methods baseline-knn` lists the rest.

    Example:
        >>> model = graphrec.BaselineKNN(shrink=3).fit("ratings.csv")
        >>> model.predict([("Ann", "red-horizon")])["source"].item()
        'model'
    """

    name: ClassVar[str] = "baseline-knn"
    rule: ClassVar[Rule] = "baseline"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (SIMILAR_ITEM, DEVIATES)
    unused: ClassVar[tuple[str, ...]] = ()

    negative: bool = parameter(
        False, FLAG, "Keep negative similarities too, chosen by absolute value"
    )
    learn: float = parameter(
        0.5, FRACTION, "The share of the jointly fitted weights in a prediction"
    )
    ridge: float | Auto = parameter(
        "auto", POSITIVE.or_word("auto"), "Pulls the fitted slopes towards 0"
    )
    offset_ridge: float = parameter(4.0, POSITIVE, "Pulls the fitted offsets towards 0")

    def scoring(self) -> Scoring:
        return replace(super().scoring(), learned_share=self.learn)

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        ridge = default_ridge(ratings)
        return {"keep": 200, "shrink": 200, "k": 50, "damping": 0.15, "ridge": ridge}

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        keep, biases = (
            limit(settled(self.keep)),
            fit_biases(ratings, self.item_ridge, self.user_ridge),
        )
        residuals = ratings.by_user._replace(values=biases.residuals(ratings))
        vectors, cosine = self._vectors(residuals, len(ratings.items)), SIMILARITIES["cosine"]
        if self.learn:
            check_candidates(self.name, 2 * keep, ratings)
        shaping = self._shaping(negative=self.negative)
        lists = most_similar(vectors, cosine, Formula(cosine.formula), shaping, keep, False, nodes)
        edges = listed_edges(SIMILAR_ITEM, lists, nodes, ratings)
        if self.learn:
            edges = strongest_per_target(edges, np.full(len(ratings.items), keep))
            k, ridge = limit(settled(self.k)), settled(self.ridge)
            fit_slopes_and_offsets(edges, vectors, k, ridge, self.offset_ridge)
        return edges, cluster_edges(ratings, biases.items[:, None])


def default_ridge(ratings: Ratings) -> float:
    return float(f"{3 * ratings.by_user.values.var():.3g}") or 1.0


def fit_slopes_and_offsets(
    edges: Edges, residuals: Vectors, k: int, slope_ridge: float, offset_ridge: float
) -> None:
    """Give each edge a `slope` and an `offset`. They come sorted by target, strongest first."""
    targets, counts = np.unique(edges.targets, return_counts=True)
    candidates = Sparse(starts_of(counts), edges.sources, edges.properties["weight"])
    job = Learning(residuals.columns, residuals.rows, candidates, k, slope_ridge, offset_ridge)
    slopes, offsets = learn_slopes_and_offsets(job, targets.astype(np.int64)).T
    edges.properties.update(slope=slopes, offset=offsets)
