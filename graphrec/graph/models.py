"""Building, listing and deleting a graph's models."""

import os
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphrec.graph.base import GraphBase
from graphrec.operations import (
    reports,
)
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
    ) -> pd.DataFrame:
        """Build each method's edges, replacing any model of its name. Returns rows of `models`.

        With `scheduler`, a Dask address or Client, its workers compute them. They read the
        ratings from `staging`, by default this machine's temporary folder.
        """
        from graphrec.operations import build

        named = build.named_methods(methods, name)
        with (
            build.recipe_for(scheduler, staging) as recipe,
            self._store.writing(models_only=True) as session,
        ):
            return reports.model_frame(session, build.build(session, named, recipe))

    def refresh(self, *models: str) -> pd.DataFrame:
        """Give these models, or all, the edges that building them again would.

        Returns model, the `changes` that it lacked, its `edges` and how many were `written`.
        """
        from graphrec.operations import build

        with self._store.writing(models_only=True) as session:
            records = [
                choose_model(session, name) for name in dict.fromkeys(models)
            ] or session.models()
            return reports.refresh_frame(build.refresh(session, records))

    def models(self) -> pd.DataFrame:
        """The stored models, newest first."""
        with self._store.reading() as session:
            return reports.model_frame(session, session.models())

    def drop(self, model: str) -> None:
        """Delete a model and its edges."""
        with self._store.writing(models_only=True) as session:
            session.drop_model(choose_model(session, model))
