"""Our indexes and constraints. Only missing ones are created, as that needs the architect role."""

from collections.abc import Mapping
from contextlib import suppress

import neo4j

from graphrec.store.neo4j.server import NO_TIMEOUT, Server
from graphrec.store.schema import MARKERS

FOR_LOCKS = {"graphrec_lock": "FOR (n:GraphrecLock) REQUIRE n.name IS UNIQUE"}
FOR_MODELS = {
    "graphrec_model": f"FOR (n:{MARKERS['Model']}) REQUIRE n.name IS UNIQUE",
    "graphrec_cluster": f"FOR (n:{MARKERS['Cluster']}) REQUIRE n.id IS UNIQUE",
}
FOR_LOADED_DATA = FOR_MODELS | {
    "graphrec_user": f"FOR (n:{MARKERS['User']}) REQUIRE n.id IS UNIQUE",
    "graphrec_item": f"FOR (n:{MARKERS['Item']}) REQUIRE n.id IS UNIQUE",
    "graphrec_revision": f"FOR (n:{MARKERS['User']}) ON (n._revision)",
    "graphrec_popularity": f"FOR (n:{MARKERS['Item']}) ON (n.count)",
    # For people's own queries, which say :User and :Item and not the markers.
    "graphrec_user_id": "FOR (n:User) ON (n.id)",
    "graphrec_item_id": "FOR (n:Item) ON (n.id)",
}
# Their own index on the same property serves as well, and would stop ours from being created.
_SHARED = {("User", "id"): "graphrec_user_id", ("Item", "id"): "graphrec_item_id"}
_DROP_SECONDS = 2


def existing(server: Server) -> set[str]:
    """The names of the indexes in place. A constraint's index has the constraint's name."""
    rows = _run(server, "SHOW RANGE INDEXES YIELD name, labelsOrTypes, properties")
    return {_SHARED.get((*labels, *keys), name) for name, labels, keys in rows}


def create(server: Server, wanted: Mapping[str, str]) -> None:
    """Create those that are missing."""
    present = existing(server)
    for name, definition in wanted.items():
        if name not in present:
            _run(server, f"CREATE {_kind(definition)} {name} IF NOT EXISTS {definition}")


def drop(server: Server, unwanted: Mapping[str, str]) -> None:
    """Drop them, but not if the role forbids it or another writer is already using one."""
    with suppress(neo4j.exceptions.ClientError):
        for name, definition in unwanted.items():
            _run(server, f"DROP {_kind(definition)} {name} IF EXISTS", _DROP_SECONDS)


def _kind(definition: str) -> str:
    return "CONSTRAINT" if "REQUIRE" in definition else "INDEX"


def _run(server: Server, text: str, timeout: float = NO_TIMEOUT) -> list[neo4j.Record]:
    """Each of these statements can safely run twice."""
    with server.session(writes=True) as session:
        return server.retried(lambda: list(session.run(neo4j.Query(text, timeout=timeout))))
