"""What a graph database must do for graphrec."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd

from graphrec.data.catalogue import property_name
from graphrec.data.edges import (
    RATED,
    STATES_TRUST,
    Edges,
    EdgeType,
    Link,
    ids_of,
)
from graphrec.data.ids import Label, as_text
from graphrec.data.ratings import Ratings, Update
from graphrec.store.library import Dialect, Query, statement
from graphrec.store.records import Header, ModelRecord
from graphrec.store.schema import VARIABLES, for_own_graph

Row = Sequence[Any]


@dataclass(frozen=True)
class NodeChanges:
    """Nodes to create or update, indexed by id. Every column is set, and NaN clears it."""

    label: Label
    properties: pd.DataFrame


class Session(ABC):
    """A connection for the length of one question, or of one change."""

    dialect: ClassVar[Dialect]
    header: Header | None  # None until something is loaded or attached.

    @cached_property
    def builds_read(self) -> set[int]:
        """The builds whose edges this session has relied on."""
        return set()

    def ask(self, query: Query, **parameters: Any) -> list[Row]:
        """Run a query from the library."""
        if "build" in parameters:
            self.builds_read.add(parameters["build"])
        return self.rows(self.adapted(statement(query, self.dialect)), parameters)

    def adapted(self, text: str) -> str:
        """Cypher for the default graph, fitted to this one."""
        return for_own_graph(text)

    def models(self) -> list[ModelRecord]:
        """Newest first."""
        nodes = self.ask(Query("models")) if self.header else []
        return [ModelRecord.from_properties(dict(node)) for (node,) in nodes]

    def ratings(self, also: Collection[str] = ()) -> Ratings:
        """Every user, item and rating, and `also` the "catalogues" or "trust"."""
        assert self.header
        ratings = Ratings.from_frame(self._link_rows(RATED)).including(
            self.ids("User"), self.ids("Item")
        )
        ratings = replace(ratings, kind=self.header.kind, stated_scale=self.header.stated_scale)
        labels: tuple[Label, ...] = ("User", "Item") if "catalogues" in also else ()
        trust = (
            Ratings.from_frame(self._link_rows(STATES_TRUST))
            if "trust" in also and not self.header.attachment
            else None
        )
        return ratings.described(
            {label: self._catalogue(label) for label in labels},
            trust.among_themselves() if trust else None,
        )

    def _catalogue(self, label: Label) -> pd.DataFrame:
        """Every node's own properties as text, a list's entries joined by `|`."""
        assert self.header
        node, names = VARIABLES[label], self.header.attachment
        title = "i.title" if label == "Item" else "null"
        rows = self.rows(
            self.adapted(f"MATCH ({node}:{label}) RETURN {node}.id, {title}, {node}"), {}
        )
        skipped = {"id", "mean", "count", "_ID", "_LABEL", "title"}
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
            properties, pd.Index([row[0] for row in rows], dtype="str"), dtype="str"
        )
        return catalogue.dropna(axis=1, how="all").sort_index(axis=1)

    def ids(self, label: Label) -> list[str]:
        text = f"MATCH ({VARIABLES[label]}:{label}) RETURN {VARIABLES[label]}.id"
        return [id_ for (id_,) in self.rows(self.adapted(text), {})]

    def edges(self, record: ModelRecord, edge_type: EdgeType, ratings: Ratings) -> Edges:
        """A model's edges, numbered as in `ratings`."""
        self.builds_read.add(record.build)
        return Edges.from_frame(
            edge_type, self._edge_rows(edge_type, record.build), ratings, record.build
        )

    @abstractmethod
    def rows(self, text: str, parameters: dict[str, Any]) -> list[Row]:
        """Run a statement of ours."""

    @abstractmethod
    def query(self, text: str, parameters: dict[str, Any]) -> pd.DataFrame:
        """Run the user's Cypher. It can write only in a session from `Store.writing`."""

    @abstractmethod
    def _link_rows(self, link: Link) -> pd.DataFrame:
        """user, item, rating and timestamp, as `Ratings.from_frame` takes them."""

    @abstractmethod
    def _edge_rows(self, edge_type: EdgeType, build: int) -> pd.DataFrame:
        """source, target and the type's properties."""

    @abstractmethod
    def add(
        self, header: Header, nodes: Sequence[NodeChanges], updates: dict[Link, Update]
    ) -> None:
        """Write the header, then the nodes, then the added and changed links."""

    @abstractmethod
    def put_model(self, record: ModelRecord, edge_sets: Sequence[Edges], ratings: Ratings) -> None:
        """Store a model in place of any of its name. Readers see one or the other, whole."""

    @abstractmethod
    def drop_model(self, record: ModelRecord) -> None: ...

    @abstractmethod
    def drop_user(self, user: str) -> None:
        """Remove our edges at a user and, if the node is ours, the node with its ratings and trust."""

    @abstractmethod
    def drop_all(self) -> None:
        """Remove all that graphrec stored."""


def cluster_nodes(record: ModelRecord, edge_sets: Sequence[Edges], ratings: Ratings) -> NodeChanges:
    """The Cluster nodes that a model's edges need."""
    numbers = np.unique(
        [
            n
            for edges in edge_sets
            if edges.type.source == "Cluster"
            for n in np.unique(edges.sources)
        ]
    )
    ids = ids_of(ratings, "Cluster", record.build)[numbers.astype(int)]
    properties = {"number": numbers.astype(int), "model": record.name, "build": record.build}
    return NodeChanges("Cluster", pd.DataFrame(properties, ids))


class Store(Protocol):
    address: str  # For messages: it never holds a password.

    def reading(self) -> AbstractContextManager[Session]:
        """A session that no writer blocks."""

    def writing(self) -> AbstractContextManager[Session]:
        """The only writing session. It waits for any other to end."""

    def close(self) -> None: ...
