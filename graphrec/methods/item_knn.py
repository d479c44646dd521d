"""Item-based nearest neighbours."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from graphrec.core.edges import SIMILAR_ITEM, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Rule, Scoring
from graphrec.kernels.arrays import Integers
from graphrec.methods.biases import Biases
from graphrec.methods.neighbourhood import Neighbourhood
from graphrec.methods.parameters import choice, parameter


@dataclass(frozen=True, kw_only=True)
class ItemKNN(Neighbourhood):
    """Recommend the items most similar to those that you liked.

    prediction = baseline(item) + sum w (r - baseline(neighbour)) / (sum |w| + damping),
    over the k strongest neighbours of the item that you rated (Sarwar et al., 2001).

    Args:
        similarity: How items are compared. By default "adjusted-cosine", or "full-cosine" on
            implicit data.
        keep: Edges stored per item.
        keep_by: Whether an item keeps its strongest incoming edges ("target") or its strongest
            outgoing ones ("source").
        k: The most neighbours used in one prediction.
        shrink: A weight is multiplied by n / (n + shrink), n being the users who rated both.
        damping: Added to the denominator, so that thin evidence stays near the baseline.
        baseline: Whether a baseline is mean + user bias + item bias, or, as in the paper, the
            user's mean. By default the first, unless `damping` is stated.

    `graphrec methods item-knn` lists the rest.

    Example:
        >>> model = graphrec.ItemKNN(similarity="jaccard").fit("purchases.csv")
        >>> list(model.edges.columns)
        ['source', 'target', 'weight', 'overlap']
    """

    name: ClassVar[str] = "item-knn"
    rule: ClassVar[Rule] = "item"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (SIMILAR_ITEM,)
    explicit_similarity: ClassVar[str] = "adjusted-cosine"

    keep_by: Literal["target", "source", "auto"] = parameter(
        "auto",
        choice("target", "source").or_word("auto"),
        "An item keeps its strongest incoming edges (target), or outgoing ones (source)",
    )

    def scoring(self) -> Scoring:
        rule = "baseline" if self.baseline else self.rule
        return replace(super().scoring(), rule=rule, kept_by_source=self.keep_by == "source")

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        similarity = self._similarity_for(ratings)
        left_to_us = self.similarity == "auto" and ratings.scale.implicit
        return {
            "similarity": similarity,
            "shrink": 10 if left_to_us else self._shrink_for(similarity, 200),
            "keep": 150,
            "keep_by": "source" if similarity == "conditional" else "target",
            "k": 40,
            "damping": 0.25 if self.baseline else 0.1,
        }

    def _edges_given(
        self, ratings: Ratings, biases: Biases | None, nodes: Integers | None
    ) -> tuple[Edges, ...]:
        return (self._neighbours(ratings, biases, nodes, owner_is_source=self.keep_by == "source"),)
