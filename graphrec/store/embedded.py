"""LadybugDB in one file.

The file is never changed in place. A writer works on a copy and renames it over the original, so
a kill, a full disk or an error leaves the old graph whole, and readers need no lock.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, ClassVar

import ladybug
import pandas as pd
import pyarrow as pa

from graphrec import progress
from graphrec.data.edges import EDGE_TYPES, Edges, EdgeType, Link
from graphrec.data.ratings import Ratings, Update
from graphrec.errors import StoreError
from graphrec.store.library import Dialect
from graphrec.store.protocol import NodeChanges, Row, Session, cluster_nodes
from graphrec.store.records import Header, ModelRecord

_GB = 1 << 30
_BYTES_PER_ROW = 200
_COLUMN_TYPES = {float: "DOUBLE", int: "INT64"}
_TABLES = (
    "NODE TABLE Graphrec(format INT64 PRIMARY KEY, settings STRING)",
    "NODE TABLE User(id STRING PRIMARY KEY, mean DOUBLE, count INT64)",
    "NODE TABLE Item(id STRING PRIMARY KEY, title STRING, mean DOUBLE, count INT64)",
    "NODE TABLE Model(name STRING PRIMARY KEY, method STRING, parameters STRING, scoring STRING, "
    "scale STRING, edges STRING, revision INT64, build INT64, built_at STRING)",
    "NODE TABLE Cluster(id STRING PRIMARY KEY, number INT64, model STRING, build INT64)",
    "REL TABLE RATED(FROM User TO Item, rating DOUBLE, timestamp INT64)",
    "REL TABLE STATES_TRUST(FROM User TO User, weight DOUBLE, timestamp INT64)",
)


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _open(path: Path, read_only: bool, size: int) -> ladybug.Database:
    """Left to itself the engine reserves terabytes of address space and most of the memory."""
    return ladybug.Database(
        str(path),
        read_only=read_only,
        max_db_size=1 << (2 * size + _GB // 4).bit_length(),
        buffer_pool_size=_GB + 2 * size,
    )


class EmbeddedStore:
    def __init__(self, path: str) -> None:
        self.address = path
        self._path = Path(path).expanduser().resolve()
        self._opened: tuple[tuple[int, int], ladybug.Database] | None = None

    def _current(self) -> ladybug.Database | None:
        """The file as it is now. An earlier version closes when its last reader ends."""
        if not self._path.exists() or (status := self._path.stat()).st_size == 0:
            return None
        version, opened = (status.st_ino, status.st_mtime_ns), self._opened
        if opened is None or opened[0] != version:
            try:
                self._opened = opened = (version, _open(self._path, True, status.st_size))
            except RuntimeError as error:
                raise StoreError(
                    f"Cannot open {self.address} as a graph: {error} Check --db."
                ) from error
        return opened[1]

    @contextmanager
    def reading(self) -> Iterator["EmbeddedSession"]:
        with self._translated_errors(), ExitStack() as cleanup:
            yield EmbeddedSession(self._current(), self.address, cleanup, None)

    @contextmanager
    def writing(self) -> Iterator["EmbeddedSession"]:
        from filelock import FileLock  # Slow to import, and readers never need it.

        if not self._path.parent.is_dir():
            raise StoreError(
                f"There is no folder {self._path.parent} to keep the graph in. Check --db."
            )
        draft = _Draft(self._path)
        with self._translated_errors(), ExitStack() as cleanup:
            with progress.task("Waiting for another writer"):
                cleanup.enter_context(FileLock(f"{self._path}.lock"))
            cleanup.callback(draft.discard)
            with ExitStack() as connections:
                yield EmbeddedSession(self._current(), self.address, connections, draft)
            draft.publish()

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot use {self.address}: {error}. The graph is as it was."
            ) from error

    def close(self) -> None:
        self._opened = None


class _Draft:
    """The copy that a writer changes."""

    def __init__(self, original: Path) -> None:
        self._original, self._path = original, original.with_name(f"{original.name}.draft")
        self._database: ladybug.Database | None = None
        self._room = 0
        self.remove_original = False

    def with_room(self, rows: int) -> ladybug.Database:
        """The copy, opened or reopened so as to hold about `rows` more nodes or edges."""
        if self._database is None:
            self._copy()
        needed = _size(self._path) + _BYTES_PER_ROW * rows
        if self._database is None or needed > self._room:
            self._close()
            self._room = needed + _GB // 16
            try:
                self._database = _open(self._path, False, self._room)
            except RuntimeError as error:
                raise OSError(str(error)) from error
        return self._database

    def _copy(self) -> None:
        if Path(f"{self._original}.wal").exists():
            raise StoreError(
                f"Another program is writing to {self._original}. Close it and try again."
            )
        self.discard()
        if _size(self._original):
            shutil.copy(self._original, self._path)

    def _close(self) -> None:
        if self._database:
            with ladybug.Connection(self._database) as connection:
                _execute(connection, "CHECKPOINT", {})
            self._database.close()

    def publish(self) -> None:
        if self.remove_original:
            self._original.unlink(missing_ok=True)
        elif self._database:
            self._close()
            _flush(self._path)
            self._path.replace(self._original)
            _flush(self._original.parent)

    def discard(self) -> None:
        if self._database:
            self._database.close()
        for suffix in ("", ".wal", ".wal.checkpoint", ".shadow", ".tmp"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _execute(connection: ladybug.Connection, text: str, parameters: dict[str, Any]) -> Any:
    try:
        result = connection.execute(text, parameters)
    except RuntimeError as error:
        advice = " Give --write to change the graph." if "read-only" in str(error) else ""
        raise StoreError(f"{' '.join(str(error).split())}{advice}") from error
    return result[-1] if isinstance(result, list) else result


class EmbeddedSession(Session):
    dialect: ClassVar[Dialect] = "embedded"

    def __init__(
        self,
        database: ladybug.Database | None,
        address: str,
        cleanup: ExitStack,
        draft: _Draft | None,
    ) -> None:
        self._cleanup, self._draft, self.header = cleanup, draft, None
        if database is not None:
            self._connection = cleanup.enter_context(ladybug.Connection(database))
            try:
                ((node,),) = self.rows("MATCH (g:Graphrec) RETURN g", {})
            except (StoreError, ValueError) as error:
                raise StoreError(
                    f"{address} is a database that graphrec did not make. Check --db."
                ) from error
            self.header = Header.from_properties(node)

    def rows(self, text: str, parameters: dict[str, Any]) -> list[Row]:
        return list(_execute(self._connection, text, parameters).get_all())

    def query(self, text: str, parameters: dict[str, Any]) -> pd.DataFrame:
        self._start_writing(1_000_000)
        result = _execute(self._connection, text, parameters)
        return pd.DataFrame(result.get_all(), columns=result.get_column_names())

    def _frame(self, text: str) -> pd.DataFrame:
        # Not query_as_arrow: it is faster, but returns stray values in place of nulls.
        table = _execute(self._connection, text, {}).get_as_arrow(1 << 20)
        frame: pd.DataFrame = table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
        return frame

    def _link_rows(self, link: Link) -> pd.DataFrame:
        return self._frame(
            f"MATCH (a)-[r:{link.name}]->(b) "
            f"RETURN a.id AS user, b.id AS item, r.{link.value} AS rating, r.timestamp AS timestamp"
        )

    def _edge_rows(self, edge_type: EdgeType, build: int) -> pd.DataFrame:
        columns = "".join(f", coalesce(e.{key}, 0) AS `{key}`" for key in edge_type.properties)
        return self._frame(
            f"MATCH (a)-[e:{edge_type.name} {{build: {build:d}}}]->(b) "
            f"RETURN a.id AS source, b.id AS target{columns}"
        )

    def _start_writing(self, rows: int) -> None:
        """In a writing session, move from the original to its copy."""
        if self._draft is not None:
            # A database stays open while any connection does, and two on one file corrupt it.
            self._cleanup.close()
            self._connection = self._cleanup.enter_context(
                ladybug.Connection(self._draft.with_room(rows))
            )
            # With the cache on, the third COPY of an Arrow table crashes the process.
            self.rows("CALL enable_cached_prepared_statement='none'", {})

    def _load(self, text: str, frame: pd.DataFrame) -> None:
        if len(frame):
            # After an empty Arrow chunk the engine silently drops up to 2,048 rows.
            table = pa.Table.from_pandas(frame, preserve_index=False).combine_chunks()
            self.rows(text, {"rows": table})

    def add(
        self, header: Header, nodes: Sequence[NodeChanges], updates: dict[Link, Update]
    ) -> None:
        links = sum(len(update.ratings) for update in updates.values())
        self._start_writing(links + sum(changes.properties.size for changes in nodes))
        if self.header is None:
            for table in _TABLES:
                self.rows(f"CREATE {table}", {})
            for edge_type in EDGE_TYPES.values():
                self._create_edge_table(edge_type.name, edge_type)
        self.rows(
            "MERGE (g:Graphrec {format: $format}) SET g.settings = $settings",
            header.to_properties(),
        )
        self.header = header
        with progress.task("Writing ratings"):
            for changes in nodes:
                self._put_nodes(changes)
            for link, update in updates.items():
                self._put_links(link, update)

    def _put_links(self, link: Link, update: Update) -> None:
        rows = update.ratings.to_frame().reindex(columns=["user", "item", "rating", "timestamp"])
        rows = rows.astype({"timestamp": "Int64"})
        self._load(
            f"LOAD FROM $rows MATCH (:User {{id: user}})-[r:{link.name}]->(:{link.target} {{id: item}}) "
            f"SET r.{link.value} = rating, r.timestamp = timestamp",
            rows[update.changed],
        )
        self._load(f"COPY {link.name} FROM $rows", rows[update.added])

    def _put_nodes(self, changes: NodeChanges) -> None:
        label, properties = changes.label, changes.properties
        if not len(properties):
            return
        # Property names hold only word characters: see `read_catalogue`.
        names = [f"`{name}`" for name in properties.columns]
        for name in names:
            self.rows(f"ALTER TABLE {label} ADD IF NOT EXISTS {name} STRING", {})
        rows = properties.set_axis([f"p{number}" for number in range(len(names))], axis=1)
        rows = rows.rename_axis("key").reset_index()
        # A COPY that meets a known key damages the index.
        known = rows["key"].isin(self.ids(label))
        if names:
            settings = ", ".join(f"n.{name} = p{number}" for number, name in enumerate(names))
            self._load(f"LOAD FROM $rows MATCH (n:{label} {{id: key}}) SET {settings}", rows[known])
        self._load(f"COPY {label}({', '.join(['id', *names])}) FROM $rows", rows[~known])

    def _create_edge_table(self, name: str, edge_type: EdgeType) -> None:
        columns = "".join(
            f"{key} {_COLUMN_TYPES[kind]}, " for key, kind in edge_type.properties.items()
        )
        ends = f"FROM {edge_type.source} TO {edge_type.target}"
        self.rows(
            f"CREATE REL TABLE IF NOT EXISTS {name}({ends}, {columns}model STRING, build INT64)", {}
        )

    def put_model(self, record: ModelRecord, edge_sets: Sequence[Edges], ratings: Ratings) -> None:
        self._start_writing(sum(map(len, edge_sets)))
        with progress.task("Writing edges"):
            for old in self.models():
                if old.name == record.name:
                    self.drop_model(old)
            self._put_nodes(cluster_nodes(record, edge_sets, ratings))
            for edges in edge_sets:
                self._create_edge_table(edges.type.name, edges.type)
                rows = edges.to_frame(ratings, record.build).assign(
                    model=record.name, build=record.build
                )
                self._load(
                    f"COPY {edges.type.name}({', '.join(rows.columns[2:])}) FROM $rows", rows
                )
        properties = record.to_properties()
        self.rows(
            f"CREATE (:Model {{{', '.join(f'{key}: ${key}' for key in properties)}}})", properties
        )

    def drop_model(self, record: ModelRecord) -> None:
        self._start_writing(0)
        self.rows("MATCH (m:Model {name: $name}) DELETE m", {"name": record.name})
        # Copying the other models' edges to a new table is several times faster than DELETE.
        for name in record.edges:
            self._create_edge_table("Survivors", EDGE_TYPES[name])
            columns = ", ".join(
                f"e.{key}" for key in (*EDGE_TYPES[name].properties, "model", "build")
            )
            self.rows(
                f"COPY Survivors FROM (MATCH (a)-[e:{name}]->(b) "
                f"WHERE e.build IS NULL OR e.build <> $build RETURN a.id, b.id, {columns})",
                {"build": record.build},
            )
            self.rows(f"DROP TABLE {name}", {})
            self.rows(f"ALTER TABLE Survivors RENAME TO {name}", {})
        self.rows("MATCH (c:Cluster {build: $build}) DETACH DELETE c", {"build": record.build})
        self.rows("CHECKPOINT", {})

    def drop_user(self, user: str) -> None:
        self._start_writing(0)
        self.rows("MATCH (u:User {id: $user}) DETACH DELETE u", {"user": user})

    def drop_all(self) -> None:
        assert self._draft
        self._draft.remove_original = True
