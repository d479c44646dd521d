"""Changes that count in the next answer."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from graphrec.core.ids import Id, as_id
from graphrec.graph.base import GraphBase
from graphrec.operations import rate


class LiveMethods(GraphBase):
    def rate(
        self,
        user: Id | None,
        item: Id,
        rating: float | None = None,
        *,
        event: str | None = None,
        order: Id | None = None,
        count: float | None = None,
        timestamp: float | str | date | None = None,
    ) -> None:
        """Set a rating or, on a graph of implicit data, record an event.

        The change is on disk when this returns, and counts in the next answer. An event with a
        `timestamp` or an `order` counts once, however often it is sent.

        Args:
            user: May be new. None is a guest, whose event needs an `order`.
            item: May be new.
            rating: Required on a graph of ratings. On counts it is the user's new total. On any
                implicit data, 0 means seen but not liked.
            event: The type, such as "view". The default is the graph's goal.
            order: The order or session that the event is part of.
            count: How many, 1 by default. A negative count is a return.
            timestamp: A date, or a number of seconds, milliseconds and so on. The default is now.
                A rating older than the stored one is ignored.

        Example:
            >>> graph.rate("Ann", "red-horizon", 5)
            >>> graph.history("Ann")["item"][0]
            'red-horizon'
        """
        details = {"event": event, "order": order, "count": count, "timestamp": timestamp}
        self.add_events([{"user": user, "item": item, "rating": rating, **details}])

    def add_events(self, events: Iterable[Mapping[str, Any]]) -> None:
        """Store many ratings or events in one commit: all of them or, if any is refused, none.

        Args:
            events: Up to 100,000 dicts of the arguments of `rate`. Identical events in one batch
                all count, as identical rows of a file do. Sending the batch again adds none that
                has a `timestamp` or an `order`.

        Example:
            >>> graph.add_events(
            ...     [
            ...         {"user": "Newcomer", "item": "red-horizon", "rating": 5},
            ...         {"user": "Newcomer", "item": "iron-creek", "rating": 2},
            ...     ]
            ... )
            >>> len(graph.history("Newcomer"))
            2
        """
        rate.add_events(self._store, events)

    def unrate(self, user: Id, item: Id) -> None:
        """Remove a user's rating of an item, with all their events of it.

        Args:
            user: The user's id.
            item: The item's id.

        Example:
            >>> graph.rate("Ann", "red-horizon", 5)
            >>> graph.unrate("Ann", "red-horizon")
            >>> "red-horizon" in graph.history("Ann")["item"].tolist()
            False
        """
        rate.unrate(self._store, as_id(user, "user"), as_id(item, "item"))
