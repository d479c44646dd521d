"""Bringing a stored graph to today's format."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from graphrec import progress
from graphrec.core.edges import RATED, STATES_TRUST, Link
from graphrec.core.ratings import Update
from graphrec.store.migrations.reading import current_times, is_current

if TYPE_CHECKING:
    from graphrec.store.protocol import Session


def upgrade(session: "Session") -> None:
    """In a writing session, upgrade an older graph. Its models stay up to date.

    The header changes last, so an upgrade that was cut short is simply done again. The embedded
    store adds the tables and columns that a file lacks whenever it starts writing.
    """
    header = session.header
    if header is None or is_current(header):
        return
    with progress.task("Upgrading the graph"):
        links = () if header.attachment else (RATED, STATES_TRUST)
        updates = {link: update for link in links if (update := _in_seconds(session, link))}
        session.add(replace(header, loads=header.loads + 1), (), updates)


def _in_seconds(session: "Session", link: Link) -> Update | None:
    stored = session.stored_links(link)
    converted = current_times(session.require_data(), stored)
    changed = np.not_equal(converted.times_or_blanks(), stored.times_or_blanks())
    if not changed.any():
        return None
    return Update(converted, np.zeros(len(stored), bool), changed)
