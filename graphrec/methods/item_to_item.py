"""Item-to-item: what people bought together."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from graphrec.core.edges import Edges
from graphrec.core.ratings import Ratings
from graphrec.errors import DataError
from graphrec.kernels.arrays import Floats, Integers, Sparse
from graphrec.kernels.neighbours import Shaping
from graphrec.kernels.overlap import Vectors
from graphrec.methods.biases import Biases
from graphrec.methods.item_knn import ItemKNN
from graphrec.methods.parameters import choice, parameter, whole


@dataclass(frozen=True, kw_only=True)
class ItemToItem(ItemKNN):
    """Those who bought this also bought that.

    Two items are together if one order holds both or, on data without orders, if one user has
    both. A pair that is together more than q times gets an edge. Each item keeps its strongest
    outgoing edges, and scores are those of item-knn (Linden, Smith and York, 2003).

    Args:
        q: A pair needs q + 1 orders, or users, with both items.
        together: "order" or "user". By default "order", if some order holds two items.

    The other parameters are those of `ItemKNN`.

    Example:
        >>> log = pd.DataFrame(
        ...     {"user": [1, 1, 1], "order": ["A", "A", "B"], "item": ["tea", "pot", "hat"]}
        ... )
        >>> graphrec.ItemToItem(q=0, shrink=0).fit(log).edges
          source target  weight  overlap
        0    pot    tea     1.0        1
        1    tea    pot     1.0        1
    """

    name: ClassVar[str] = "item-to-item"
    explicit_similarity: ClassVar[str] = "cosine"
    reads: ClassVar[frozenset[str]] = frozenset({"times", "events"})

    q: int = parameter(1, whole(0), "A pair needs q + 1 orders, or users, with both items")
    together: Literal["order", "user", "auto"] = parameter(
        "auto",
        choice("order", "user").or_word("auto"),
        "Whether two items count as together in one order, or in one user's history",
    )

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        has_baskets = _has_order_of_two_items(ratings)
        if self.together == "order" and not has_baskets:
            raise DataError(
                f"{self.name}: no order holds two items. Load a log with an order column, "
                "or use together=user."
            )
        defaults = super()._defaults(ratings)
        return defaults | {
            "keep": 100,
            "keep_by": "source",
            "damping": 1.5,
            "shrink": min(defaults["shrink"], 20),
            "together": "order" if has_baskets else "user",
        }

    def _shaping(self, amplify: float = 1.0, negative: bool = False) -> Shaping:
        shaping = super()._shaping(amplify, negative)
        return shaping._replace(min_overlap=max(shaping.min_overlap, self.q + 1.0))

    def _vectors(self, columns: Sparse, size: int, weights: Floats | None = None) -> Vectors:
        """An order of n items counts 1 / n in a cosine, or a few wholesale orders would drown the rest."""
        if self.together == "order":
            sizes = np.diff(columns.starts)
            columns = columns._replace(values=columns.values / np.sqrt(np.repeat(sizes, sizes)))
        return super()._vectors(columns, size, weights)

    def _edges_given(
        self, ratings: Ratings, biases: Biases | None, nodes: Integers | None
    ) -> tuple[Edges, ...]:
        baskets = ratings.by_order() if self.together == "order" else ratings
        return super()._edges_given(baskets, biases, nodes)


def _has_order_of_two_items(ratings: Ratings) -> bool:
    if not ratings.events:
        return False
    log = ratings.events.only(ratings.events.orders >= 0)
    some_item = np.zeros(len(log.order_ids), log.items.dtype)
    some_item[log.orders] = log.items
    return bool((some_item[log.orders] != log.items).any())
