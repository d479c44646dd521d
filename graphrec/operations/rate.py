"""Setting and removing one rating."""

import math
import time
from collections.abc import Callable

from graphrec.core.ids import MAX_ID_LENGTH
from graphrec.errors import DataError, UnknownIdError, UsageError
from graphrec.store.live import Entry, entry_of, put_entry, put_revision
from graphrec.store.protocol import Session, Store
from graphrec.store.records import FORMAT, Header

# This many ratings show the whole scale, so one outside it is a slip.
_ENOUGH_TO_SHOW_THE_SCALE = 100
_LARGEST = 1e100


def require_own_ratings(session: Session) -> Header:
    header = session.require_data()
    if header.attachment:
        raise DataError(f"This graph is attached to {header.attachment}: write ratings there.")
    return header


def check_id(id_: str, role: str) -> str:
    """An id as `load` would read it."""
    id_ = id_.strip()
    if (
        not 0 < len(id_) <= MAX_ID_LENGTH
        or "\0" in id_
        or id_ != id_.encode(errors="replace").decode()
    ):
        raise UsageError(f"The {role} must be text of 1 to {MAX_ID_LENGTH:,} characters.")
    return id_


def make(store: Store, change: Callable[[Session], None]) -> None:
    """Make a live change, first bringing the graph to today's format if need be."""

    def attempt(session: Session) -> bool:
        if current := require_own_ratings(session).format == FORMAT:
            change(session)
        return current

    while not store.live(attempt):
        with store.writing() as session:
            session.add(session.require_data(), (), {})


def rate(session: Session, user: str, item: str, rating: float | None) -> None:
    header, old = require_own_ratings(session), entry_of(session, user, item)
    value = _stored_value(session, header, rating, old)
    # Later than the one it replaces, so that loading an old file again does not undo it.
    moment = max(int(time.time()), (old and old.timestamp and old.timestamp + 1) or 0)
    if old is None or old.rating != value:
        put_revision(session, header.revision + 1)
        put_entry(session, user, item, Entry(value, moment), header.revision + 1)


def unrate(session: Session, user: str, item: str) -> None:
    header = require_own_ratings(session)
    if entry_of(session, user, item) is None:
        raise UnknownIdError(f"User '{user}' has not rated item '{item}', so nothing was removed.")
    put_revision(session, header.revision + 1)
    put_entry(session, user, item, None, header.revision + 1)


def _stored_value(
    session: Session, header: Header, rating: float | None, old: Entry | None
) -> float | None:
    """What `load` would store for it. None is seen but not liked."""
    if rating is None:
        if header.kind == "ratings":
            raise UsageError("This graph holds ratings. Give one after the user and the item.")
        return 1.0 + ((header.kind == "counts" and old and old.rating) or 0.0)
    try:
        rating = float(rating)
    except (TypeError, ValueError, OverflowError):
        rating = math.nan
    if not abs(rating) < _LARGEST:
        raise UsageError("A rating must be a finite number.")
    if header.kind == "ratings":
        _check_scale(session, header, rating)
        return rating
    liked = rating > 0 if header.min_rating is None else rating >= header.min_rating
    if header.kind == "interactions" and header.min_rating is None and rating not in (0, 1):
        raise DataError(
            "This graph holds interactions, which have no value. Leave the rating out, "
            "or give 0 for seen but not liked."
        )
    return (rating if header.kind == "counts" else 1.0) if liked else None


def _check_scale(session: Session, header: Header, rating: float) -> None:
    observed = (
        (record.scale.low, record.scale.high)
        for record in session.models()
        if not record.scale.implicit
        and (record.ratings is None or record.ratings >= _ENOUGH_TO_SHOW_THE_SCALE)
    )
    low, high = header.stated_scale or next(observed, (-math.inf, math.inf))
    if not low <= rating <= high:
        raise DataError(
            f"A rating of {rating:g} is outside the graph's scale, {low:g} to {high:g}. "
            "Mend it, or load again with a wider --scale."
        )
