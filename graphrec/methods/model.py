"""A fitted model in memory, answering for many users at once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice

import numpy as np
import pandas as pd

from graphrec.data.edges import Edges
from graphrec.data.ids import Id, as_id_column, as_ids, positions
from graphrec.data.ratings import Ratings
from graphrec.data.reading import read_pairs
from graphrec.data.scale import Scale
from graphrec.data.table import Source
from graphrec.errors import UsageError, choices_hint
from graphrec.kernels.arrays import SCORE_GRID, Floats, Integers
from graphrec.kernels.neighbour_rules import Deviations, no_deviations
from graphrec.kernels.ranking import TopLists, top_lists
from graphrec.kernels.sparse import group_order
from graphrec.kernels.threads import over_blocks
from graphrec.methods.bulk_rules import BULK_RULES, Lister
from graphrec.scoring import answers
from graphrec.scoring.settings import Scoring

_ROWS_PER_FRAME = 500_000


class Model:
    """What `Method.fit` returns.

    Attributes:
        method: The method with every parameter as it was used.
        ratings: The ratings that questions are answered from.
    """

    def __init__(
        self,
        method: str,
        scoring: Scoring,
        scale: Scale,
        ratings: Ratings,
        edge_sets: Sequence[Edges],
        popular: list[str] | None = None,
    ) -> None:
        self.method, self.scoring, self.scale = method, scoring, scale
        self.ratings, self.edge_sets = ratings, {edges.type.name: edges for edges in edge_sets}
        self._rule = BULK_RULES[scoring.rule](ratings, self.edge_sets, scoring, scale)
        self._stated_popular = popular

    def __repr__(self) -> str:
        return f"<Model {self.method}: {len(self._rule.edges):,} edges>"

    @property
    def edges(self) -> pd.DataFrame:
        """The edges that score: source, target, weight and so on, as they are in the graph."""
        return self.edges_of(self.scoring.edge_type)

    def edges_of(self, edge_type: str) -> pd.DataFrame:
        """The edges of one type, such as HORTS."""
        if edge_type not in self.edge_sets:
            raise UsageError(
                f"This model has no {edge_type} edges. {choices_hint(edge_type, self.edge_sets)}"
            )
        return self.edge_sets[edge_type].to_frame(self.ratings)

    def predict(self, pairs: Source | Sequence[tuple[Id, Id]]) -> pd.DataFrame:
        """user, item, prediction, support and source for each pair, in the order asked."""
        answers.check_can_predict(self.scale)
        asked, ratings = read_pairs(pairs), self.ratings
        users, items = (
            positions(ratings.users, asked["user"]),
            positions(ratings.items, asked["item"]),
        )
        # An unknown id is -1, which picks the NaN at the end.
        means = (
            np.append(ratings.user_means, np.nan)[users],
            np.append(ratings.item_means, np.nan)[items],
        )
        return answers.prediction_frame(
            as_id_column(asked["user"]),
            as_id_column(asked["item"]),
            self._deviations(users, items),
            means,
            self.scoring,
            self.scale,
        )

    def recommend(self, users: Id | Iterable[Id] | None = None, n: int = 10) -> pd.DataFrame:
        """user, rank, item, score and source: the n best unseen items of each user, or of everyone."""
        return pd.concat(self.recommend_batches(users, n), ignore_index=True)

    def recommend_batches(
        self, users: Id | Iterable[Id] | None = None, n: int = 10
    ) -> Iterator[pd.DataFrame]:
        """`recommend` in pieces, so that memory does not follow the number of users."""
        n = min(answers.check_length(n), len(self.ratings.items))
        ids = self.ratings.users if users is None else pd.Index(as_ids(users), dtype="str")
        lister, batch = self._lister(), max(1, _ROWS_PER_FRAME // n)
        for first in range(0, max(len(ids), 1), batch):
            yield self._lists(lister, ids[first : first + batch], n)

    @cached_property
    def _bases(self) -> Floats:
        return np.nan_to_num(self.ratings.user_means, nan=self.scale.mean)

    def _deviations(self, users: Integers, items: Integers) -> Deviations:
        known = np.flatnonzero((users >= 0) & (items >= 0))
        users_known, items_known = users[known].astype(np.uint32), items[known].astype(np.uint32)
        size = max(len(self.ratings.users), len(self.ratings.items))
        order = group_order(self._rule.subjects(users_known, items_known), size)[1]
        asked = users_known[order], items_known[order], self._bases[users_known[order]]

        def run(first: int, last: int) -> tuple[Integers, Deviations]:
            block = asked[0][first:last], asked[1][first:last], asked[2][first:last]
            return known[order[first:last]], self._rule.deviations(*block)

        run(0, 0)  # Lays out the edges before threads share them.
        result = no_deviations(len(users))
        for places, block in over_blocks(run, np.full(len(known), 500), size, "Predicting"):
            result.total[places], result.weight[places], result.support[places] = block
        return result

    def _lister(self) -> Lister:
        if self.scoring.rank == "prediction":
            return partial(self._lists_by_prediction, self._rule.reacher())
        return self._rule.lister(frequency=self.scoring.rank == "frequency")

    def _lists_by_prediction(self, reach: Lister, users: Integers, n: int, _shown: int) -> TopLists:
        lists = top_lists(len(users), n)
        for row, user in enumerate(users):
            reached = reach(users[row : row + 1], len(self.ratings.items), n)
            items = reached.items[0, : reached.sizes[0]].copy()
            bases = np.full(len(items), self._bases[user])
            total, weight, _ = self._rule.deviations(
                np.full(len(items), user, np.uint32), items, bases
            )
            scores = answers.damped_mean(bases, total, weight, self.scoring, self.scale)
            best = np.lexsort((items, -_on_grid(scores)))[:n]
            lists.sizes[row] = len(best)
            lists.items[row, : len(best)], lists.scores[row, : len(best)] = (
                items[best],
                scores[best],
            )
        return lists

    def _ranked(self, lister: Lister, users: Integers, n: int, shown: int) -> TopLists:
        """The lister's rows in rank order."""
        sizes, items, scores = lister(users, n, shown)
        keys = np.where(np.arange(n) < sizes[:, None], -_on_grid(scores), np.inf)
        order = np.lexsort((items, keys))
        return TopLists(
            sizes, np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1)
        )

    def _lists(self, lister: Lister, ids: pd.Index, n: int) -> pd.DataFrame:
        users = self.ratings.users.get_indexer(ids)
        known = np.flatnonzero(users >= 0)
        lists, popular = top_lists(len(ids), n), np.zeros((len(ids), n), bool)

        def run(first: int, last: int) -> None:
            rows = known[first:last]
            lists.sizes[rows], lists.items[rows], lists.scores[rows] = self._ranked(
                lister, users[rows], n, n
            )

        steps = 5000 + 100 * self.ratings.user_counts[users[known]]
        for _ in over_blocks(run, steps, len(self.ratings.items), "Recommending"):
            pass
        means = np.append(self.ratings.user_means, np.nan)[users]
        neutral = np.array(
            [answers.neutral_score(self.scoring, self.scale, mean) for mean in means]
        )
        for row in np.flatnonzero(
            (lists.sizes < n) | (_on_grid(lists.scores[:, -1]) <= _on_grid(neutral))
        ).tolist():
            picks = self._completed(lister, users[row], _scored(lists, row), n, neutral[row])
            lists.sizes[row] = len(picks)
            for place, pick in enumerate(picks):
                lists.items[row, place], lists.scores[row, place] = pick.item, pick.score
                popular[row, place] = pick.source == answers.POPULAR
        rows, places = np.nonzero(np.arange(n) < lists.sizes[:, None])
        sources = pd.Index([answers.MODEL, answers.POPULAR])
        return pd.DataFrame(
            {
                "user": ids.take(rows),
                "rank": places + 1,
                "item": self.ratings.items.take(lists.items[rows, places]),
                "score": lists.scores[rows, places],
                "source": sources.take(popular[rows, places].astype(int)),
            }
        )

    def _completed(
        self, lister: Lister, user: int, best: list[tuple[int, float]], n: int, neutral: float
    ) -> list[answers.Pick[int]]:
        starts, items, _ = self.ratings.seen
        seen = set(items[starts[user] : starts[user + 1]].tolist() if user >= 0 else ())
        return answers.complete_list(
            best,
            n,
            neutral,
            lambda: _scored(self._ranked(lister, np.array([user]), len(self.ratings.items), n), 0),
            lambda count: islice((item for item in self._popular if item not in seen), count),
        )

    @cached_property
    def _popular(self) -> list[int]:
        if self._stated_popular is not None:
            order = self.ratings.items.get_indexer(pd.Index(self._stated_popular, dtype="str"))
            return list(order[order >= 0].tolist())
        counts = self.ratings.item_counts
        return list(np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist())


def _on_grid(scores: Floats) -> Floats:
    return np.floor(scores * SCORE_GRID + 0.5)


def _scored(lists: TopLists, row: int) -> list[tuple[int, float]]:
    size = lists.sizes[row]
    return list(
        zip(lists.items[row, :size].tolist(), lists.scores[row, :size].tolist(), strict=True)
    )
