"""The ratings matrix."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from graphrec.core.events import (
    GUEST_PREFIX,
    EventChanges,
    Events,
    Mask,
    among,
    among_ids,
    latest_rows,
    sort_key,
    summed_without_identity,
    totals,
    with_guests,
)
from graphrec.core.ids import Label, number_ids, positions, sorted_ids
from graphrec.core.scale import IMPLICIT, Kind, Scale
from graphrec.core.text import TEXT
from graphrec.core.times import NO_TIME as NO_TIME
from graphrec.core.times import time_array, time_column
from graphrec.core.titles import titles_in_log
from graphrec.errors import DataError
from graphrec.kernels.arrays import (
    Floats,
    Indices,
    Integers,
    Sparse,
    column_sums,
    only_entries,
    pair_numbers,
    row_numbers,
    row_sums,
    starts_of,
)

Repeats = Literal["latest", "sum", "count"]


class Block(NamedTuple):
    """All the entries of some users, numbered, in any order and with no pair twice."""

    users: Indices
    items: Indices
    values: Floats
    times: Integers | None


@dataclass(frozen=True, eq=False, repr=False)
class Ratings:
    """At most one value per user and item, with users and items numbered in id order.

    Get one from `graphrec.read_ratings`. A value of NaN means seen but not liked: the item is
    never recommended to that user, and says nothing about taste. A user or item may have no
    entries at all. On a log, an entry is the summary of a pair's goal events: see `log`.
    """

    users: pd.Index
    items: pd.Index
    seen: Sparse
    times: Integers | None = None
    kind: Kind = "ratings"
    stated_scale: tuple[float, float] | None = None
    min_rating: float | None = None  # The least rating that was read as liked.
    notes: tuple[str, ...] = field(default=())  # What the reader understood, for people.
    # Text properties by id, and stated trust as ratings of users. Their ids are all among ours.
    catalogues: dict[Label, pd.DataFrame] = field(default_factory=dict)
    trust: "Ratings | None" = None
    events: Events | None = None  # All the rows of each pair whose summary alone cannot give them.
    goal: str | None = None  # The type of event that lists aim at. With none, every type counts.
    titles: pd.DataFrame | None = None  # Those found in a log: see `titles_in_log`.

    @classmethod
    def from_events(
        cls,
        users: pd.Series,
        items: pd.Series,
        values: Floats,
        times: Integers | None = None,
        orders: pd.Series | None = None,
        types: pd.Series | None = None,
        *,
        kind: Kind,
        goal: str | None = None,
        min_rating: float | None = None,
        titles: pd.Series | None = None,
    ) -> Self:
        """Index the rows of a file, and derive each pair's summary.

        Args:
            users: Ids. A missing one is a guest, whose row must have an order.
            items: Ids.
            values: Ratings, or counts with returns negative, or ones.
            times: Seconds since 1970, or NO_TIME.
            orders, types, titles: Text, which may be missing. Ratings have no orders or types.
            kind: Of ratings the latest is kept. Counts and interactions are added up.
            goal: The type that the summaries are made of.
            min_rating: Lower ratings, or lower net counts, are seen but not liked.
        """
        user, user_ids = number_ids(users if orders is None else with_guests(users, orders))
        item, item_ids = number_ids(items)
        empty = replace(cls.from_blocks(user_ids, item_ids, ()), kind=kind, min_rating=min_rating)
        if titles is not None:
            rows = Events.of_rows(user, item, values, times)
            empty = replace(empty, titles=titles_in_log(titles, rows, empty.guests, item_ids))
        if not empty.keeps_latest:
            rows = Events.of_rows(user, item, values, times, orders, types)
            return replace(empty, goal=goal).with_log(summed_without_identity(rows))
        if kind == "interactions" and min_rating is not None:
            values = np.where(values >= min_rating, 1.0, np.nan)
        return empty._with_latest(user, item, values, times)

    @classmethod
    def from_rows(
        cls, users: pd.Series, items: pd.Series, values: Floats, times: Integers | None = None
    ) -> Self:
        """Index rows of ratings, and keep just each pair's latest."""
        return replace(cls.from_events(users, items, values, times, kind="ratings"), events=None)

    @classmethod
    def from_blocks(
        cls,
        users: pd.Index,
        items: pd.Index,
        blocks: Iterable[Block],
        counts: Integers | None = None,
    ) -> Self:
        """Lay the blocks out in rows. Given each user's count, only one is in memory at a time."""
        if counts is None:
            blocks, counts = list(blocks), np.zeros(len(users), np.int64)
            for block in blocks:
                counts += np.bincount(block.users, minlength=len(users))
        starts, times = starts_of(counts), None
        seen = Sparse(starts, np.empty(starts[-1], np.uint32), np.empty(starts[-1]))
        for block in blocks:
            order = np.argsort(pair_numbers(block.users, block.items))
            own = np.bincount(block.users, minlength=len(users))
            places = np.repeat(starts[:-1] - starts_of(own)[:-1], own) + np.arange(len(order))
            seen.indices[places], seen.values[places] = block.items[order], block.values[order]
            if block.times is not None:
                times = np.full(starts[-1], NO_TIME) if times is None else times
                times[places] = block.times[order]
        return cls(users, items, seen, times)

    @classmethod
    def of_items(cls, items: pd.Index) -> Self:
        """No users or entries: just a numbering of the items."""
        return cls.from_blocks(items[:0], items, ())

    @classmethod
    def from_frame(cls, rows: pd.DataFrame) -> Self:
        """The reverse of `to_frame`."""
        timed = "timestamp" in rows and rows["timestamp"].notna().any()
        times = time_array(rows["timestamp"]) if timed else None
        values = rows["rating"].to_numpy(np.float64, na_value=np.nan)
        return cls.from_rows(rows["user"], rows["item"], values, times)

    def among_themselves(self) -> Self:
        """For users' ratings of users: everyone on both axes, numbered alike."""
        return self.including(self.items, self.users)

    def __len__(self) -> int:
        return len(self.seen.values)

    def __repr__(self) -> str:
        return f"<Ratings: {self.describe()}>"

    def describe(self) -> str:
        """The size and scale, in words."""
        if self.events and not self.keeps_latest:
            log = self.log
            users = np.count_nonzero(
                np.bincount(log.users, minlength=len(self.users))[~self.guests]
            )
            items = np.count_nonzero(np.bincount(log.items))
            return f"{len(log):,} events by {users:,} users of {items:,} items"
        users = np.count_nonzero(np.diff(self.seen.starts))
        items = np.count_nonzero(column_sums(self.seen.indices, None, len(self.items)))
        size = f"{len(self):,} {self.kind} by {users:,} users of {items:,} items"
        if self.scale.implicit:
            return size
        return f"{size}, from {self.scale.low:g} to {self.scale.high:g}"

    @cached_property
    def _rated(self) -> Sparse:
        blank = np.isnan(self.seen.values)
        return only_entries(self.seen, ~blank) if blank.any() else self.seen

    @cached_property
    def scale(self) -> Scale:
        """Ratings that are all equal, with no scale stated, are implicit data too."""
        values = self._rated.values
        if self.kind != "ratings" or not len(values):
            return IMPLICIT
        low, high = self.stated_scale or (float(values.min()), float(values.max()))
        if low == high:
            return IMPLICIT
        return Scale(low, high, float(values.mean()), False, stated=self.stated_scale is not None)

    @cached_property
    def by_user(self) -> Sparse:
        """The ratings that say something, as methods read them."""
        rated = self._rated
        return rated._replace(values=np.ones(len(rated.values))) if self.scale.implicit else rated

    @cached_property
    def by_item(self) -> Sparse:
        """`by_user`, transposed."""
        from graphrec.kernels.sparse import transpose

        return transpose(self.by_user, len(self.items))[0]

    @cached_property
    def user_means(self) -> Floats:
        """NaN for a user with no ratings."""
        rated = self._rated
        with np.errstate(invalid="ignore"):
            return row_sums(rated) / np.diff(rated.starts)

    @cached_property
    def user_bases(self) -> Floats:
        """`user_means`, with the overall mean for a user with no ratings."""
        return np.nan_to_num(self.user_means, nan=self.scale.mean)

    @cached_property
    def item_means(self) -> Floats:
        rated = self._rated
        with np.errstate(invalid="ignore"):
            return column_sums(rated.indices, rated.values, len(self.items)) / self.item_counts

    @property
    def user_counts(self) -> Integers:
        return np.diff(self.by_user.starts)

    @cached_property
    def item_counts(self) -> Integers:
        return column_sums(self.by_user.indices, None, len(self.items)).astype(np.int64)

    @cached_property
    def pairs(self) -> Integers:
        """A number for each entry's user and item, ascending."""
        return pair_numbers(row_numbers(self.seen.starts), self.seen.indices)

    @cached_property
    def guests(self) -> Mask:
        """Which users stand for one guest's order."""
        return np.asarray(self.users.str.startswith(GUEST_PREFIX), bool)

    @property
    def keeps_latest(self) -> bool:
        """Whether a pair's new row replaces its old one, as ratings do. Such data stores no events."""
        return self.kind == "ratings" or (self.kind != "counts" and self.min_rating is not None)

    @property
    def has_data(self) -> bool:
        """Whether there is any entry or event."""
        return bool(len(self) or self.events)

    @property
    def own_events(self) -> Events:
        """`events`, empty in place of None."""
        nobody = np.zeros(0, np.uint32)
        return self.events or Events.of_rows(nobody, nobody, np.zeros(0))

    def implied_events(self) -> Events:
        """One event for each entry that has none of its own, not yet sorted."""
        values = self.seen.values if self.keeps_latest else np.nan_to_num(self.seen.values)
        rows = Events.of_rows(row_numbers(self.seen.starts), self.seen.indices, values, self.times)
        if not self.events:
            return rows
        return rows.only(~among(self.pairs, self.events.pairs[self.events.is_goal(self.goal)]))

    @cached_property
    def log(self) -> Events:
        """Every event, with one implied for each entry that has none of its own.

        An entry that is seen but not liked implies a count of 0 or, among ratings, NaN.
        """
        implied = self.implied_events()
        if not len(implied):
            return self.own_events
        return self.own_events.joined(implied).sorted(by_value=not self.keeps_latest)

    def with_log(self, events: Events) -> Self:
        """The Ratings of some of the `log`, among the same users and items."""
        timed = bool((events.times != NO_TIME).any())
        if self.keeps_latest:
            times = events.times if timed else None
            return self._with_latest(events.users, events.items, events.values, times)
        detailed = events.identified | (events.types >= 0)
        if detailed.any() and not detailed.all():
            detailed = among(events.pairs, events.pairs[detailed])
        kept = events if detailed.all() else events.only(detailed)
        return replace(self.summarising(events), events=kept or None)

    def summarising(self, events: Events) -> Self:
        """With the summaries of these counted events as its entries, and with no `events`."""
        goals = events.is_goal(self.goal)
        pairs, net, times = totals(events if goals.all() else events.only(goals))
        liked = net > 0 if self.min_rating is None else net >= self.min_rating
        values = np.where(liked, net if self.kind == "counts" else 1.0, np.nan)
        starts = starts_of(np.bincount(pairs >> 32, minlength=len(self.users)))
        seen = Sparse(starts, pairs.astype(np.uint32), values)
        return replace(
            self, seen=seen, times=times if (times != NO_TIME).any() else None, events=None
        )

    def _with_latest(
        self, users: Indices, items: Indices, values: Floats, times: Integers | None
    ) -> Self:
        """Keep each pair's latest row, and as `events` all the rows of pairs that have several."""
        latest, repeated = latest_rows(users, items, times)
        starts = starts_of(np.bincount(users[latest], minlength=len(self.users)))
        rows = (users[repeated], items[repeated], values[repeated])
        events = Events.of_rows(*rows, None if times is None else times[repeated])
        return replace(
            self,
            seen=Sparse(starts, items[latest], values[latest]),
            times=None if times is None else times[latest],
            events=events.sorted(by_value=False) or None,
        )

    def with_event_rows(self, rows: pd.DataFrame) -> Self:
        """With a frame of the EVENT_COLUMNS as its `events`, less those of unknown users or items."""
        users, items = positions(self.users, rows["user"]), positions(self.items, rows["item"])
        events = Events.of_rows(
            users.astype(np.uint32),
            items.astype(np.uint32),
            rows["count"].to_numpy(np.float64, na_value=1.0),
            time_array(rows["timestamp"]),
            rows["order_id"],
            rows["type"],
        )
        return replace(self, events=events.only((users >= 0) & (items >= 0)).sorted() or None)

    def by_order(self) -> Self:
        """With each order in the place of a user. A user's events with no order count as one."""
        if not self.events or not (self.events.orders >= 0).any():
            return self
        log = self.log
        numbers, distinct = pd.factorize(sort_key(log.users, log.orders), sort=True)
        orders = pd.RangeIndex(len(distinct)).astype(TEXT).str.zfill(len(str(len(distinct))))
        catalogues = self.catalogues.copy()
        catalogues.pop("User", None)
        renamed = replace(self, users=orders, catalogues=catalogues, trust=None)
        return renamed.summarising(replace(log, users=numbers.astype(np.uint32)))

    def to_frame(self, entries: Integers | None = None) -> pd.DataFrame:
        """A row for each entry, or for some: user, item, rating and, if any is known, timestamp."""
        rows = slice(None) if entries is None else entries
        starts = self.seen.starts
        users = (
            row_numbers(starts) if entries is None else starts.searchsorted(entries, "right") - 1
        )
        frame = pd.DataFrame(
            {
                "user": self.users.take(users),
                "item": self.items.take(self.seen.indices[rows]),
                "rating": self.seen.values[rows],
            },
            copy=entries is None,
        )
        if self.times is not None:
            frame["timestamp"] = time_column(self.times[rows])
        return frame

    def check_within_scale(self) -> None:
        """Raise if a scale is stated and a rating is outside it."""
        low, high = self.stated_scale or (-np.inf, np.inf)
        outside = self.seen.values[(self.seen.values < low) | (self.seen.values > high)]
        if len(outside):
            raise DataError(
                f"A rating of {outside[0]:g} is outside the graph's scale, {low:g} to {high:g}. "
                "Mend it, or give a wider --scale."
            )

    def emptied(self) -> "Ratings":
        """No users, items or entries, but of the same kind."""
        nothing = Sparse(np.zeros(1, np.int64), np.zeros(0, np.uint32), np.zeros(0))
        return Ratings(self.users[:0], self.items[:0], nothing, kind=self.kind)

    def without_entries(self) -> Self:
        """The same users, items and settings, with no entries or events."""
        nothing = self.from_blocks(self.users, self.items, ()).seen
        return replace(self, seen=nothing, times=None, events=None)

    def only(self, chosen: Mask) -> Self:
        """Some of the entries, among the same users and items. The others' events go with them."""
        if chosen.all():
            return self
        times, events = None if self.times is None else self.times[chosen], self.events
        if events:
            events = events.only(~among(events.pairs, self.pairs[~chosen]))
        seen = only_entries(self.seen, chosen)
        return replace(self, seen=seen, times=times, events=events or None)

    def including(self, users: Iterable[str] = (), items: Iterable[str] = ()) -> Self:
        """The same entries, renumbered among these further users and items."""
        all_users, all_items = _union(self.users, users), _union(self.items, items)
        if (len(all_users), len(all_items)) == (len(self.users), len(self.items)):
            return self
        user_numbers = all_users.get_indexer(self.users).astype(np.uint32)
        item_numbers = all_items.get_indexer(self.items).astype(np.uint32)
        counts, events = np.zeros(len(all_users), np.int64), self.events
        counts[user_numbers] = np.diff(self.seen.starts)
        seen = Sparse(starts_of(counts), item_numbers[self.seen.indices], self.seen.values)
        if events:
            events = replace(
                events, users=user_numbers[events.users], items=item_numbers[events.items]
            )
        return replace(self, users=all_users, items=all_items, seen=seen, events=events)

    def described(self, catalogues: dict[Label, pd.DataFrame], trust: "Ratings | None") -> Self:
        """With these catalogues and this trust too, and with the users and items that they name."""
        if not catalogues and trust is None:
            return self
        named = {label: catalogue.index for label, catalogue in catalogues.items()}
        users = _union(named.get("User", self.users), () if trust is None else trust.users)
        wider = self.including(users, named.get("Item", ()))
        return replace(wider, catalogues=self.catalogues | catalogues, trust=trust or self.trust)

    def with_histories(self, histories: Mapping[str, Mapping[str, float | None]]) -> Self:
        """With these users' entries in place of those that they had, and no times or events."""
        wider = self.including(histories, {item for had in histories.values() for item in had})
        (starts, indices, values), counts = wider.seen, np.diff(wider.seen.starts)
        pieces, kept_from = [], 0
        for user in sorted(histories):
            number, had = (
                wider.users.get_indexer(pd.Index([user]))[0],
                sorted(histories[user].items()),
            )
            pieces.append((indices[kept_from : starts[number]], values[kept_from : starts[number]]))
            items = wider.items.get_indexer(pd.Index([item for item, _ in had], dtype=TEXT))
            pieces.append((items.astype(np.uint32), np.array([value for _, value in had], float)))
            kept_from, counts[number] = starts[number + 1], len(had)
        pieces.append((indices[kept_from:], values[kept_from:]))
        indices, values = map(np.concatenate, zip(*pieces, strict=True))
        seen = Sparse(starts_of(counts), indices, values)
        return replace(wider, seen=seen, times=None, events=None)

    def times_or_blanks(self) -> Integers:
        """`times`, with NO_TIME for every entry if there are none."""
        return np.full(len(self), NO_TIME) if self.times is None else self.times


@dataclass(frozen=True)
class Update:
    """Merged ratings, with masks of the entries that are new and of those that changed."""

    ratings: Ratings
    added: Mask
    changed: Mask
    # The user and item of each stored entry to delete, as a new goal leaves it no goal event.
    removed: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["user", "item"]))
    events: EventChanges | None = None

    @cached_property
    def touched(self) -> Mask:
        return self.added | self.changed

    @property
    def change_count(self) -> int:
        """How many entries change or, if they are more, how many events do."""
        events = sum(map(len, self.events or ()))
        return max(int(self.touched.sum()) + len(self.removed), events)

    def touches(self, label: Label) -> Mask:
        """Which of the users, or of the items, have an entry or an event that changes."""
        ratings, column = self.ratings, label.lower()
        ids = ratings.users if label == "User" else ratings.items
        ends = row_numbers(ratings.seen.starts) if label == "User" else ratings.seen.indices
        found = np.zeros(len(ids), bool)
        found[ends[self.touched]] = True
        for rows in (self.removed, *(self.events or ())):
            found |= among_ids(ids, rows[column])
        return found


def _union(ids: pd.Index, more: Iterable[str]) -> pd.Index:
    return sorted_ids(ids.astype(TEXT).append(sorted_ids(more)))
