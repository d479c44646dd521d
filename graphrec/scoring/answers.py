"""From a rule's sums to an answer: the prediction formula, fallbacks, and the frames returned."""

import math
from collections.abc import Callable, Iterable, Sequence
from heapq import merge
from itertools import islice
from numbers import Integral
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from graphrec.data.scale import Scale
from graphrec.errors import DataError, UsageError
from graphrec.kernels.arrays import SCORE_GRID, Floats, Integers
from graphrec.scoring.settings import EVERY, Scoring

MODEL, POPULAR = "model", "popular"
_PREDICTION_SOURCES = pd.Index([MODEL, "user-mean", "item-mean", "global-mean"])

Item = TypeVar("Item", str, int)  # An id, or an index.


class Pick(NamedTuple, Generic[Item]):
    item: Item
    score: float
    source: str


def check_length(n: int) -> int:
    if not isinstance(n, Integral) or n < 1:
        raise UsageError(f"n must be a whole number from 1 up, not {n!r}.")
    return min(int(n), EVERY)


def on_grid(score: float) -> int:
    """The key that scores are ordered by, as in the kernels and the Cypher files."""
    return math.floor(score * SCORE_GRID + 0.5)


def neutral_score(scoring: Scoring, scale: Scale, user_mean: float) -> float:
    """The score of an item about which there is no evidence."""
    if scoring.rank != "prediction":
        return 0.0
    return scale.mean if math.isnan(user_mean) else user_mean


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


def list_frame(lists: Iterable[tuple[str | None, Sequence[Pick[str]]]]) -> pd.DataFrame:
    """user, rank, item, score and source, from each user's picks."""
    rows = [(user, rank, *pick) for user, picks in lists for rank, pick in enumerate(picks, 1)]
    types = {"user": "str", "rank": "int64", "item": "str", "score": "float64", "source": "str"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def check_can_predict(scale: Scale) -> None:
    if scale.implicit:
        raise DataError("This data has interactions but no ratings to predict. Use recommend.")


def damped_mean(
    base: Floats, total: Floats, weight: Floats, scoring: Scoring, scale: Scale
) -> Floats:
    """base + total / (weight + damping), clipped to the scale."""
    shift = np.divide(total, weight + scoring.damping, out=np.zeros(len(base)), where=weight > 0)
    return np.clip(base + shift, scale.low, scale.high)


def prediction_frame(
    users: list[str] | pd.Index,
    items: list[str] | pd.Index,
    sums: tuple[Floats, Floats, Integers],
    means: tuple[Floats, Floats],
    scoring: Scoring,
    scale: Scale,
) -> pd.DataFrame:
    """Predictions from each pair's (total, weight, support) and its (user, item) means or NaN."""
    (total, weight, support), (user_means, item_means) = sums, means
    source = np.select([support > 0, ~np.isnan(user_means), ~np.isnan(item_means)], [0, 1, 2], 3)
    base = np.where(source == 2, item_means, np.nan_to_num(user_means, nan=scale.mean))
    return pd.DataFrame(
        {
            "user": pd.Index(users, dtype="str"),
            "item": pd.Index(items, dtype="str"),
            "prediction": damped_mean(base, total, weight, scoring, scale),
            "support": support,
            "source": _PREDICTION_SOURCES.take(source),
        }
    )
