"""Item neighbours on what biases leave unexplained."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from graphrec.core.edges import DEVIATES, SIMILAR_ITEM, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Rule, Scoring
from graphrec.kernels.arrays import Integers, Sparse, starts_of
from graphrec.kernels.neighbours import most_similar
from graphrec.kernels.ridge import Learning, learn_slopes_and_offsets
from graphrec.kernels.similarities import SIMILARITIES, Formula
from graphrec.kernels.sparse import strongest_first
from graphrec.methods.cluster_smoothing import deviation_edges
from graphrec.methods.item_ridge import check_candidates
from graphrec.methods.lists import listed_edges
from graphrec.methods.parameters import FLAG, FRACTION, POSITIVE, Auto, limit, parameter, settled
from graphrec.methods.yardsticks import Bias


@dataclass(frozen=True, kw_only=True)
class BaselineKNN(Bias):
    """Start from your bias and the item's; your surprises on items like it say the rest.

    Over the k strongest neighbours that you rated, w being the cosine of two items' residuals:
    prediction = baseline + (1 - learn) x sum w residual / (sum |w| + damping)
                          + learn x sum (slope x residual + offset) / sqrt(their number).
    Each item's slopes and offsets are fitted jointly, by ridge regression (Koren, 2008).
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
        ridge = float(f"{3 * ratings.by_user.values.var():.3g}") or 1.0
        return {"keep": 200, "shrink": 200, "k": 50, "damping": 0.15, "ridge": ridge}

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        rated, keep = ratings.by_user, limit(settled(self.keep))
        user_biases, item_biases = self._biases(ratings)
        residuals = rated.values - item_biases[rated.indices]
        residuals -= np.repeat(ratings.scale.mean + user_biases, ratings.user_counts)
        vectors = self._vectors(rated._replace(values=residuals), len(ratings.items))
        cosine = SIMILARITIES["cosine"]
        if self.learn:
            check_candidates(self.name, 2 * keep, ratings)
        shaping = self._shaping(negative=self.negative)
        lists = most_similar(vectors, cosine, Formula(cosine.formula), shaping, keep, False, nodes)
        edges = listed_edges(SIMILAR_ITEM, lists, nodes, ratings)
        if self.learn:
            candidates = Sparse(starts_of(lists.sizes), edges.sources, edges.properties["weight"])
            edges = edges.only(strongest_first(candidates))
            weights = edges.properties["weight"]
            job = Learning(
                vectors.columns,
                vectors.rows,
                Sparse(candidates.starts, edges.sources, weights),
                limit(settled(self.k)),
                settled(self.ridge),
                self.offset_ridge,
            )
            items = np.arange(len(ratings.items)) if nodes is None else nodes
            slopes, offsets = learn_slopes_and_offsets(job, items).T
            edges.properties.update(slope=slopes, offset=offsets)
        return edges, deviation_edges(ratings, item_biases[:, None])
