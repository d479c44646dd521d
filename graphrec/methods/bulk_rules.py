"""The scoring rules for many users at once: edges laid out for the kernels that read them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from graphrec.core.edges import DEVIATES, IN_CLUSTER, OPTIONAL_PROPERTIES, Edges, ids_of
from graphrec.core.ratings import Ratings
from graphrec.core.scale import Scale
from graphrec.core.scoring import EVERY, Rule, Scoring
from graphrec.kernels.arrays import (
    Floats,
    Indices,
    Integers,
    Sparse,
    on_score_grid,
    only_entries,
    row_sums,
)
from graphrec.kernels.clusters import smoothed_deviations
from graphrec.kernels.neighbour_rules import (
    Deviations,
    evidence_lists,
    neighbour_deviations,
    no_deviations,
)
from graphrec.kernels.path_rules import Predictors, path_deviations, path_lists
from graphrec.kernels.ranking import TopLists, first_unseen
from graphrec.kernels.sparse import group_order, strongest_first
from graphrec.scoring import answers
from graphrec.scoring.filters import Candidates

# Takes users, how many items to return for each, and how many the list will show.
Lister = Callable[[Integers, int, int], TopLists]


@dataclass(frozen=True, eq=False)
class BulkRule(ABC):
    ratings: Ratings
    edge_sets: dict[str, Edges]
    scoring: Scoring
    scale: Scale
    candidates: Candidates

    @cached_property
    def admitted(self) -> NDArray[np.bool_]:
        return self.candidates.mask(self.ratings.items)

    @cached_property
    def hidden(self) -> Sparse:
        """For each user, the items that no list may hold."""
        seen = self.ratings.seen
        return seen._replace(starts=0 * seen.starts) if self.candidates.include_seen else seen

    def _among_admitted(self, rows: Sparse) -> Sparse:
        return rows if self.admitted.all() else only_entries(rows, self.admitted[rows.indices])

    @cached_property
    def edges(self) -> Edges:
        return self.edge_sets[self.scoring.edge_type].as_speakers()

    @abstractmethod
    def deviations(self, users: Indices, items: Indices, user_means: Floats) -> Deviations:
        """The sums behind predictions. It is fastest with the pairs sorted by `subjects`."""

    @abstractmethod
    def lister(self, frequency: bool) -> Lister:
        """A function that ranks by evidence or frequency, and may run on several threads."""

    def bases(self, users: Indices, items: Indices) -> Floats:
        """What each prediction starts from."""
        return np.nan_to_num(self.ratings.user_means[users], nan=self.scale.mean)

    def reacher(self) -> Lister:
        """Like `lister`, for every item that has a prediction."""
        return self.lister(frequency=True)

    def subjects(self, users: Indices, items: Indices) -> Indices:
        """Which side of a pair the kernel sets up for."""
        return users

    def _grouped(self, by: Indices, others: Indices) -> tuple[Sparse, Integers]:
        starts, order = group_order(by, len(ids_of(self.ratings, self.edges.type.target)))
        return Sparse(starts, others[order], self.edges.properties["weight"][order]), order

    @cached_property
    def _speakers(self) -> tuple[Sparse, Integers]:
        """Each node's incoming edges, strongest first, and their places in `edges`."""
        speakers, order = self._grouped(self.edges.targets, self.edges.sources)
        ranked = strongest_first(speakers)
        return Sparse(speakers.starts, speakers.indices[ranked], speakers.values[ranked]), order[
            ranked
        ]

    def _product(self, near: Sparse, far: Sparse) -> Lister:
        far, seen, items = self._among_admitted(far), self.hidden, len(self.ratings.items)
        return lambda users, n, _shown: evidence_lists(near, far, seen, items, users, n)

    def _every_item(self) -> Lister:
        """Lists every unseen item, as a product through one node that joins all users to all items."""
        users, items = len(self.ratings.users), len(self.ratings.items)
        near = Sparse(np.arange(users + 1), np.zeros(users, np.uint32), np.ones(users))
        return self._product(
            near, Sparse(np.array([0, items]), np.arange(items, dtype=np.uint32), np.ones(items))
        )

    def _votes(self, frequency: bool) -> Sparse:
        rated = self.ratings.by_user
        return _ones(rated) if frequency else rated._replace(values=rated.values - self.scale.pivot)


