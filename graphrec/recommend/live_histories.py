"""Every user's history in memory, kept up to date with live changes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from graphrec.core.events import Events
from graphrec.core.ratings import Ratings
from graphrec.core.text import TEXT
from graphrec.core.times import NO_TIME
from graphrec.kernels.arrays import Sparse, column_sums
from graphrec.rules.votes import renumbered
from graphrec.store.changes import Change, Entry, Event, Pair
from graphrec.store.records import Header

_ONE_USER = pd.Index([""], dtype=TEXT)


class LiveHistories:
    """The ratings as they were read, and a row of their own for each user who has changed since.

    The items stay those that were read. A user with any other item has None for a row.
    """

    def __init__(self, ratings: Ratings, item_numbers: Mapping[str, int]) -> None:
        self.ratings, self._item_numbers = ratings, item_numbers
        self.rows = {user: row for row, user in enumerate(ratings.users.tolist())}
        self.changed: dict[str, Ratings | None] = {}
        self.has_new_items, self.version = False, 0
        self._whole = _Rows(ratings)
        # Of each item's ratings, for the order of the popular items.
        self.counts = ratings.item_counts.copy()
        self.sums = column_sums(
            ratings.seen.indices, np.nan_to_num(ratings.seen.values), len(self.counts)
        )

    def of(self, user: str) -> Ratings | None:
        """One row, which is empty for a stranger."""
        if user in self.changed:
            return self.changed[user]
        return self._whole.row(self.rows.get(user))

    def apply(self, changes: Sequence[Change], header: Header) -> int | None:
        """Make live changes as the store does. Returns how many mattered, if that can be told."""
        by_user, made = defaultdict[str, list[Change]](list), 0
        for change in changes:
            by_user[change.user].append(change)
        for user, theirs in by_user.items():
            own, numbers = self.of(user), [self._item_numbers.get(c.item, -1) for c in theirs]
            if own is None or min(numbers) < 0:
                self._put(user, None)
                continue
            pairs = _pairs(own, numbers)
            count = sum(pairs[n].apply(c, header) for n, c in zip(numbers, theirs, strict=True))
            if count:
                self._put(user, _with_pairs(own, pairs))
            made += count
        return None if self.has_new_items else made

    def replace(self, users: Iterable[str], read: Ratings) -> None:
        """Take these users' histories from what was just read of them."""
        read = read.including(users)
        as_read, ours = _Rows(read), _Rows(renumbered(read, self.ratings.items))
        for row, user in enumerate(read.users.tolist()):
            own, whole = ours.row(row), as_read.row(row)
            same = (len(own), len(own.own_events)) == (len(whole), len(whole.own_events))
            self._put(user, own if same else None)

    def _put(self, user: str, own: Ratings | None) -> None:
        old = self.of(user)
        if old is None or own is None:
            self.has_new_items = True
        else:
            for sign, (_, items, values) in ((-1, old.seen), (1, own.seen)):
                self.counts[items] += sign * ~np.isnan(values)
                self.sums[items] += sign * np.nan_to_num(values)
        self.changed[user] = own
        self.version += 1


class _Rows:
    """Cuts single users out of a Ratings."""

    def __init__(self, ratings: Ratings) -> None:
        self._ratings, self._event_starts = ratings, ratings.own_events.starts(len(ratings.users))

    def row(self, row: int | None) -> Ratings:
        ratings, ends = self._ratings, slice(0, 0)
        entries, events = ends, None
        if row is not None:
            entries = slice(*ratings.seen.starts[row : row + 2])
            if ratings.events:
                events = ratings.events.only(slice(*self._event_starts[row : row + 2]))
                events = replace(events, users=np.zeros(len(events), np.uint32))
        items, values = ratings.seen.indices[entries], ratings.seen.values[entries]
        return replace(
            ratings,
            users=_ONE_USER,
            seen=Sparse(np.array([0, len(items)]), items, values),
            times=None if ratings.times is None else ratings.times[entries],
            events=events or None,
            trust=None,
        )


def _pairs(own: Ratings, items: Sequence[int]) -> dict[int, Pair]:
    """What one user's row holds for some items, in the store's terms."""
    pairs, (_, seen, values), times = (
        {item: Pair() for item in items},
        own.seen,
        own.times_or_blanks(),
    )
    for item, pair in pairs.items():
        if (place := int(np.searchsorted(seen, item))) < len(seen) and seen[place] == item:
            value = float(values[place])
            pair.entry = Entry(None if np.isnan(value) else value, _time(times[place]))
        for row in np.flatnonzero(own.events.items == item) if own.events else ():
            pair.events.append(_event(own.own_events, int(row)))
    return pairs


def _event(events: Events, row: int) -> Event:
    kind, order = events.types[row], events.orders[row]
    return Event(
        None if kind < 0 else events.type_names[kind],
        None if order < 0 else events.order_ids[order],
        float(events.values[row]),
        _time(events.times[row]),
    )


def _time(time: np.int64) -> int | None:
    return None if time == NO_TIME else int(time)


def _times(times: Iterable[int | None]) -> np.ndarray:
    return np.array([NO_TIME if time is None else time for time in times], np.int64)


def _with_pairs(own: Ratings, pairs: Mapping[int, Pair]) -> Ratings:
    """One user's row, with these pairs in place of what it held for their items."""
    entries = {item: pair.entry for item, pair in pairs.items() if pair.entry}
    kept = ~np.isin(own.seen.indices, list(pairs))
    items = np.append(own.seen.indices[kept], np.array(list(entries), np.uint32))
    values = np.append(own.seen.values[kept], np.array([e.rating for e in entries.values()], float))
    times = np.append(own.times_or_blanks()[kept], _times(e.timestamp for e in entries.values()))
    order = np.argsort(items)
    seen = Sparse(np.array([0, len(items)]), items[order], values[order])
    return replace(own, seen=seen, times=times[order], events=_events_with(own, pairs))


def _events_with(own: Ratings, pairs: Mapping[int, Pair]) -> Events | None:
    new = [(item, event) for item, pair in pairs.items() for event in pair.events]
    if not new and not own.events:
        return None
    old = own.own_events.only(~np.isin(own.own_events.items, list(pairs)))

    def names(index: pd.Index, codes: np.ndarray, more: list[str | None]) -> pd.Series:
        return pd.Series([*index.array.take(codes, allow_fill=True), *more], dtype=TEXT)

    rows = Events.of_rows(
        np.zeros(len(old) + len(new), np.uint32),
        np.append(old.items, np.array([item for item, _ in new], np.uint32)),
        np.append(old.values, [event.amount for _, event in new]),
        np.append(old.times, _times(event.timestamp for _, event in new)),
        names(old.order_ids, old.orders, [event.order for _, event in new]),
        names(old.type_names, old.types, [event.type for _, event in new]),
    )
    return rows.sorted() or None
