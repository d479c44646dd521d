"""Lists for many users or baskets at once, by a rule's kernel form."""

from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec.core.ratings import Ratings
from graphrec.kernels.arrays import Floats, Indices, Integers, on_score_grid
from graphrec.kernels.ranking import TopLists, first_unseen, top_lists
from graphrec.kernels.threads import run_blocks
from graphrec.recommend.fallbacks import POPULAR, Pick, complete_list, neutral_scores
from graphrec.recommend.predictions import damped_mean, or_nan
from graphrec.rules.candidates import Candidates
from graphrec.rules.kernel_form import KernelRule, Ranker, Request


class Batch:
    """The lists of the rows of `histories`, whose items are numbered as the rule's are.

    `popular` is the order of the fallback. By default it follows from the rule's ratings.
    """

    def __init__(
        self,
        rule: KernelRule,
        histories: Ratings,
        candidates: Candidates,
        popular: pd.Index | None = None,
        baskets: bool = False,
    ) -> None:
        self._rule, self._candidates, self._stated_popular = rule, candidates, popular
        admitted = candidates.mask(rule.ratings.items)
        self._request = Request(histories, admitted, candidates.include_seen, baskets)
        self._size = len(rule.ratings.items)

    def lists(self, rows: Integers, n: int) -> tuple[TopLists, NDArray[np.bool_]]:
        """A full ranked list for each row, -1 being a stranger, and which entries are only popular."""
        n, known, rank = min(n, self._size), np.flatnonzero(rows >= 0), self._ranker
        lists, popular = top_lists(len(rows), n), np.zeros((len(rows), n), bool)

        def run(first: int, last: int) -> None:
            own = known[first:last]
            lists.sizes[own], lists.items[own], lists.scores[own] = _sorted(rank(rows[own], n, n))

        histories = self._request.histories
        steps = 5000 + 100 * histories.user_counts[rows[known]]
        run_blocks(run, steps, self._size, "Recommending")
        neutral = np.zeros(len(rows))
        if self._by_prediction:
            means = or_nan(histories.user_means, rows)
            neutral = neutral_scores(self._rule.scoring, self._rule.scale, means)
        short = (lists.sizes < n) | (on_score_grid(lists.scores[:, -1]) <= on_score_grid(neutral))
        for at in np.flatnonzero(short).tolist():
            picks = self._completed(rows[at], _scored(lists, at), n, neutral[at])
            lists.sizes[at] = size = len(picks)
            lists.items[at, :size] = [pick.item for pick in picks]
            lists.scores[at, :size] = [pick.score for pick in picks]
            popular[at, :size] = [pick.source == POPULAR for pick in picks]
        return lists, popular

    def ranking(self, row: int, n: int, shown: int) -> list[tuple[int, float]]:
        """One row's n best items and their scores, with no fallback."""
        return _scored(_sorted(self._ranker(np.array([row]), min(n, self._size), shown)), 0)

    @property
    def _by_prediction(self) -> bool:
        return self._rule.scoring.rank == "prediction" and not self._request.baskets

    @cached_property
    def _ranker(self) -> Ranker:
        if not self._by_prediction:
            return self._rule.ranker(self._request)
        predictable = self._rule.predictable(self._request)
        return lambda users, n, _shown: self._best_predictions(predictable, users, n)

    def _best_predictions(self, predictable: Ranker, users: Integers, n: int) -> TopLists:
        rule, lists = self._rule, top_lists(len(users), n)
        for at, user in enumerate(users):
            reached = predictable(users[at : at + 1], self._size, n)
            items = reached.items[0, : reached.sizes[0]].copy()
            estimates = rule.estimates(np.full(len(items), user, np.uint32), items)
            scores = damped_mean(estimates, rule.scoring, rule.scale)[estimates.support > 0]
            items = items[estimates.support > 0]
            best = np.lexsort((items, -on_score_grid(scores)))[:n]
            lists.sizes[at] = size = len(best)
            lists.items[at, :size], lists.scores[at, :size] = items[best], scores[best]
        return lists

    def _completed(
        self, row: int, best: list[tuple[int, float]], n: int, neutral: float
    ) -> list[Pick[int]]:
        (order, counts), hidden, size = self._popular, self._request.hidden, self._size

        def popular_unseen(count: int) -> list[int]:
            unseen = first_unseen(order, counts, hidden, size, np.array([row]), min(count, size))
            return [item for item, _ in _scored(unseen, 0)]

        return complete_list(best, n, neutral, lambda: self.ranking(row, size, n), popular_unseen)

    @cached_property
    def _popular(self) -> tuple[Indices, Floats]:
        ratings = self._rule.ratings
        counts = ratings.item_counts
        if self._stated_popular is None:
            order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        else:
            order = ratings.items.get_indexer(self._stated_popular)
        order = order[order >= 0]
        if self._candidates.allowed is not None:  # Asked for, though nobody has rated them.
            order = np.append(order, np.setdiff1d(np.arange(len(counts)), order))
        order = order[self._request.admitted[order]]
        order = order[
            np.argsort(self._rule.scale.dislikes(ratings.item_means[order]), kind="stable")
        ]
        return order.astype(np.uint32), counts[order].astype(float)


def _sorted(lists: TopLists) -> TopLists:
    sizes, items, scores = lists
    keys = np.where(np.arange(items.shape[1]) < sizes[:, None], -on_score_grid(scores), np.inf)
    order = np.lexsort((items, keys))
    return TopLists(
        sizes, np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1)
    )


def _scored(lists: TopLists, row: int) -> list[tuple[int, float]]:
    items, scores = (part[row, : lists.sizes[row]].tolist() for part in (lists.items, lists.scores))
    return list(zip(items, scores, strict=True))
