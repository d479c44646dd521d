"""Asking a graph's models."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack, cast

import pandas as pd

from graphrec.core.ids import Id, as_id, as_id_column, as_ids
from graphrec.errors import UsageError, choices_hint, unknown_user
from graphrec.graph.base import GraphBase
from graphrec.io.reading import read_pairs
from graphrec.io.table import Source
from graphrec.operations.stored_models import stored_model
from graphrec.recommend import explanations, lists
from graphrec.recommend.fallbacks import check_length
from graphrec.recommend.filters import Filters, reusable, stored_candidates
from graphrec.recommend.predictions import predict_by_cypher
from graphrec.recommend.recommender import Recommender
from graphrec.rules.users import UserCypher

if TYPE_CHECKING:
    from graphrec.recommend.model import Model

# For more users or pairs than this, reading the model into memory beats a query each.
_MOST_SINGLE_QUESTIONS = 100


class QuestionMethods(GraphBase):
    def recommend(
        self,
        users: Id | Iterable[Id] | None = None,
        n: int = 10,
        *,
        basket: Id | Iterable[Id] | None = None,
        model: str | None = None,
        explain: bool = False,
        **filters: Unpack[Filters],
    ) -> pd.DataFrame:
        """List the best unseen items for some users, for a basket, or else for everyone.

        Args:
            users: One id or several.
            n: The length of each list.
            basket: Items to find others for, in time order, the latest last.
            model: A model's name.
            explain: Add the column `because`, with each item's strongest reasons.
            filters: `allow`, `deny`, `where` and `include_seen`. They apply before the cut to `n`.

        Returns:
            user, rank, item, title, score and source, which is "model", or "popular" where there
            was no evidence.

        Example:
            >>> graph.recommend("Ann", n=1, where="genres=Crime")[["rank", "source"]]
               rank source
            0     1  model
        """
        ids = None if users is None else as_ids(users)
        if basket is None and not explain and (ids is None or len(ids) > _MOST_SINGLE_QUESTIONS):
            batches = self.recommend_batches(ids, n, model=model, **filters)
            return pd.concat(batches, ignore_index=True)
        rows = self.recommend_rows(ids, n, basket=basket, model=model, explain=explain, **filters)
        return lists.list_frame(rows, explain)

    def recommend_rows(
        self,
        users: Id | Iterable[Id] | None = None,
        n: int = 10,
        *,
        basket: Id | Iterable[Id] | None = None,
        model: str | None = None,
        explain: bool = False,
        **filters: Unpack[Filters],
    ) -> list[dict[str, Any]]:
        """`recommend` for named users or a basket, as dicts. It spares a server the DataFrame.

        Example:
            >>> graph.recommend_rows("Ann", n=1)[0]["title"]
            'Red Horizon'
        """
        n, filters = check_length(n), reusable(filters)
        if users is not None and basket is not None:
            raise UsageError("Recommend for users or for a basket, not both.")
        if users is None and basket is None:
            raise UsageError("Name some users or a basket. explain is not for everyone at once.")
        ids, items = (None if given is None else as_ids(given) for given in (users, basket))
        if items == []:
            raise UsageError("The basket is empty. Give at least one item.")

        def answer(recommender: Recommender) -> list[dict[str, Any]]:
            candidates = stored_candidates(recommender.session, **filters)
            histories = (
                [recommender.basket(items)] if items else map(recommender.history, ids or ())
            )
            return [
                row
                for history in histories
                for row in lists.list_rows(recommender, history, candidates, n, explain)
            ]

        return self._ask(model, answer, "item" if items else None)

    def recommend_batches(
        self,
        users: Iterable[Id] | None = None,
        n: int = 10,
        *,
        model: str | None = None,
        **filters: Unpack[Filters],
    ) -> Iterator[pd.DataFrame]:
        """`recommend` for many users, in pieces that keep memory small.

        Example:
            >>> sum(len(piece) for piece in graph.recommend_batches(n=2))
            38
        """
        n, filters = check_length(n), reusable(filters)

        def read(recommender: Recommender) -> tuple["Model", pd.Series]:
            session = recommender.session
            candidates = stored_candidates(session, **filters)
            fitted = stored_model(session, recommender.record).among(candidates)
            return fitted, session.item_values("i.title")

        fitted, titles = self._ask(model, read)
        return lists.add_titles(fitted.recommend_batches(users, n), titles)

    def predict(
        self,
        user: Id | None = None,
        item: Id | None = None,
        *,
        pairs: Source | Sequence[tuple[Id, Id]] | None = None,
        model: str | None = None,
    ) -> pd.DataFrame:
        """Predict one rating, or many.

        Args:
            user, item: One pair.
            pairs: Several, as tuples, a frame or a file.
            model: A model's name.

        Returns:
            user, item, prediction, support and source for each pair, in the order asked. `source`
            is "model", or else names the fallback.

        Example:
            >>> graph.predict("Ann", "the-long-noon")["prediction"].round(2).tolist()
            [3.0]
        """
        if (user is None, item is None) != (pairs is not None,) * 2:
            raise UsageError("Predict takes a user and an item, or else pairs.")
        asked = read_pairs([(as_id(user), as_id(item))] if pairs is None else pairs)
        users, items = as_id_column(asked["user"]), as_id_column(asked["item"])

        def answer(recommender: Recommender) -> pd.DataFrame:
            if len(asked) > _MOST_SINGLE_QUESTIONS:
                return stored_model(recommender.session, recommender.record).predict(asked)
            histories = {name: recommender.history(name) for name in set(users.tolist())}
            each = list(zip(map(histories.__getitem__, users), items, strict=True))
            return predict_by_cypher(recommender.rule, each)[0].to_frame(users, items)

        return self._ask(model, answer, purpose="ratings")

    def explain(
        self,
        user: Id,
        item: Id,
        *,
        model: str | None = None,
        of: Literal["score", "prediction"] = "score",
    ) -> pd.DataFrame:
        """Show the terms that add up to an item's score in a list, or to its predicted rating.

        Args:
            user, item: Ids.
            model: A model's name.
            of: "score" or "prediction".

        Returns:
            One row per edge or path, with its `contribution` and `explanation`. In a notebook the
            frame draws its paths.

        Example:
            >>> graph.explain("Ann", "the-long-noon", of="prediction")["contribution"].sum().round(2)
            np.float64(3.0)
        """
        return explanations.self_drawing_frame(self.routes(user, item, model=model, of=of))

    def routes(
        self,
        user: Id,
        item: Id,
        *,
        model: str | None = None,
        of: Literal["score", "prediction"] = "score",
    ) -> list[dict[str, Any]]:
        """The rows of `explain` as dicts, each with the `route` of edges from the user to the item.

        Example:
            >>> [hop["id"] for hop in graph.routes("Ann", "the-long-noon")[0]["route"]]
            ['Bob', 'Cy', 'the-long-noon']
        """
        if of not in ("score", "prediction"):
            hint = choices_hint(of, ["score", "prediction"])
            raise UsageError(f"Cannot explain a '{of}'. {hint}")
        return self._ask(
            model,
            lambda recommender: explanations.terms_of(recommender, as_id(user), as_id(item), of),
            purpose="ratings" if of == "prediction" else "lists",
        )

    def path(self, user: Id, other: Id, *, model: str | None = None) -> pd.DataFrame:
        """Find the shortest paths by which one user's ratings reach another.

        Args:
            user: Where the paths end.
            other: Whose ratings travel.
            model: The name of a model with edges between users.

        Example:
            >>> graph.path("Ann", "Cy")["hops"].tolist()
            [2]
        """

        def answer(recommender: Recommender) -> pd.DataFrame:
            history = recommender.known_history(as_id(user))
            if not recommender.has_user(as_id(other)):
                raise unknown_user(other)
            return cast(UserCypher, recommender.rule).paths(history, as_id(other))

        return self._ask(model, answer, "user")

    def similar(
        self,
        *,
        item: Id | None = None,
        user: Id | None = None,
        n: int = 10,
        model: str | None = None,
    ) -> pd.DataFrame:
        """List the strongest neighbours of an item, or of a user.

        Args:
            item, user: The id of one or the other.
            n: How many.
            model: A model's name.

        Example:
            >>> graph.similar(user="Ann", n=1).columns[:3].tolist()
            ['rank', 'user', 'weight']
        """
        if (item is None) == (user is None):
            raise UsageError("Similar takes one item or one user.")
        node, n = as_id(user if item is None else item), check_length(n)

        def answer(asked: Recommender) -> pd.DataFrame:
            history = asked.known_history(node) if item is None else asked.basket([node])
            return asked.rule.similar(history, n)

        return self._ask(model, answer, "user" if item is None else "item")

    def similar_items(self, n: int = 10, *, model: str | None = None) -> pd.DataFrame:
        """`similar` for every item: item, title, rank, similar, similar_title and weight.

        Example:
            >>> graph.similar_items(1)["item"].is_unique
            True
        """
        n = check_length(n)
        return self._ask(model, lambda r: lists.similar_to_each(r.session, r.record, n), "item")

    def warm_up(self) -> None:
        """Read the default item model's edges into memory now, as many questions would later.

        Example:
            >>> graph.warm_up()
        """
        self._ask(None, lambda asked: self._memory.edges(asked.session, asked.record, now=True))

    def model(self, name: str | None = None) -> "Model":
        """Read a stored model into memory, with today's ratings.

        Example:
            >>> graph.model("user-knn").edges.columns[:3].tolist()
            ['source', 'target', 'weight']
        """
        return self._ask(name, lambda r: stored_model(r.session, r.record, described=True))
