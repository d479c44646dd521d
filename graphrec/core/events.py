"""The rows of a log: purchases, returns, views and the like, with their times and orders."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec.core.ids import as_id_column, number_ids
from graphrec.core.text import TEXT
from graphrec.core.times import NO_TIME, time_column
from graphrec.kernels.arrays import Floats, Indices, Integers, pair_numbers, starts_of

Codes = NDArray[np.int32]  # Positions in an index of names, or -1 for none.
Mask = NDArray[np.bool_]

GUEST_PREFIX = "(guest) "  # A guest's events belong to a user with this and the order as the id.
EVENT_COLUMNS = ["user", "item", "type", "order_id", "count", "timestamp"]
NO_NAMES = pd.Index([], dtype=TEXT)

_ARRAYS = ("users", "items", "values", "times", "orders", "types")


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """Parallel arrays with one row per event, sorted by user, time, order and item.

    Users and items are numbered as in the Ratings that holds the events.
    """

    users: Indices
    items: Indices
    values: Floats  # A count, negative for a return. On explicit ratings, the rating.
    times: Integers  # NO_TIME where unknown, which sorts first.
    orders: Codes
    types: Codes
    order_ids: pd.Index  # Both in code-point order. They may hold names that no row uses.
    type_names: pd.Index

    @classmethod
    def of_rows(
        cls,
        users: Indices,
        items: Indices,
        values: Floats,
        times: Integers | None = None,
        orders: pd.Series | None = None,
        types: pd.Series | None = None,
    ) -> Self:
        """The rows as they come, not yet `sorted`. Missing orders and types are NaN or None."""
        order_codes, order_ids = _number_names(orders, len(users))
        type_codes, type_names = _number_names(types, len(users))
        times = np.full(len(users), NO_TIME) if times is None else times
        return cls(users, items, values, times, order_codes, type_codes, order_ids, type_names)

    def __len__(self) -> int:
        return len(self.users)

    def __repr__(self) -> str:
        return f"<Events: {len(self):,}>"

    @property
    def pairs(self) -> Integers:
        """A number for each row's user and item, as in `Ratings.pairs`."""
        return pair_numbers(self.users, self.items)

    @property
    def identified(self) -> Mask:
        """The rows with a time or an order, which can be recognised when they are loaded again."""
        return (self.orders >= 0) | np.asarray(self.times != NO_TIME, np.bool_)

    def starts(self, user_count: int) -> Integers:
        """User u's events are the rows from `starts[u]` to `starts[u + 1]`."""
        return starts_of(np.bincount(self.users, minlength=user_count))

    def is_goal(self, goal: str | None) -> Mask:
        """The rows of the goal's type or of no type. With no goal, all of them."""
        if goal is None:
            return np.ones(len(self), bool)
        return np.append(self.type_names == goal, True)[self.types]

    def only(self, chosen: Mask | Integers | slice) -> Self:
        """Some of the rows, by a mask or by position."""
        return replace(self, **{name: getattr(self, name)[chosen] for name in _ARRAYS})

    def sorted(self, *, by_value: bool = True) -> Self:
        """In the standard order. Without `by_value`, rows that tie keep their order."""
        keys = (self.users, self.times, self.orders, self.items, self.types)
        key = sort_key(*keys, self.values) if by_value else sort_key(*keys)
        return self.only(np.argsort(key, kind=None if by_value else "stable"))

    def joined(self, other: "Events") -> Self:
        """These rows and then the other's, not yet `sorted`."""
        arrays = {name: (getattr(self, name), getattr(other, name)) for name in _ARRAYS}
        fields: dict[str, Any] = {}
        for codes, index in (("orders", "order_ids"), ("types", "type_names")):
            ours, theirs = getattr(self, index), getattr(other, index)
            fields[index] = ours.union(theirs).sort_values()
            arrays[codes] = (
                _renumbered(arrays[codes][0], ours, fields[index]),
                _renumbered(arrays[codes][1], theirs, fields[index]),
            )
        fields |= {name: np.concatenate(both) for name, both in arrays.items()}
        return replace(self, **fields)

    def to_frame(self, users: pd.Index, items: pd.Index) -> pd.DataFrame:
        """The EVENT_COLUMNS, given the ids of the Ratings that holds the events."""
        columns = (
            users.take(self.users),
            items.take(self.items),
            self.type_names.array.take(self.types, allow_fill=True),
            self.order_ids.array.take(self.orders, allow_fill=True),
            self.values,
            time_column(self.times),
        )
        return pd.DataFrame(dict(zip(EVENT_COLUMNS, columns, strict=True)))


