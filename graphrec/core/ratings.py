"""The ratings matrix."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from graphrec.core.ids import Label, number_ids, sorted_ids
from graphrec.core.scale import IMPLICIT, Kind, Scale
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
NO_TIME = np.iinfo(np.int64).min  # Also what NumPy and pandas use for NaT.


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
    entries at all.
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

    @classmethod
    def from_rows(
        cls,
        users: pd.Series,
        items: pd.Series,
        values: Floats,
        times: Integers | None = None,
        repeats: Repeats = "latest",
    ) -> Self:
        """Index the rows and merge repeated pairs. Of equally late rows the last one wins."""
        (user, user_ids), (item, item_ids) = number_ids(users), number_ids(items)
        pairs = pair_numbers(user, item)
        order = np.argsort(pairs)
        ends = np.flatnonzero(np.diff(pairs[order], append=-1))
        if len(ends) < len(order):
            order = np.lexsort((pairs,) if times is None else (times, pairs))
        latest = order[ends]
        if repeats == "latest":
            merged = values[latest]
        else:
            amounts = values[order] if repeats == "sum" else np.ones(len(order))
            merged = np.add.reduceat(amounts, np.append(0, ends[:-1] + 1))
        starts = starts_of(np.bincount(user[latest], minlength=len(user_ids)))
        seen = Sparse(starts, item[latest], merged)
        return cls(user_ids, item_ids, seen, None if times is None else times[latest])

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
        times = rows["timestamp"].to_numpy(np.int64, na_value=NO_TIME) if timed else None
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
        return IMPLICIT if low == high else Scale(low, high, float(values.mean()), implicit=False)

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

    def to_frame(self, entries: Integers | None = None) -> pd.DataFrame:
        """A row for each entry, or for some: user, item, rating and, if any is known, timestamp."""
        rows = slice(None) if entries is None else entries
        frame = pd.DataFrame(
            {
                "user": self.users.take(row_numbers(self.seen.starts)[rows]),
                "item": self.items.take(self.seen.indices[rows]),
                "rating": self.seen.values[rows],
            }
        )
        if self.times is not None:
            frame["timestamp"] = pd.arrays.IntegerArray(
                self.times[rows], self.times[rows] == NO_TIME
            )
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

    def only(self, chosen: np.typing.NDArray[np.bool_]) -> Self:
        """Some of the entries, among the same users and items."""
        if chosen.all():
            return self
        times = None if self.times is None else self.times[chosen]
        return replace(self, seen=only_entries(self.seen, chosen), times=times)

    def including(self, users: Iterable[str] = (), items: Iterable[str] = ()) -> Self:
        """The same entries, renumbered among these further users and items."""
        all_users, all_items = _union(self.users, users), _union(self.items, items)
        if (len(all_users), len(all_items)) == (len(self.users), len(self.items)):
            return self
        counts = np.zeros(len(all_users), np.int64)
        counts[all_users.get_indexer(self.users)] = np.diff(self.seen.starts)
        renumbered = all_items.get_indexer(self.items).astype(np.uint32)[self.seen.indices]
        seen = Sparse(starts_of(counts), renumbered, self.seen.values)
        return replace(self, users=all_users, items=all_items, seen=seen)

    def described(self, catalogues: dict[Label, pd.DataFrame], trust: "Ratings | None") -> Self:
        """With these catalogues and this trust too, and with the users and items that they name."""
        if not catalogues and trust is None:
            return self
        named = {label: catalogue.index for label, catalogue in catalogues.items()}
        users = _union(named.get("User", self.users), () if trust is None else trust.users)
        wider = self.including(users, named.get("Item", ()))
        return replace(wider, catalogues=self.catalogues | catalogues, trust=trust or self.trust)

    def updated(self, newer: "Ratings") -> "Update":
        """Add `newer`. It wins a shared pair unless both have a time and its own is earlier."""
        old = self.including(newer.users, newer.items)
        new = newer.including(self.users, self.items)
        settings = (
            newer.kind,
            newer.stated_scale or self.stated_scale,
            self.min_rating if newer.min_rating is None else newer.min_rating,
        )
        if not len(old):
            merged = Ratings(new.users, new.items, new.seen, new.times, *settings)
            return Update(merged, np.ones(len(new), bool), np.zeros(len(new), bool))
        pairs = np.sort(np.concatenate((old.pairs, new.pairs)), kind="stable")
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        old_at, new_at = np.searchsorted(pairs, old.pairs), np.searchsorted(pairs, new.pairs)
        values, times = np.full(len(pairs), np.nan), np.full(len(pairs), NO_TIME)
        values[old_at], times[old_at] = old.seen.values, old._times_or_blanks()
        added = np.ones(len(pairs), bool)
        added[old_at] = False

        new_values, new_times = new.seen.values, new._times_or_blanks()
        untimed = new_times == NO_TIME
        same = (values[new_at] == new_values) | (np.isnan(values[new_at]) & np.isnan(new_values))
        same &= (untimed | (times[new_at] == new_times)) & ~added[new_at]
        wins = ~same & (untimed | (new_times >= times[new_at]))
        values[new_at[wins]], times[new_at[wins]] = new_values[wins], new_times[wins]
        changed = np.zeros(len(pairs), bool)
        changed[new_at[wins]] = True

        starts = starts_of(np.bincount(pairs >> 32, minlength=len(old.users)))
        merged = Ratings(
            old.users,
            old.items,
            Sparse(starts, pairs.astype(np.uint32), values),
            times if (times != NO_TIME).any() else None,
            *settings,
        )
        return Update(merged, added, changed & ~added)

    def with_histories(self, histories: Mapping[str, Mapping[str, float | None]]) -> Self:
        """With these users' entries in place of those that they had, and with no times."""
        wider = self.including(histories, {item for had in histories.values() for item in had})
        (starts, indices, values), counts = wider.seen, np.diff(wider.seen.starts)
        pieces, kept_from = [], 0
        for user in sorted(histories):
            number, had = (
                wider.users.get_indexer(pd.Index([user]))[0],
                sorted(histories[user].items()),
            )
            pieces.append((indices[kept_from : starts[number]], values[kept_from : starts[number]]))
            items = wider.items.get_indexer(pd.Index([item for item, _ in had], dtype="str"))
            pieces.append((items.astype(np.uint32), np.array([value for _, value in had], float)))
            kept_from, counts[number] = starts[number + 1], len(had)
        pieces.append((indices[kept_from:], values[kept_from:]))
        indices, values = map(np.concatenate, zip(*pieces, strict=True))
        return replace(wider, seen=Sparse(starts_of(counts), indices, values), times=None)

    def _times_or_blanks(self) -> Integers:
        return np.full(len(self), NO_TIME) if self.times is None else self.times


@dataclass(frozen=True)
class Update:
    """Merged ratings, with masks of the entries that are new and of those that changed."""

    ratings: Ratings
    added: np.typing.NDArray[np.bool_]
    changed: np.typing.NDArray[np.bool_]

    @cached_property
    def touched(self) -> np.typing.NDArray[np.bool_]:
        return self.added | self.changed


def _union(ids: pd.Index, more: Iterable[str]) -> pd.Index:
    return sorted_ids(ids.append(sorted_ids(more)))
