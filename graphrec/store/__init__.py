"""The graph database: one small protocol, for the embedded engine and for Neo4j."""

import os

from graphrec.store.engine import check_engine
from graphrec.store.protocol import Store

DEFAULT_TARGET = "graphrec.db"


def open_store(
    target: str | os.PathLike[str] | None,
    auth: tuple[str, str] | None = None,
    database: str | None = None,
) -> Store:
    """The store at a file path or a Neo4j address. Nothing is created until something is written."""
    named = os.environ.get("GRAPHREC_DB") or os.environ.get("NEO4J_URI")
    place = os.fspath(target or named or DEFAULT_TARGET)
    # Each driver is slow to import, so only the one in use is.
    if "://" in place:
        from graphrec.store.neo4j import Neo4jStore

        return Neo4jStore(place, auth, database)
    check_engine()
    from graphrec.store.embedded import EmbeddedStore

    return EmbeddedStore(place)
