"""What a graph database must do for graphrec."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, TypeVar

import pandas as pd

from graphrec.core.edges import RATED, STATES_TRUST, Edges, EdgeType, Link, cluster_ids
from graphrec.core.events import EVENT_COLUMNS, EventChanges
from graphrec.core.ids import Label, as_text, sorted_ids
from graphrec.core.properties import property_name
from graphrec.core.ratings import Ratings, Update
from graphrec.core.text import TEXT
from graphrec.core.times import NO_TIME
from graphrec.core.titles import TITLE_RANK
from graphrec.errors import DataError
from graphrec.store import migrations
from graphrec.store.changes import Change
from graphrec.store.library import Dialect, Query, statement
from graphrec.store.records import Header, ModelRecord
from graphrec.store.schema import VARIABLES, for_own_graph, quote

Row = Sequence[Any]
Result = TypeVar("Result")
DESCRIBED: tuple[Label, ...] = ("User", "Item")  # The nodes that have catalogues.
DESCRIPTIONS = ("catalogues", "trust", "times", "events")  # All that `Session.ratings` can add.
_OUR_PROPERTIES = {"id", "mean", "count", "_revision", TITLE_RANK, "_ID", "_LABEL"}


@dataclass(frozen=True)
class NodeChanges:
    """Nodes to create or update, indexed by id. Every column is set, and NaN clears it."""

    label: Label
    properties: pd.DataFrame


class Session(ABC):
    """A connection for the length of one question, or of one change."""

    dialect: ClassVar[Dialect]
    address: str
    header: Header | None  # None until something is loaded or attached.
    version = ""  # For `Store.changes_since`.
    partly_loaded = False  # A load is running or was cut short, and this session sees part of it.

    def require_data(self) -> Header:
        if self.header is None:
            raise DataError(
                f"There are no ratings in {self.address}. Run graphrec load FILE, or check --db."
            )
        return self.header

    @cached_property
    def versions_read(self) -> set[tuple[int, str]]:
        """The versions of the models whose edges this session has relied on."""
        return set()

    def ask(self, query: Query, **parameters: Any) -> list[Row]:
        """Run a query from the library."""
        return self.run(statement(query, self.dialect), **parameters)

    def run(self, text: str, /, **parameters: Any) -> list[Row]:
        """Run Cypher that is written for the default graph."""
        return self.rows(self.adapted(text), parameters)

    def adapted(self, text: str) -> str:
        """Cypher for the default graph, fitted to this one."""
        return for_own_graph(text)

    def models(self) -> list[ModelRecord]:
        """Newest first."""
        if self.header is None:
            return []
        records = [migrations.current_model(self.header, node) for node in self._model_nodes()]
        return sorted(records, key=lambda record: -record.place)

    def _model_nodes(self) -> list[dict[str, Any]]:
        return [dict(node) for (node,) in self.ask(Query("models"))]

    def rating_count(self) -> int:
        """In an attached graph this counts every relationship of the type."""
        return int(self.run("MATCH ()-[r:RATED]->() RETURN count(r)")[0][0])

    def latest_time(self) -> int | None:
        """The time of the newest rating or event, if any has one."""
        header = self.require_data()
        if header.attachment:
            if not header.attachment.time:
                return None
            latest = int(self.ratings({"times", "events"}).log.times.max(initial=NO_TIME))
            return None if latest == NO_TIME else latest
        found = (
            self.run(f"MATCH (u:User)-[r:{name}]->() RETURN max(r.timestamp)")[0][0]
            for name in ("RATED", "EVENT")[: 1 + header.has_events]
        )
        return max((time for time in found if time is not None), default=None)

    def changes_since(self, record: ModelRecord) -> int:
        """How stale a model is. Of an attached graph only the change in size can be seen."""
        header = self.require_data()
        if header.attachment:
            return 0 if record.ratings is None else abs(self.rating_count() - record.ratings)
        return header.revision - record.revision

    def ratings(self, also: Collection[str] = ()) -> Ratings:
        """Every user, item and rating, and `also` any of the DESCRIPTIONS."""
        header = self.require_data()
        users, items = self.ids("User"), self.ids("Item")
        ratings = header.applied_to(self._links(RATED, users, items, "times" in also))
        ratings = migrations.current_times(header, ratings)
        if "events" in also and header.has_events:
            ratings = ratings.with_event_rows(self.event_rows())
        if "trust" in also and not header.attachment:
            trust = self._links(STATES_TRUST, users, users, "times" in also)
            ratings = replace(ratings, trust=migrations.current_times(header, trust) or None)
        if "catalogues" in also:
            catalogues = {
                label: self._catalogue(label).reindex(ids)
                for label, ids in zip(DESCRIBED, (users, items), strict=True)
            }
            ratings = replace(ratings, catalogues=catalogues, titles=self._log_titles(items))
        return ratings

    def _log_titles(self, items: pd.Index) -> pd.DataFrame | None:
        """Those of the items' titles that came from logs, with their ranks."""
        header = self.require_data()
        if header.attachment or not migrations.is_current(header):
            return None
        titles = self.node_properties("Item", items, ["title", TITLE_RANK]).dropna()
        return titles.astype({"title": TEXT, TITLE_RANK: "int64"}) if len(titles) else None

    def stored_links(self, link: Link) -> Ratings:
        """All the relationships of one type, with their times just as they are stored."""
        return self._links(link, self.ids("User"), self.ids(link.target), True)

    def node_properties(self, label: Label, ids: pd.Index, names: Sequence[str]) -> pd.DataFrame:
        """Some of our own properties of these nodes, by id. An unknown node's are missing."""
        node, rows = VARIABLES[label], []
        if len(ids):
            wanted = ", ".join(f"{node}.{name}" for name in ["id", *names])
            rows = self.run(f"MATCH ({node}:{label}) RETURN {wanted}")
        found = pd.DataFrame(rows, columns=["id", *names], dtype=object)
        return found.set_index("id").reindex(ids)

    def ratings_of(self, users: Collection[str]) -> Ratings:
        """Some users' ratings, with their times and events: what `merge` needs of the graph."""
        header, rows = self.require_data(), self.rating_rows(users)
        ratings = migrations.current_times(header, header.applied_to(Ratings.from_frame(rows)))
        if not header.has_events:
            return ratings
        events = self.event_rows(users)
        named = (pd.Index(events[end].unique()) for end in ("user", "item"))
        return ratings.including(*named).with_event_rows(events)

    def rating_rows(self, users: Collection[str]) -> pd.DataFrame:
        """Some users' RATED relationships: user, item, rating and timestamp."""
        rows = self.run(
            "UNWIND $users AS user MATCH (u:User {id: user})-[r:RATED]->(i:Item) "
            "RETURN u.id, i.id, r.rating, r.timestamp",
            users=list(users),
        )
        return pd.DataFrame(rows, columns=["user", "item", "rating", "timestamp"])

    def event_rows(self, users: Collection[str] | None = None) -> pd.DataFrame:
        """The EVENT relationships of some users, or of all, in any order: see EVENT_COLUMNS."""
        if not self.require_data().has_events:
            return pd.DataFrame(columns=EVENT_COLUMNS)
        found = "-[e:EVENT]->(i:Item) RETURN u.id, i.id, e.type, e.order_id, e.count, e.timestamp"
        if users is None:
            rows = self.run(f"MATCH (u:User){found}")
        else:
            text = f"UNWIND $users AS user MATCH (u:User {{id: user}}){found}"
            rows = self.run(text, users=list(users))
        return pd.DataFrame(rows, columns=EVENT_COLUMNS)

    def event_counts(self) -> list[Row]:
        """Each type of event, or None, with how many there are."""
        return self.run("MATCH (u:User)-[e:EVENT]->(i:Item) RETURN e.type, count(e)")

    def _catalogue(self, label: Label) -> pd.DataFrame:
        """Every node's own properties as text, a list's entries joined by `|`."""
        node, names = VARIABLES[label], self.require_data().attachment
        title = "i.title" if label == "Item" else "null"
        rows = self.run(f"MATCH ({node}:{label}) RETURN {node}.id, {title}, {node}")
        skipped = _OUR_PROPERTIES | {"title"}
        if names:
            skipped = {names.user_key if label == "User" else names.item_key, names.title or ""}
        properties = [
            {
                property_name(key): as_text(value)
                for key, value in found.items()
                if key not in skipped
            }
            | {"title": title if label == "Item" else as_text(found.get("title"))}
            for _, title, found in rows
        ]
        catalogue = pd.DataFrame(
            properties, pd.Index([row[0] for row in rows], dtype=TEXT), dtype=TEXT
        )
        return catalogue.dropna(axis=1, how="all").sort_index(axis=1)

    def item_properties(self) -> dict[str, str]:
        """Cypher for each property that an item `i` may have, by its name in a catalogue."""
        keys = (key for key in self._item_keys() if key != TITLE_RANK)
        stored = {property_name(key): f"i.{quote(key)}" for key in keys}
        return stored | {"id": "i.id", "title": "i.title"}

    def item_values(self, expression: str) -> pd.Series:
        """One of `item_properties` as text, by id, for the items that have it."""
        ((ids, values),) = self.run(
            f"MATCH (i:Item) WHERE {expression} IS NOT NULL "
            f"RETURN collect(i.id), collect({expression})"
        )
        return pd.Series(map(as_text, values or ()), pd.Index(ids or (), dtype=TEXT), dtype=TEXT)

    def ids(self, label: Label) -> pd.Index:
        """In the order in which nodes are numbered."""
        node = VARIABLES[label]
        return sorted_ids(self.run(f"MATCH ({node}:{label}) RETURN collect({node}.id)")[0][0] or ())

    def edges(self, record: ModelRecord, edge_type: EdgeType, ratings: Ratings) -> Edges:
        """A model's edges, numbered as in `ratings`."""
        self.versions_read.add(record.version)
        rows = self._edge_rows(edge_type, record.build)
        return Edges.from_frame(edge_type, rows, ratings, record.build)

    @abstractmethod
    def rows(self, text: str, parameters: dict[str, Any]) -> list[Row]:
        """Run a statement as it stands."""

    @abstractmethod
    def query(self, text: str, parameters: dict[str, Any]) -> pd.DataFrame:
        """Run the user's Cypher. It can write only in a session from `Store.writing`."""

    @abstractmethod
    def _item_keys(self) -> list[str]: ...

    @abstractmethod
    def _links(self, link: Link, users: pd.Index, targets: pd.Index, timed: bool) -> Ratings: ...

    @abstractmethod
    def _edge_rows(self, edge_type: EdgeType, build: int) -> pd.DataFrame:
        """source, target and the type's properties."""

    @abstractmethod
    def add(
        self,
        header: Header,
        nodes: Sequence[NodeChanges],
        updates: dict[Link, Update],
        events: EventChanges | None = None,
    ) -> None:
        """Write the header, the nodes, the removed, added and changed links, and the events."""

    def put_slots(self, slots: dict[str, dict[str, Any]]) -> None:
        """In any writing session, store these slots in place of all others."""
        header = self.require_data()
        self.rows("MATCH (g:Graphrec) SET g.slots = $slots", {"slots": json.dumps(slots)})
        self.header = replace(header, slots=slots)

    @abstractmethod
    def put_model(
        self, record: ModelRecord, pieces: Iterable[Edges], ratings: Ratings
    ) -> ModelRecord:
        """Store a model in place of any of its name. Readers see one or the other, whole.

        `record.edges` names the types, and comes back with their counts.
        """

    def update_model(
        self, old: ModelRecord, record: ModelRecord, edge_sets: Sequence[Edges], ratings: Ratings
    ) -> tuple[ModelRecord, int]:
        """Like `put_model`, keeping what it can of `old`. Also returns how many edges it wrote."""
        record = self.put_model(record, edge_sets, ratings)
        return record, sum(record.edges.values())

    @abstractmethod
    def drop_model(self, record: ModelRecord) -> None: ...

    @abstractmethod
    def drop_nodes(self, label: Label, ids: Sequence[str]) -> None:
        """Remove our edges at these users or items and, if the nodes are ours, the nodes with
        their ratings, events and trust. Unknown ids are skipped."""

    @abstractmethod
    def drop_all(self) -> None:
        """Remove all that graphrec stored."""


