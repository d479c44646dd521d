"""Looking at a graph, and exporting it."""

import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphrec.core.ids import Id, as_id
from graphrec.errors import UsageError
from graphrec.graph.base import GraphBase
from graphrec.operations import (
    backup,
    export,
    overview,
    printed_queries,
    reports,
)
from graphrec.operations.query import write_query
from graphrec.recommend.choice import choose_model

if TYPE_CHECKING:
    from graphrec.operations.backtest import Backtest


class InspectionMethods(GraphBase):
    def info(self, model: str | None = None) -> pd.DataFrame:
        """Count the users, items, ratings and edges, or describe one model's edges.

        Args:
            model: The model whose degrees, components and reach to give.

        Example:
            >>> "components" in graph.info("predictability").iloc[:, 0].tolist()
            True
        """
        if model is None:
            return self._read_consistently(reports.info_frame)
        from graphrec.operations.structure import structure_frame

        return self._read_consistently(
            lambda session: structure_frame(session, choose_model(session, model))
        )

    def overview(self) -> dict[str, Any]:
        """What an interface needs first.

        That is the `model` that answers lists by default, the `item_models` that answer baskets,
        the `kind` of data, the `low`, `high` and
        `step` of any rating scale, and the names of the items' `properties`.

        Example:
            >>> [graph.overview()[key] for key in ("kind", "low", "high", "step")]
            ['ratings', 1.0, 5.0, 1.0]
        """
        return self._read_consistently(overview.overview)

    def property_values(self, name: str, like: str = "", n: int = 20) -> pd.DataFrame:
        """The commonest values of an item property, for a filter, and how many `items` have each.

        Args:
            name: The property. Each entry of a list is a value.
            like: A mistyped value. The nearest one comes first, with `close` set.
            n: How many values to give.

        Example:
            >>> graph.property_values("genres", like="Crme")["value"][0]
            'Crime'
        """
        return self._read_consistently(lambda s: overview.property_values(s, name, like, n))

    def near_items(self, user: Id, *, model: str | None = None) -> list[str] | None:
        """The items that a user's direct predictors rated. Only longer paths reach the others.

        It is None unless the model is of `predictability`, and has stored edges to the user.

        Example:
            >>> graph.recommend("Ann", 1, deny=graph.near_items("Ann"))["source"].item()
            'model'
        """
        return self._read_consistently(lambda s: overview.nearest_items(s, as_id(user), model))

    def backtest(self, *models: str) -> "Backtest":
        """What `evaluate` needs to judge stored models on the events that came after their build.

        Example:
            >>> list(graph.backtest("item-knn", "user-knn").models)
            ['item-knn', 'user-knn']
        """
        from graphrec.operations.backtest import read_backtest  # Loads the compiler.

        return self._read_consistently(lambda session: read_backtest(session, models))

    def to_networkx(
        self, model: str | None = None, *, user: Id | None = None, hops: int = 1
    ) -> Any:
        """The graph as a networkx MultiDiGraph, with nodes named `user:ID` and `item:ID`.

        Each edge has a `type`. An EVENT edge has the event's own type as `event`.

        Args:
            model: Only this model's edges. By default everything.
            user: Only this user's ratings and events, and the edges that their lists come from.
            hops: How far from `user` those edges may be.

        Example:
            >>> graph.to_networkx(user="Ann").has_edge("user:Ann", "item:cold-orbit")
            True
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
        """Write the graph to a file. It never replaces a database.

        Args:
            path: A .graphml or .gexf file holds what `to_networkx` gives, and a .csv or .parquet
                file its edges. A .graphrec file holds everything, for `load` to restore.
            model, user, hops: As for `to_networkx`.

        Example:
            >>> graph.export("edges.csv", "item-knn")
            >>> pd.read_csv("edges.csv")["type"][0]
            'SIMILAR_ITEM'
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
        """Run Cypher.

        Args:
            cypher: The statement.
            parameters: A value for each `$name` in it.
            write: Let it change the graph. Models become stale if it changes ratings or events.

        Example:
            >>> graph.query("MATCH (i:Item {id: $id}) RETURN i.title", {"id": "cold-orbit"}).iloc[0, 0]
            'Cold Orbit'
        """
        with self._store.writing() if write else self._store.reading() as session:
            if session.dialect == "embedded":
                session.require_data()
            run = partial(write_query, session) if write else session.query
            rows = run(cypher, dict(parameters or {}))
        if write:  # Edges held in memory may be among those changed.
            self._clear_memory()
        return rows

    def cypher(self, name: str, /, **parameters: Any) -> str:
        """A query from the library, fitted to this graph and with its parameters written in.

        Args:
            name: One of those that `graphrec cypher` lists.
            parameters: Those left out come from the model, or suit the demo graph.

        Example:
            >>> "Ann" in graph.cypher("history", user="Ann")
            True
        """
        with self._store.reading() as session:
            return printed_queries.filled_in(session, name, parameters)
