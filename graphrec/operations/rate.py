"""Checking live ratings and events, and handing them to the store."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from graphrec.core.events import GUEST_PREFIX
from graphrec.core.ids import as_id
from graphrec.core.times import as_seconds
from graphrec.errors import DataError, GraphrecError, UnknownIdError, UsageError, choices_hint
from graphrec.io.columns import plain
from graphrec.io.values import GOALS, RETURNS
from graphrec.store import migrations
from graphrec.store.changes import Change, keeps_latest
from graphrec.store.live import read_pairs
from graphrec.store.protocol import Session, Store
from graphrec.store.records import Header

# This many ratings show the whole scale, so one outside it is a slip.
_ENOUGH_TO_SHOW_THE_SCALE = 100
_LARGEST = 1e100
MAX_BATCH = 100_000  # A batch is one transaction, which the database must hold in memory.


class _Given(NamedTuple):
    """The arguments of one `rate`, in their stored forms."""

    user: str
    item: str
    rating: float | None
    event: str | None
    order: str | None
    quantity: float | None
    timestamp: int | None


_FIELDS = ("user", "item", "rating", "event", "order", "count", "timestamp")


class _OldFormatError(GraphrecError):
    """The graph must be upgraded before it takes a live change."""


def require_own_ratings(session: Session) -> Header:
    header = session.require_data()
    if header.attachment:
        raise DataError(f"This graph is attached to {header.attachment}: write ratings there.")
    return header


def add_events(store: Store, events: Iterable[Mapping[str, Any]]) -> None:
    """Store all of these ratings or events or, if any is refused, none."""
    if isinstance(events, Mapping | str) or not isinstance(events, Iterable):
        raise UsageError("Give the events as a list of dicts, each with a user and an item.")
    batch = list(islice(events, MAX_BATCH + 1))
    if len(batch) > MAX_BATCH:
        raise UsageError(f"A batch holds at most {MAX_BATCH:,} events. Split it, or use load.")
    given = _in_seconds(_each(_parsed, batch))

    def prepare(session: Session) -> list[Change]:
        header = session.require_data()
        bounds = _scale_bounds(session) if header.kind == "ratings" else (-math.inf, math.inf)
        changes = _each(partial(_change, header, bounds, int(time.time())), given)
        seen = Counter[Change]()
        for place, change in enumerate(changes):
            if seen[change]:
                changes[place] = change._replace(repeat=seen[change])
            seen[change] += 1
        return changes

    _apply_live_changes(store, prepare)


def unrate(store: Store, user: str, item: str) -> None:
    """Remove a pair's rating and events."""
    with store.reading() as session:
        require_own_ratings(session)
        pair = read_pairs(session, [(user, item)])[user, item]
    if pair.entry is None and not pair.events:
        raise UnknownIdError(f"User '{user}' has not rated item '{item}', so nothing was removed.")
    _apply_live_changes(store, lambda _: [Change("remove", user, item)])


def _apply_live_changes(store: Store, prepare: Callable[[Session], list[Change]]) -> None:
    def prepare_if_current(session: Session) -> list[Change]:
        if not migrations.is_current(require_own_ratings(session)):
            raise _OldFormatError
        return prepare(session)

    try:
        store.live(prepare_if_current)
    except _OldFormatError:
        with store.writing() as session:
            migrations.upgrade(session)
        store.live(prepare_if_current)


def _each(convert: Callable[[Any], Any], events: Sequence[Any]) -> list[Any]:
    """Convert each event. An error in a batch says which one it is about."""
    converted: list[Any] = []
    try:
        converted.extend(map(convert, events))
    except (UsageError, DataError) as error:
        if len(events) == 1:
            raise
        place = f"Event {len(converted) + 1:,} of {len(events):,}"
        raise type(error)(f"{place} was refused, so none was stored. {error}") from None
    return converted


def _parsed(event: object) -> _Given:
    if not isinstance(event, Mapping):
        raise UsageError(f"An event must be a dict with a user and an item, not {event!r:.60}.")
    for name in event:
        if name not in _FIELDS:
            raise UsageError(f"An event has no field '{name}'. {choices_hint(str(name), _FIELDS)}")
    user, item, rating, event_type, order, count, timestamp = map(event.get, _FIELDS)
    order = None if order is None else as_id(order, "order")
    is_guest = order is not None and (user is None or user == "")
    return _Given(
        as_id(f"{GUEST_PREFIX}{order}" if is_guest else user, "user"),
        as_id(item, "item"),
        None if rating is None else _number(rating, "rating"),
        None if event_type is None else as_id(event_type, "event"),
        order,
        None if count is None else _number(count, "count"),
        None if timestamp is None else _time(timestamp),
    )


