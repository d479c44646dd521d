"""LadybugDB in one file, shared between threads and processes.

A load or a build changes a working copy and renames it over the original, so a kill, a full disk or
an error leaves the old graph whole. A live change is appended to the journal, and applied when a
question needs it. Changes that arrive during a load or a build are replayed on its copy. Once they
pause, a checkpoint moves them into the file and the journal is deleted.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from threading import Thread, Timer, current_thread

from graphrec import progress
from graphrec.errors import StoreError
from graphrec.store import migrations
from graphrec.store.changes import Change
from graphrec.store.embedded import engine_log
from graphrec.store.embedded.compaction import copy_tables
from graphrec.store.embedded.files import (
    GB,
    check_is_graph,
    locked,
    renew_readers_lock,
    size_of,
)
from graphrec.store.embedded.journal import as_line, file_of, new_version
from graphrec.store.embedded.original import Original, set_version
from graphrec.store.embedded.seal import verify
from graphrec.store.embedded.session import EmbeddedSession
from graphrec.store.embedded.working_copy import WorkingCopy
from graphrec.store.live import apply_changes
from graphrec.store.protocol import Session

_SCANNING_BUFFER = GB // 2  # A writer reads the graph through once, so caching it is a waste.
_PAUSE_SECONDS = 0.3  # A pause in live changes this long brings a checkpoint.
# Past this, the next change applies the journal first, which bounds the next question's wait.
_MOST_UNAPPLIED_BYTES = 4_000_000


class EmbeddedStore:
    """A `Store` in a file. Live changes wait for no writer here, so `models_only` has no effect."""

    def __init__(self, path: str) -> None:
        self.address = path
        self._path = Path(path).expanduser().resolve()
        self._original = Original(self._path, path)
        self._journal = self._original.journal
        self._had_data = False
        self._timer: Timer | None = None

    @contextmanager
    def reading(self) -> Iterator[EmbeddedSession]:
        with self._using_the_file(), ExitStack() as cleanup:
            session = EmbeddedSession(self.address, cleanup)
            with self._files() as exists:
                if exists:
                    session.read(self._original.latest())
                    cleanup.enter_context(locked(self._path, "readers", shared=True))
            yield session

    def live(self, prepare: Callable[[Session], Sequence[Change]]) -> None:
        with self._using_the_file(), self._files() as exists, ExitStack() as cleanup:
            session = EmbeddedSession(self.address, cleanup)
            if exists:
                if self._journal.unapplied_bytes(self._version()) > _MOST_UNAPPLIED_BYTES:
                    self._original.catch_up()
                session.read(self._original.snapshot())
            session.require_data()
            if changes := prepare(session):
                batch = as_line(changes)
                unapplied = self._journal.unapplied_bytes(session.version) + len(batch)
                # Refuse now what could not be applied later. The margin is for the journal itself.
                engine_log.check_room_for(self._path, unapplied + len(batch) // 10 + 1000)
                self._journal.append(session.version, batch)
                self._settle_after_a_pause()

    def changes_since(self, version: str) -> tuple[list[Change], str] | None:
        """The live changes after a session's `version`, and the version that they lead to.

        This runs no Cypher and applies nothing. It gives None if the journal cannot tell, as the
        graph has been rewritten or the changes checkpointed: then ask a new session.
        """
        with self._using_the_file(), self._files() as exists:
            if not exists or file_of(stored := self._version()) != file_of(version):
                return None
            if not size_of(self._journal.path):
                return ([], version) if version == stored else None
            with suppress(StoreError):
                return self._journal.read(version)
            return None

    def _version(self) -> str:
        return self._original.snapshot().version

    @contextmanager
    def writing(self, *, models_only: bool = False) -> Iterator[EmbeddedSession]:
        if not self._path.parent.is_dir():
            raise StoreError(
                f"There is no folder {self._path.parent} to keep the graph in. Check --db."
            )
        copy = WorkingCopy(self._path)
        with self._using_the_file(), ExitStack() as held, ExitStack() as connections:
            with progress.task("Waiting for another writer"):
                held.enter_context(locked(self._path, "writer"))
            copy.discard()
            held.callback(copy.discard)
            session = EmbeddedSession(self.address, connections, copy)
            if size_of(self._path):
                self._begin(session, copy, connections)
            else:  # Whatever is left belongs to a graph that was deleted.
                self._delete_side_files()
            migrations.upgrade(session)
            yield session
            if copy.remove_original or copy.started:
                self._publish(session, copy)

    def _begin(self, session: EmbeddedSession, copy: WorkingCopy, connections: ExitStack) -> None:
        # Checked before it is opened, as the engine can crash on a damaged file.
        with ExitStack() as reader:
            with locked(self._path, "files"):
                reader.enter_context(locked(self._path, "readers", shared=True))
            verify(self._path, self.address)
        with locked(self._path, "files"):
            self._original.catch_up()
            engine_log.repair(self._path)
            session.read(self._original.open(_SCANNING_BUFFER))
            copy.log = engine_log.read_log(self._path)
            connections.enter_context(locked(self._path, "readers", shared=True))

    def _publish(self, session: EmbeddedSession, copy: WorkingCopy) -> None:
        session.finish()
        if session.must_compact and not copy.remove_original:
            copy.rewrite(copy_tables)
        with locked(self._path, "files"):
            changes, version = self._journal.read(session.version)
        self._save(session, copy, changes, version)  # Live changes can go on meanwhile.
        with locked(self._path, "files"):
            changes, latest = self._journal.read(version)
            if latest != version:
                self._save(session, copy, changes, latest)
            copy.publish()
            self._had_data = not copy.remove_original
            self._original.drop_snapshot()
            self._delete_side_files()
            renew_readers_lock(self._path)

    def _save(
        self, session: EmbeddedSession, copy: WorkingCopy, changes: list[Change], version: str
    ) -> None:
        """Replay live changes on the copy, and save it under a version of its own."""
        if not copy.remove_original:
            session.start_writing(len(changes))
            apply_changes(session, changes)
            set_version(session, new_version(version))
            session.finish()
            copy.save()

    def _delete_side_files(self) -> None:
        engine_log.delete_log(self._path)
        self._journal.path.unlink(missing_ok=True)

    @contextmanager
    def _files(self) -> Iterator[bool]:
        """Hold the `files` lock if there is a graph, and say whether there is."""
        existed = size_of(self._path) > 0
        with locked(self._path, "files") if existed else nullcontext():
            exists = existed and size_of(self._path) > 0
            if self._had_data and not exists:
                self._original.drop_snapshot()
                raise StoreError(
                    f"The graph's file {self.address} has gone. Put it back, or load the data again."
                )
            self._had_data = exists
            yield exists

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

    def _settle_after_a_pause(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = Timer(_PAUSE_SECONDS, lambda: self._settle(_PAUSE_SECONDS, current_thread()))
        self._timer.daemon = False  # So that a program that just ends leaves one file too.
        self._timer.start()

    def _settle(self, seconds: float, timer: Thread | None) -> None:
        """Leave the graph as one file, if the sessions that are reading end within this time.

        Whatever is left undone, the next session finds in the journal.
        """
        deadline = time.monotonic() + seconds
        with suppress(OSError, StoreError):
            while self._journal.path.exists():
                with self._files() as exists:
                    if not exists or self._timer is not timer:  # A later change has its own timer.
                        return
                    if self._original.has_no_readers() or time.monotonic() >= deadline:
                        self._original.catch_up(settle=True)
                        return
                time.sleep(0.02)

    def close(self) -> None:
        timer, self._timer = self._timer, None
        if timer:
            timer.cancel()
        if self._had_data:
            self._settle(_PAUSE_SECONDS if timer else 0, None)
        self._original.drop_snapshot()
        self._had_data = False
