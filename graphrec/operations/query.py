"""The user's own Cypher, when it may change the graph."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphrec.core.edges import RATED
from graphrec.core.events import among_ids
from graphrec.core.merging import differing_entries, differing_events, summarised_again
from graphrec.core.ratings import Ratings
from graphrec.operations.node_statistics import corrections
from graphrec.store.protocol import NodeChanges, Session


def write_query(session: Session, cypher: str, parameters: dict[str, Any]) -> pd.DataFrame:
    """Run Cypher in a writing session, then bring what graphrec derives back in step with it.

    If it changed ratings, events or trust, models become stale and means and counts are mended.
    """
    if session.header is None or session.header.attachment:
        return session.query(cypher, parameters)
    before = _data(session)
    try:
        return session.query(cypher, parameters)
    finally:  # On Neo4j, a query that runs in batches keeps those from before its error.
        if session.rows("MATCH (g:Graphrec) RETURN g.format", {}):
            _record_changes(session, before)


def _data(session: Session) -> Ratings:
    return session.ratings({"times", "trust", "events"})


def _record_changes(session: Session, before: Ratings) -> None:
    header = session.require_data()
    if not header.has_events and session.run("MATCH (:User)-[e:EVENT]->() RETURN 1 LIMIT 1"):
        session.header = header = replace(header, has_events=True)
    after = _data(session)
    renamed = not (before.users.equals(after.users) and before.items.equals(after.items))
    old, new = (
        before.including(after.users, after.items),
        after.including(before.users, before.items),
    )

    with_new_events = differing_events(old, new)
    update = summarised_again(new, with_new_events)
    pairs = np.union1d(differing_entries(old, update.ratings), with_new_events)
    changes = len(pairs) + _trust_changes(before, after) or int(renamed)
    revision = header.revision + changes

    users = new.users.take(np.unique(pairs >> 32)).intersection(after.users)
    nodes = [
        NodeChanges(each.label, each.properties[among_ids(each.properties.index, ids)])
        for each, ids in zip(
            corrections(session, update.ratings), (after.users, after.items), strict=True
        )
    ]
    nodes.append(NodeChanges("User", pd.DataFrame({"_revision": revision}, users)))
    # `loads` moves whatever the query did, so that servers drop what they hold in memory.
    header = replace(header, revision=revision, loads=header.loads + 1)
    session.add(header, nodes, {RATED: update} if update.change_count else {})


def _trust_changes(before: Ratings, after: Ratings) -> int:
    users = before.users.union(after.users)
    old, new = ((side.trust or side.emptied()).including(users, users) for side in (before, after))
    return len(differing_entries(old, new))
