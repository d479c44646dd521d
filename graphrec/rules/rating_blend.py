"""The rule of rating-blend: a predicted rating is the overall mean plus a weighted sum of parts.

The parts are the user's habits, their residuals on similar items, the residuals of those whom they
trust, and their residuals at about the same time. Lists come from the item rule.
"""

from dataclasses import replace
from functools import cached_property
from time import time as now
from typing import Any, TypeVar

import numpy as np

from graphrec.core.edges import CHOSE, TRUSTS
from graphrec.core.scoring import EVERY, Scoring, on_grid
from graphrec.kernels.arrays import Floats, Indices, Integers
from graphrec.rules.baseline import BaselineCypher, BaselineKernel
from graphrec.rules.biases import Start, item_bias_term, user_bias_term
from graphrec.rules.cypher_form import Estimate
from graphrec.rules.habits import WINDOWS, Habits
from graphrec.rules.kernel_form import Estimates
from graphrec.rules.terms import Term
from graphrec.rules.trust import TrustCypher
from graphrec.rules.users import UserKernel, hop_name
from graphrec.rules.votes import History
from graphrec.store.library import Query

IN_A_SITTING = "in a sitting, "  # Before a part's name: its weight among other recent ratings.
_TRUST_DAMPING = 0.5

Share = TypeVar("Share", float, Floats)


def _weights(learned: dict[str, float], sitting: Share) -> dict[str, Any]:
    """Each part's weight, given how far the pair is in the middle of a sitting."""
    return {
        name: weight + sitting * (learned.get(IN_A_SITTING + name, weight) - weight)
        for name, weight in learned.items()
        if not name.startswith(IN_A_SITTING)
    }


def _along_trust(scoring: Scoring) -> Scoring:
    return replace(scoring, rule="user", edge_type=TRUSTS.name, k=EVERY, learned={})


class RatingBlendCypher(BaselineCypher):
    reads_events = True

    def estimate(self, history: History, item: str) -> Estimate:
        return self.estimate_at(history, item, int(now()))

    def estimate_at(self, history: History, item: str, time: int) -> Estimate:
        own, user = history.ratings.items.tolist(), np.zeros(1, np.uint32)
        rows = self.ask(Query("item_biases"), items=list({*own, item}))
        facts = {known: (bias, count) for known, bias, count in rows}
        if item not in facts:
            return Estimate(self.baseline(history, item).terms)
        biases, counts = np.array([facts.get(known, (0.0, 0.0)) for known in [*own, item]]).T
        scoring, scale = self.record.scoring, self.record.scale
        habits = Habits(history.ratings, biases[:-1], counts[:-1], scale, scoring.user_ridge)
        recent, sitting = habits.recent(user, np.array([time]))
        weights = _weights(scoring.learned, float(sitting[0]))
        parts = habits.parts(user, biases[-1:], counts[-1:]) | recent
        values = {name: float(part[0]) for name, part in parts.items()}
        level = scale.mean + values["user bias"]
        shares = (weights[name] for name in ("similar items", "slopes", "offsets"))
        on_items = self.item_terms(history, item, level, *shares)
        on_users = self._user_terms(history, item, level, float(biases[-1]), weights)
        base = [Term(scale.mean, "the mean of all ratings"), *_habit_terms(values, weights)]
        return Estimate(
            base + on_items,
            total=sum(term.contribution for term in on_users),
            support=1 + len(on_items) + len(on_users),
            deviations=lambda: self._trust.with_chains(history, on_users),
        )

    @cached_property
    def _trust(self) -> TrustCypher:
        scoring = _along_trust(self.record.scoring)
        return TrustCypher(self.session, replace(self.record, scoring=scoring))

    def _user_terms(
        self, history: History, item: str, level: float, bias: float, weights: dict[str, float]
    ) -> list[Term]:
        if not self.record.edges[TRUSTS.name]:
            return []
        terms = self._trust.deviations(history, item, Start([Term(level + bias, "")], bias))
        sums = np.bincount([term.hops for term in terms], [abs(term.weight) for term in terms])
        return [
            term.times(weights[hop_name(term.hops)] / (float(sums[term.hops]) + _TRUST_DAMPING))
            for term in terms
        ]


def _habit_terms(values: dict[str, float], weights: dict[str, float]) -> list[Term]:
    def summed(*names: str) -> float:
        return sum(weights.get(name, 0.0) * values[name] for name in names)

    consensus, popularity = summed("consensus"), summed("popularity", "taste for popularity")
    recent, better = summed(*WINDOWS), values["item bias"] > values["choice of items"]
    further = [
        Term(
            consensus,
            f"others rate it {'above' if better else 'below'} your usual items, and you follow "
            f"their verdicts {'more' if (consensus > 0) == better else 'less'} than most do",
        ),
        Term(
            popularity,
            f"it is {'better' if values['popularity'] > 0 else 'less'} known than your usual "
            f"items, and you tend to rate such items {'higher' if popularity > 0 else 'lower'}",
        ),
        Term(
            recent,
            f"your ratings at about the same time are {'higher' if recent > 0 else 'lower'} "
            "than expected",
        ),
    ]
    return [
        user_bias_term(summed("user bias", "choice of items")),
        item_bias_term(summed("item bias")),
        *(term for term in further if on_grid(term.contribution)),
    ]


class RatingBlendKernel(BaselineKernel):
    @cached_property
    def habits(self) -> Habits:
        counts, chose = np.zeros(len(self.ratings.items)), self.edge_sets[CHOSE.name]
        counts[chose.targets] = chose.properties["value"]
        return Habits(
            self.ratings, self.item_biases[0], counts, self.scale, self.scoring.user_ridge
        )

    @cached_property
    def _trust(self) -> UserKernel:
        return UserKernel(self.ratings, self.edge_sets, _along_trust(self.scoring), self.scale)

    def untimed_parts(self, users: Indices, items: Indices) -> tuple[dict[str, Floats], Integers]:
        """Each pair's parts before they are weighted, and how many edges they rest on."""
        habits = self.habits
        parts = habits.parts(users, habits.item_biases[items], habits.item_counts[items])
        on_items, support = self.item_parts(users, items)
        parts.update(zip(("similar items", "slopes", "offsets"), on_items, strict=True))
        if self.scoring.max_depth:
            order = np.argsort(items, kind="stable")
            sums, back = self._trust.sums_by_hop(users[order], items[order]), np.argsort(order)
            for hop, mean in enumerate(sums.totals / (sums.weights + _TRUST_DAMPING), 1):
                parts[hop_name(hop)] = mean[back]
            support = support + sums.support[back]
        return parts, support

    def estimates(self, users: Indices, items: Indices) -> Estimates:
        return self.estimates_at(users, items, np.full(len(users), int(now())))

    def estimates_at(self, users: Indices, items: Indices, times: Integers) -> Estimates:
        parts, support = self.untimed_parts(users, items)
        recent, sittings = self.habits.recent(users, times)
        parts |= recent
        values = np.full(len(users), self.scale.mean)
        for name, weight in _weights(self.scoring.learned, sittings).items():
            values += weight * parts[name]
        known = self.item_biases[1][items]
        values = np.where(known, values, self.user_baselines(users))
        return Estimates(values, 0 * values, 0 * values, (support + 1) * known)
