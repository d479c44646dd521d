"""Live changes as data, and what each does to one user-item pair. No database is involved."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from graphrec.store.records import Header

# The same rating again within this time is a retry. Later, it renews the rating's time.
_RETRY_SECONDS = 60


class Change(NamedTuple):
    """One checked change. Its fields, in this order, are the embedded journal's format."""

    # set: `value` is the pair's new rating or count, with None for seen but not liked.
    # add: `value` is the count of one more event.
    action: Literal["set", "add", "remove"]
    user: str
    item: str
    value: float | None = None
    timestamp: int = 0
    dated: bool = False  # Whether the caller gave the time. Otherwise it is the clock's.
    type: str | None = None
    order: str | None = None
    repeat: int = 0  # How many identical changes come before it in its batch.


class Entry(NamedTuple):
    """A RATED relationship. With no rating, the item was seen but not liked."""

    rating: float | None
    timestamp: int | None


class Event(NamedTuple):
    """An EVENT relationship."""

    type: str | None
    order: str | None
    amount: float
    timestamp: int | None


def keeps_latest(header: Header) -> bool:
    """Whether a pair's new value replaces its old one. Such a graph stores no events."""
    return header.kind == "ratings" or (header.kind != "counts" and header.min_rating is not None)


@dataclass
class Pair:
    """A user's rating of an item and their events with it: as stored, and as changed so far."""

    stored: Entry | None = None
    entry: Entry | None = None
    events: list[Event] = field(default_factory=list)
    kept_events: int = 0  # The first so many of `events` are already stored.
    cleared: bool = False  # Whether the stored relationships must be deleted.

    def apply(self, change: Change, header: Header) -> bool:
        """Make a change, and say whether it made any difference."""
        if change.action == "remove":
            return self._remove()
        if keeps_latest(header):
            return self._replace(change)
        return self._add_event(change, header)

    def _remove(self) -> bool:
        if self.entry is None and not self.events:
            return False
        self.entry, self.events, self.kept_events, self.cleared = None, [], 0, True
        return True

    def _replace(self, change: Change) -> bool:
        old, new = self.entry, Entry(change.value, change.timestamp)
        if old and old.timestamp is not None:
            if change.dated:
                if change.timestamp < old.timestamp or new == old:
                    return False
            elif old.rating == new.rating and change.timestamp < old.timestamp + _RETRY_SECONDS:
                return False
            else:  # Later than the one it replaces, so that reloading a file does not undo it.
                new = Entry(change.value, max(change.timestamp, old.timestamp + 1))
        self.entry = new
        return True

    def _add_event(self, change: Change, header: Header) -> bool:
        def is_goal(event_type: str | None) -> bool:
            return header.goal is None or event_type in (None, header.goal)

        events = self.events
        if self.entry and not events:
            # A summary with no events stands for one, unless this is that very event.
            same = change.dated and change.timestamp == self.entry.timestamp
            if not (same and is_goal(change.type)):
                events = [Event(None, None, self.entry.rating or 0.0, self.entry.timestamp)]
        amount = change.value or 0.0
        if change.action == "set":  # The event makes up the difference.
            amount = round(amount - sum(e.amount for e in events if is_goal(e.type)), 9)
            if self.entry and not amount:
                return False
        event = Event(change.type, change.order, amount, change.timestamp)
        if self._has(event, change):
            return False

        self.events = [*events, event]
        if goals := [event for event in self.events if is_goal(event.type)]:
            net = round(sum(event.amount for event in goals), 9)
            liked = net > 0 if header.min_rating is None else net >= header.min_rating
            times = (event.timestamp for event in goals if event.timestamp is not None)
            rating = net if header.kind == "counts" else 1.0
            self.entry = Entry(rating if liked else None, max(times, default=None))
        return True

    def _has(self, event: Event, change: Change) -> bool:
        """Whether this is a retry, which only the caller's own time or order can show."""
        if change.dated:
            return self.events.count(event) > change.repeat
        if change.order is None:
            return False
        return sum(known[:3] == event[:3] for known in self.events) > change.repeat
