"""The tables of an embedded graph."""

from typing import NamedTuple

from graphrec.core.edges import EDGE_TYPES, EdgeType
from graphrec.core.titles import TITLE_RANK
from graphrec.store.protocol import Session

_TEXT, _WHOLE, _REAL = "STRING", "INT64", "DOUBLE"


class Table(NamedTuple):
    """Its columns' types and, for relationships, their ends. A node's first column is its key."""

    columns: dict[str, str]
    ends: tuple[str, str] | None = None

    def creation(self, name: str) -> str:
        columns = [f"`{column}` {kind}" for column, kind in self.columns.items()]
        if self.ends is None:
            return f"CREATE NODE TABLE {name}({', '.join(columns)}, PRIMARY KEY({next(iter(self.columns))}))"
        return (
            f"CREATE REL TABLE {name}(FROM {self.ends[0]} TO {self.ends[1]}, {', '.join(columns)})"
        )


def _edge_table(edge_type: EdgeType) -> Table:
    columns = {key: _WHOLE if kind is int else _REAL for key, kind in edge_type.properties.items()}
    return Table(columns | {"model": _TEXT, "build": _WHOLE}, (edge_type.source, edge_type.target))


TABLES = {
    "Graphrec": Table({"format": _WHOLE, "settings": _TEXT, "slots": _TEXT}),
    "User": Table({"id": _TEXT, "mean": _REAL, "count": _WHOLE, "_revision": _WHOLE}),
    "Item": Table(
        {"id": _TEXT, "title": _TEXT, "mean": _REAL, "count": _WHOLE, TITLE_RANK: _WHOLE}
    ),
    "Model": Table(
        dict.fromkeys(("name", "method", "parameters", "scoring", "scale", "edges"), _TEXT)
        | {"revision": _WHOLE, "build": _WHOLE, "built_at": _TEXT}
        | {"stated": _TEXT, "ratings": _WHOLE, "place": _WHOLE, "latest_time": _WHOLE}
    ),
    "Cluster": Table({"id": _TEXT, "number": _WHOLE, "model": _TEXT, "build": _WHOLE}),
    "RATED": Table({"rating": _REAL, "timestamp": _WHOLE}, ("User", "Item")),
    "STATES_TRUST": Table({"weight": _REAL, "timestamp": _WHOLE}, ("User", "User")),
    "EVENT": Table(
        {"type": _TEXT, "order_id": _TEXT, "count": _REAL, "timestamp": _WHOLE}, ("User", "Item")
    ),
} | {name: _edge_table(edge_type) for name, edge_type in EDGE_TYPES.items()}


def columns_of(session: Session, table: str) -> list[str]:
    return [name for (name,) in session.rows(f"CALL table_info('{table}') RETURN name", {})]


def create_missing(session: Session) -> None:
    """Create each of the TABLES, and each of their columns, that the file lacks."""
    existing = {name for (name,) in session.rows("CALL show_tables() RETURN name", {})}
    for name, table in TABLES.items():
        if name not in existing:
            session.rows(table.creation(name), {})
            continue
        present = columns_of(session, name)
        for column, kind in table.columns.items():
            if column not in present:
                session.rows(f"ALTER TABLE {name} ADD `{column}` {kind}", {})
