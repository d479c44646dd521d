"""Looking at a graph, and exporting it."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphrec.core.ids import Id
from graphrec.errors import UsageError
from graphrec.graph.base import GraphBase
from graphrec.operations import (
    backup,
    export,
    printed_queries,
    reports,
)
from graphrec.recommend.choice import choose_model

if TYPE_CHECKING:
    pass


class InspectionMethods(GraphBase):
    def info(self, model: str | None = None) -> pd.DataFrame:
        """Counts of users, items, ratings and edges; or one model's degrees, components and reach."""
        if model is None:
            return self._read_consistently(reports.info_frame)
        from graphrec.operations.structure import structure_frame

        return self._read_consistently(
            lambda session: structure_frame(session, choose_model(session, model))
        )

    def to_networkx(
        self, model: str | None = None, *, user: Id | None = None, hops: int = 1
    ) -> Any:
        """A MultiDiGraph of one model's edges or, with none named, of everything.

        With `user`, only their ratings and the edges within `hops` that can speak for them.
        Nodes are named `user:ID` and `item:ID`, and each edge has a `type`.
        """
        part = self._read_consistently(lambda session: export.part(session, model, user, hops))
        return export.to_networkx(*part)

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
            return self._read_consistently(backup.Backup.of).write(path)
        export.check_format(path)
        part = self._read_consistently(lambda session: export.part(session, model, user, hops))
        return export.write(*part, path)

    def query(
        self, cypher: str, parameters: Mapping[str, Any] | None = None, *, write: bool = False
    ) -> pd.DataFrame:
        """Run Cypher. It cannot change the graph unless `write` is set."""
        with self._store.writing() if write else self._store.reading() as session:
            if session.dialect == "embedded":
                session.require_data()
            rows = session.query(cypher, dict(parameters or {}))
        if write:  # Edges held in memory may be among those changed.
            self._clear_memory()
        return rows

    def cypher(self, name: str, /, **parameters: Any) -> str:
        """A query from the library, fitted to this graph and with its parameters written in."""
        with self._store.reading() as session:
            return printed_queries.filled_in(session, name, parameters)
