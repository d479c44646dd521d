"""The baseline, mean + user bias + item bias, and the methods whose predictions start from it."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from graphrec.core.edges import DEVIATES, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Scoring
from graphrec.kernels.arrays import WEIGHT_GRID, Floats, Integers, column_sums, row_sums
from graphrec.methods.base import Method
from graphrec.methods.lists import cluster_edges
from graphrec.methods.parameters import FLAG, Auto, parameter, settled

ITEM_RIDGE, USER_RIDGE = 4.0, 6.0
_ROUNDS = 10


class Biases(NamedTuple):
    users: Floats
    items: Floats

    def residuals(self, ratings: Ratings) -> Floats:
        """The values of `ratings.by_user`, less their baselines."""
        rated = ratings.by_user
        levels = np.repeat(ratings.scale.mean + self.users, ratings.user_counts)
        residuals: Floats = rated.values - self.items[rated.indices] - levels
        return residuals


def fit_biases(
    ratings: Ratings, item_ridge: float = ITEM_RIDGE, user_ridge: float = USER_RIDGE
) -> Biases:
    """Fit the two in turn. Users' come last, so a question can work one out from the items'."""
    rated, size, counts = ratings.by_user, len(ratings.items), ratings.user_counts
    centred = rated._replace(values=rated.values - ratings.scale.mean)
    user_totals, item_totals = row_sums(centred), column_sums(rated.indices, centred.values, size)
    users = np.zeros(len(ratings.users))
    for _ in range(_ROUNDS):
        left = item_totals - column_sums(rated.indices, np.repeat(users, counts), size)
        items = left / np.maximum(ratings.item_counts + item_ridge, 1)
        items = np.rint(items * WEIGHT_GRID) / WEIGHT_GRID
        left = user_totals - row_sums(rated._replace(values=items[rated.indices]))
        users = left / np.maximum(counts + user_ridge, 1)
    return Biases(users, items)


@dataclass(frozen=True, kw_only=True)
class FromBaseline(Method):
    """A method from the papers, which by default corrects the baseline and not the user's mean.

    The papers have no baseline, and their settings include `damping`, so stating that turns it off.
    """

    baseline: bool | Auto = parameter(
        "auto",
        FLAG.or_word("auto"),
        "Predictions start from mean + user bias + item bias, not from the user's mean. "
        "By default true, unless damping is stated",
    )

    def for_data(self, ratings: Ratings) -> Self:
        if self.baseline == "auto":
            return replace(self, baseline=self._suits_baseline(ratings)).for_data(ratings)
        return super().for_data(ratings)

    def scoring(self) -> Scoring:
        if not settled(self.baseline):
            return super().scoring()
        return replace(super().scoring(), baseline=True, user_ridge=USER_RIDGE)

    def made_edge_types(self) -> tuple[EdgeType, ...]:
        lacking = self.baseline is True and DEVIATES not in self.edge_types
        return (*self.edge_types, DEVIATES) if lacking else self.edge_types

    def _suits_baseline(self, ratings: Ratings) -> bool:
        return self.damping == "auto" and not ratings.scale.implicit

    def _needs_ratings(self) -> str | None:
        return "baseline=true" if self.baseline else None

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        if not self.baseline:
            return self._edges_given(ratings, None, nodes)
        biases = fit_biases(ratings)
        edge_sets = self._edges_given(ratings, biases, nodes)
        edge_sets = with_levels(edge_sets[0], ratings, biases), *edge_sets[1:]
        if DEVIATES in self.edge_types:
            return edge_sets
        return *edge_sets, cluster_edges(ratings, biases.items[:, None])

    def _first_edges(self, ratings: Ratings, users: Integers) -> Edges:
        edges = super()._first_edges(ratings, users)
        return with_levels(edges, ratings, fit_biases(ratings)) if self.baseline else edges

    @abstractmethod
    def _edges_given(
        self, ratings: Ratings, biases: Biases | None, nodes: Integers | None
    ) -> tuple[Edges, ...]:
        """One `Edges` for each of `edge_types`. There are `biases` if `baseline` is on."""


def with_levels(edges: Edges, ratings: Ratings, biases: Biases) -> Edges:
    """With the overall mean plus the neighbour's bias as each edge's `mean`."""
    if "mean" not in edges.properties:
        return edges
    neighbours = edges.from_neighbours().sources
    levels: dict[str, Any] = {"mean": ratings.scale.mean + biases.users[neighbours]}
    return replace(edges, properties=edges.properties | levels)