def _ones(rows: Sparse) -> Sparse:
    return rows._replace(values=np.ones(len(rows.values)))


class UserRule(BulkRule):
    @cached_property
    def _speaker_means(self) -> Floats:
        return (
            self.edges.properties["mean"][self._speakers[1]] if self.scoring.center else np.empty(0)
        )

    def subjects(self, users: Indices, items: Indices) -> Indices:
        return items

    def deviations(self, users: Indices, items: Indices, user_means: Floats) -> Deviations:
        speakers, raters = self._speakers[0], self.ratings.by_item
        return neighbour_deviations(
            speakers, self._speaker_means, raters, users, items, user_means, self.scoring.k
        )

    def lister(self, frequency: bool) -> Lister:
        speakers = self._speakers[0]
        return self._product(_ones(speakers) if frequency else speakers, self._votes(frequency))


class ItemRule(BulkRule):
    def deviations(self, users: Indices, items: Indices, user_means: Floats) -> Deviations:
        speakers, histories = self._speakers[0], self.ratings.by_user
        return neighbour_deviations(
            speakers, np.empty(0), histories, items, users, user_means, self.scoring.k
        )

    def lister(self, frequency: bool) -> Lister:
        return self._spread(_bounded(self._votes(frequency)), frequency)

    def reacher(self) -> Lister:
        return self._spread(self._votes(frequency=True), frequency=True)

    def _spread(self, votes: Sparse, frequency: bool) -> Lister:
        spoken_for = self._grouped(self.edges.sources, self.edges.targets)[0]
        return self._product(votes, _ones(spoken_for) if frequency else spoken_for)


def _bounded(votes: Sparse) -> Sparse:
    heavy = np.flatnonzero(np.diff(votes.starts) > answers.MAX_VOTES)
    if not len(heavy):
        return votes
    counted = np.ones(len(votes.values), bool)
    for first, last in zip(votes.starts[heavy], votes.starts[heavy + 1], strict=True):
        counted[first:last] = False
        counted[first + answers.votes_that_count(votes.values[first:last])] = True
    return only_entries(votes, counted)


class PathRule(UserRule):
    @cached_property
    def _graph(self) -> Predictors:
        speakers, order = self._speakers
        s, t = (self.edges.properties[name][order] for name in "st")
        return Predictors(speakers, s, t, self.scoring.max_depth, self.scoring.weighted_paths)

    def subjects(self, users: Indices, items: Indices) -> Indices:
        return users

    def deviations(self, users: Indices, items: Indices, user_means: Floats) -> Deviations:
        return path_deviations(
            self._graph, self.ratings.by_item, users, items, user_means, self.scoring.k
        )

    def lister(self, frequency: bool) -> Lister:
        # Frequency counts direct predictors, as it counts the neighbours of user-knn.
        return super().lister(frequency) if frequency else self._search(self.scoring.enough_users)

    def reacher(self) -> Lister:
        return self._search(EVERY)

    def _search(self, enough: int) -> Lister:
        graph, ratings, pivot = self._graph, self.ratings, self.scale.pivot
        rated, seen, items = self._among_admitted(ratings.by_user), self.hidden, len(ratings.items)
        return lambda users, n, shown: path_lists(
            graph, rated, seen, items, pivot, enough, users, n, shown
        )


class SmoothedRule(UserRule):
    @cached_property
    def _clusters(self) -> tuple[Integers, Floats]:
        """Each user's cluster, and each item's deviation in each cluster."""
        membership, deviates = self.edge_sets[IN_CLUSTER.name], self.edge_sets[DEVIATES.name]
        members = np.zeros(len(self.ratings.users), np.int64)
        members[membership.sources] = membership.targets
        deviations = np.full((len(self.ratings.items), deviates.sources.max(initial=0) + 1), np.nan)
        deviations[deviates.targets, deviates.sources] = deviates.properties["value"]
        return members, deviations

    def deviations(self, users: Indices, items: Indices, user_means: Floats) -> Deviations:
        speakers, raters, share = (
            self._speakers[0],
            self.ratings.by_item,
            self.scoring.smoothed_weight,
        )
        return smoothed_deviations(
            speakers, self._speaker_means, raters, *self._clusters, share, users, items
        )

    def reacher(self) -> Lister:
        return self._every_item()


