"""Copying a graph into a new file, which is the only way to be rid of deleted bytes.

The engine leaves deleted values in free pages, dictionaries and indexes.
"""

from collections.abc import Iterator
from typing import Any

import ladybug
import pyarrow as pa

from graphrec.store.schema import quote

_ROWS_PER_COPY = 3_000_000


def copy_tables(source: ladybug.Connection, target: ladybug.Connection) -> None:
    """Copy every table into an empty database, those made by the user's own queries too."""
    # With the cache on, the third COPY of an Arrow table crashes the process.
    target.execute("CALL enable_cached_prepared_statement='none'")
    tables = _rows(source, "CALL show_tables() RETURN name, type ORDER BY type, name")
    for name, kind in tables:  # Nodes come first.
        info = _rows(source, f"CALL table_info({_literal(name)}) RETURN *")
        # A SERIAL column would be numbered afresh, so it is copied as plain integers.
        columns = [f"{quote(row[1])} {'INT64' if row[2] == 'SERIAL' else row[2]}" for row in info]
        values = [f"n.{quote(row[1])}" for row in info]
        if kind == "NODE":
            (key,) = (quote(row[1]) for row in info if row[4])
            definition = ", ".join([*columns, f"PRIMARY KEY({key})"])
            target.execute(f"CREATE NODE TABLE {quote(name)}({definition})")
            query = f"MATCH (n:{quote(name)}) RETURN {', '.join(values)}"
            _copy(target, quote(name), "", _table(source, query))
        else:
            _copy_relationships(source, target, name, columns, values)
    target.execute("CHECKPOINT")


def _copy_relationships(
    source: ladybug.Connection,
    target: ladybug.Connection,
    name: str,
    columns: list[str],
    values: list[str],
) -> None:
    connections = _rows(source, f"CALL show_connection({_literal(name)}) RETURN *")
    ends = [f"FROM {quote(start)} TO {quote(end)}" for start, end, *_ in connections]
    target.execute(f"CREATE REL TABLE {quote(name)}({', '.join(ends + columns)})")
    for start, end, start_key, end_key in connections:
        match = f"MATCH (a:{quote(start)})-[n:{quote(name)}]->(b:{quote(end)})"
        wanted = ", ".join([f"a.{quote(start_key)}", f"b.{quote(end_key)}", *values])
        options = f"(from={_literal(start)}, to={_literal(end)})"
        for part in _parts(source, match):
            _copy(target, quote(name), options, _table(source, f"{match} {part} RETURN {wanted}"))


def _parts(source: ladybug.Connection, match: str) -> Iterator[str]:
    """Conditions that cut the relationships, by their start nodes, into parts that fit in memory."""
    first = size = 0
    for offset, count in sorted(_rows(source, f"{match} RETURN offset(id(a)), count(*)")):
        size += count
        if size >= _ROWS_PER_COPY:
            yield f"WHERE offset(id(a)) >= {first} AND offset(id(a)) <= {offset}"
            first, size = offset + 1, 0
    if size:
        yield f"WHERE offset(id(a)) >= {first}"


def _copy(target: ladybug.Connection, table: str, options: str, rows: pa.Table) -> None:
    if len(rows):
        # After an empty Arrow chunk the engine silently drops up to 2,048 rows.
        rows = rows.rename_columns([f"c{number}" for number in range(rows.num_columns)])
        target.execute(f"COPY {table} FROM $rows {options}", {"rows": rows.combine_chunks()})


def _table(source: ladybug.Connection, query: str) -> pa.Table:
    result: Any = source.execute(query)
    return result.get_as_arrow(1 << 20)


def _rows(source: ladybug.Connection, query: str) -> list[Any]:
    result: Any = source.execute(query)
    return list(result.get_all())


def _literal(name: str) -> str:
    """A table's name as a string, where the engine takes no parameter."""
    return "'" + name.replace("\\", "\\\\").replace("'", "\\'") + "'"
