"""LadybugDB in one file, shared between threads and processes.

A load or a build works on a copy and renames it over the original, so a kill, a full disk or an
error leaves the old graph whole. Live changes go to the original meanwhile, and a build repeats
on its copy those that it missed.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from graphrec import progress
from graphrec.errors import StoreError
from graphrec.store.embedded.connection import Snapshot
from graphrec.store.embedded.files import (
    SCANNING_BUFFER,
    Draft,
    check_is_graph,
    locked,
    open_database,
    size_of,
)
from graphrec.store.embedded.log import Log
from graphrec.store.embedded.session import EmbeddedSession
from graphrec.store.live import catch_up
from graphrec.store.protocol import Result, Session


class EmbeddedStore:
    def __init__(self, path: str) -> None:
        self.address = path
        self._path = Path(path).expanduser().resolve()
        self._log = Log(self._path, path)
        self._opened: tuple[tuple[int, ...], Snapshot] | None = None

    def _current(self) -> Snapshot:
        """The graph as it is now. An earlier one closes when its last reader ends. Hold the gate."""
        status = self._path.stat()
        version = (status.st_ino, status.st_mtime_ns, size_of(self._log.path))
        if self._opened is None or self._opened[0] != version:
            self._opened = version, self._open()
        return self._opened[1]

    def _open(self, buffer: int | None = None) -> Snapshot:
        self._log.recover()
        try:
            return Snapshot(open_database(self._path, read_only=True, buffer=buffer))
        except RuntimeError as error:
            raise StoreError(
                f"Cannot open {self.address} as a graph: {error} Check --db."
            ) from error

    def _session(self, cleanup: ExitStack, draft: Draft | None = None) -> EmbeddedSession:
        session = EmbeddedSession(self.address, cleanup, draft)
        if size_of(self._path):
            with locked(self._path, "gate"):
                if size_of(self._path):
                    session.read(self._open(SCANNING_BUFFER) if draft else self._current())
                    cleanup.enter_context(locked(self._path, "readers", shared=True))
        return session

    @contextmanager
    def reading(self) -> Iterator[EmbeddedSession]:
        with self._using_the_file(), ExitStack() as cleanup:
            yield self._session(cleanup)

    @contextmanager
    def writing(self, *, models_only: bool = False) -> Iterator[EmbeddedSession]:
        if not self._path.parent.is_dir():
            raise StoreError(
                f"There is no folder {self._path.parent} to keep the graph in. Check --db."
            )
        draft = Draft(self._path)
        with self._using_the_file(), ExitStack() as held, ExitStack() as connections:
            with progress.task("Waiting for another writer"):
                held.enter_context(locked(self._path, "writer"))
                if not models_only:
                    held.enter_context(locked(self._path, "ratings"))
            held.callback(draft.discard)
            session = self._session(connections, draft)
            revision = session.header.revision if session.header else 0
            yield session
            if not draft.started and not draft.remove_original:
                return
            session.finish()
            if models_only:  # Most of the catching up, while live changes can still go on.
                with self.reading() as ahead:
                    revision = self._catch_up(session, ahead, revision)
            draft.save()
            with locked(self._path, "gate"):
                if models_only:
                    with ExitStack() as reading:
                        ahead = EmbeddedSession(self.address, reading)
                        ahead.read(self._current())
                        self._catch_up(session, ahead, revision)
                # The old file's log must never meet the new file.
                self._log.fold()
                self._log.path.unlink(missing_ok=True)
                draft.publish()

    def _catch_up(self, behind: EmbeddedSession, ahead: Session, since: int) -> int:
        if ahead.require_data().revision == since:
            return since
        behind.start_writing(0)
        behind.rows("BEGIN TRANSACTION", {})
        revision = catch_up(behind, ahead, since)
        behind.rows("COMMIT", {})
        behind.finish()
        return revision

    def live(self, change: Callable[[Session], Result]) -> Result:
        with self._using_the_file():
            if not size_of(self._path):
                EmbeddedSession(self.address, ExitStack()).require_data()
            return self._log.append(change)

    @contextmanager
    def _using_the_file(self) -> Iterator[None]:
        """Refuse a file that is no graph, and word the system's errors."""
        try:
            check_is_graph(self._path, self.address)
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot use {self.address}: {error}. The graph is as it was."
            ) from error

    def close(self) -> None:
        self._opened = None
        self._log.close()
