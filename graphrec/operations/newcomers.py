"""Edges for the users who came after a build, worked out when they ask and never stored."""

from collections.abc import Collection
from dataclasses import dataclass, field
from threading import Lock

import numpy as np

from graphrec.core.edges import TRUSTS, Edges
from graphrec.core.ratings import Ratings
from graphrec.methods import method
from graphrec.questions.memory import Speakers
from graphrec.questions.newcomers import newcomers
from graphrec.store.live import ratings_of, users_changed_since
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

# With more users changed than this, reading all the ratings again is quicker.
_MOST_PATCHED_USERS = 200
_MOST_REMEMBERED = 1000


def edges_for(
    session: Session, record: ModelRecord, ratings: Ratings, users: Collection[str]
) -> Edges:
    """The edges that a build would give `users` today."""
    edges = method(record.spec).newcomer_edges(ratings, users)
    if record.scoring.rule == "user":
        return edges
    # A newcomer has neither the stored paths nor the cluster that a speaker needs here.
    return edges.only(~ratings.users.isin(newcomers(session, record))[edges.sources])


@dataclass
class _Copy:
    """The ratings in memory, as of a revision."""

    ratings: Ratings
    revision: int
    known: dict[object, Speakers] = field(default_factory=dict)


class Newcomers:
    """Keeps the ratings in memory, and up to date, from the first newcomer's question on."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._since: object = None
        self._copies: dict[frozenset[str], _Copy] = {}

    def speakers(self, session: Session, record: ModelRecord, user: str) -> Speakers:
        theirs = ratings_of(session, user)
        with self._lock:
            copy = self._current(session, method(record.spec).reads)
            key = record.version, user, frozenset(theirs.items())
            if key not in copy.known:
                if len(copy.known) > _MOST_REMEMBERED:
                    copy.known.clear()
                # An attached graph notes no changes, so the asker's ratings are always read anew.
                ratings = copy.ratings.with_histories({user: theirs})
                edges = edges_for(session, record, ratings, [user])
                speakers = edges.targets if edges.type == TRUSTS else edges.sources
                rows = edges.to_frame(ratings).drop(columns=["source", "target"])
                rows["speaker"] = ratings.users.take(speakers.astype(np.int64))
                copy.known[key] = [
                    {str(name): value for name, value in row.items()}
                    for row in rows.to_dict("records")
                ]
            return copy.known[key]

    def _current(self, session: Session, reads: frozenset[str]) -> _Copy:
        header = session.require_data()
        since = header.loads, [record.version for record in session.models()]
        if since != self._since:
            self._since, self._copies = since, {}
        copy = self._copies.get(reads)
        if copy is None or copy.revision < header.revision:
            changed = users_changed_since(session, copy.revision) if copy else []
            if copy and len(changed) <= _MOST_PATCHED_USERS:
                ratings = copy.ratings.with_histories({u: ratings_of(session, u) for u in changed})
            else:
                ratings = session.ratings(reads)
            copy = self._copies[reads] = _Copy(ratings, header.revision)
        return copy