def cluster_nodes(record: ModelRecord, edges: Edges) -> NodeChanges:
    """The Cluster nodes that these edges need."""
    ends = {edges.type.source: edges.sources, edges.type.target: edges.targets}
    numbers = pd.unique(ends["Cluster"]).tolist() if "Cluster" in ends else []
    properties = {"number": numbers, "model": record.name, "build": record.build}
    ids = cluster_ids(numbers, record.build)
    return NodeChanges("Cluster", pd.DataFrame(properties, ids))


class Store(Protocol):
    address: str  # For messages: it never holds a password.

    def reading(self) -> AbstractContextManager[Session]:
        """A session that does not wait for a load or a build."""

    def writing(self, *, models_only: bool = False) -> AbstractContextManager[Session]:
        """The only writing session. It waits for any other to end.

        Live changes wait for it in turn, unless it changes models only.
        """

    def live(self, prepare: Callable[[Session], Sequence[Change]]) -> None:
        """Make the changes that `prepare` returns, all or none. They are on disk on return.

        `prepare` may read only the header and the models, and may be called more than once.
        """

    def stamp(self) -> object:
        """A value that differs whenever the graph may have changed, or None if the store cannot
        tell without a lock or Cypher."""

    def changes_since(self, version: str) -> tuple[list["Change"], str] | None:
        """The live changes after a session's `version`, and the version that they lead to.

        None if the store cannot tell: then ask a new session.
        """

    def close(self) -> None: ...
