"""Local ridge regression between items."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from graphrec.core.edges import SIMILAR_ITEM, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Purpose, Rule
from graphrec.errors import UsageError
from graphrec.kernels.arrays import WEIGHT_GRID, Floats, Integers, Sparse, starts_of
from graphrec.kernels.ridge import regress_columns
from graphrec.methods.base import Method
from graphrec.methods.lists import listed_edges
from graphrec.methods.parameters import (
    FLAG,
    NOT_NEGATIVE,
    POSITIVE,
    Auto,
    limit,
    parameter,
    settled,
)
from graphrec.methods.rp3beta import discounted, likeliest_walks

# An item's regression takes the square of its candidates in memory.
MAX_CANDIDATES = 5000


@dataclass(frozen=True, kw_only=True)
class ItemRidge(Method):
    """Each item is regressed on its likeliest neighbours, so that alike ones share their credit.

    With c an item j's `keep` best candidates by rp3beta, solve
    (G[c, c] + diag(ridge + dropout x count(c))) w = G[c, j], where G = X' D X and D weighs a user
    by count^-user_discount. It is Steck's EASE (2019) made local. That predicts who rates j,
    so on ratings w is then lowered if j is liked less than most. Scores are those of item-knn.

    Example:
        >>> graphrec.ItemRidge(keep=20).fit("ratings.csv").recommend("Ann", n=1)["item"].item()
        'red-horizon'
    """

    name: ClassVar[str] = "item-ridge"
    rule: ClassVar[Rule] = "item"
    purpose: ClassVar[Purpose] = "lists"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (SIMILAR_ITEM,)

    ridge: float | Auto = parameter(
        "auto", POSITIVE.or_word("auto"), "Pulls every weight towards 0"
    )
    dropout: float = parameter(0.12, NOT_NEGATIVE, "More ridge for each user of a candidate")
    user_discount: float = parameter(
        0.5, NOT_NEGATIVE, "A user counts as their number of items to minus this power"
    )
    alpha: float = parameter(0.5, NOT_NEGATIVE, "rp3beta's alpha, for choosing candidates")
    negative: bool = parameter(True, FLAG, "Keep negative weights too")

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        # The better attested the items, the more alike their columns and the more ridge they need.
        per_item = len(ratings.by_user.values) / np.count_nonzero(ratings.item_counts)
        ridge = round(min(3 * float(per_item) ** 0.5, 25), 1)
        return {"keep": 200, "k": "all", "shrink": 0, "damping": 0.2, "ridge": ridge}

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        keep = check_candidates(self.name, limit(settled(self.keep)), ratings)
        vectors = self._vectors(discounted(ratings, self.alpha), len(ratings.items))
        # Among the walks to one item beta changes nothing.
        lists = likeliest_walks(vectors, self.alpha, 0.0, self._shaping(), keep, False, nodes)
        edges = listed_edges(SIMILAR_ITEM, lists, nodes, ratings)
        if self.user_discount != self.alpha:
            vectors = self._vectors(discounted(ratings, self.user_discount), len(ratings.items))
        regress_columns(
            vectors,
            settled(self.ridge) + self.dropout * ratings.item_counts,
            np.arange(len(ratings.items)) if nodes is None else nodes,
            Sparse(starts_of(lists.sizes), edges.sources, edges.properties["weight"]),
        )
        weights = edges.properties["weight"] * liking(ratings)[edges.targets]
        weights = edges.properties["weight"] = np.rint(weights * WEIGHT_GRID) / WEIGHT_GRID
        return (edges.only(weights != 0 if self.negative else weights > 0),)


def liking(ratings: Ratings) -> Floats:
    """Each item's mean vote over the mean of all votes, from 0 if it is disliked up to 1.

    One imaginary rating at the overall mean keeps a single rater from deciding it.
    """
    scale, counts = ratings.scale, ratings.item_counts
    if scale.implicit or scale.dislikes(scale.mean):
        return np.ones(len(counts))
    means = (np.nan_to_num(ratings.item_means) * counts + scale.mean) / (counts + 1)
    return np.clip((means - scale.pivot) / (scale.mean - scale.pivot), 0.0, 1.0)


def check_candidates(name: str, keep: int, ratings: Ratings) -> int:
    if min(keep, len(ratings.items)) > MAX_CANDIDATES:
        raise UsageError(
            f"{name} can regress an item on at most {MAX_CANDIDATES:,} others. Set a lower keep."
        )
    return keep
