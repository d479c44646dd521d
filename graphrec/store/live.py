"""Applying live changes in Cypher, and reading one user's ratings: the same in both stores."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from graphrec.store.changes import Change, Entry, Event, Pair
from graphrec.store.protocol import Row, Session

Pairs = dict[tuple[str, str], Pair]

_RATINGS = """
MATCH (u:User {id: $user})-[r:RATED]->(i:Item)
// one r per i
RETURN collect(i.id), collect(coalesce(r.rating, $blank))
"""
# Matched in one clause, the two nodes cost the embedded engine a cross product.
_BOTH_NODES = "MATCH (u:User {id: user}) WITH * MATCH (i:Item {id: item}) WITH * "
# The mean is moved, not added up again, as a hub has too many ratings for that.
_MOVE_MEAN = """
SET n.mean = CASE WHEN coalesce(n.count, 0) + more > 0
    THEN (coalesce(n.mean, 0.0) * coalesce(n.count, 0) + amount) / (coalesce(n.count, 0) + more) END
SET n.count = coalesce(n.count, 0) + more
"""
_COLUMN_TYPES = {
    **dict.fromkeys(("user", "item", "node", "event_type", "order_id"), pa.string()),
    **dict.fromkeys(("moment", "more"), pa.int64()),
    "amount": pa.float64(),
}
# The embedded engine joins rows with all the relationships of a type, however few the rows are.
# Up to this many pairs, it is faster to look them up one by one.
_MOST_PAIRS_LOOKED_UP = 1000


def ratings_of(session: Session, user: str) -> dict[str, float | None]:
    """By item. They come as lists, as a row for each would take most of a question's time."""
    ((items, ratings),) = session.run(_RATINGS, user=user, blank=math.nan)
    pairs = zip(items or (), ratings or (), strict=True)
    return {item: None if math.isnan(rating) else rating for item, rating in pairs}


def users_changed_since(session: Session, revision: int) -> list[str]:
    """The users whose ratings or events changed after a revision."""
    if session.require_data().revision == revision:
        return []
    rows = session.run("MATCH (u:User) WHERE u._revision > $since RETURN u.id", since=revision)
    return [user for (user,) in rows]


def read_pairs(session: Session, keys: Sequence[tuple[str, str]]) -> Pairs:
    """What the graph holds for each of these distinct pairs of a user and an item."""
    pairs = {key: Pair() for key in keys}
    for pair, values in _relationships(session, pairs, "RATED", "r.rating, r.timestamp"):
        pair.stored = pair.entry = Entry(*values)
    if session.require_data().has_events:
        wanted = "r.type, r.order_id, coalesce(r.count, 1.0), r.timestamp"
        for pair, values in _relationships(session, pairs, "EVENT", wanted):
            pair.events.append(Event(*values))
            pair.kept_events += 1
    return pairs


def apply_changes(session: Session, changes: Sequence[Change]) -> None:
    """Make the changes in order, within the caller's transaction."""
    header = session.require_data()
    pairs = read_pairs(session, list(dict.fromkeys((c.user, c.item) for c in changes)))
    made = [change for change in changes if pairs[change.user, change.item].apply(change, header)]
    if not made:
        return
    pairs = {(change.user, change.item): pairs[change.user, change.item] for change in made}
    session.header = header = replace(
        header,
        revision=header.revision + len(made),
        has_events=header.has_events or any(pair.events for pair in pairs.values()),
    )
    settings = header.to_properties()["settings"]
    session.run("MATCH (g:Graphrec) SET g.settings = $settings", settings=settings)
    _write_nodes(session, pairs, header.revision)
    _write_relationships(session, pairs)


def _relationships(
    session: Session, pairs: Pairs, name: str, wanted: str
) -> Iterator[tuple[Pair, Row]]:
    if session.dialect == "embedded" and len(pairs) <= _MOST_PAIRS_LOOKED_UP:
        text = f"{_one_pair(name)} RETURN {wanted}"
        for (user, item), pair in pairs.items():
            yield from ((pair, row) for row in session.run(text, user=user, item=item))
    else:
        text = f"{_BOTH_NODES} MATCH (u)-[r:{name}]->(i) RETURN user, item, {wanted}"
        for user, item, *row in _for_rows(session, ("user", "item"), list(pairs), text):
            yield pairs[user, item], row


def _one_pair(relationship: str) -> str:
    return f"MATCH (u:User {{id: $user}})-[r:{relationship}]->(i:Item {{id: $item}})"


@dataclass(slots=True)
class _Difference:
    """How the sum and the number of a node's ratings change."""

    total: float = 0.0
    count: int = 0


def _write_nodes(session: Session, pairs: Pairs, revision: int) -> None:
    for end, label in enumerate(("User", "Item")):
        differences = defaultdict[str, _Difference](_Difference)
        for key, pair in pairs.items():
            difference = differences[key[end]]
            for sign, entry in ((-1, pair.stored), (1, pair.entry)):
                if entry and entry.rating is not None:
                    difference.total += sign * entry.rating
                    difference.count += sign
        text = f"MERGE (n:{label} {{id: node}}) {_MOVE_MEAN}"
        if label == "User":
            text += f", n._revision = {revision:d}"
        if session.dialect == "neo4j":  # There the pattern names our marker, and not the label.
            text += f", n:{label}"
        rows = [(node, moved.total, moved.count) for node, moved in differences.items()]
        _for_rows(session, ("node", "amount", "more"), rows, text)


def _write_relationships(session: Session, pairs: Pairs) -> None:
    added, changed, events = [], [], []
    for (user, item), pair in pairs.items():
        if pair.cleared:
            for name in ("RATED", "EVENT") if session.require_data().has_events else ("RATED",):
                session.run(f"{_one_pair(name)} DELETE r", user=user, item=item)
        if pair.entry and (pair.cleared or pair.stored is None):
            added.append((user, item, *pair.entry))
        elif pair.entry and pair.entry != pair.stored:
            changed.append((user, item, *pair.entry))
        events += [(user, item, *event) for event in pair.events[pair.kept_events :]]
    for rows, text in (
        (added, "CREATE (u)-[:RATED {rating: amount, timestamp: moment}]->(i)"),
        # Unlike MATCH, the embedded engine's MERGE looks each pair up.
        (changed, "MERGE (u)-[r:RATED]->(i) SET r.rating = amount, r.timestamp = moment"),
    ):
        _for_rows(session, ("user", "item", "amount", "moment"), rows, _BOTH_NODES + text)
    _for_rows(
        session,
        ("user", "item", "event_type", "order_id", "amount", "moment"),
        events,
        _BOTH_NODES + "CREATE (u)-[:EVENT "
        "{type: event_type, order_id: order_id, count: amount, timestamp: moment}]->(i)",
    )


def _for_rows(
    session: Session, names: Sequence[str], rows: Sequence[Sequence[Any]], text: str
) -> list[Row]:
    """Run Cypher once for each row, with the row's values in variables of these names."""
    if not rows:
        return []
    if session.dialect == "neo4j":
        variables = ", ".join(f"row[{place}] AS {name}" for place, name in enumerate(names))
        return session.run(f"UNWIND $rows AS row WITH {variables} {text}", rows=rows)
    columns = zip(names, zip(*rows, strict=True), strict=True)
    table = pa.table({name: pa.array(values, _COLUMN_TYPES[name]) for name, values in columns})
    return session.run(f"LOAD FROM $rows {text}", rows=table)
