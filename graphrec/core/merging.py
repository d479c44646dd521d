"""Merging new ratings or events into stored ones, for loads and live changes alike."""

from dataclasses import replace

import numpy as np
import pandas as pd

from graphrec.core.events import EventChanges, Events, Mask, among, sort_key
from graphrec.core.ratings import Ratings, Update
from graphrec.core.scale import Kind
from graphrec.core.times import NO_TIME
from graphrec.errors import DataError
from graphrec.kernels.arrays import Integers, Sparse, starts_of


def merge(stored: Ratings, new: Ratings) -> Update:
    """The union of `stored` and `new`, with what must be written to turn one into the other.

    Events are counted once however often they come, and each pair that has events gets the
    summary of them all. For any other pair `new` wins, unless both have a time and its own is
    the earlier.

    Args:
        stored: With times and events. It need hold only the pairs that `new` has, if it and
            `merged_settings` `summarise_alike`.
        new: What was read from a file, or is to be recorded now.
    """
    settings = merged_settings(stored, new)
    old = stored.including(new.users, new.items)
    new = new.including(stored.users, stored.items)
    empty = replace(settings, users=old.users, items=old.items).without_entries()
    if empty.keeps_latest and old.events and not old.keeps_latest:
        raise DataError(
            "The graph holds a log of events, and ratings read with --min-rating cannot join it. "
            "Leave out --min-rating and give --implicit, or use another --db."
        )
    if empty.keeps_latest or (old.events is None and new.events is None):
        return _latest(old, new, empty)

    if not old.has_data and summarise_alike(new, empty):
        first = _latest(old, new, empty)
        rows = new.own_events.to_frame(new.users, new.items)
        merged = replace(first.ratings, events=new.events)
        return replace(first, ratings=merged, events=EventChanges(rows, rows[:0]))

    # The pairs to summarise afresh: those with events, if this brings any news of them.
    pairs = new.log.pairs
    if not summarise_alike(old, empty):
        pairs = np.concatenate((pairs, old.pairs, old.own_events.pairs))
    pairs = pairs[among(pairs, np.concatenate((old.own_events.pairs, new.own_events.pairs)))]
    added, removed = _event_changes(old, new, pairs, empty.goal)
    events = old.own_events.only(~removed).joined(added)
    events = events.sorted() if len(added) < len(events) else events
    plain = new.only(~among(new.pairs, pairs))
    changes = (
        rows.to_frame(old.users, old.items) for rows in (added, old.own_events.only(removed))
    )
    return replace(_with_events(old, plain, empty, events, pairs), events=EventChanges(*changes))


def summarise_alike(one: Ratings, other: Ratings) -> bool:
    """Whether the same events have the same summaries under the settings of both."""
    return (one.kind, one.goal, one.min_rating) == (other.kind, other.goal, other.min_rating)


def summarised_again(ratings: Ratings, pairs: Integers) -> Update:
    """The change that makes these pairs' entries the summaries of their events."""
    empty = ratings.without_entries()
    return _with_events(ratings, empty, empty, ratings.own_events, pairs)


def differing_entries(old: Ratings, new: Ratings) -> Integers:
    """The pairs whose entry is in only one of the two, or differs. They are numbered alike."""
    update = _latest(old, new, new, np.ones(len(new), bool))
    return np.union1d(update.ratings.pairs[update.touched], old.pairs[~among(old.pairs, new.pairs)])


def differing_events(old: Ratings, new: Ratings) -> Integers:
    """The pairs whose events differ between the two, which are numbered alike."""
    rows = old.own_events.joined(new.own_events)
    identity = sort_key(rows.users, rows.items, rows.times, rows.orders, rows.types, rows.values)
    codes, signs = pd.factorize(identity)[0], np.ones(len(rows))
    signs[: len(old.own_events)] = -1
    return np.unique(rows.pairs[np.bincount(codes, signs)[codes] != 0])


def _with_events(
    old: Ratings, plain: Ratings, empty: Ratings, events: Events, pairs: Integers
) -> Update:
    """Merge `plain` into `old`, and give each of `pairs` the summary of its `events`."""
    summaries = empty.summarising(events.only(among(events.pairs, pairs)))
    arriving = _latest(plain, summaries, empty).ratings
    gone = among(old.pairs, pairs) & ~among(old.pairs, summaries.pairs)
    update = _latest(old.only(~gone), arriving, empty, among(arriving.pairs, pairs))
    return replace(
        update,
        ratings=replace(update.ratings, events=events or None),
        removed=old.to_frame(np.flatnonzero(gone))[["user", "item"]],
    )


