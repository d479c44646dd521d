"""Building, listing and deleting a graph's models."""

import os
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphrec.graph.base import GraphBase
from graphrec.operations import reports, slots
from graphrec.recommend.choice import choose_model

if TYPE_CHECKING:
    from graphrec.methods import Method


class ModelMethods(GraphBase):
    def build(
        self,
        *methods: "str | Method",
        name: str | None = None,
        scheduler: Any = None,
        staging: str | os.PathLike[str] | None = None,
        max_edges: int | None = None,
    ) -> pd.DataFrame:
        """Build each method's edges, replacing any model of its name. Returns rows of `models`.

        Args:
            methods: Such as "item-knn:keep=50". With none, the best for lists and for ratings.
            name: The name of the one method's model. By default it is the method's.
            scheduler: A Dask address or Client, whose workers compute the edges.
            staging: A folder that the workers can read. By default a temporary one.
            max_edges: Store only so many edges in all, the most useful. Models share it equally.

        Example:
            >>> graph.build("blend", max_edges=100)["model"].tolist()
            ['blend']
        """
        from graphrec.operations import build

        named, budget = build.named_methods(methods, name), build.edge_budget(max_edges)
        with (
            build.recipe_for(scheduler, staging) as recipe,
            self._store.writing(models_only=True) as session,
        ):
            built = build.build(session, named, recipe, budget)
            if not methods:
                slots.point_default_at(session, built)
            return reports.model_frame(session, built)

    def refresh(self, *models: str) -> pd.DataFrame:
        """Give these models, or all, the edges that building them again would.

        Returns model, the `changes` that it lacked, its `edges` and how many were `written`.
        On Neo4j a large blend keeps the edges that moved by under 5%.

        Example:
            >>> graph.refresh("user-knn")["written"].tolist()
            [0]
        """
        from graphrec.operations import build

        with self._store.writing(models_only=True) as session:
            records = [
                choose_model(session, name) for name in dict.fromkeys(models)
            ] or session.models()
            return reports.refresh_frame(build.refresh(session, records))

    def models(self) -> pd.DataFrame:
        """The stored models, newest first.

        Example:
            >>> "user-knn" in graph.models()["model"].tolist()
            True
        """
        with self._store.reading() as session:
            return reports.model_frame(session, session.models())

    def drop(self, model: str) -> None:
        """Delete a model and its edges.

        Example:
            >>> graph.drop("user-knn")
            >>> "user-knn" in graph.models()["model"].tolist()
            False
        """
        with self._store.writing(models_only=True) as session:
            session.drop_model(choose_model(session, model))
