"""The simplest methods, which any other must beat."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from graphrec.core.edges import CHOSE, DEVIATES, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Purpose, Rule, Scoring
from graphrec.errors import DataError
from graphrec.kernels.arrays import Integers, column_sums
from graphrec.methods.base import Method
from graphrec.methods.biases import ITEM_RIDGE, USER_RIDGE, fit_biases
from graphrec.methods.lists import cluster_edges
from graphrec.methods.parameters import DURATION, NOT_NEGATIVE, parameter, seconds_in

_SHARED = ("keep", "k", "min_overlap", "shrink", "damping", "rank", "hub")


@dataclass(frozen=True, kw_only=True)
class Popular(Method):
    """The items with the most ratings, for everyone alike. It predicts the user's mean.

    With `half_life`, a user counts half as much for each half-life by which their latest choice
    of the item precedes the end of the data, which gives recent bestsellers.

    Example:
        >>> graphrec.Popular().fit("ratings.csv").recommend("Ann", n=1)["score"].tolist()
        [7.0]
    """

    name: ClassVar[str] = "popular"
    rule: ClassVar[Rule] = "everyone"
    purpose: ClassVar[Purpose] = "lists"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (CHOSE,)
    reads: ClassVar[frozenset[str]] = frozenset({"times"})
    unused: ClassVar[tuple[str, ...]] = _SHARED

    half_life: str = parameter(
        "off", DURATION.or_word("off"), "The age at which a choice counts half"
    )

    def scoring(self) -> Scoring:
        half_life = 0.0 if self.half_life == "off" else seconds_in(self.half_life)
        return replace(super().scoring(), half_life=half_life)

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        if self.half_life != "off" and ratings.times is None:
            raise DataError("half_life needs times, and this data has none. Leave it out.")
        return {}

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        values = ratings.item_counts.astype(float)
        if half_life := self.scoring().half_life:
            times, chosen = ratings.times_or_blanks(), ~np.isnan(ratings.seen.values)
            weights = chosen * 0.5 ** ((times.max() - times.astype(float)) / half_life)
            values = column_sums(ratings.seen.indices, weights, len(values)).round(12)
        items = np.flatnonzero(ratings.item_counts).astype(np.uint32)
        return (Edges(CHOSE, np.zeros_like(items), items, {"value": values[items]}),)


@dataclass(frozen=True, kw_only=True)
class OwnItems(Method):
    """The user's own items, the most often and most lately chosen first. It has no edges.

    Each occasion on which they chose an item counts 1, halved for each `half_life` by which it
    precedes their latest event. Without `include_seen` that leaves what they only viewed.

    Example:
        >>> model = graphrec.method("history").fit("purchases.csv")
        >>> set(model.recommend(n=1, include_seen=True)["source"])
        {'model'}
    """

    name: ClassVar[str] = "history"
    rule: ClassVar[Rule] = "history"
    purpose: ClassVar[Purpose] = "lists"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (CHOSE,)
    reads: ClassVar[frozenset[str]] = frozenset({"times", "events"})
    unused: ClassVar[tuple[str, ...]] = _SHARED

    half_life: str = parameter("365d", DURATION, "The age at which a choice counts half")

    def scoring(self) -> Scoring:
        return replace(super().scoring(), half_life=seconds_in(self.half_life))

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        return {}

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        nobody = np.zeros(0, np.uint32)
        return (Edges(CHOSE, nobody, nobody, {"value": np.zeros(0)}),)


@dataclass(frozen=True, kw_only=True)
class Bias(Method):
    """The overall mean, plus how generous you are, plus how well liked the item is.

    The two biases are fitted in turn, each a mean pulled towards 0. Lists go by the item's bias.

    Example:
        >>> graphrec.Bias().fit("ratings.csv").predict([("Ann", "red-horizon")])["source"].item()
        'model'
    """

    name: ClassVar[str] = "bias"
    rule: ClassVar[Rule] = "everyone"
    purpose: ClassVar[Purpose] = "ratings"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (DEVIATES,)
    unused: ClassVar[tuple[str, ...]] = _SHARED

    item_ridge: float = parameter(
        ITEM_RIDGE, NOT_NEGATIVE, "Imaginary ratings that pull an item's bias towards 0"
    )
    user_ridge: float = parameter(
        USER_RIDGE, NOT_NEGATIVE, "Imaginary ratings that pull a user's bias towards 0"
    )

    def scoring(self) -> Scoring:
        return replace(super().scoring(), user_ridge=self.user_ridge)

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        return {}

    def _needs_ratings(self) -> str:
        return self.name

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        biases = fit_biases(ratings, self.item_ridge, self.user_ridge)
        return (cluster_edges(ratings, biases.items[:, None]),)
