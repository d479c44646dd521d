"""The Graph: everything one can do with a database, as the CLI does it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack, cast

import pandas as pd

from graphrec.data.ids import Id, as_id, as_ids
from graphrec.data.ratings import Ratings
from graphrec.data.reading import ReadOptions, read_ratings
from graphrec.data.table import Source
from graphrec.errors import (
    DataError,
    ModelError,
    UsageError,
    choices_hint,
    unknown_user,
)
from graphrec.operations import attaching, backup, exporting, loading, pasting
from graphrec.operations.reports import info_frame, model_frame
from graphrec.questions import questions_for
from graphrec.questions.base import Questions, titles
from graphrec.questions.neighbours import ItemQuestions, NeighbourQuestions, UserQuestions
from graphrec.questions.terms import summary, term_frame
from graphrec.scoring.answers import Candidates, check_length, list_frame
from graphrec.scoring.settings import Purpose
from graphrec.store import open_store
from graphrec.store.protocol import Session, Store
from graphrec.store.records import ModelRecord

if TYPE_CHECKING:
    from graphrec.methods import Method
    from graphrec.methods.model import Model

Answer = TypeVar("Answer")
Suitable = TypeVar("Suitable", bound=Questions)

# For more users than this, reading the model into memory beats a query each.
_BULK_USERS = 100
_DESCRIPTIONS = ("catalogues", "trust")
_SUGGESTED: dict[type[Questions], str] = {
    ItemQuestions: " item-ridge",
    UserQuestions: " predictability",
}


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
    """

    def __init__(self, store: Store) -> None:
        self._store = store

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

    def build(self, *methods: "str | Method", name: str | None = None) -> pd.DataFrame:
        """Build each method's edges, replacing any model of its name. Returns rows of `models`."""
        from graphrec.operations import building  # Loads the compiler, which questions do without.

        named = building.named_methods(methods, name)
        with self._store.writing() as session:
            self._require_data(session)
            return model_frame(session, building.build(session, named))

    def recommend(
        self,
        users: Id | Iterable[Id] | None = None,
        n: int = 10,
        *,
        basket: Id | Iterable[Id] | None = None,
        model: str | None = None,
        explain: bool = False,
        allow: Id | Iterable[Id] | None = None,
        deny: Id | Iterable[Id] = (),
    ) -> pd.DataFrame:
        """user, rank, item, title, score and source for some users, a basket or else everyone.

        `source` is "model", or "popular" where there was no evidence. `explain` adds `because`.
        `allow` and `deny` narrow the candidates before the cut to `n`.
        """
        n = check_length(n)
        candidates = Candidates(
            None if allow is None else frozenset(as_ids(allow)), frozenset(as_ids(deny))
        )
        if basket is not None:
            if users is not None:
                raise UsageError("Recommend for users or for a basket, not both.")
            return self._recommend_for_basket(
                list(dict.fromkeys(as_ids(basket))), n, model, explain, candidates
            )
        ids = None if users is None else as_ids(users)
        plain = not explain and candidates == Candidates()
        if ids is None and not plain:
            raise UsageError("explain, allow and deny are for named users, not for everyone.")
        if ids is None or (len(ids) > _BULK_USERS and plain):
            return pd.concat(self.recommend_batches(ids, n, model=model), ignore_index=True)

        def answer(questions: Questions) -> pd.DataFrame:
            lists = [
                (asker, candidates.pick(partial(questions.recommend, asker), n))
                for asker in map(questions.asker, ids)
            ]
            frame = _titled(
                list_frame((asker.id, picks) for asker, picks in lists), questions.session
            )
            if explain:
                pairs = ((asker, pick.item) for asker, picks in lists for pick in picks)
                frame["because"] = [summary(questions.explain(*pair, False)) for pair in pairs]
            return frame

        return self._answer(Questions, model, answer)

    def _recommend_for_basket(
        self, basket: list[str], n: int, model: str | None, explain: bool, candidates: Candidates
    ) -> pd.DataFrame:
        if not basket:
            raise UsageError("The basket is empty. Give at least one item.")

        def answer(questions: ItemQuestions) -> pd.DataFrame:
            picks = candidates.pick(partial(questions.recommend_for_basket, basket), n)
            frame = _titled(list_frame([(None, picks)]), questions.session)
            if explain:
                frame["because"] = [
                    summary(questions.explain_for_basket(basket, pick.item)) for pick in picks
                ]
            return frame

        return self._answer(ItemQuestions, model, answer)

    def recommend_batches(
        self, users: Iterable[Id] | None = None, n: int = 10, *, model: str | None = None
    ) -> Iterator[pd.DataFrame]:
        """`recommend` from the scoring kernels, in pieces that keep memory small."""
        check_length(n)
        fitted = self.model(model)
        with self._store.reading() as session:
            known = pd.Series(titles(session, fitted.ratings.items.tolist()), dtype="str")
        return (_with_titles(frame, known) for frame in fitted.recommend_batches(users, n))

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
            return self._model(model, "ratings").predict(pairs)
        if pairs is not None or user is None or item is None:
            raise UsageError("Predict takes a user and an item, or else pairs.")
        return self._answer(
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
        """One row per edge or path. `contribution` adds up to the item's score, or its prediction."""
        if of not in ("score", "prediction"):
            raise UsageError(
                f"Cannot explain a '{of}'. {choices_hint(of, ['score', 'prediction'])}"
            )
        user, item = as_id(user), as_id(item)

        def answer(questions: Questions) -> pd.DataFrame:
            asker = questions.require_user(user)
            questions.require_items([item])
            return term_frame(user, item, questions.explain(asker, item, of == "prediction"))

        return self._answer(Questions, model, answer, "ratings" if of == "prediction" else "lists")

    def path(self, user: Id, other: Id, *, model: str | None = None) -> pd.DataFrame:
        """The shortest paths by which the ratings of `other` reach `user`."""
        return self._answer(UserQuestions, model, lambda q: q.paths(as_id(user), as_id(other)))

    def similar(
        self,
        *,
        item: Id | None = None,
        user: Id | None = None,
        n: int = 10,
        model: str | None = None,
    ) -> pd.DataFrame:
        """The strongest stored neighbours of an item, or of a user."""
        if (item is None) == (user is None):
            raise UsageError("Similar takes one item or one user.")
        node, n = as_id(user if item is None else item), check_length(n)
        kind: type[NeighbourQuestions] = UserQuestions if item is None else ItemQuestions
        return self._answer(kind, model, lambda questions: questions.similar(node, n))

    def model(self, name: str | None = None) -> "Model":
        """A stored model in memory, with today's ratings."""
        return self._model(name, "lists")

    def _model(self, name: str | None, purpose: Purpose) -> "Model":
        from graphrec.operations.building import stored_model

        return self._answer(Questions, name, lambda q: stored_model(q.session, q.record), purpose)

    def ratings(self, described: bool = False) -> Ratings | None:
        """The stored ratings, or None before any are loaded. `described` adds properties and trust."""
        with self._store.reading() as session:
            return session.ratings(_DESCRIPTIONS if described else ()) if session.header else None

    def models(self) -> pd.DataFrame:
        """The stored models, newest first."""
        with self._store.reading() as session:
            return model_frame(session, session.models())

    def info(self, model: str | None = None) -> pd.DataFrame:
        """Counts of users, items, ratings and edges; or one model's degrees, components and reach."""
        if model is not None:
            from graphrec.operations.structure import structure_frame

            return self._answer(Questions, model, lambda q: structure_frame(q.session, q.record))
        with self._store.reading() as session:
            self._require_data(session)
            return info_frame(session)

    def to_networkx(
        self, model: str | None = None, *, user: Id | None = None, hops: int = 1
    ) -> Any:
        """A MultiDiGraph of one model's edges or, with none named, of everything.

        With `user`, only their ratings and the edges within `hops` that can speak for them.
        Nodes are named `user:ID` and `item:ID`, and each edge has a `type`.
        """
        return exporting.to_networkx(*self._edge_table(model, user, hops))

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
            with self._store.reading() as session:
                self._require_data(session)
            return self._whole(backup.Backup.of).write(path)
        exporting.check_format(path)
        return exporting.write(*self._edge_table(model, user, hops), path)

    def _edge_table(
        self, model: str | None, user: Id | None, hops: int
    ) -> tuple[pd.DataFrame, Ratings]:
        def read(session: Session) -> tuple[pd.DataFrame, Ratings]:
            self._require_data(session)
            records = (
                session.models() if model is None else [self._choose(session, Questions, model)]
            )
            ratings = session.ratings(_DESCRIPTIONS)
            return exporting.edge_table(
                session, ratings, records, model is None or user is not None
            ), ratings

        table, ratings = self._whole(read)
        if user is None:
            return table, ratings
        if as_id(user) not in ratings.users:
            raise unknown_user(user)
        return exporting.surroundings(table, as_id(user), hops), ratings

    def query(
        self, cypher: str, parameters: Mapping[str, Any] | None = None, *, write: bool = False
    ) -> pd.DataFrame:
        """Run Cypher. It cannot change the graph unless `write` is set."""
        with self._store.writing() if write else self._store.reading() as session:
            if session.dialect == "embedded":
                self._require_data(session)
            return session.query(cypher, dict(parameters or {}))

    def cypher(self, name: str, /, **parameters: Any) -> str:
        """A query from the library, fitted to this graph and with its parameters written in."""
        with self._store.reading() as session:
            return pasting.filled_in(session, name, parameters)

    def drop(self, model: str) -> None:
        """Delete a model and its edges."""
        with self._store.writing() as session:
            session.drop_model(self._choose(session, Questions, model))

    def forget(self, user: Id) -> None:
        """Delete a user with their ratings and trust, and rebuild every model without them.

        An attached graph keeps the user and their ratings, and loses only our edges at them.
        """
        from graphrec.operations import building

        with self._store.writing() as session:
            self._require_data(session)
            building.forget(session, as_id(user))

    def drop_all(self) -> None:
        """Delete all that graphrec stored: models, and the ratings unless they are attached."""
        with self._store.writing() as session:
            if session.header:
                session.drop_all()

    def _require_data(self, session: Session) -> None:
        if session.header is None:
            raise DataError(
                f"There are no ratings in {self.address}. Run graphrec load FILE, or check --db."
            )

    def _choose(
        self, session: Session, kind: type[Questions], name: str | None, purpose: Purpose = "lists"
    ) -> ModelRecord:
        self._require_data(session)
        records = {record.name: record for record in session.models()}
        suitable = [r for r in records.values() if issubclass(questions_for(r), kind)]
        advice = f"Run graphrec build{_SUGGESTED.get(kind, '')}."
        if name is None:
            if not suitable:
                raise ModelError(f"No model in {self.address} can answer this yet. {advice}")
            return min(suitable, key=lambda record: record.scoring.purpose not in (purpose, "both"))
        if name not in records:
            raise ModelError(
                f"There is no model '{name}'. {choices_hint(name, records) if records else advice}"
            )
        if records[name] not in suitable:
            raise ModelError(
                f"Model '{name}' has the wrong kind of edges for this question. {advice}"
            )
        return records[name]

    def _answer(
        self,
        kind: type[Suitable],
        name: str | None,
        ask: Callable[[Suitable], Answer],
        purpose: Purpose = "lists",
    ) -> Answer:
        def read(session: Session) -> Answer:
            record = self._choose(session, kind, name, purpose)
            questions = questions_for(record)(session, record)
            assert isinstance(questions, kind)
            return ask(questions)

        return self._whole(read)

    def _whole(self, read: Callable[[Session], Answer]) -> Answer:
        """Read, and again if a rebuild took the edges that were being read away meanwhile."""
        while True:
            with self._store.reading() as session:
                answer = read(session)
                if session.builds_read <= {record.build for record in session.models()}:
                    return answer


def _titled(frame: pd.DataFrame, session: Session) -> pd.DataFrame:
    return _with_titles(frame, pd.Series(titles(session, frame["item"].tolist()), dtype="str"))


def _with_titles(frame: pd.DataFrame, known: pd.Series) -> pd.DataFrame:
    frame.insert(3, "title", known.reindex(frame["item"]).array)
    return frame
