"""From a rule's sums to an answer: the prediction formula, fallbacks, and the frames returned."""

import math
from collections.abc import Callable, Iterable, Sequence
from heapq import merge
from itertools import islice
from numbers import Integral
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from graphrec.core.scale import Scale
from graphrec.core.scoring import EVERY, Scoring
from graphrec.errors import DataError, UsageError
from graphrec.kernels.arrays import SCORE_GRID, Floats, Integers

MAX_LIST_LENGTH = 1_000_000
MAX_VOTES = 5000  # Bounds the edges that one list walks.
MODEL, POPULAR = "model", "popular"
_PREDICTION_SOURCES = pd.Index([MODEL, "user-mean", "item-mean", "global-mean"])

Item = TypeVar("Item", str, int)  # An id, or an index.


class Pick(NamedTuple, Generic[Item]):
    item: Item
    score: float
    source: str


def check_length(n: int) -> int:
    if not isinstance(n, Integral) or not 1 <= n <= MAX_LIST_LENGTH:
        raise UsageError(f"n must be a whole number from 1 up to {MAX_LIST_LENGTH:,}, not {n!r}.")
    return int(n)


def on_grid(score: float) -> int:
    """The key that scores are ordered by, as in the kernels and the Cypher files."""
    return math.floor(score * SCORE_GRID + 0.5)


def neutral_scores(scoring: Scoring, scale: Scale, user_means: Floats) -> Floats:
    """For each user, the score of an item about which there is no evidence."""
    if scoring.rank != "prediction":
        return np.zeros(len(user_means))
    return np.nan_to_num(user_means, nan=scale.mean)


def complete_list(
    best: Sequence[tuple[Item, float]],
    n: int,
    neutral: float,
    every_scored: Callable[[], Sequence[tuple[Item, float]]],
    popular_unseen: Callable[[int], Iterable[Item]],
) -> list[Pick[Item]]:
    """Make a rule's n best up to a full list.

    Popular items, with the neutral score, come after those with evidence for them and before
    those with evidence against them. Evidence that cancels out counts as none.
    """
    if len(best) == n and on_grid(best[-1][1]) > on_grid(neutral):
        return [Pick(item, score, MODEL) for item, score in best]
    reached = every_scored() if len(best) == n else best
    scores = {item: score for item, score in reached if on_grid(score) != on_grid(neutral)}
    scored = (Pick(item, score, MODEL) for item, score in scores.items())
    popular = popular_unseen(min(n + len(scores), EVERY))
    filler = (Pick(item, neutral, POPULAR) for item in popular if item not in scores)
    return list(islice(merge(scored, filler, key=lambda pick: -on_grid(pick.score)), n))


def votes_that_count(votes: Floats) -> Integers:
    """Of one user's votes in item order, the places of those that speak in an item model's list."""
    return np.sort(np.argsort(-votes, kind="stable")[:MAX_VOTES])


def check_can_predict(scale: Scale) -> None:
    if scale.implicit:
        raise DataError("This data has interactions but no ratings to predict. Use recommend.")


def damped_mean(
    base: Floats, total: Floats, weight: Floats, scoring: Scoring, scale: Scale
) -> Floats:
    """base + total / (weight + damping), clipped to the scale."""
    shift = np.divide(total, weight + scoring.damping, out=np.zeros(len(base)), where=weight > 0)
    return np.clip(base + shift, scale.low, scale.high)


def blend_factors(weight: Floats, support: Integers, scoring: Scoring) -> tuple[float, Floats]:
    """What baseline-knn's plain and learned sums count for in a `total`, given the edges used."""
    share = scoring.learned_share
    return 1 - share, share * (weight + scoring.damping) / np.sqrt(np.maximum(support, 1))


class Evidence(NamedTuple):
    """For each pair: what its prediction starts from, and its rule's sums."""

    base: Floats
    total: Floats
    weight: Floats
    support: Integers


def predictions(
    evidence: Evidence, user_means: Floats, item_means: Floats, scoring: Scoring, scale: Scale
) -> tuple[Floats, Integers, Integers]:
    """Each pair's prediction, support and source, 0 being the model. A mean is NaN if there is none."""
    base, total, weight, support = evidence
    usable = [support > 0, ~np.isnan(user_means), ~np.isnan(item_means)]
    start = np.select(usable, [base, user_means, item_means], scale.mean)
    return (
        damped_mean(start, total, weight, scoring, scale),
        support,
        np.select(usable, [0, 1, 2], 3),
    )


def prediction_frame(
    users: list[str] | pd.Index,
    items: list[str] | pd.Index,
    predicted: tuple[Floats, Integers, Integers],
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "user": pd.Index(users, dtype="str"),
            "item": pd.Index(items, dtype="str"),
            "prediction": predicted[0],
            "support": predicted[1],
            "source": _PREDICTION_SOURCES.take(predicted[2]),
        }
    )
