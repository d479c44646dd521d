"""Asking a graph for lists of items."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from graphrec.core.ids import Id, as_id, as_ids
from graphrec.core.text import TEXT
from graphrec.errors import UsageError
from graphrec.graph.base import GraphBase
from graphrec.operations.stored_models import stored_model
from graphrec.recommend.choice import Choices
from graphrec.recommend.fallbacks import check_length
from graphrec.recommend.filters import Filters, ListRules, Selection, select
from graphrec.recommend.frames import LIST_COLUMNS, SIMILAR_COLUMNS, add_titles, typed_frame
from graphrec.recommend.lists import Lister, Question, Rows
from graphrec.rules.terms import summary
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

if TYPE_CHECKING:
    from graphrec.recommend.model import Model

# For more users than this, reading the model into memory beats a query each.
_MOST_SINGLE_USERS = 100


class ListMethods(GraphBase):
    def recommend(
        self,
        users: Id | Iterable[Id] | None = None,
        n: int = 10,
        *,
        basket: Id | Iterable[Id] | None = None,
        model: str | None = None,
        slot: str | None = None,
        explain: bool = False,
        **filters: Unpack[Filters],
    ) -> pd.DataFrame:
        """List the best unseen items for some users, for a basket, or else for everyone.

        Args:
            users: One id or several.
            n: The length of each list.
            basket: Items to find others for, in time order, the latest last. Unknown ones are
                passed over, and named in the result's `attrs["unknown_items"]`.
            model: A model's name.
            slot: A slot's name, for its model and rules.
            explain: Add the column `because`, with each item's strongest reasons.
            filters: `allow`, `deny`, `where`, `include_seen`, `max_per` and `spread`. They apply
                before the cut to `n`.

        Returns:
            user, rank, item, title, score and source, which is "model", or "popular" where there
            was no evidence.

        Example:
            >>> graph.recommend("Ann", n=1, where="genres=Crime")[["rank", "source"]]
               rank source
            0     1  model
        """
        ids = None if users is None else as_ids(users)
        if basket is None and not explain and (ids is None or len(ids) > _MOST_SINGLE_USERS):
            batches = self.recommend_batches(ids, n, model=model, slot=slot, **filters)
            return pd.concat(batches, ignore_index=True)
        rows = self.recommend_rows(
            ids, n, basket=basket, model=model, slot=slot, explain=explain, **filters
        )
        frame = typed_frame(rows, LIST_COLUMNS | {"because": TEXT} if explain else LIST_COLUMNS)
        if basket is not None:
            frame.attrs["unknown_items"] = list(rows.unknown_items)
        return frame

    def recommend_rows(
        self,
        users: Id | Iterable[Id] | None = None,
        n: int = 10,
        *,
        basket: Id | Iterable[Id] | None = None,
        model: str | None = None,
        slot: str | None = None,
        explain: bool = False,
        **filters: Unpack[Filters],
    ) -> Rows:
        """`recommend` for named users or a basket, as dicts. It spares a server the DataFrame.

        Example:
            >>> graph.recommend_rows("Ann", n=1)[0]["title"]
            'Red Horizon'
        """
        options = check_length(n), model, slot, ListRules.of(**filters)
        if users is not None and basket is not None:
            raise UsageError("Recommend for users or for a basket, not both.")
        if basket is not None:
            return self._answer(Question("basket", as_ids(basket), *options), explain)
        if users is None:
            raise UsageError("Name some users or a basket. explain is not for everyone at once.")
        return self._answer(Question("users", as_ids(users), *options), explain)

    def recommend_batches(
        self,
        users: Iterable[Id] | None = None,
        n: int = 10,
        *,
        model: str | None = None,
        slot: str | None = None,
        **filters: Unpack[Filters],
    ) -> Iterator[pd.DataFrame]:
        """`recommend` for many users, in pieces that keep memory small.

        Example:
            >>> sum(len(piece) for piece in graph.recommend_batches(n=2))
            38
        """
        question = Question("users", (), check_length(n), model, slot, ListRules.of(**filters))

        def read(session: Session) -> tuple["Model", pd.Series]:
            record, selection = self._choose(session, question)
            return stored_model(session, record).among(selection), session.item_values("i.title")

        fitted, titles = self._read_consistently(read)
        return add_titles(fitted.recommend_batches(users, n), titles)

    def similar(
        self,
        *,
        item: Id | None = None,
        user: Id | None = None,
        n: int = 10,
        model: str | None = None,
        slot: str | None = None,
        **filters: Unpack[Filters],
    ) -> pd.DataFrame:
        """List the items that go with an item, as for a basket of it, or a user's neighbours.

        Args:
            item, user: The id of one or the other.
            n: How many.
            model: A model's name.
            slot, filters: For an item, as in `recommend`.

        Example:
            >>> graph.similar(user="Ann", n=1).columns[:3].tolist()
            ['rank', 'user', 'weight']
        """
        if (item is None) == (user is None):
            raise UsageError("Similar takes one item or one user.")
        if item is not None:
            rows = self.similar_rows(item, n, model=model, slot=slot, **filters)
            return typed_frame(rows, SIMILAR_COLUMNS)
        if slot is not None or ListRules.of(**filters) != ListRules():
            raise UsageError("Slots and filters are for items, not for a user's neighbours.")
        n = check_length(n)
        return self._ask(model, lambda r: r.rule.similar(r.known_history(as_id(user)), n), "user")

    def similar_rows(
        self,
        item: Id,
        n: int = 10,
        *,
        model: str | None = None,
        slot: str | None = None,
        **filters: Unpack[Filters],
    ) -> Rows:
        """`similar` for an item, as dicts.

        Example:
            >>> list(graph.similar_rows("cold-orbit", 1)[0])
            ['rank', 'item', 'title', 'weight', 'overlap']
        """
        rules = ListRules.of(**filters)
        return self._answer(Question("similar", [as_id(item)], check_length(n), model, slot, rules))

    def similar_items(
        self,
        n: int = 10,
        *,
        model: str | None = None,
        slot: str | None = None,
        **filters: Unpack[Filters],
    ) -> pd.DataFrame:
        """`similar` for every item: item, title, rank, similar, similar_title, weight and overlap.

        Example:
            >>> graph.similar_items(1)["item"].is_unique
            True
        """
        question = Question("similar", [""], check_length(n), model, slot, ListRules.of(**filters))

        def read(session: Session) -> tuple[Lister, Selection, list[str]]:
            record, selection = self._choose(session, question)
            replica = self.memory.read_replica(session, {record.name}, whole=False)
            return replica.lister(record.name), selection, replica.catalogue.items.tolist()

        lister, selection, items = self._read_consistently(read)
        rows: list[dict[str, Any]] = [
            row | {"of": item, "of_title": lister.title(item)}
            for item in items
            for row in lister.similar_rows(item, selection, n)
        ]
        names = {"of": "item", "of_title": "title", "item": "similar", "title": "similar_title"}
        return typed_frame(rows, {"of": TEXT, "of_title": TEXT} | SIMILAR_COLUMNS).rename(
            columns=names
        )

    def warm_up(self, model: str | None = None) -> None:
        """Read what lists need into memory now, as many questions would later.

        Args:
            model: A model's name. By default, the default model and those of the slots.

        Example:
            >>> graph.warm_up()
        """

        def names(session: Session) -> set[str]:
            choices = Choices(session)
            return {choices.answering(model, slot=slot).name for slot in (None, *choices.slots)}

        self.memory.hold(self._read_consistently(names))

    def _choose(self, session: Session, question: Question) -> tuple[ModelRecord, Selection]:
        choices = Choices(session)
        record = choices.answering(question.model, question.side, "lists", question.slot)
        lasting = [slot.rules for slot in choices.slots_for(question.slot)]
        return record, select(self.memory.catalogue(session), question.rules, lasting)

    def _answer(self, question: Question, explain: bool = False) -> Rows:
        """From the copy in memory if it can tell, and otherwise from the database."""
        replica = None if explain else self.memory.synced()
        if replica and (rows := replica.answer(question)) is not None:
            return rows

        def read(session: Session) -> Rows:
            record, selection = self._choose(session, question)
            recommender = self._recommender(session, record)
            lister: Lister = recommender
            if record.scoring.rank == "prediction" and question.kind == "users":
                # It takes the k strongest neighbours of every item, at which Cypher is slow.
                lister = self.memory.whole_lister(session, record)
            rows = lister.answer(question, selection)
            basket = tuple(item for item in question.ids if item not in rows.unknown_items)
            for row in rows if explain else ():
                row["because"] = summary(recommender.explain(row["user"] or basket, row["item"]))
            if lister is recommender:
                self.memory.note_list(record)
            return rows

        return self._read_consistently(read)
