"""User-based nearest neighbours."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from graphrec.core.edges import SIMILAR_USER, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Rule, Scoring
from graphrec.errors import UsageError
from graphrec.kernels.arrays import Integers
from graphrec.methods.biases import Biases
from graphrec.methods.neighbourhood import Neighbourhood
from graphrec.methods.parameters import FLAG, parameter
from graphrec.methods.validation import FEW_RATINGS


@dataclass(frozen=True, kw_only=True)
class UserKNN(Neighbourhood):
    """Recommend what the users most similar to you liked.

    prediction = baseline(you) + sum w (r - baseline(neighbour)) / (sum |w| + damping),
    over the k strongest neighbours who rated the item (Resnick et al., 1994).

    Args:
        similarity: How users are compared. By default "pearson-baseline"; "pearson" with no
            baseline or few ratings; "full-cosine" on implicit data.
        keep: Edges stored per user.
        k: The most neighbours used in one prediction.
        shrink: A weight is multiplied by n / (n + shrink), n being the co-rated items.
        damping: Added to the denominator, so that thin evidence stays near the baseline.
        baseline: Whether a baseline is mean + user bias + item bias, or, as in the paper, the
            user's mean. By default the first, unless `damping` is stated.
        center: False averages the neighbours' raw ratings.

    `graphrec methods user-knn` lists the rest.

    Example:
        >>> model = graphrec.UserKNN(shrink=3).fit("ratings.csv")
        >>> model.recommend("Ann", 1)["source"].item()
        'model'
    """

    name: ClassVar[str] = "user-knn"
    rule: ClassVar[Rule] = "user"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (SIMILAR_USER,)
    explicit_similarity: ClassVar[str] = "pearson"

    center: bool = parameter(
        True, FLAG, "Use neighbours' deviations from their means, not raw ratings"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.baseline is True and not self.center:
            raise UsageError(f"{self.name}: raw ratings have no baseline. Use center=true.")
        if self.negative and not self.center:
            raise UsageError(
                f"{self.name}: raw ratings cannot take negative weights. Use center=true."
            )

    def scoring(self) -> Scoring:
        return replace(super().scoring(), center=self.center)

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        similarity = self._similarity_for(ratings)
        plain = self.similarity == "auto" and not self.iuf and self.default_vote == "off"
        # In a small table an item's bias is mostly the ratings of the two users being compared.
        if self.baseline and plain and similarity == "pearson" and len(ratings) >= FEW_RATINGS:
            similarity = "pearson-baseline"
        keep, shrink, damping = (150, 75, 0.6) if self.baseline else (100, 50, 0.4)
        return {
            "similarity": similarity,
            "shrink": self._shrink_for(similarity, shrink),
            "keep": keep,
            "k": "all",
            "damping": damping,
        }

    def _suits_baseline(self, ratings: Ratings) -> bool:
        return self.center and super()._suits_baseline(ratings)

    def _edges_given(
        self, ratings: Ratings, biases: Biases | None, nodes: Integers | None
    ) -> tuple[Edges, ...]:
        return (self._neighbours(ratings, biases, nodes, owner_is_source=False),)
