"""What a predicted rating starts from: the baseline or, as in the papers, the user's mean.

The baseline is the overall mean plus the user's bias plus the item's. An item's bias is on a
DEVIATES edge. A user's is worked out at each question, so it follows new ratings at once.
An item that nobody had rated is taken to be like the user's other items.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.core.edges import DEVIATES, IN_CLUSTER
from graphrec.core.ratings import Ratings
from graphrec.kernels.arrays import Floats, Indices, Sparse, row_sums
from graphrec.rules.cypher_form import CypherRule
from graphrec.rules.kernel_form import KernelRule
from graphrec.rules.terms import Hop, Term, higher_or_lower, number
from graphrec.rules.votes import History
from graphrec.store.library import Query

EVERYONE = Hop(None, "", True, "cluster", "everyone")
_MEAN_RIDGE = 3.0


class Start(NamedTuple):
    terms: list[Term]
    item_bias: float | None = None  # None with no baseline, or if the item is newer than the model.

    @property
    def value(self) -> float:
        return sum(term.contribution for term in self.terms)


def item_bias_term(bias: float) -> Term:
    route = EVERYONE, Hop(DEVIATES.name, number(bias), True, "item")
    return Term(bias, f"everyone rates it {higher_or_lower(bias)} than usual", route=route)


def user_bias_term(bias: float) -> Term:
    return Term(bias, f"you rate {higher_or_lower(bias)} than others")


def _damped_deviations(ratings: Ratings, overall: float) -> Floats:
    """How far each user's mean rating is from the overall one, pulled towards 0."""
    return user_biases_given(ratings, np.full(len(ratings.items), overall), _MEAN_RIDGE)


class BiasedCypher(CypherRule):
    def _of_biases(self, name: str) -> Query:
        """Where DEVIATES edges start at real clusters, each carries the item's bias beside its value."""
        return Query(name, property="bias" if IN_CLUSTER.name in self.record.edges else "value")

    def parameters(self, history: History, n: int) -> dict[str, Any]:
        """With a baseline, `mean` is the overall mean plus the user's bias."""
        parameters = super().parameters(history, n)
        if self.record.scoring.baseline:
            parameters["mean"] = self.record.scale.mean + self.user_bias(history)
        return parameters

    def user_bias(self, history: History) -> float:
        ridge, overall = self.record.scoring.user_ridge, self.record.scale.mean
        query = self._of_biases("user_bias")
        ((bias,),) = self.ask(query, user=history.user, overall=overall, ridge=ridge)
        return float(bias or 0.0)

    def baseline(self, history: History, item: str) -> Start:
        overall = Term(self.record.scale.mean, "the mean of all ratings")
        for (bias,) in self.ask(self._of_biases("everyone_value"), item=item):
            terms = [overall, user_bias_term(self.user_bias(history)), item_bias_term(bias)]
            return Start(terms, bias)
        own = float(_damped_deviations(history.ratings, overall.contribution).sum())
        text = f"nobody had rated it, and your ratings are {higher_or_lower(own)} than others'"
        return Start([overall, Term(own, text)])

    def start(self, history: History, item: str) -> Start:
        if self.record.scoring.baseline:
            return self.baseline(history, item)
        return Start([self.mean_term(history)])


def user_biases_given(ratings: Ratings, item_baselines: Floats, ridge: float) -> Floats:
    """How much higher each user rates than their items' baselines, pulled towards 0."""
    rated = ratings.by_user
    left = row_sums(rated) - row_sums(rated._replace(values=item_baselines[rated.indices]))
    biases: Floats = left / np.maximum(ratings.user_counts + ridge, 1)
    return biases


class BiasedKernel(KernelRule):
    @cached_property
    def item_biases(self) -> tuple[Floats, NDArray[np.bool_]]:
        """Each item's bias, and whether it has one."""
        size = len(self.ratings.items)
        biases, known = np.zeros(size), np.zeros(size, bool)
        if edges := self.edge_sets.get(DEVIATES.name):
            key = "bias" if IN_CLUSTER.name in self.edge_sets else "value"
            biases[edges.targets], known[edges.targets] = edges.properties.get(key, 0.0), True
        return biases, known

    @cached_property
    def user_biases(self) -> Floats:
        baselines = self.scale.mean + self.item_biases[0]
        return user_biases_given(self.ratings, baselines, self.scoring.user_ridge)

    @cached_property
    def raters(self) -> Sparse:
        """Each item's ratings, less its bias if predictions start from the baseline."""
        raters = self.ratings.by_item
        if not self.scoring.baseline:
            return raters
        biases = np.repeat(self.item_biases[0], self.ratings.item_counts)
        return raters._replace(values=raters.values - biases)

    def baselines(self, users: Indices, items: Indices) -> Floats:
        biases, known = self.item_biases
        return np.where(
            known[items], self.levels(users) + biases[items], self.user_baselines(users)
        )

    def levels(self, users: Indices) -> Floats:
        """The overall mean plus each user's bias."""
        return self.scale.mean + self.user_biases[users]

    def starts(self, users: Indices, items: Indices) -> Floats:
        return self.baselines(users, items) if self.scoring.baseline else self.user_means(users)

    @cached_property
    def _damped_means(self) -> Floats:
        return self.scale.mean + _damped_deviations(self.ratings, self.scale.mean)

    def user_baselines(self, users: Indices) -> Floats:
        return self._damped_means[users]
