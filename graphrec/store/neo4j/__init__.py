"""The Neo4j store, through the official driver."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import neo4j

from graphrec.errors import GraphrecError
from graphrec.store import migrations
from graphrec.store.changes import Change
from graphrec.store.live import apply_changes
from graphrec.store.neo4j import indexes
from graphrec.store.neo4j.attached import open_session
from graphrec.store.neo4j.server import Server
from graphrec.store.neo4j.session import Neo4jSession
from graphrec.store.neo4j.undo import recover
from graphrec.store.neo4j.writer import LIVE_LOCKS, only_writer, take_locks
from graphrec.store.protocol import Session


class Neo4jStore:
    """Opens sessions for questions, for the one writer, and for live changes."""

    def __init__(self, uri: str, auth: tuple[str, str] | None, database: str | None) -> None:
        self._server, self.address = Server(uri, auth, database), uri

    @contextmanager
    def reading(self) -> Iterator[Neo4jSession]:
        with self._server.translated_errors(), self._server.session(writes=False) as session:
            yield open_session(self._server, session)

    @contextmanager
    def writing(self, *, models_only: bool = False) -> Iterator[Neo4jSession]:
        with self._server.translated_errors():
            session = None
            try:
                with only_writer(self._server, models_only) as writer:
                    session = open_session(self._server, writer)
                    recover(session)
                    migrations.upgrade(session)
                    yield session
            except GraphrecError:
                self._leave_no_trace(session)
                raise
            self._leave_no_trace(session)

    def _leave_no_trace(self, session: Neo4jSession | None) -> None:
        if session and session.header is None and not session.partly_loaded:
            indexes.drop(self._server, indexes.FOR_LOCKS)

    def live(self, prepare: Callable[[Session], Sequence[Change]]) -> None:
        def attempt(transaction: neo4j.Transaction) -> bool:
            take_locks(transaction, LIVE_LOCKS)
            session = open_session(self._server, transaction)
            if not session.partly_loaded:
                apply_changes(session, prepare(session))
            return not session.partly_loaded

        with self._server.translated_errors():
            while not self._server.retried(lambda: self._server.transaction(attempt)):
                with self.writing():  # Undoes the load that was cut short.
                    pass

    def stamp(self) -> object:
        return None

    def changes_since(self, version: str) -> tuple[list[Change], str] | None:
        return None

    def close(self) -> None:
        self._server.close()
