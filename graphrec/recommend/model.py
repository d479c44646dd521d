"""A fitted model in memory, answering for many users at once."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Self, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec.core.edges import Edges
from graphrec.core.ids import Id, as_id_column, as_ids, positions
from graphrec.core.ratings import Ratings
from graphrec.core.scale import Scale
from graphrec.core.scoring import Scoring
from graphrec.core.text import TEXT
from graphrec.errors import ModelError, UsageError, choices_hint
from graphrec.io.reading import read_pairs
from graphrec.io.table import Source
from graphrec.kernels.arrays import Integers, starts_of
from graphrec.kernels.ranking import TopLists
from graphrec.recommend.batches import Batch
from graphrec.recommend.catalogue import Catalogue
from graphrec.recommend.fallbacks import MODEL, POPULAR, check_length
from graphrec.recommend.filters import Filters, ListRules, Selection, select
from graphrec.recommend.predictions import (
    Predictions,
    check_can_predict,
    predict_by_kernel,
    times_asked,
)
from graphrec.rules import rule_for
from graphrec.rules.votes import basket_rows

_ROWS_PER_FRAME = 500_000


class Model:
    """What `Method.fit` returns: edges and ratings in memory, with no database.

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
        popular: pd.Index | None = None,
    ) -> None:
        self.method, self.scoring, self.scale = method, scoring, scale
        self.ratings, self.edge_sets = ratings, {edges.type.name: edges for edges in edge_sets}
        self.rule = rule_for(scoring).kernel(ratings, self.edge_sets, scoring, scale)
        self._popular, self._catalogue = popular, Catalogue.of(ratings)
        self._candidates, self._variety = Selection()

    def __repr__(self) -> str:
        return f"<Model {self.method}: {len(self.rule.edges):,} edges>"

    @property
    def edges(self) -> pd.DataFrame:
        """The edges that score: source, target, weight and so on, as they are in the graph."""
        return self.edges_of(self.scoring.edge_type)

    def edges_of(self, edge_type: str) -> pd.DataFrame:
        """The edges of one type.

        Example:
            >>> graphrec.method("predictability").fit("ratings.csv").edges_of("HORTS").columns[:3].tolist()
            ['source', 'target', 'overlap']
        """
        if edge_type not in self.edge_sets:
            raise UsageError(
                f"This model has no {edge_type} edges. {choices_hint(edge_type, self.edge_sets)}"
            )
        return self.edge_sets[edge_type].to_frame(self.ratings)

    def predict(self, pairs: Source | Sequence[tuple[Id, Id]]) -> pd.DataFrame:
        """Predict ratings.

        Args:
            pairs: Users and items, as tuples, a frame or a file. A pair with no `timestamp` is
                asked about now.

        Returns:
            user, item, prediction, support and source for each pair, in the order asked.

        Example:
            >>> model = graphrec.method("user-knn").fit("ratings.csv")
            >>> model.predict([("Ann", "red-horizon")])["source"].tolist()
            ['model']
        """
        check_can_predict(self.scale)
        asked = read_pairs(pairs)
        users = positions(self.ratings.users, asked["user"])
        items = positions(self.ratings.items, asked["item"])
        predicted = self.predict_numbered(users, items, times_asked(asked))
        return predicted.to_frame(as_id_column(asked["user"]), as_id_column(asked["item"]))

    def recommend(
        self, users: Id | Iterable[Id] | None = None, n: int = 10, **filters: Unpack[Filters]
    ) -> pd.DataFrame:
        """List each user's best unseen items.

        Args:
            users: One id or several. By default everyone but the guests.
            n: The length of each list.
            filters: Those of `Graph.recommend`.

        Returns:
            user, rank, item, score and source.

        Example:
            >>> graphrec.method("user-knn").fit("ratings.csv").recommend("Ann", n=1)["item"].tolist()
            ['red-horizon']
        """
        return pd.concat(self.filtered(**filters).recommend_batches(users, n), ignore_index=True)

    def recommend_batches(
        self, users: Id | Iterable[Id] | None = None, n: int = 10
    ) -> Iterator[pd.DataFrame]:
        """`recommend` in pieces, so that memory does not follow the number of users."""
        n, everyone = min(check_length(n), len(self.ratings.items)), self.ratings.users
        ids = (
            everyone[~self.ratings.guests] if users is None else pd.Index(as_ids(users), dtype=TEXT)
        )
        size = max(1, _ROWS_PER_FRAME // n)
        for first in range(0, max(len(ids), 1), size):
            asked = ids[first : first + size]
            lists = self.recommend_numbered(everyone.get_indexer(asked), n)
            yield self._frame("user", asked, *lists)

    def recommend_baskets(
        self, baskets: Iterable[Iterable[Id]], n: int = 10, **filters: Unpack[Filters]
    ) -> pd.DataFrame:
        """List the best items to go with each basket. It needs a model with edges between items.

        Args:
            baskets: Each holds items in time order, the latest last. Unknown items are passed over.
            n: The length of each list.
            filters: Those of `Graph.recommend`.

        Returns:
            basket (its position among `baskets`), rank, item, score and source.

        Example:
            >>> model = graphrec.method("item-knn").fit("ratings.csv")
            >>> model.recommend_baskets([["cold-orbit"], ["signal-lost"]], n=1)["basket"].tolist()
            [0, 1]
        """
        items, listed = self.ratings.items, [as_ids(basket) for basket in baskets]
        contents = items.get_indexer(pd.Index([i for basket in listed for i in basket], dtype=TEXT))
        starts = starts_of(np.array([len(basket) for basket in listed], np.int64))
        known = np.flatnonzero(contents >= 0)
        rows = basket_rows(np.searchsorted(known, starts), contents[known].astype(np.uint32), items)
        lists = self.filtered(**filters).recommend_numbered_baskets(rows, check_length(n))
        return self._frame("basket", pd.RangeIndex(len(listed)), *lists)

    def filtered(self, **filters: Unpack[Filters]) -> Self:
        """The same model, whose lists hold only what passes the filters of `Graph.recommend`."""
        return self.among(select(self._catalogue, ListRules.of(**filters))) if filters else self

    def among(self, selection: Selection) -> Self:
        narrowed = copy(self)
        narrowed._candidates, narrowed._variety = selection
        vars(narrowed).pop("_batch", None)
        return narrowed

    def predict_numbered(
        self, users: Integers, items: Integers, times: Integers | None = None
    ) -> Predictions:
        """For users and items numbered as in `ratings`, -1 being unknown."""
        return predict_by_kernel(self.rule, users, items, times)

    def recommend_numbered(self, users: Integers, n: int) -> tuple[TopLists, NDArray[np.bool_]]:
        """Ranked lists for users numbered as in `ratings`, and which entries are only popular."""
        return self._batch.varied_lists(users, n, self._variety)

    def recommend_numbered_baskets(
        self, baskets: Ratings, n: int
    ) -> tuple[TopLists, NDArray[np.bool_]]:
        """`recommend_numbered` for each row of `baskets`, as `basket_rows` makes them."""
        if not self.rule.ranks_any_history:
            raise ModelError(f"{self.method.partition(':')[0]} cannot answer for a basket.")
        batch = Batch(self.rule, baskets, self._candidates, self._popular, baskets=True)
        empty = np.diff(baskets.seen.starts) == 0
        return batch.varied_lists(np.where(empty, -1, np.arange(len(empty))), n, self._variety)

    @cached_property
    def _batch(self) -> Batch:
        return Batch(self.rule, self.ratings, self._candidates, self._popular)

    def _frame(
        self, key: str, names: pd.Index, lists: TopLists, popular: NDArray[np.bool_]
    ) -> pd.DataFrame:
        rows, places = np.nonzero(np.arange(lists.items.shape[1]) < lists.sizes[:, None])
        return pd.DataFrame(
            {
                key: names.take(rows),
                "rank": places + 1,
                "item": self.ratings.items.take(lists.items[rows, places]),
                "score": lists.scores[rows, places],
                "source": pd.Index([MODEL, POPULAR], dtype=TEXT).take(
                    popular[rows, places].astype(int)
                ),
            }
        )
