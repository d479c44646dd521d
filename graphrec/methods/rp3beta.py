"""Three-step random walks."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from graphrec.core.edges import SIMILAR_ITEM, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Purpose, Rule, Scoring
from graphrec.kernels.arrays import Integers, Sparse
from graphrec.kernels.neighbours import Shaping, most_similar
from graphrec.kernels.overlap import Vectors
from graphrec.kernels.selection import Shortlists
from graphrec.kernels.similarities import WALK, Formula, Similarity
from graphrec.methods.base import Method
from graphrec.methods.lists import listed_edges
from graphrec.methods.parameters import NOT_NEGATIVE, limit, parameter, settled


@dataclass(frozen=True, kw_only=True)
class RP3beta(Method):
    """Walk from your items to others who have them, and on to their items; popular ones count less.

    w(i, j) = sum over users u with both of (1 / count(i) / count(u))^alpha / count(j)^beta
    (Paudel, Christoffel, Newell and Bernstein, 2016). Scores are those of item-knn.

    Example:
        >>> graphrec.RP3beta(beta=0.5).fit("ratings.csv").edges.columns.tolist()
        ['source', 'target', 'weight', 'overlap']
    """

    name: ClassVar[str] = "rp3beta"
    rule: ClassVar[Rule] = "item"
    purpose: ClassVar[Purpose] = "lists"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (SIMILAR_ITEM,)

    alpha: float = parameter(
        0.7, NOT_NEGATIVE, "The power that each step's probability is raised to"
    )
    beta: float = parameter(0.4, NOT_NEGATIVE, "How much an item's popularity counts against it")

    def scoring(self) -> Scoring:
        return replace(super().scoring(), kept_by_source=True)

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        return {"keep": 200, "k": "all", "shrink": 0, "damping": 0.3}

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        keep = limit(settled(self.keep))
        vectors = self._vectors(discounted(ratings, self.alpha), len(ratings.items))
        lists = likeliest_walks(vectors, self.alpha, self.beta, self._shaping(), keep, True, nodes)
        return (listed_edges(SIMILAR_ITEM, lists, nodes, ratings, owner_is_source=True),)


def discounted(ratings: Ratings, power: float) -> Sparse:
    """Each user's items, valued so that a product of two weighs the user by count^-power."""
    counts = ratings.user_counts
    return ratings.by_user._replace(values=np.repeat(np.maximum(counts, 1) ** (-power / 2), counts))


def likeliest_walks(
    vectors: Vectors,
    alpha: float,
    beta: float,
    shaping: Shaping,
    keep: int,
    owner_is_source: bool,
    nodes: Integers | None,
) -> Shortlists:
    """For each item, the likeliest walks from it if `owner_is_source`, or else to it."""
    walk = Similarity(WALK, 2, symmetric=False)
    counts = np.maximum(np.diff(vectors.rows.starts), 1)
    formula = Formula(WALK, factors=np.array([counts**-alpha, counts**-beta]))
    return most_similar(vectors, walk, formula, shaping, keep, owner_is_source, nodes)
