"""Item-based nearest neighbours."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from graphrec.core.edges import SIMILAR_ITEM, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Rule, Scoring
from graphrec.kernels.arrays import Integers
from graphrec.methods.neighbourhood import Neighbourhood
from graphrec.methods.parameters import choice, parameter


@dataclass(frozen=True, kw_only=True)
class ItemKNN(Neighbourhood):
    """Items like those you rated speak for a new one.

    prediction = mean(you) + sum w (r - mean(you)) / (sum |w| + damping),
    over the k strongest neighbours of the item that you rated (Sarwar et al., 2001).
    """

    name: ClassVar[str] = "item-knn"
    rule: ClassVar[Rule] = "item"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (SIMILAR_ITEM,)
    explicit_similarity: ClassVar[str] = "adjusted-cosine"

    keep_by: Literal["target", "source", "auto"] = parameter(
        "auto",
        choice("target", "source").or_word("auto"),
        "An item keeps those that best speak for it (target), or that it best speaks for (source)",
    )

    def scoring(self) -> Scoring:
        return replace(super().scoring(), kept_by_source=self.keep_by == "source")

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        similarity = self._similarity_for(ratings)
        left_to_us = self.similarity == "auto" and ratings.scale.implicit
        return {
            "similarity": similarity,
            "shrink": 10 if left_to_us else self._shrink_for(similarity, 200),
            "keep": 150,
            "keep_by": "source" if similarity == "conditional" else "target",
            "k": 40,
            "damping": 0.1,
        }

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        return (self._neighbours(ratings, nodes, owner_speaks=self.keep_by == "source"),)