def merged_settings(stored: Ratings, new: Ratings) -> Ratings:
    """Empty Ratings with the kind, scale and goal that the two have together."""
    kind: Kind = stored.kind
    if new.has_data and stored.kind != new.kind:
        if stored.keeps_latest or new.keeps_latest:
            raise DataError(
                f"The graph holds {stored.kind} and this file holds {new.kind}. "
                "Read both in the same way, or use another --db."
            )
        kind = "counts"  # A row with no quantity counts as one.
    return replace(
        new.emptied(),
        kind=kind,
        stated_scale=new.stated_scale or stored.stated_scale,
        min_rating=stored.min_rating if new.min_rating is None else new.min_rating,
        goal=new.goal or stored.goal,
    )


def _event_changes(
    old: Ratings, new: Ratings, pairs: Integers, goal: str | None
) -> tuple[Events, Mask]:
    """The sorted events to add for these pairs, and which of the old ones to remove."""
    at_pairs = among(old.own_events.pairs, pairs)
    parts = [old.own_events, old.implied_events(), new.own_events, new.implied_events()]
    parts = [part.only(among(part.pairs, pairs)) for part in parts]
    rows = parts[0].joined(parts[1]).joined(parts[2].joined(parts[3]))
    origin = np.repeat(np.arange(4), [len(part) for part in parts])
    is_stored, is_new, implied = origin == 0, origin >= 2, origin % 2 == 1

    # A summary stands for its pair's latest goal event, so it gives way to the event itself.
    moment = sort_key(rows.users, rows.items, rows.times)
    actual = moment[~implied & rows.is_goal(goal)]
    dropped = implied & (rows.times != NO_TIME) & among(moment, actual)
    # With no time and no order, a row replaces the earlier one of its pair and type.
    slot, anonymous = sort_key(rows.users, rows.items, rows.types), ~rows.identified
    identity = sort_key(moment, rows.orders, rows.types, rows.values)
    replaced = anonymous & ~is_new & among(slot, slot[anonymous & is_new])
    dropped |= replaced & ~(is_stored & among(identity, identity[is_new]))

    # Identical rows of one file are separate events, so each is matched with one stored row.
    nth = pd.Series(identity).groupby([identity, is_stored, dropped]).cumcount().to_numpy()
    identity = sort_key(identity, nth)
    added = ~is_stored & ~dropped & ~among(identity, identity[is_stored])
    at_pairs[at_pairs] = dropped[is_stored]
    return rows.only(added).sorted(), at_pairs


def _latest(old: Ratings, new: Ratings, empty: Ratings, certain: Mask | None = None) -> Update:
    """Merge the entries, which are numbered alike. The `certain` ones of `new` always win."""
    if not len(old):
        merged = replace(empty, seen=new.seen, times=new.times)
        return Update(merged, np.ones(len(new), bool), np.zeros(len(new), bool))
    pairs = np.sort(np.concatenate((old.pairs, new.pairs)), kind="stable")
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    old_at, new_at = np.searchsorted(pairs, old.pairs), np.searchsorted(pairs, new.pairs)
    values, times = np.full(len(pairs), np.nan), np.full(len(pairs), NO_TIME)
    values[old_at], times[old_at] = old.seen.values, old.times_or_blanks()
    added = np.ones(len(pairs), bool)
    added[old_at] = False

    new_values, new_times = new.seen.values, new.times_or_blanks()
    certain = np.zeros(len(new), bool) if certain is None else certain
    untimed = (new_times == NO_TIME) & ~certain
    same = (values[new_at] == new_values) | (np.isnan(values[new_at]) & np.isnan(new_values))
    same &= (untimed | (times[new_at] == new_times)) & ~added[new_at]
    wins = ~same & (certain | untimed | (new_times >= times[new_at]))
    values[new_at[wins]], times[new_at[wins]] = new_values[wins], new_times[wins]
    changed = np.zeros(len(pairs), bool)
    changed[new_at[wins]] = True

    starts = starts_of(np.bincount(pairs >> 32, minlength=len(old.users)))
    seen = Sparse(starts, pairs.astype(np.uint32), values)
    merged = replace(empty, seen=seen, times=times if (times != NO_TIME).any() else None)
    return Update(merged, added, changed & ~added)
