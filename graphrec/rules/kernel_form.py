"""The form of a rule that answers for many users at once, from edges in memory."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.core.edges import Edges, ids_of
from graphrec.core.ratings import Ratings
from graphrec.core.scale import Scale
from graphrec.core.scoring import Scoring
from graphrec.kernels.arrays import Floats, Indices, Integers, Sparse, only_entries

if TYPE_CHECKING:
    from graphrec.kernels.ranking import TopLists

# Takes rows of the histories, how many items to return for each, and how many the list will show.
# It may run on several threads.
Ranker = Callable[[Integers, int, int], "TopLists"]


class Request(NamedTuple):
    """Whom to rank for, and among which items."""

    histories: Ratings  # Over the model's items. Rules between users need the model's own ratings.
    admitted: NDArray[np.bool_]
    include_seen: bool = False
    baskets: bool = False

    @property
    def hidden(self) -> Sparse:
        """For each history, the items that its list may not hold."""
        seen = self.histories.seen
        return seen._replace(starts=0 * seen.starts) if self.include_seen else seen

    def among_admitted(self, rows: Sparse) -> Sparse:
        return rows if self.admitted.all() else only_entries(rows, self.admitted[rows.indices])

    def product(self, near: Sparse, far: Sparse) -> Ranker:
        """Ranks by the sum of weight x vote: `near` has a row per history, and `far` ends at items."""
        from graphrec.kernels.neighbour_rules import evidence_lists

        far, hidden, items = self.among_admitted(far), self.hidden, len(self.admitted)
        return lambda rows, n, _shown: evidence_lists(near, far, hidden, items, rows, n)

    def every_item(self) -> Ranker:
        """Lists every unseen item, as a product through one node that joins all to all."""
        rows, items = len(self.histories.users), len(self.admitted)
        near = Sparse(np.arange(rows + 1), np.zeros(rows, np.uint32), np.ones(rows))
        far = Sparse(np.array([0, items]), np.arange(items, dtype=np.uint32), np.ones(items))
        return self.product(near, far)


class Estimates(NamedTuple):
    """For each pair, a predicted rating is base + total / (weight + damping)."""

    base: Floats
    total: Floats
    weight: Floats
    support: Integers  # With none, the prediction falls back: to `base`, if that is a baseline.

    @classmethod
    def none(cls, pairs: int) -> Estimates:
        return cls(np.zeros(pairs), np.zeros(pairs), np.zeros(pairs), np.zeros(pairs, np.int64))


@dataclass(frozen=True, eq=False)
class KernelRule(ABC):
    """One model's edges, laid out for its kernels when they are first needed."""

    # Whether a history alone gives its list, with no need of other users' ratings.
    ranks_any_history: ClassVar[bool] = False
    # Whether it has a list for an empty basket. A stranger, whose row is -1, then gets that list.
    ranks_strangers: ClassVar[bool] = False
    # Whether filters change how far it looks, so that they cannot be applied to its ranking after.
    searches_until_full: ClassVar[bool] = False
    reads: ClassVar[frozenset[str]] = (
        frozenset()
    )  # What it needs of `Session.ratings` beside events.

    ratings: Ratings
    edge_sets: dict[str, Edges]
    scoring: Scoring
    scale: Scale

    @abstractmethod
    def ranker(self, request: Request) -> Ranker:
        """Ranks as the Cypher form's `ranking` does."""

    def predictable(self, request: Request) -> Ranker:
        """Lists at least every item that has a predicted rating, with any scores."""
        return request.every_item()

    def estimates(self, users: Indices, items: Indices) -> Estimates:
        """The parts of predicted ratings. It is fastest with the pairs sorted by `grouping`."""
        return Estimates.none(len(users))

    def estimates_at(self, users: Indices, items: Indices, times: Integers) -> Estimates:
        """`estimates` for ratings given at some times, and not now."""
        return self.estimates(users, items)

    def edges_at(self, item: int, direction: str, n: int) -> list[tuple[int, float, int]] | None:
        """As the Cypher form's, without the titles."""
        return None

    def grouping(self, users: Indices, items: Indices) -> Indices:
        """The side of a pair for which the kernel does its set-up."""
        return users

    def user_baselines(self, users: Indices) -> Floats:
        """Where `scoring.baseline` is on, the baseline for an item that the model does not know."""
        raise NotImplementedError

    def user_means(self, users: Indices) -> Floats:
        return np.nan_to_num(self.ratings.user_means[users], nan=self.scale.mean)

    @cached_property
    def edges(self) -> Edges:
        """The edges that score, each from a neighbour to its target."""
        return self.edge_sets[self.scoring.edge_type].from_neighbours()

    def grouped(self, by: Indices, others: Indices) -> tuple[Sparse, Integers]:
        """The weights of `edges` with a row per node at one end, and their places in `edges`."""
        from graphrec.kernels.sparse import group_order

        starts, order = group_order(by, len(ids_of(self.ratings, self.edges.type.target)))
        return Sparse(starts, others[order], self.edges.properties["weight"][order]), order

    @cached_property
    def neighbours(self) -> tuple[Sparse, Integers]:
        """Each node's incoming edges, strongest first, and their places in `edges`."""
        from graphrec.kernels.sparse import strongest_first

        rows, order = self.grouped(self.edges.targets, self.edges.sources)
        ranked = strongest_first(rows)
        return Sparse(rows.starts, rows.indices[ranked], rows.values[ranked]), order[ranked]
