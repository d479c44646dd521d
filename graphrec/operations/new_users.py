"""Edges for the users who came after a build. They are worked out on demand and never stored."""

from collections.abc import Collection
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import numpy as np

from graphrec.core.edges import EDGE_TYPES, TRUSTS, Edges
from graphrec.core.ratings import Ratings
from graphrec.rules.votes import History
from graphrec.store.live import ratings_of, users_changed_since
from graphrec.store.migrations import marks_changed_users
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

# With more users changed than this, reading all the ratings again is quicker.
_MOST_PATCHED_USERS = 200
_MOST_REMEMBERED = 1000


def new_users(session: Session, record: ModelRecord, only: str | None = None) -> list[str]:
    """Those whose ratings changed since a model of users was built, and who have no edge in it."""
    header, edge_type = session.require_data(), EDGE_TYPES[record.scoring.edge_type]
    if edge_type.target != "User" or not session.changes_since(record):
        return []
    edge = f"-[e:{edge_type.name} {{build: $build}}]-"
    # Where nobody noted whose ratings changed, anyone's may have.
    noted = not header.attachment and marks_changed_users(header)
    rows = session.run(
        f"MATCH (u:User{'' if only is None else ' {id: $user}'}) WHERE "
        + "coalesce(u._revision, $since + 1) > $since AND " * noted
        + f"NOT EXISTS {{ MATCH (u){f'{edge}>' if edge_type == TRUSTS else f'<{edge}'}(other) }} "
        "RETURN u.id",
        user=only,
        since=record.revision,
        build=record.build,
    )
    return [user for (user,) in rows]


def edges_for(
    record: ModelRecord, ratings: Ratings, users: Collection[str], all_new: Collection[str]
) -> Edges:
    """The edges that a build would give `users` today."""
    from graphrec.methods import method  # Loads the compiler.

    edges = method(record.spec).new_user_edges(ratings, users)
    if record.scoring.rule == "user":
        return edges
    # A new user has neither the stored paths nor the cluster that a neighbour needs here.
    return edges.only(~ratings.users.isin(list(all_new))[edges.sources])


@dataclass
class _Copy:
    """The ratings in memory, as of a revision."""

    ratings: Ratings
    revision: int
    edges: dict[object, list[dict[str, Any]]] = field(default_factory=dict)


class NewUserEdges:
    """Keeps the ratings in memory, and up to date, from the first question of a new user on."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._since: object = None
        self._copies: dict[frozenset[str], _Copy] = {}

    def __call__(
        self, session: Session, record: ModelRecord, history: History
    ) -> list[dict[str, Any]]:
        """Each edge's `neighbour` and properties, or none if the user is not new."""
        if not (user := history.user) or not new_users(session, record, user):
            return []
        from graphrec.methods import method  # Loads the compiler.

        theirs = ratings_of(session, user)
        with self._lock:
            copy = self._current(session, method(record.spec).reads)
            key = record.version, user, frozenset(theirs.items())
            if key not in copy.edges:
                if len(copy.edges) > _MOST_REMEMBERED:
                    copy.edges.clear()
                # An attached graph notes no changes, so the user's ratings are always read anew.
                ratings = copy.ratings.with_histories({user: theirs})
                all_new = [] if record.scoring.rule == "user" else new_users(session, record)
                copy.edges[key] = _as_rows(edges_for(record, ratings, [user], all_new), ratings)
            return copy.edges[key]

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


def _as_rows(edges: Edges, ratings: Ratings) -> list[dict[str, Any]]:
    rows = edges.to_frame(ratings).drop(columns=["source", "target"])
    rows["neighbour"] = ratings.users.take(edges.from_neighbours().sources.astype(np.int64))
    return [{str(name): value for name, value in row.items()} for row in rows.to_dict("records")]
