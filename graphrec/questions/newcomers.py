"""Who came after a model of edges between users was built."""

from graphrec.core.edges import EDGE_TYPES, TRUSTS
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord


def newcomers(session: Session, record: ModelRecord, only: str | None = None) -> list[str]:
    """Those whose ratings changed since the build, and for whom it has no edge."""
    header, edge_type = session.require_data(), EDGE_TYPES[record.scoring.edge_type]
    if edge_type.target != "User" or not session.changes_since(record):
        return []
    edge = f"-[e:{edge_type.name} {{build: $build}}]-"
    # Where nobody noted whose ratings changed, anyone's may have.
    noted = not header.attachment and header.format > 1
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