def _number(value: Any, role: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not abs(number) < _LARGEST:
        raise UsageError(f"A {role} must be a finite number.")
    return number


def _time(value: Any) -> int:
    """A number in any unit, or seconds for a date. A date with no zone is in UTC, as in a file."""
    try:
        if isinstance(value, np.datetime64):
            value = value.astype("datetime64[s]").item()
        if isinstance(value, str):
            is_number = value.strip().lstrip("-").replace(".", "", 1).isdigit()
            value = float(value) if is_number else datetime.fromisoformat(value.strip())
        if isinstance(value, date):
            moment = value if isinstance(value, datetime) else datetime(*value.timetuple()[:3])
            value = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        number = int(value) if isinstance(value, Integral) else math.floor(value)
        if abs(number) < 1 << 63 and not isinstance(value, bool):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise UsageError(
        f"A timestamp must be a number or a date such as 2024-01-31T09:30:00, not {value!r:.60}."
    )


def _in_seconds(events: list[_Given]) -> list[_Given]:
    times = [event.timestamp or 0 for event in events]
    seconds = as_seconds(np.array(times, np.int64)).tolist() if any(times) else times
    return [
        event if old == new else event._replace(timestamp=new)
        for event, old, new in zip(events, times, seconds, strict=True)
    ]


def _change(header: Header, bounds: tuple[float, float], now: int, given: _Given) -> Change:
    dated = given.timestamp is not None
    when = (now if given.timestamp is None else given.timestamp), dated
    if keeps_latest(header):
        if (given.event, given.order, given.quantity) != (None, None, None):
            raise DataError(
                "This graph holds ratings, which have no event type, order or count. Leave those out."
            )
        return Change("set", given.user, given.item, _value(header, bounds, given.rating), *when)

    if given.event and given.event != header.goal and RETURNS.fullmatch(plain(given.event)):
        given = given._replace(event=None, quantity=-abs(_count(given)))
    event_type = _event_type(header, given.event)
    event = Change("add", given.user, given.item, _count(given), *when, event_type, given.order)
    if given.rating is None:
        return event
    if given.quantity is not None or event_type != header.goal:
        raise UsageError(
            "A value sets the user's whole count for the item. "
            "For one more event leave it out, and give a count if that is not 1."
        )
    value = _value(header, bounds, given.rating)
    return event if value and header.kind != "counts" else event._replace(action="set", value=value)


def _count(given: _Given) -> float:
    return 1.0 if given.quantity is None else given.quantity


def _event_type(header: Header, name: str | None) -> str | None:
    """An event with no type is of the goal's type."""
    if name is None or (header.goal and plain(name) == plain(header.goal)):
        return header.goal
    if header.goal is None:
        if GOALS.fullmatch(plain(name)):
            return None
        raise DataError(
            f"This graph has no event types, so '{name}' would count like any other interaction. "
            "Leave the type out, or name the goal: graphrec load FILE --goal purchase."
        )
    return name


def _value(header: Header, bounds: tuple[float, float], rating: float | None) -> float | None:
    """What `load` would store for it. None is seen but not liked."""
    if rating is None:
        if header.kind == "ratings":
            raise UsageError("This graph holds ratings. Give one after the user and the item.")
        return 1.0
    if header.kind == "ratings":
        low, high = bounds
        if not low <= rating <= high:
            raise DataError(
                f"A rating of {rating:g} is outside the graph's scale, {low:g} to {high:g}. "
                "Mend it, or load again with a wider --scale."
            )
        return rating
    if header.kind == "interactions" and header.min_rating is None and rating not in (0, 1):
        raise DataError(
            "This graph holds interactions, which have no value. Leave the rating out, "
            "or give 0 for seen but not liked."
        )
    if header.kind == "counts":
        return rating if rating > 0 else None
    return (
        1.0 if (rating > 0 if header.min_rating is None else rating >= header.min_rating) else None
    )


def _scale_bounds(session: Session) -> tuple[float, float]:
    observed = (
        (record.scale.low, record.scale.high)
        for record in session.models()
        if not record.scale.implicit
        and (record.ratings is None or record.ratings >= _ENOUGH_TO_SHOW_THE_SCALE)
    )
    return session.require_data().stated_scale or next(observed, (-math.inf, math.inf))
