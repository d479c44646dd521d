"""The simplest methods, which any other must beat. Their edges start at one cluster: everyone."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from graphrec.core.edges import CHOSE, DEVIATES, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Purpose, Rule, Scoring
from graphrec.kernels.arrays import WEIGHT_GRID, Floats, Integers, column_sums
from graphrec.methods.base import Method
from graphrec.methods.bulk_rules import user_biases_given
from graphrec.methods.cluster_smoothing import deviation_edges
from graphrec.methods.parameters import NOT_NEGATIVE, parameter

_SHARED = ("keep", "k", "min_overlap", "shrink", "damping", "rank", "hub")
_ROUNDS = 10


@dataclass(frozen=True, kw_only=True)
class Popular(Method):
    """The items with the most ratings, for everyone alike. It predicts the user's mean."""

    name: ClassVar[str] = "popular"
    rule: ClassVar[Rule] = "everyone"
    purpose: ClassVar[Purpose] = "lists"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (CHOSE,)
    unused: ClassVar[tuple[str, ...]] = _SHARED

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        return {}

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        return (
            replace(
                deviation_edges(ratings, ratings.item_counts[:, None].astype(float)), type=CHOSE
            ),
        )


@dataclass(frozen=True, kw_only=True)
class Bias(Method):
    """The overall mean, plus how generous you are, plus how well liked the item is.

    The two biases are fitted in turn, each a mean pulled towards 0. Lists go by the item's bias.
    """

    name: ClassVar[str] = "bias"
    rule: ClassVar[Rule] = "everyone"
    purpose: ClassVar[Purpose] = "ratings"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (DEVIATES,)
    unused: ClassVar[tuple[str, ...]] = _SHARED

    item_ridge: float = parameter(
        4.0, NOT_NEGATIVE, "Imaginary ratings that pull an item's bias towards 0"
    )
    user_ridge: float = parameter(
        6.0, NOT_NEGATIVE, "Imaginary ratings that pull a user's bias towards 0"
    )

    def scoring(self) -> Scoring:
        return replace(super().scoring(), user_ridge=self.user_ridge)

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        return {}

    def _needs_ratings(self) -> str:
        return self.name

    def _biases(self, ratings: Ratings) -> tuple[Floats, Floats]:
        """Users' come last, so a question can work one out from the items' alone."""
        rated, user_biases = ratings.by_user, np.zeros(len(ratings.users))
        size = len(ratings.items)
        totals = column_sums(rated.indices, rated.values - ratings.scale.mean, size)
        for _ in range(_ROUNDS):
            left = totals - column_sums(
                rated.indices, np.repeat(user_biases, ratings.user_counts), size
            )
            item_biases = left / np.maximum(ratings.item_counts + self.item_ridge, 1)
            item_biases = np.rint(item_biases * WEIGHT_GRID) / WEIGHT_GRID
            user_biases = user_biases_given(
                ratings, item_biases + ratings.scale.mean, self.user_ridge
            )
        return user_biases, item_biases

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        return (deviation_edges(ratings, self._biases(ratings)[1][:, None]),)
