"""Asking a graph's models."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, Unpack

import pandas as pd

from graphrec.core.ids import Id, as_id, as_ids
from graphrec.errors import UsageError, choices_hint
from graphrec.graph.base import GraphBase
from graphrec.io.table import Source
from graphrec.operations import (
    explaining,
    listing,
    search,
)
from graphrec.questions.base import Questions
from graphrec.questions.items import ItemQuestions
from graphrec.questions.neighbours import NeighbourQuestions
from graphrec.questions.users import UserQuestions
from graphrec.scoring.answers import check_length
from graphrec.scoring.filters import Filters

if TYPE_CHECKING:
    from graphrec.methods.model import Model


# For more users than this, reading the model into memory beats a query each.
_BULK_USERS = 100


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
        """user, rank, item, title, score and source for some users, a basket or else everyone.

        `source` is "model", or "popular" where there was no evidence. `explain` adds `because`.
        The filters `allow`, `deny`, `where` and `include_seen` apply before the cut to `n`.
        """
        n, ask = check_length(n), self._answerer.ask
        if basket is not None:
            if users is not None:
                raise UsageError("Recommend for users or for a basket, not both.")
            items = as_ids(basket)
            return ask(
                ItemQuestions, model, lambda q: listing.for_basket(q, items, n, explain), **filters
            )
        ids = None if users is None else as_ids(users)
        if ids is None and explain:
            raise UsageError("explain is for named users or a basket, not for everyone.")
        if ids is None or (len(ids) > _BULK_USERS and not explain):
            batches = self.recommend_batches(ids, n, model=model, **filters)
            return pd.concat(batches, ignore_index=True)
        return ask(Questions, model, lambda q: listing.for_users(q, ids, n, explain), **filters)

    def recommend_batches(
        self,
        users: Iterable[Id] | None = None,
        n: int = 10,
        *,
        model: str | None = None,
        **filters: Unpack[Filters],
    ) -> Iterator[pd.DataFrame]:
        """`recommend` from the scoring kernels, in pieces that keep memory small."""
        from graphrec.operations.bulk import stored_model

        check_length(n)
        fitted, titles = self._answerer.ask(
            Questions,
            model,
            lambda q: (stored_model(q), q.session.item_values("i.title")),
            **filters,
        )
        return listing.with_titles(fitted.recommend_batches(users, n), titles)

    def predict(
        self,
        user: Id | None = None,
        item: Id | None = None,
        *,
        pairs: Source | Sequence[tuple[Id, Id]] | None = None,
        model: str | None = None,
    ) -> pd.DataFrame:
        """user, item, prediction, support and source for one pair, or for `pairs` in their order.

        `source` is "model", or the fallback used: "user-mean", "item-mean" or "global-mean".
        """
        if pairs is not None and user is None and item is None:
            from graphrec.operations.bulk import stored_model

            return self._answerer.ask(Questions, model, stored_model, "ratings").predict(pairs)
        if pairs is not None or user is None or item is None:
            raise UsageError("Predict takes a user and an item, or else pairs.")
        return self._answerer.ask(
            Questions, model, lambda q: q.predict(q.asker(as_id(user)), as_id(item)), "ratings"
        )

    def explain(
        self,
        user: Id,
        item: Id,
        *,
        model: str | None = None,
        of: Literal["score", "prediction"] = "score",
    ) -> pd.DataFrame:
        """One row per edge or path. `contribution` adds up to the item's score, or its prediction.

        In a notebook the frame draws its paths.
        """
        return explaining.self_drawing_frame(self.routes(user, item, model=model, of=of))

    def routes(
        self,
        user: Id,
        item: Id,
        *,
        model: str | None = None,
        of: Literal["score", "prediction"] = "score",
    ) -> list[dict[str, Any]]:
        """The rows of `explain` as dicts, each with the `route` of edges from the user to the item."""
        if of not in ("score", "prediction"):
            raise UsageError(
                f"Cannot explain a '{of}'. {choices_hint(of, ['score', 'prediction'])}"
            )
        return self._answerer.ask(
            Questions,
            model,
            lambda questions: explaining.terms_of(questions, as_id(user), as_id(item), of),
            "ratings" if of == "prediction" else "lists",
        )

    def path(self, user: Id, other: Id, *, model: str | None = None) -> pd.DataFrame:
        """The shortest paths by which the ratings of `other` reach `user`."""
        return self._answerer.ask(
            UserQuestions, model, lambda questions: questions.paths(as_id(user), as_id(other))
        )

    def similar(
        self,
        *,
        item: Id | None = None,
        user: Id | None = None,
        n: int = 10,
        model: str | None = None,
    ) -> pd.DataFrame:
        """The strongest neighbours of an item, or of a user."""
        if (item is None) == (user is None):
            raise UsageError("Similar takes one item or one user.")
        node, n = as_id(user if item is None else item), check_length(n)
        kind: type[NeighbourQuestions] = UserQuestions if item is None else ItemQuestions
        return self._answerer.ask(kind, model, lambda questions: questions.similar(node, n))

    def similar_items(self, n: int = 10, *, model: str | None = None) -> pd.DataFrame:
        """item, title, rank, similar, similar_title, weight and overlap, for every item."""
        n = check_length(n)
        return self._answerer.ask(ItemQuestions, model, lambda q: listing.similar_to_each(q, n))

    def history(self, user: Id) -> pd.DataFrame:
        """item, title, rating and timestamp of what a user has rated, the latest first."""
        return self._read_consistently(lambda session: listing.history(session, as_id(user)))

    def search(self, text: str, n: int = 10) -> pd.DataFrame:
        """kind, id and title of up to n users and n items whose words start as these do."""
        return self._read_consistently(
            lambda session: search.search(session, text, check_length(n))
        )

    def find_item(self, name: Id, *, required: bool = True) -> str | None:
        """The id of the item with this id or title. The error for an unclear name suggests some.

        Unless one is `required`, only a whole title counts, and finding none gives None.
        """
        return self._read_consistently(lambda s: search.find_item(s, as_id(name), required))

    def suggest_items(self, name: Id) -> str:
        """A sentence that offers the titles like a name, or "" if there are none."""
        return self._read_consistently(lambda session: search.suggestions(session, as_id(name)))

    def warm_up(self) -> None:
        """Read the default item model's edges into memory now, as many questions would later."""
        self._answerer.ask(Questions, None, lambda questions: questions.warm_up())

    def model(self, name: str | None = None) -> "Model":
        """A stored model in memory, with today's ratings."""
        from graphrec.operations.bulk import stored_model

        return self._answerer.ask(Questions, name, lambda q: stored_model(q, described=True))
