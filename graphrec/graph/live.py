"""Changes that count in the next answer."""

from typing import TYPE_CHECKING

from graphrec.core.ids import Id, as_id
from graphrec.graph.base import GraphBase
from graphrec.operations import (
    rate,
)

if TYPE_CHECKING:
    pass


class LiveMethods(GraphBase):
    def rate(self, user: Id, item: Id, rating: float | None = None) -> None:
        """Set a rating or, with none, note an interaction. The user and the item may be new.

        It is on disk when this returns, and counts in the next answer.
        """
        pair = rate.check_id(as_id(user), "user"), rate.check_id(as_id(item), "item")
        rate.make(self._store, lambda session: rate.rate(session, *pair, rating))

    def unrate(self, user: Id, item: Id) -> None:
        """Remove a rating."""
        rate.make(self._store, lambda session: rate.unrate(session, as_id(user), as_id(item)))
