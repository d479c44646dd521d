"""A fitted model in memory, answering for many users at once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec.core.edges import Edges
from graphrec.core.ids import Id, as_id_column, as_ids, positions
from graphrec.core.ratings import Ratings
from graphrec.core.scale import Scale
from graphrec.core.scoring import Scoring
from graphrec.errors import UsageError, choices_hint
from graphrec.io.reading import read_pairs
from graphrec.io.table import Source
from graphrec.kernels.arrays import Floats, Indices, Integers, on_score_grid
from graphrec.kernels.neighbour_rules import no_deviations
from graphrec.kernels.ranking import TopLists, first_unseen, top_lists
from graphrec.kernels.sparse import group_order
from graphrec.kernels.threads import run_blocks
from graphrec.methods.bulk_rules import BULK_RULES, Lister
from graphrec.scoring import answers
from graphrec.scoring.filters import ANY_UNSEEN, Candidates, Filters, Properties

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
        candidates: Candidates = ANY_UNSEEN,
    ) -> None:
        self.method, self.scoring, self.scale = method, scoring, scale
        self.ratings, self.edge_sets = ratings, {edges.type.name: edges for edges in edge_sets}
        self._rule = BULK_RULES[scoring.rule](ratings, self.edge_sets, scoring, scale, candidates)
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
        predicted = self.predict_numbered(users, items)
        return answers.prediction_frame(
            as_id_column(asked["user"]), as_id_column(asked["item"]), predicted
        )

    def recommend(
        self, users: Id | Iterable[Id] | None = None, n: int = 10, **filters: Unpack[Filters]
    ) -> pd.DataFrame:
        """user, rank, item, score and source: the n best unseen items of each user, or of everyone.

        The filters are those of `Graph.recommend`.
        """
        model = self._filtered(**filters) if filters else self
        return pd.concat(model.recommend_batches(users, n), ignore_index=True)

    def _filtered(self, **filters: Unpack[Filters]) -> "Model":
        catalogue = self.ratings.catalogues.get("Item", pd.DataFrame())
        properties = Properties(catalogue.columns, lambda name: catalogue[name].dropna())
        return Model(
            self.method,
            self.scoring,
            self.scale,
            self.ratings,
            list(self.edge_sets.values()),
            self._stated_popular,
            Candidates.of(properties, **filters),
        )

    def recommend_batches(
        self, users: Id | Iterable[Id] | None = None, n: int = 10
    ) -> Iterator[pd.DataFrame]:
        """`recommend` in pieces, so that memory does not follow the number of users."""
        n = min(answers.check_length(n), len(self.ratings.items))
        ids = self.ratings.users if users is None else pd.Index(as_ids(users), dtype="str")
        batch, sources = max(1, _ROWS_PER_FRAME // n), pd.Index([answers.MODEL, answers.POPULAR])
        for first in range(0, max(len(ids), 1), batch):
            asked = ids[first : first + batch]
            lists, popular = self.recommend_numbered(self.ratings.users.get_indexer(asked), n)
            rows, places = np.nonzero(np.arange(n) < lists.sizes[:, None])
            yield pd.DataFrame(
                {
                    "user": asked.take(rows),
                    "rank": places + 1,
                    "item": self.ratings.items.take(lists.items[rows, places]),
                    "score": lists.scores[rows, places],
                    "source": sources.take(popular[rows, places].astype(int)),
                }
            )

    def predict_numbered(
        self, users: Integers, items: Integers
    ) -> tuple[Floats, Integers, Integers]:
        """`answers.predictions` for users and items numbered as in `ratings`, -1 being unknown."""
        ratings, known = self.ratings, np.flatnonzero((users >= 0) & (items >= 0))
        size = max(len(ratings.users), len(ratings.items))
        subjects = self._rule.subjects(
            users[known].astype(np.uint32), items[known].astype(np.uint32)
        )
        known = known[group_order(subjects, size)[1]]
        evidence = answers.Evidence(np.zeros(len(users)), *no_deviations(len(users)))

        def run(first: int, last: int) -> None:
            pairs = known[first:last]
            found = self._evidence(users[pairs].astype(np.uint32), items[pairs].astype(np.uint32))
            (
                evidence.base[pairs],
                evidence.total[pairs],
                evidence.weight[pairs],
                evidence.support[pairs],
            ) = found

        run(0, 0)  # Lays out the edges before threads share them.
        run_blocks(run, np.full(len(known), 500), size, "Predicting")
        means = _or_nan(ratings.user_means, users), _or_nan(ratings.item_means, items)
        return answers.predictions(evidence, *means, self.scoring, self.scale)

    def recommend_numbered(self, users: Integers, n: int) -> tuple[TopLists, NDArray[np.bool_]]:
        """Ranked lists for users numbered as in `ratings`, and which entries are only popular."""
        n, known = min(n, len(self.ratings.items)), np.flatnonzero(users >= 0)
        lists, popular, lister = (
            top_lists(len(users), n),
            np.zeros((len(users), n), bool),
            self._lister,
        )

        def run(first: int, last: int) -> None:
            rows = known[first:last]
            lists.sizes[rows], lists.items[rows], lists.scores[rows] = _ranked(
                lister(users[rows], n, n)
            )

        steps = 5000 + 100 * self.ratings.user_counts[users[known]]
        run_blocks(run, steps, len(self.ratings.items), "Recommending")
        means = _or_nan(self.ratings.user_means, users)
        neutral = answers.neutral_scores(self.scoring, self.scale, means)
        short = (lists.sizes < n) | (on_score_grid(lists.scores[:, -1]) <= on_score_grid(neutral))
        for row in np.flatnonzero(short).tolist():
            picks = self._completed(users[row : row + 1], _scored(lists, row), n, neutral[row])
            lists.sizes[row] = size = len(picks)
            lists.items[row, :size] = [pick.item for pick in picks]
            lists.scores[row, :size] = [pick.score for pick in picks]
            popular[row, :size] = [pick.source == answers.POPULAR for pick in picks]
        return lists, popular

    def _evidence(self, users: Indices, items: Indices) -> answers.Evidence:
        bases = self._rule.bases(users, items)
        return answers.Evidence(bases, *self._rule.deviations(users, items, bases))

    @cached_property
    def _lister(self) -> Lister:
        if self.scoring.rank == "prediction":
            return partial(self._lists_by_prediction, self._rule.reacher())
        return self._rule.lister(frequency=self.scoring.rank == "frequency")

    def _lists_by_prediction(self, reach: Lister, users: Integers, n: int, _shown: int) -> TopLists:
        lists = top_lists(len(users), n)
        for row, user in enumerate(users):
            reached = reach(users[row : row + 1], len(self.ratings.items), n)
            items = reached.items[0, : reached.sizes[0]].copy()
            base, total, weight, support = self._evidence(
                np.full(len(items), user, np.uint32), items
            )
            items, scores = (
                items[support > 0],
                answers.damped_mean(base, total, weight, self.scoring, self.scale)[support > 0],
            )
            best = np.lexsort((items, -on_score_grid(scores)))[:n]
            lists.sizes[row] = len(best)
            lists.items[row, : len(best)], lists.scores[row, : len(best)] = (
                items[best],
                scores[best],
            )
        return lists

    def _completed(
        self, user: Integers, best: list[tuple[int, float]], n: int, neutral: float
    ) -> list[answers.Pick[int]]:
        (order, counts), size = self._popular, len(self.ratings.items)

        def popular_unseen(count: int) -> list[int]:
            unseen = first_unseen(order, counts, self._rule.hidden, size, user, min(count, size))
            return [item for item, _ in _scored(unseen, 0)]

        def every_scored() -> list[tuple[int, float]]:
            return _scored(_ranked(self._lister(user, size, n)), 0)

        return answers.complete_list(best, n, neutral, every_scored, popular_unseen)

    @cached_property
    def _popular(self) -> tuple[Indices, Floats]:
        counts = self.ratings.item_counts
        if self._stated_popular is None:
            order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        else:
            order = self.ratings.items.get_indexer(pd.Index(self._stated_popular, dtype="str"))
        order = order[order >= 0]
        if self._rule.candidates.allowed is not None:  # Asked for, though nobody has rated them.
            order = np.append(order, np.setdiff1d(np.arange(len(counts)), order))
        order = order[self._rule.admitted[order]]
        return order.astype(np.uint32), counts[order].astype(float)


def _or_nan(values: Floats, places: Integers) -> Floats:
    """An unknown id is -1, which picks the NaN at the end."""
    return np.append(values, np.nan)[places]


def _ranked(lists: TopLists) -> TopLists:
    sizes, items, scores = lists
    keys = np.where(np.arange(items.shape[1]) < sizes[:, None], -on_score_grid(scores), np.inf)
    order = np.lexsort((items, keys))
    return TopLists(
        sizes, np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1)
    )


def _scored(lists: TopLists, row: int) -> list[tuple[int, float]]:
    size = lists.sizes[row]
    return list(
        zip(lists.items[row, :size].tolist(), lists.scores[row, :size].tolist(), strict=True)
    )
