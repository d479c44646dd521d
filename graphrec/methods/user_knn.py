"""User-based nearest neighbours."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

from graphrec.core.edges import SIMILAR_USER, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Rule, Scoring
from graphrec.errors import UsageError
from graphrec.kernels.arrays import Integers
from graphrec.methods.neighbourhood import Neighbourhood
from graphrec.methods.parameters import FLAG, parameter


@dataclass(frozen=True, kw_only=True)
class UserKNN(Neighbourhood):
    """People with tastes like yours speak for you.

    prediction = mean(you) + sum w (r - mean(neighbour)) / (sum |w| + damping),
    over the k strongest neighbours who rated the item (Resnick et al., 1994).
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
        if self.negative and not self.center:
            raise UsageError(
                f"{self.name}: raw ratings cannot take negative weights. Use center=true."
            )

    def scoring(self) -> Scoring:
        return replace(super().scoring(), center=self.center)

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        similarity = self._similarity_for(ratings)
        shrink = self._shrink_for(similarity, 50)
        return {"similarity": similarity, "shrink": shrink, "keep": 100, "k": "all", "damping": 0.4}

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        return (self._neighbours(ratings, nodes, owner_speaks=False),)
