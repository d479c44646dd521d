"""Methods that follow paths, and learn on held-out ratings how far to trust each length."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Scoring, spell
from graphrec.errors import UsageError
from graphrec.kernels.arrays import Floats
from graphrec.methods.biases import FromBaseline
from graphrec.methods.parameters import NOT_NEGATIVE, Parser, parameter
from graphrec.methods.validation import held_out, of_some_users
from graphrec.recommend.model import Model
from graphrec.rules import rule_for
from graphrec.rules.users import HopSums, UserKernel, hop_name

LEARN = "learn"
_MOST_RATINGS = 200_000  # With more, it learns from some of the users.
_GRID = np.array(
    [0.0001, 0.001, 0.003, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3]
)
# With too few ratings to learn from, each further hop is trusted this much less.
_DECAY = 0.1
# Learning starts from a sceptical guess, so that trust has to be earned: this share of the above,
# and wrong by less than a factor of `_SPREAD` in two cases of three.
_SCEPTICISM, _SPREAD = 0.1, 3.0


def _numbers(text: Any) -> str:
    return "+".join(spell(NOT_NEGATIVE.parse(part)) for part in str(text).split("+"))


@dataclass(frozen=True, kw_only=True)
class FollowsPaths(FromBaseline):
    """In a prediction, the weight of a path of d edges is multiplied by the d-th `hop_trust`."""

    max_depth: int
    hop_trust: str = parameter(
        "auto",
        Parser(_numbers, "numbers joined by +, such as 1+0.3").or_word(LEARN).or_word("auto"),
        "What a path of 1, 2, ... edges counts for in a prediction; the last number repeats. "
        "By default learned on held-out ratings, or 1 with no baseline",
    )

    def for_data(self, ratings: Ratings) -> Self:
        method = super().for_data(ratings)
        if method.hop_trust == LEARN and ratings.scale.implicit:
            raise UsageError(f"{self.name}: hop_trust=learn needs ratings to predict.")
        if method.hop_trust != "auto":
            return method
        return replace(method, hop_trust=LEARN if method.baseline else "1")

    def learned_from(self, ratings: Ratings) -> Self:
        method = self.for_data(ratings)
        if method.hop_trust != LEARN:
            return method
        return replace(method, hop_trust="+".join(map(str, method._best_hop_trust(ratings))))

    def scoring(self) -> Scoring:
        scoring = replace(super().scoring(), max_depth=self.max_depth)
        if self.hop_trust in (LEARN, "1"):
            return scoring
        numbers = [float(number) for number in self.hop_trust.split("+")]
        numbers += numbers[-1:] * self.max_depth
        return replace(
            scoring, learned={hop_name(n + 1): numbers[n] for n in range(self.max_depth)}
        )

    def rescored(self, model: Model) -> Model:
        """What is left to learn is taken from the model."""
        learned = "+".join(map(str, model.scoring.learned.values()))
        if learned and self.for_data(model.ratings).hop_trust == LEARN:
            return replace(self, hop_trust=learned).rescored(model)
        return super().rescored(model)

    def _best_hop_trust(self, ratings: Ratings) -> list[float]:
        scoring, sums, truths = self.scoring(), [], []
        sample = ratings.only(of_some_users(ratings, _MOST_RATINGS / len(ratings)))
        for training, users, items, values, _ in held_out(sample):
            edge_sets = {edges.type.name: edges for edges in self._recipe(training, None)}
            rule = rule_for(scoring).kernel(training, edge_sets, scoring, training.scale)
            assert isinstance(rule, UserKernel)
            order = np.argsort(rule.grouping(users, items), kind="stable")
            sums.append(rule.sums_by_hop(users[order], items[order]))
            truths.append(values[order])
        prior = np.array([_DECAY**further for further in range(self.max_depth)])
        if not sums:
            return [round(trust, 6) for trust in prior.tolist()]
        joined = HopSums(*(np.concatenate(parts, axis=-1) for parts in zip(*sums, strict=True)))
        prior *= _SCEPTICISM
        return _likeliest_trust(joined, np.concatenate(truths), scoring.damping, prior)


def _likeliest_trust(sums: HopSums, truths: Floats, damping: float, prior: Floats) -> list[float]:
    """The mode of the posterior, searched one hop at a time."""
    misses = truths - sums.base
    variance = float(np.mean(misses**2)) or 1.0

    def cost(trust: Floats) -> float:
        weight = trust @ sums.weights
        shift = (trust @ sums.totals) / np.where(weight > 0, weight + damping, 1.0)
        surprise = np.log(trust / prior) / math.log(_SPREAD)
        return float(np.sum((misses - shift) ** 2) / variance + np.sum(surprise**2))

    best = prior.copy()
    for hop in [*range(len(best))] * 2:
        trials = np.where(np.arange(len(best)) == hop, _GRID[:, None], best)
        best = min(trials, key=cost)
    return list(best.tolist())
