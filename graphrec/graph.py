"""The Graph: everything one can do with a database, as the CLI does it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack, cast

import pandas as pd

from graphrec import progress
from graphrec.data.ids import Id, as_id, as_ids
from graphrec.data.ratings import Ratings
from graphrec.data.reading import ReadOptions, read_ratings
from graphrec.data.table import Source
from graphrec.errors import UsageError, choices_hint
from graphrec.operations import (
    attaching,
    backup,
    changing,
    explaining,
    exporting,
    listing,
    loading,
    naming,
    pasting,
    reports,
)
from graphrec.operations.answering import Answerer, choose
from graphrec.questions.base import Questions
from graphrec.questions.items import ItemQuestions
from graphrec.questions.neighbours import NeighbourQuestions
from graphrec.questions.users import UserQuestions
from graphrec.scoring.answers import check_length
from graphrec.scoring.filters import Filters
from graphrec.store import open_store
from graphrec.store.protocol import DESCRIPTIONS, Store

if TYPE_CHECKING:
    from graphrec.methods import Method
    from graphrec.methods.model import Model

# For more users than this, reading the model into memory beats a query each.
_BULK_USERS = 100


def connect(
    target: str | os.PathLike[str] | None = None,
    *,
    auth: tuple[str, str] | None = None,
    database: str | None = None,
) -> "Graph":
    """Open the graph in a file, or at a `neo4j://` or `bolt://` address.

    The default is `GRAPHREC_DB`, else `NEO4J_URI`, else `graphrec.db`. `auth` and `database`
    default to `NEO4J_USERNAME`, `NEO4J_PASSWORD` and `NEO4J_DATABASE`.
    """
    return Graph(open_store(target, auth, database))


class Graph:
    """Ratings and models in a graph database. One instance may be shared between threads.

    Questions take `model`, a model's name. Without it the newest model that suits them answers.
    Modules that load the compiler are imported only by the methods that need them.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._answerer = store, Answerer(store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Graph {self.address}>"

    @property
    def address(self) -> str:
        return self._store.address

    def close(self) -> None:
        self._store.close()
        self._answerer = Answerer(self._store)

    def load(self, ratings: Source | Ratings, **options: Unpack[ReadOptions]) -> loading.LoadReport:
        """Add ratings, and any `items`, `users` and `trust`. Loading twice changes nothing.

        `options` are those of `read_ratings`. A .graphrec file from `export` restores its models too.
        """
        if backup.is_backup(ratings):
            if any(value not in (None, False, "latest") for value in options.values()):
                raise UsageError("An exported graph is loaded as it is, with no options.")
            saved = backup.Backup.read(cast(str, ratings))
            with self._store.writing() as session:
                return saved.restore(session)
        with progress.task("Reading the file"):
            new = read_ratings(ratings, **options)
        with self._store.writing() as session:
            return loading.load(session, new)

    def attach(
        self,
        *,
        user: str,
        item: str,
        rating: str,
        title: str | None = None,
        time: str | None = None,
        scale: tuple[float, float] | None = None,
    ) -> attaching.AttachReport:
        """Use a Neo4j graph that is already there, in place of `load`.

        `user` and `item` are "Label.key", and `rating` is "TYPE" or "TYPE.property". `title` is
        a property of the items, and `time` one of the relationships.
        """
        attachment = attaching.attachment_from(user, item, rating, title, time)
        with self._store.writing() as session:
            return attaching.attach(session, attachment, scale)

    def build(
        self,
        *methods: "str | Method",
        name: str | None = None,
        scheduler: Any = None,
        staging: str | os.PathLike[str] | None = None,
    ) -> pd.DataFrame:
        """Build each method's edges, replacing any model of its name. Returns rows of `models`.

        With `scheduler`, a Dask address or Client, its workers compute them. They read the
        ratings from `staging`, by default this machine's temporary folder.
        """
        from graphrec.operations import building

        named = building.named_methods(methods, name)
        with (
            building.recipe_for(scheduler, staging) as recipe,
            self._store.writing(models_only=True) as session,
        ):
            return reports.model_frame(session, building.build(session, named, recipe))

    def rate(self, user: Id, item: Id, rating: float | None = None) -> None:
        """Set a rating or, with none, note an interaction. The user and the item may be new.

        It is on disk when this returns, and counts in the next answer.
        """
        pair = changing.check_id(as_id(user), "user"), changing.check_id(as_id(item), "item")
        changing.make(self._store, lambda session: changing.rate(session, *pair, rating))

    def unrate(self, user: Id, item: Id) -> None:
        """Remove a rating."""
        changing.make(
            self._store, lambda session: changing.unrate(session, as_id(user), as_id(item))
        )

    def refresh(self, *models: str) -> pd.DataFrame:
        """Give these models, or all, the edges that building them again would.

        Returns model, the `changes` that it lacked, its `edges` and how many were `written`.
        """
        from graphrec.operations import building

        with self._store.writing(models_only=True) as session:
            records = [choose(session, name) for name in dict.fromkeys(models)] or session.models()
            return reports.refresh_frame(building.refresh(session, records))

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
        return self._answerer.whole(lambda session: listing.history(session, as_id(user)))

    def search(self, text: str, n: int = 10) -> pd.DataFrame:
        """kind, id and title of up to n users and n items whose words start as these do."""
        return self._answerer.whole(lambda session: naming.search(session, text, check_length(n)))

    def find_item(self, name: Id, *, required: bool = True) -> str | None:
        """The id of the item with this id or title. The error for an unclear name suggests some.

        Unless one is `required`, only a whole title counts, and finding none gives None.
        """
        return self._answerer.whole(lambda s: naming.find_item(s, as_id(name), required))

    def suggest_items(self, name: Id) -> str:
        """A sentence that offers the titles like a name, or "" if there are none."""
        return self._answerer.whole(lambda session: naming.suggestions(session, as_id(name)))

    def warm_up(self) -> None:
        """Read the default item model's edges into memory now, as many questions would later."""
        self._answerer.ask(Questions, None, lambda questions: questions.warm_up())

    def model(self, name: str | None = None) -> "Model":
        """A stored model in memory, with today's ratings."""
        from graphrec.operations.bulk import stored_model

        return self._answerer.ask(Questions, name, lambda q: stored_model(q, described=True))

    def ratings(self, described: bool = False) -> Ratings | None:
        """The stored ratings, or None before any are loaded. `described` adds properties and trust."""
        with self._store.reading() as session:
            also = DESCRIPTIONS if described else ("times",)
            return session.ratings(also) if session.header else None

    def scale(self) -> tuple[float, float] | None:
        """The lowest and the highest rating, as stated or else as last seen. Interactions have none."""
        return self._answerer.whole(reports.rating_scale)

    def models(self) -> pd.DataFrame:
        """The stored models, newest first."""
        with self._store.reading() as session:
            return reports.model_frame(session, session.models())

    def info(self, model: str | None = None) -> pd.DataFrame:
        """Counts of users, items, ratings and edges; or one model's degrees, components and reach."""
        if model is None:
            return self._answerer.whole(reports.info_frame)
        from graphrec.operations.structure import structure_frame

        return self._answerer.whole(
            lambda session: structure_frame(session, choose(session, model))
        )

    def to_networkx(
        self, model: str | None = None, *, user: Id | None = None, hops: int = 1
    ) -> Any:
        """A MultiDiGraph of one model's edges or, with none named, of everything.

        With `user`, only their ratings and the edges within `hops` that can speak for them.
        Nodes are named `user:ID` and `item:ID`, and each edge has a `type`.
        """
        part = self._answerer.whole(lambda session: exporting.part(session, model, user, hops))
        return exporting.to_networkx(*part)

    def export(
        self,
        path: str | os.PathLike[str],
        model: str | None = None,
        *,
        user: Id | None = None,
        hops: int = 1,
    ) -> None:
        """Write what `to_networkx` gives to a .graphml or .gexf file, or its edges to .csv or .parquet.

        A .graphrec file holds everything, for `load` to restore in any store.
        """
        if backup.is_backup(path):
            if model is not None or user is not None:
                raise UsageError(f"A {backup.SUFFIX} file holds everything. Name no model or user.")
            return self._answerer.whole(backup.Backup.of).write(path)
        exporting.check_format(path)
        part = self._answerer.whole(lambda session: exporting.part(session, model, user, hops))
        return exporting.write(*part, path)

    def query(
        self, cypher: str, parameters: Mapping[str, Any] | None = None, *, write: bool = False
    ) -> pd.DataFrame:
        """Run Cypher. It cannot change the graph unless `write` is set."""
        with self._store.writing() if write else self._store.reading() as session:
            if session.dialect == "embedded":
                session.require_data()
            rows = session.query(cypher, dict(parameters or {}))
        if write:  # Edges held in memory may be among those changed.
            self._answerer = Answerer(self._store)
        return rows

    def cypher(self, name: str, /, **parameters: Any) -> str:
        """A query from the library, fitted to this graph and with its parameters written in."""
        with self._store.reading() as session:
            return pasting.filled_in(session, name, parameters)

    def drop(self, model: str) -> None:
        """Delete a model and its edges."""
        with self._store.writing(models_only=True) as session:
            session.drop_model(choose(session, model))

    def forget(self, user: Id) -> None:
        """Delete a user with their ratings and trust, and rebuild every model without them.

        An attached graph keeps the user and their ratings, and loses only our edges at them.
        """
        from graphrec.operations import building

        with self._store.writing() as session:
            building.forget(session, as_id(user))

    def drop_all(self) -> None:
        """Delete all that graphrec stored: models, and the ratings unless they are attached."""
        with self._store.writing() as session:
            if session.header:
                session.drop_all()
