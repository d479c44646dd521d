"""Lists for many users or baskets at once, by a rule's kernel form."""

from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec.core.ratings import Ratings
from graphrec.kernels.arrays import Floats, Indices, Integers, on_score_grid
from graphrec.kernels.ranking import TopLists, first_unseen, top_lists
from graphrec.kernels.threads import run_blocks
from graphrec.recommend.fallbacks import POPULAR, Pick, complete_list, neutral_scores, popular_order
from graphrec.recommend.predictions import damped_mean, or_nan
from graphrec.recommend.variety import FIRST_LOOK, Variety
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
        n, known, rank = (
            min(n, self._size),
            np.flatnonzero((rows >= 0) | self._rule.ranks_strangers),
            self._ranker,
        )
        lists, popular = top_lists(len(rows), n), np.zeros((len(rows), n), bool)

        def run(first: int, last: int) -> None:
            own = known[first:last]
            lists.sizes[own], lists.items[own], lists.scores[own] = _sorted(rank(rows[own], n, n))

        histories = self._request.histories
        steps = 5000 + 100 * np.append(histories.user_counts, 0)[rows[known]]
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
        popular[rows < 0] = True
        return lists, popular

    def varied_lists(
        self, rows: Integers, n: int, variety: Variety | None
    ) -> tuple[TopLists, NDArray[np.bool_]]:
        """`lists`, within the limits on items of one kind."""
        if variety is None:
            return self.lists(rows, n)
        ids, longer = self._rule.ratings.items.tolist(), self.lists(rows, FIRST_LOOK * n)

        def ranking(at: int, count: int) -> list[tuple[str, int, float, bool]]:
            first_look = count == FIRST_LOOK * n
            found, marks = longer if first_look else self.lists(rows[at : at + 1], count)
            picks = zip(_scored(found, at * first_look), marks[at * first_look], strict=False)
            return [(ids[item], item, score, mark) for (item, score), mark in picks]

        lists, popular = top_lists(len(rows), n), np.zeros((len(rows), n), bool)
        for at in range(len(rows)):
            for place, (_, *pick) in enumerate(variety.first(partial(ranking, at), n)):
                lists.items[at, place], lists.scores[at, place], popular[at, place] = pick
                lists.sizes[at] += 1
        return lists, popular

    def ranking(self, row: int, n: int, shown: int) -> tuple[list[int], list[float]]:
        """One row's n best items and their scores, with no fallback."""
        sizes, items, scores = self._ranker(np.array([row]), min(n, self._size), shown)
        items, scores = items[0, : sizes[0]], scores[0, : sizes[0]]
        order = np.lexsort((items, -on_score_grid(scores)))
        return items[order].tolist(), scores[order].tolist()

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

        def every_scored() -> list[tuple[int, float]]:
            return list(zip(*self.ranking(row, size, n), strict=True))

        return complete_list(best, n, neutral, every_scored, popular_unseen)

    @cached_property
    def _popular(self) -> tuple[Indices, Floats]:
        ratings = self._rule.ratings
        counts = ratings.item_counts
        if self._stated_popular is not None:
            places = ratings.items.get_indexer(self._stated_popular)
            counts = np.zeros(len(counts), np.int64)
            counts[places[places >= 0]] = np.arange(len(places), 0, -1)[places >= 0]
        order = popular_order(counts, ratings.item_means, self._rule.scale)
        # What is asked for is listed even if nobody has rated it.
        listed = self._request.admitted & (self._candidates.are_chosen | (counts > 0))
        order = order[listed[order]]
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
