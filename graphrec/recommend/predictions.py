"""Predicted ratings: from a rule's sums to a value on the scale, or to a fallback."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from graphrec.core.scale import Scale
from graphrec.core.scoring import Scoring, on_grid
from graphrec.core.times import NO_TIME, time_array
from graphrec.errors import DataError
from graphrec.kernels.arrays import Floats, Integers
from graphrec.rules.cypher_form import CypherRule, Estimate
from graphrec.rules.kernel_form import Estimates, KernelRule
from graphrec.rules.terms import Term, number
from graphrec.rules.votes import History
from graphrec.store.library import Query

_SOURCES = pd.Index(["model", "baseline", "user-mean", "item-mean", "global-mean"])
_FALLBACK_TEXTS = ("your mean rating", "the item's mean rating", "the mean of all ratings")


class Predictions(NamedTuple):
    values: Floats
    support: Integers
    sources: Integers  # 0 is the model, and the others are the fallbacks in turn.

    def to_frame(self, users: pd.Index, items: pd.Index) -> pd.DataFrame:
        columns = {"user": users, "item": items, "prediction": self.values, "support": self.support}
        return pd.DataFrame(columns | {"source": _SOURCES.take(self.sources)})


def check_can_predict(scale: Scale) -> None:
    if scale.implicit:
        raise DataError("This data has interactions but no ratings to predict. Use recommend.")


def damped_mean(estimates: Estimates, scoring: Scoring, scale: Scale) -> Floats:
    """base + total / (weight + damping), clipped to the scale."""
    base, total, weight, _ = estimates
    shift = total / np.where(weight > 0, weight + scoring.damping, 1.0)
    return np.clip(base + shift, scale.low, scale.high)


def _with_fallbacks(
    estimates: Estimates, user_means: Floats, item_means: Floats, scoring: Scoring, scale: Scale
) -> Predictions:
    """A base or a mean is NaN where there is none."""
    baselines = estimates.base if scoring.baseline else np.full(len(user_means), np.nan)
    fallbacks = baselines, user_means, item_means
    usable = [estimates.support > 0, *(~np.isnan(values) for values in fallbacks)]
    base = np.select(usable, [estimates.base, *fallbacks], scale.mean)
    values = damped_mean(estimates._replace(base=base), scoring, scale)
    return Predictions(values, estimates.support, np.select(usable, [0, 1, 2, 3], 4))


def times_asked(pairs: pd.DataFrame) -> Integers | None:
    """The `timestamp` of each pair, if they have any."""
    return time_array(pairs["timestamp"]) if "timestamp" in pairs else None


def _or_now(times: Integers | None, pairs: int) -> Integers:
    now = int(time.time())
    return np.full(pairs, now) if times is None else np.where(times == NO_TIME, now, times)


def predict_by_kernel(
    rule: KernelRule, users: Integers, items: Integers, times: Integers | None = None
) -> Predictions:
    """For users and items numbered as in the rule's ratings, -1 being unknown."""
    from graphrec.kernels.sparse import group_order
    from graphrec.kernels.threads import run_blocks

    ratings, known = rule.ratings, np.flatnonzero((users >= 0) & (items >= 0))
    size = max(len(ratings.users), len(ratings.items))
    groups = rule.grouping(users[known].astype(np.uint32), items[known].astype(np.uint32))
    known, estimates = known[group_order(groups, size)[1]], Estimates.none(len(users))
    moments = _or_now(times, len(users))

    def run(first: int, last: int) -> None:
        pairs = known[first:last]
        found = rule.estimates_at(
            users[pairs].astype(np.uint32), items[pairs].astype(np.uint32), moments[pairs]
        )
        for column, values in zip(estimates, found, strict=True):
            column[pairs] = values

    run(0, 0)  # Lays out the edges before threads share them.
    run_blocks(run, np.full(len(known), 500), size, "Predicting")
    estimates.base[users < 0] = np.nan
    if rule.scoring.baseline:
        strange = np.flatnonzero((users >= 0) & (items < 0))
        estimates.base[strange] = rule.user_baselines(users[strange].astype(np.uint32))
    means = or_nan(ratings.user_means, users), or_nan(ratings.item_means, items)
    return _with_fallbacks(estimates, *means, rule.scoring, rule.scale)


def or_nan(values: Floats, places: Integers) -> Floats:
    """An unknown id is -1, which picks the NaN at the end."""
    return np.append(values, np.nan)[places]


def predict_by_cypher(
    rule: CypherRule, pairs: Sequence[tuple[History, str]], times: Integers | None = None
) -> tuple[Predictions, list[Estimate]]:
    check_can_predict(rule.record.scale)
    found = [
        rule.estimate_at(history, item, moment) if history.known else Estimate()
        for (history, item), moment in zip(pairs, _or_now(times, len(pairs)).tolist(), strict=True)
    ]
    estimates = Estimates(
        np.array(
            [sum(term.contribution for term in one.base) if one.base else None for one in found],
            float,
        ),
        np.array([one.total for one in found], float),
        np.array([one.weight for one in found], float),
        np.array([one.support for one in found], np.int64),
    )
    user_means = np.array([history.mean for history, _ in pairs], float)
    item_means = np.array([_item_mean(rule, *pair) for pair in pairs], float)
    scoring, scale = rule.record.scoring, rule.record.scale
    return _with_fallbacks(estimates, user_means, item_means, scoring, scale), found


def _item_mean(rule: CypherRule, history: History, item: str) -> float | None:
    """It is looked up only if the user has no mean to fall back to."""
    rows = rule.session.ask(Query("item_profile"), item=item) if math.isnan(history.mean) else []
    return rows[0][1] if rows else None


def prediction_terms(rule: CypherRule, history: History, item: str, in_list: bool) -> list[Term]:
    """The terms that add up to a predicted rating, or to its score in a list ranked by those."""
    predicted, (estimate,) = predict_by_cypher(rule, [(history, item)])
    value, source = float(predicted.values[0]), int(predicted.sources[0])
    if in_list and source:
        mean = rule.mean_term(history)
        return [Term(mean.contribution, f"no edge leads to this, so it is {mean.explanation}")]
    if source > 1:
        return [Term(value, f"no edge leads to this, so it is {_FALLBACK_TEXTS[source - 2]}")]
    denominator = estimate.weight + rule.record.scoring.damping if estimate.weight else 1.0
    terms = [*estimate.base, *(term.times(1 / denominator) for term in estimate.deviations())]
    clipped = value - sum(term.contribution for term in terms)
    if on_grid(clipped):
        terms.append(Term(clipped, f"clipped to the end of the scale, {number(value)}"))
    return terms
