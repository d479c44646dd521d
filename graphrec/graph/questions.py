"""Asking a graph's models for predicted ratings, explanations and paths."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

import pandas as pd

from graphrec.core.ids import Id, as_id, as_id_column
from graphrec.errors import UsageError, choices_hint, unknown_user
from graphrec.graph.base import GraphBase
from graphrec.io.reading import read_pairs
from graphrec.io.table import Source
from graphrec.operations.stored_models import stored_model
from graphrec.recommend import explanations
from graphrec.recommend.predictions import predict_by_cypher, times_asked
from graphrec.recommend.recommender import Recommender
from graphrec.rules.users import UserCypher

if TYPE_CHECKING:
    from graphrec.recommend.model import Model

# For more pairs than this, reading the model into memory beats a query each.
_MOST_SINGLE_QUESTIONS = 100


class QuestionMethods(GraphBase):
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
            pairs: Several, as tuples, a frame or a file. One with no `timestamp` is asked about now.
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
            predicted, _ = predict_by_cypher(recommender.rule, each, times_asked(asked))
            return predicted.to_frame(users, items)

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

    def model(self, name: str | None = None) -> "Model":
        """Read a stored model into memory, with today's ratings.

        Example:
            >>> graph.model("user-knn").edges.columns[:3].tolist()
            ['source', 'target', 'weight']
        """
        return self._ask(name, lambda r: stored_model(r.session, r.record, described=True))
