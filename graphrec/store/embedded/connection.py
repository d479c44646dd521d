"""Running statements in LadybugDB, on the graph or on a writer's working copy."""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, ClassVar

import ladybug
import pandas as pd

from graphrec.core.ratings import Ratings
from graphrec.errors import StoreError
from graphrec.store.embedded.files import execute
from graphrec.store.embedded.read_only import reading_only
from graphrec.store.embedded.working_copy import WorkingCopy
from graphrec.store.library import Dialect, trace
from graphrec.store.protocol import Row, Session
from graphrec.store.records import Header, ModelRecord


@dataclass
class Snapshot:
    """The graph as it was opened, and those facts about it that every question needs."""

    database: ladybug.Database
    header: Header
    version: str  # See journal.py.
    verify: Callable[[], None]  # Raises if the file is damaged.
    models: list[ModelRecord] | None = None


def read_header(connection: ladybug.Connection, address: str) -> tuple[Header, str]:
    """The graph's header, and its version if it has one."""
    try:
        result: Any = connection.execute("MATCH (g:Graphrec) RETURN g")
        ((node,),) = result.get_all()
        return Header.from_properties(node), node.get("version") or ""
    except (RuntimeError, ValueError, KeyError, TypeError) as error:
        raise StoreError(
            f"{address} is a database that graphrec did not make, or is damaged. Check --db."
        ) from error


class EmbeddedConnection(Session):
    dialect: ClassVar[Dialect] = "embedded"
    must_compact = False  # Whether to publish a new file, which holds no deleted data.

    def __init__(self, address: str, cleanup: ExitStack, copy: WorkingCopy | None = None) -> None:
        self.address, self.header, self.version = address, None, ""
        self._cleanup, self._copy = cleanup, copy
        self._snapshot: Snapshot | None = None
        self._kept_models: list[ModelRecord] | None = None

    @property
    def writes(self) -> bool:
        """Whether this session came from `Store.writing`."""
        return self._copy is not None

    def read(self, snapshot: Snapshot) -> None:
        """Run statements on the graph as it was opened."""
        self.use(self._cleanup.enter_context(ladybug.Connection(snapshot.database)), snapshot)
        self._snapshot = snapshot

    def use(self, connection: ladybug.Connection, snapshot: Snapshot) -> None:
        """Run statements on a connection to the graph as this snapshot has it."""
        self._connection, self.header, self.version = connection, snapshot.header, snapshot.version

    def ratings(self, also: Collection[str] = ()) -> Ratings:
        if self._snapshot and not self.writes:  # A writer has checked the file already.
            self._snapshot.verify()
        return super().ratings(also)

    def keep_only_models(self) -> None:
        """Let go of the database. From now on the session has only its header and its models."""
        self._kept_models, self._snapshot = self.models(), None
        del self._connection

    def models(self) -> list[ModelRecord]:
        if self._kept_models is not None:
            return self._kept_models
        if self._snapshot is None:
            return super().models()
        if self._snapshot.models is None:
            self._snapshot.models = super().models()
        return self._snapshot.models

    def rows(self, text: str, parameters: dict[str, Any]) -> list[Row]:
        return list(execute(self._connection, text, parameters).get_all())

    def query(self, text: str, parameters: dict[str, Any]) -> pd.DataFrame:
        self.start_writing(1_000_000)
        result = execute(self._connection, text if self.writes else reading_only(text), parameters)
        return pd.DataFrame(result.get_all(), columns=result.get_column_names())

    def _columns(self, text: str) -> list[Any]:
        """The result as arrays. It must hold no nulls, as this fast way returns strays for them."""
        trace(text, {})
        try:
            table = self._connection.query_as_arrow(text, 1 << 20).get_as_arrow()
        except RuntimeError as error:
            raise StoreError(" ".join(str(error).split())) from error
        return [column.to_numpy() for column in table.columns]

    def start_writing(self, rows: int) -> None:
        """In a writing session, move from the original to its copy."""
        if self._copy is None:
            return
        # A database stays open while any connection does, and two writers on a file corrupt it.
        if self._copy.started:
            self._cleanup.close()
        database = self._copy.with_room(rows)
        self._cleanup.close()
        self._snapshot = None
        self._connection = self._cleanup.enter_context(ladybug.Connection(database))
        # With the cache on, the third COPY of an Arrow table crashes the process.
        self.rows("CALL enable_cached_prepared_statement='none'", {})

    def drop_all(self) -> None:
        assert self._copy
        self._copy.remove_original = True
