"""Filling a list with popular items where a rule has too little to say."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from heapq import merge
from itertools import islice
from numbers import Integral
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from graphrec.core.scale import Scale
from graphrec.core.scoring import EVERY, Scoring, on_grid
from graphrec.errors import UsageError
from graphrec.kernels.arrays import Floats, Integers
from graphrec.rules.candidates import ANY_UNSEEN, Candidates, Row
from graphrec.rules.votes import History
from graphrec.store.library import Query
from graphrec.store.protocol import Session

MAX_LIST_LENGTH = 1_000_000
MODEL, POPULAR = "model", "popular"

Item = TypeVar("Item", str, int)  # An id, or an index.


class Pick(NamedTuple, Generic[Item]):
    item: Item
    score: float
    source: str


def check_length(n: int) -> int:
    if not isinstance(n, Integral) or not 1 <= n <= MAX_LIST_LENGTH:
        raise UsageError(f"n must be a whole number from 1 up to {MAX_LIST_LENGTH:,}, not {n!r}.")
    return int(n)


def neutral_scores(scoring: Scoring, scale: Scale, user_means: Floats) -> Floats:
    """For each user, the score of an item about which there is no evidence."""
    if scoring.rank != "prediction":
        return np.zeros(len(user_means))
    return np.nan_to_num(user_means, nan=scale.mean)


def complete_list(
    best: Sequence[Row],
    n: int,
    neutral: float,
    every_scored: Callable[[], Sequence[Row]],
    popular_unseen: Callable[[int], Iterable[Item]],
) -> list[Pick[Item]]:
    """Make a rule's n best items and scores up to a full list.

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


def popular_order(counts: Integers, means: Floats, scale: Scale) -> Integers:
    """Every item's number, in the order of `popular`."""
    return np.lexsort((-counts, scale.dislikes(means)))


def popular(
    session: Session,
    scale: Scale,
    n: int,
    history: History | None = None,
    candidates: Candidates = ANY_UNSEEN,
) -> list[Row]:
    """The item and title of the most rated items that the user has not seen.

    Those that their raters disliked come last.
    """
    user, seen = (history.user or "", len(history.ratings)) if history else ("", 0)
    query = Query("popular", unseen=not candidates.include_seen)
    least = int(not candidates.are_chosen)  # What is asked for is listed even if unrated.

    @cache
    def ranking(count: int) -> list[Row]:
        return session.ask(query, user=user, least=least, n=count, reach=count + seen)

    def disliked(row: Row) -> bool:
        return row[3] is not None and bool(scale.dislikes(row[3]))

    rows = candidates.first(ranking, n, lambda row: not disliked(row))
    if len(rows) < n and not scale.implicit:
        rows += candidates.first(ranking, n - len(rows), disliked)
    return rows