def user_biases_given(ratings: Ratings, item_baselines: Floats, ridge: float) -> Floats:
    """How much higher each user rates than their items' baselines, pulled towards 0."""
    rated = ratings.by_user
    left = row_sums(rated) - row_sums(rated._replace(values=item_baselines[rated.indices]))
    biases: Floats = left / np.maximum(ratings.user_counts + ridge, 1)
    return biases


class EveryoneRule(BulkRule):
    """One edge from everyone to each item. It is the list's score and, if a bias, predicts."""

    @cached_property
    def _biases(self) -> tuple[Floats, Floats, Integers]:
        """The users' and the items', and whether each item has one."""
        biases, known = (
            np.zeros(len(self.ratings.items)),
            np.zeros(len(self.ratings.items), np.int64),
        )
        if edges := self.edge_sets.get(DEVIATES.name):
            biases[edges.targets], known[edges.targets] = edges.properties["value"], 1
        return (
            user_biases_given(self.ratings, self.scale.mean + biases, self.scoring.user_ridge),
            biases,
            known,
        )

    def bases(self, users: Indices, items: Indices) -> Floats:
        return self.scale.mean + self._biases[0][users] + self._biases[1][items]

    def deviations(self, users: Indices, items: Indices, user_means: Floats) -> Deviations:
        return no_deviations(len(users))._replace(support=self._biases[2][items])

    def lister(self, frequency: bool) -> Lister:
        values, seen, size = self.edges.properties["value"], self.hidden, len(self.ratings.items)
        order = np.lexsort((self.edges.targets, -on_score_grid(values)))
        order = order[self.admitted[self.edges.targets[order]]]
        items, scores = self.edges.targets[order], values[order]
        return lambda users, n, _shown: first_unseen(items, scores, seen, size, users, n)


class BaselineRule(ItemRule, EveryoneRule):
    """Item edges, on the ratings less the biases."""

    @cached_property
    def _histories(self) -> tuple[Sparse, Sparse]:
        """Each rating less its item's bias, and a 1 for each."""
        rated = self.ratings.by_user
        return rated._replace(values=rated.values - self._biases[1][rated.indices]), _ones(rated)

    @cached_property
    def _learned(self) -> list[Sparse]:
        """The speakers with `slope` and with `offset` as their values."""
        (speakers, order), properties = self._speakers, self.edges.properties
        return [
            speakers._replace(values=properties.get(key, 0.0 * order)[order])
            for key in OPTIONAL_PROPERTIES
        ]

    def deviations(self, users: Indices, items: Indices, user_means: Floats) -> Deviations:
        (unbiased, ones), own = self._histories, self.scale.mean + self._biases[0][users]

        def summed(speakers: Sparse, histories: Sparse, centres: Floats) -> Deviations:
            return neighbour_deviations(
                speakers, np.empty(0), histories, items, users, centres, self.scoring.k
            )

        total, weight, support = summed(self._speakers[0], unbiased, own)
        if self.scoring.learned_share:
            slopes, offsets = self._learned
            plain, learned = answers.blend_factors(weight, support, self.scoring)
            fitted = summed(slopes, unbiased, own).total + summed(offsets, ones, 0 * own).total
            total = plain * total + learned * fitted
        return Deviations(total, weight, support + self._biases[2][items])

    def reacher(self) -> Lister:
        return self._every_item()


BULK_RULES: dict[Rule, type[BulkRule]] = {
    "user": UserRule,
    "item": ItemRule,
    "path": PathRule,
    "smoothed": SmoothedRule,
    "baseline": BaselineRule,
    "everyone": EveryoneRule,
}
