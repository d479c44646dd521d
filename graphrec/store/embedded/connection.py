"""Running statements in LadybugDB, on the graph or on a writer's working copy."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, ClassVar

import ladybug
import pandas as pd

from graphrec.errors import StoreError
from graphrec.store.embedded.files import Draft, execute
from graphrec.store.library import Dialect
from graphrec.store.protocol import Row, Session
from graphrec.store.records import Header, ModelRecord


@dataclass
class Snapshot:
    """The graph as it was opened, and those answers about it that every question needs."""

    database: ladybug.Database
    header: Header | None = None
    models: list[ModelRecord] | None = None


class EmbeddedConnection(Session):
    dialect: ClassVar[Dialect] = "embedded"

    def __init__(self, address: str, cleanup: ExitStack, draft: Draft | None = None) -> None:
        self.address, self.header = address, None
        self._cleanup, self._draft = cleanup, draft
        self._snapshot: Snapshot | None = None

    def read(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self.use(self._cleanup.enter_context(ladybug.Connection(snapshot.database)))
        snapshot.header = self.header

    def use(self, connection: ladybug.Connection) -> None:
        self._connection = connection
        self.header = self._snapshot.header if self._snapshot else None
        if self.header is None:
            try:
                ((node,),) = self.rows("MATCH (g:Graphrec) RETURN g", {})
            except (StoreError, ValueError) as error:
                raise StoreError(
                    f"{self.address} is a database that graphrec did not make. Check --db."
                ) from error
            self.header = Header.from_properties(node)

    def models(self) -> list[ModelRecord]:
        if self._snapshot is None:
            return super().models()
        if self._snapshot.models is None:
            self._snapshot.models = super().models()
        return self._snapshot.models

    def rows(self, text: str, parameters: dict[str, Any]) -> list[Row]:
        return list(execute(self._connection, text, parameters).get_all())

    def query(self, text: str, parameters: dict[str, Any]) -> pd.DataFrame:
        self.start_writing(1_000_000)
        result = execute(self._connection, text, parameters)
        return pd.DataFrame(result.get_all(), columns=result.get_column_names())

    def _columns(self, text: str) -> list[Any]:
        """The result as arrays. It must hold no nulls, as this fast way returns strays for them."""
        try:
            table = self._connection.query_as_arrow(text, 1 << 20).get_as_arrow()
        except RuntimeError as error:
            raise StoreError(" ".join(str(error).split())) from error
        return [column.to_numpy() for column in table.columns]

    def start_writing(self, rows: int) -> None:
        """In a writing session, move from the original to its copy."""
        if self._draft is None:
            return
        # A database stays open while any connection does, and two writers on a file corrupt it.
        if self._draft.started:
            self._cleanup.close()
        database = self._draft.with_room(rows)
        self._cleanup.close()
        self._snapshot = None
        self._connection = self._cleanup.enter_context(ladybug.Connection(database))
        # With the cache on, the third COPY of an Arrow table crashes the process.
        self.rows("CALL enable_cached_prepared_statement='none'", {})

    def drop_all(self) -> None:
        assert self._draft
        self._draft.remove_original = True