class EventChanges(NamedTuple):
    """EVENT relationships to create and to delete, as frames of the EVENT_COLUMNS.

    A removed row has no time and no order, so its user, item and type identify it.
    """

    added: pd.DataFrame
    removed: pd.DataFrame


def with_guests(users: pd.Series, orders: pd.Series) -> pd.Series:
    """A column of users, with each missing one named as the guest of the row's order."""
    guests = users.isna().to_numpy()
    if not guests.any():
        return users
    known, visitors = as_id_column(users[~guests]), GUEST_PREFIX + as_id_column(orders[guests])
    places = np.where(guests, len(known) + np.cumsum(guests), np.cumsum(~guests)) - 1
    return pd.Series(known.append(visitors).take(places))


def latest_rows(
    users: Indices, items: Indices, times: Integers | None
) -> tuple[Integers, Integers]:
    """Each pair's latest row in the order of the pairs, and all rows of pairs that have several.

    Of equally late rows the last one wins.
    """
    pairs = pair_numbers(users, items)
    order = np.argsort(pairs)
    pairs.sort()
    same_as_next = np.append(pairs[1:] == pairs[:-1], False)[: len(pairs)]
    places = np.flatnonzero(same_as_next | np.roll(same_as_next, 1))
    if not len(places):
        return order, places
    rows = order[places]
    keys = (rows, pairs[places]) if times is None else (rows, times[rows], pairs[places])
    del pairs
    order[places] = rows[np.lexsort(keys)]
    return order[~same_as_next], order[places]


def summed_without_identity(events: Events) -> Events:
    """Add up the rows with no time and no order, by user, item and type. The result is sorted."""
    events = events.sorted()
    anonymous = ~events.identified
    if not anonymous.any():
        return events
    first = ~anonymous | run_starts(anonymous, events.users, events.items, events.types)
    return replace(events.only(first), values=np.add.reduceat(events.values, np.flatnonzero(first)))


def totals(events: Events) -> tuple[Integers, Floats, Integers]:
    """Each distinct pair in ascending order, with its net count and its latest time."""
    pairs = events.pairs
    order = np.argsort(pairs, kind="stable")
    first = np.flatnonzero(run_starts(pairs[order]))
    # Rounded, so that a return of 0.3 kg cancels purchases of 0.1 and 0.2.
    net = np.add.reduceat(events.values[order], first).round(9)
    return pairs[order[first]], net, np.maximum.reduceat(events.times[order], first)


def run_starts(*keys: NDArray[Any]) -> Mask:
    """The rows that differ in any key from the row before."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def among(keys: Integers, wanted: Integers) -> Mask:
    """Which keys are among the wanted ones. A hash table is faster here than `np.isin`."""
    return pd.Series(keys, copy=False).isin(wanted).to_numpy(copy=True)


def among_ids(ids: pd.Index, wanted: pd.Index | pd.Series) -> Mask:
    """`among` for text. `Index.isin` would go through the wanted ones in Python."""
    return np.asarray(pd.Index(wanted.unique(), dtype=TEXT).get_indexer(ids) >= 0)


def sort_key(*keys: NDArray[Any]) -> Integers:
    """One number per row that sorts as the keys do in turn, several times faster than lexsort."""
    combined, span = np.zeros(len(keys[0]), np.int64), 1
    for key in keys if len(combined) else ():
        if key.dtype.kind in "iu" and int(key.max()) - int(key.min()) < 1 << 31:
            ranks = key.astype(np.int64) - int(key.min())
        else:
            ranks = pd.factorize(key, sort=True, use_na_sentinel=False)[0]
        size = int(ranks.max()) + 1
        if span * size >= 1 << 63:
            distinct, combined = np.unique(combined, return_inverse=True)
            span = len(distinct)
        combined *= size
        combined += ranks
        span *= size
    return combined


def _number_names(column: pd.Series | None, rows: int) -> tuple[Codes, pd.Index]:
    codes = np.full(rows, -1, np.int32)
    if column is None:
        return codes, NO_NAMES
    given = column.notna().to_numpy()
    codes[given], names = number_ids(column if given.all() else column[given])
    return codes, names


def _renumbered(codes: Codes, old: pd.Index, new: pd.Index) -> Codes:
    return np.append(new.get_indexer(old), -1).astype(np.int32)[codes]
