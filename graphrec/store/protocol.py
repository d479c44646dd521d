"""What a graph database must do for graphrec."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd

from graphrec.data.edges import Edges, EdgeType, Label, ids_of
from graphrec.data.ids import positions
from graphrec.data.ratings import NO_TIME, Ratings, Update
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

    def ask(self, query: Query, **parameters: Any) -> list[Row]:
        """Run a query from the library."""
        return self.rows(self.adapted(statement(query, self.dialect)), parameters)

    def adapted(self, text: str) -> str:
        """Cypher for the default graph, fitted to this one."""
        return for_own_graph(text)

    def models(self) -> list[ModelRecord]:
        """Newest first."""
        nodes = self.ask(Query("models")) if self.header else []
        return [ModelRecord.from_properties(dict(node)) for (node,) in nodes]

    def ratings(self) -> Ratings:
        """Every user, item and rating."""
        assert self.header
        rows = self._rating_rows()
        times = rows["timestamp"].to_numpy(np.int64, na_value=NO_TIME)
        values = rows["rating"].to_numpy(np.float64, na_value=np.nan)
        known_times = times if rows["timestamp"].notna().any() else None
        ratings = Ratings.from_rows(rows["user"], rows["item"], values, known_times)
        ratings = ratings.including(self.ids("User"), self.ids("Item"))
        return replace(ratings, kind=self.header.kind, stated_scale=self.header.stated_scale)

    def ids(self, label: Label) -> list[str]:
        text = f"MATCH ({VARIABLES[label]}:{label}) RETURN {VARIABLES[label]}.id"
        return [id_ for (id_,) in self.rows(self.adapted(text), {})]

    def edges(self, record: ModelRecord, edge_type: EdgeType, ratings: Ratings) -> Edges:
        """A model's edges, numbered as in `ratings`."""
        rows = self._edge_rows(edge_type, record.build)
        sources = positions(ids_of(ratings, edge_type.source), rows["source"])
        targets = positions(ids_of(ratings, edge_type.target), rows["target"])
        known = (sources >= 0) & (targets >= 0)
        properties = {
            key: rows[key].to_numpy(kind)[known] for key, kind in edge_type.properties.items()
        }
        return Edges(
            edge_type,
            sources[known].astype(np.uint32),
            targets[known].astype(np.uint32),
            properties,
        )

    @abstractmethod
    def rows(self, text: str, parameters: dict[str, Any]) -> list[Row]:
        """Run a statement of ours."""

    @abstractmethod
    def query(self, text: str, parameters: dict[str, Any]) -> pd.DataFrame:
        """Run the user's Cypher. It can write only in a session from `Store.writing`."""

    @abstractmethod
    def _rating_rows(self) -> pd.DataFrame:
        """user, item, rating, timestamp."""

    @abstractmethod
    def _edge_rows(self, edge_type: EdgeType, build: int) -> pd.DataFrame:
        """source, target and the type's properties."""

    @abstractmethod
    def add(self, header: Header, nodes: Sequence[NodeChanges], update: Update | None) -> None:
        """Write the header, then the nodes, then the added and changed ratings."""

    @abstractmethod
    def put_model(self, record: ModelRecord, edge_sets: Sequence[Edges], ratings: Ratings) -> None:
        """Store a model in place of any of its name. Readers see one or the other, whole."""

    @abstractmethod
    def drop_model(self, record: ModelRecord) -> None: ...

    @abstractmethod
    def drop_all(self) -> None:
        """Remove all that graphrec stored."""


class Store(Protocol):
    address: str  # For messages: it never holds a password.

    def reading(self) -> AbstractContextManager[Session]:
        """A session that no writer blocks."""

    def writing(self) -> AbstractContextManager[Session]:
        """The only writing session. It waits for any other to end."""

    def close(self) -> None: ...
