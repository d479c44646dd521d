"""Slots: stored names for a model and its rules."""

from typing import Unpack

import pandas as pd

from graphrec.graph.base import GraphBase
from graphrec.operations import slots
from graphrec.recommend.filters import Filters


class SlotMethods(GraphBase):
    def set_slot(self, name: str, *, model: str | None = None, **filters: Unpack[Filters]) -> None:
        """Make or change a slot. What is not given stays as it is.

        Args:
            name: Questions give it as `slot`. The model of the slot "default" answers where none
                is named, and its rules hold everywhere.
            model: A model's name.
            filters: Those of `recommend`. None clears one.

        Example:
            >>> graph.set_slot("crime", model="item-knn", where="genres=Crime")
            >>> graph.recommend("Ann", 1, slot="crime")["title"].item()
            'Harbour Lights Out'
        """
        with self._store.writing(models_only=True) as session:
            slots.set_slot(session, name, model, **filters)

    def slots(self) -> pd.DataFrame:
        """List the slots, each with its model for lists, its model for ratings and its filters.

        Example:
            >>> graph.set_slot("default", deny="void-patrol")
            >>> graph.slots()[["slot", "deny"]]
                  slot           deny
            0  default  [void-patrol]
        """
        return self._read_consistently(slots.slot_frame)

    def idle_models(self) -> list[str]:
        """The models that answer only when named, as the slot "default" points at another.

        Example:
            >>> graph.set_slot("default", model="user-knn")
            >>> graph.idle_models()
            ['predictability', 'item-knn']
        """
        return self._read_consistently(slots.idle_models)

    def drop_slot(self, name: str) -> None:
        """Delete a slot. Its model stays.

        Example:
            >>> graph.set_slot("email", model="user-knn")
            >>> graph.drop_slot("email")
        """
        with self._store.writing(models_only=True) as session:
            slots.drop_slot(session, name)
