"""Item-to-item: what people selected together."""

from dataclasses import dataclass
from typing import Any, ClassVar

from graphrec.core.ratings import Ratings
from graphrec.kernels.neighbours import Shaping
from graphrec.methods.item_knn import ItemKNN
from graphrec.methods.parameters import parameter, whole


@dataclass(frozen=True, kw_only=True)
class ItemToItem(ItemKNN):
    """Those who selected this also selected that.

    Only pairs that more than q users selected together get an edge. Each item keeps those that
    it best speaks for, and scores are those of item-knn (Linden, Smith and York, 2003).
    """

    name: ClassVar[str] = "item-to-item"
    explicit_similarity: ClassVar[str] = "cosine"

    q: int = parameter(1, whole(0), "A pair needs q + 1 users who selected both")

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        own = {"keep": 100, "keep_by": "source", "damping": 1.5}
        defaults = super()._defaults(ratings)
        return defaults | own | {"shrink": min(defaults["shrink"], 20)}

    def _shaping(self, amplify: float = 1.0, negative: bool = False) -> Shaping:
        shaping = super()._shaping(amplify, negative)
        return shaping._replace(min_overlap=max(shaping.min_overlap, self.q + 1.0))
