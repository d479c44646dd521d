"""Reading and writing one user's ratings, the same in both stores."""

import math
from dataclasses import replace
from typing import NamedTuple

from graphrec.store.library import Query
from graphrec.store.protocol import Session

_BEFORE = """
MATCH (u:User {id: $user}), (i:Item {id: $item})
OPTIONAL MATCH (u)-[r:RATED]->(i)
RETURN u.mean, u.count, i.mean, i.count, r.rating
"""
_STATISTICS = """
MATCH (u:User {id: $user}), (i:Item {id: $item})
SET u.mean = $user_mean, u.count = $user_count, u._revision = $revision,
    i.mean = $item_mean, i.count = $item_count
"""
_RATINGS = """
MATCH (u:User {id: $user})-[r:RATED]->(i:Item)
// one r per i
RETURN collect(i.id), collect(coalesce(r.rating, $blank))
"""
_PUT = "MERGE (u)-[r:RATED]->(i) SET r.rating = $rating, r.timestamp = $timestamp"
_PAIR = "MATCH (u:User {id: $user})-[r:RATED]->(i:Item {id: $item})"


class Entry(NamedTuple):
    """A RATED edge. With no rating, the item was seen but not liked."""

    rating: float | None
    timestamp: int | None


def ratings_of(session: Session, user: str) -> dict[str, float | None]:
    """By item. They come as lists, as a row for each would take most of a question's time."""
    ((items, ratings),) = session.run(_RATINGS, user=user, blank=math.nan)
    pairs = zip(items or (), ratings or (), strict=True)
    return {item: None if math.isnan(rating) else rating for item, rating in pairs}


def _history(session: Session, user: str) -> dict[str, Entry]:
    rows = session.ask(Query("history"), user=user)
    return {item: Entry(rating, timestamp) for item, _title, rating, timestamp in rows}


def entry_of(session: Session, user: str, item: str) -> Entry | None:
    rows = session.run(f"{_PAIR} RETURN r.rating, r.timestamp", user=user, item=item)
    return Entry(*rows[0]) if rows else None


def users_changed_since(session: Session, revision: int) -> list[str]:
    if session.require_data().revision == revision:
        return []
    rows = session.run("MATCH (u:User) WHERE u._revision > $since RETURN u.id", since=revision)
    return [user for (user,) in rows]


def put_entry(session: Session, user: str, item: str, entry: Entry | None, revision: int) -> None:
    """Set or remove a rating, with its nodes and their means and counts."""
    pair = {"user": user, "item": item}
    if not (before := session.run(_BEFORE, **pair)):
        for label, id_ in (("User", user), ("Item", item)):
            # On Neo4j the pattern comes to name our marker, so the label is added afterwards.
            plain = f" SET n:{label}" if session.dialect == "neo4j" else ""
            session.run(f"MERGE (n:{label} {{id: $id}}){plain}", id=id_)
        before = session.run(_BEFORE, **pair)
    ((*statistics, old),) = before
    values = {}
    for name, (mean, count) in (("user", statistics[:2]), ("item", statistics[2:])):
        values[f"{name}_mean"], values[f"{name}_count"] = _moved(
            mean or 0.0, count or 0, old, entry and entry.rating
        )
    if entry:
        session.run(_STATISTICS + _PUT, **pair, **values, **entry._asdict(), revision=revision)
    else:
        session.run(_STATISTICS, **pair, **values, revision=revision)
        session.run(f"{_PAIR} DELETE r", **pair)


def _moved(
    mean: float, count: int, old: float | None, new: float | None
) -> tuple[float | None, int]:
    """A mean and count with one rating swapped for another: a hub has too many to add up again."""
    total = mean * count - (old or 0.0) + (new or 0.0)
    count += (new is not None) - (old is not None)
    return (total / count if count else None), count


def put_revision(session: Session, revision: int) -> None:
    session.header = replace(session.require_data(), revision=revision)
    settings = session.header.to_properties()["settings"]
    session.run("MATCH (g:Graphrec) SET g.settings = $settings", settings=settings)


def catch_up(behind: Session, ahead: Session, since: int) -> int:
    """Repeat the live changes that `ahead` has had since a revision, and return its own."""
    revision = ahead.require_data().revision
    for user in users_changed_since(ahead, since):
        old, new = _history(behind, user), _history(ahead, user)
        for item in old.keys() | new.keys():
            if old.get(item) != new.get(item):
                put_entry(behind, user, item, new.get(item), revision)
    if revision != since:
        put_revision(behind, revision)
    return revision
