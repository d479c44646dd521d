"""LadybugDB in one file, shared between threads and processes.

A load or a build changes a working copy and renames it over the original, so a kill, a full disk or
an error leaves the old graph whole. A live change is appended to the journal, and applied when a
question needs it. Changes that arrive during a load or a build are replayed on its copy. Once they
pause, a checkpoint moves them into the file and the journal is deleted.
"""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from graphrec import progress
from graphrec.errors import StoreError
from graphrec.store import migrations
from graphrec.store.changes import Change
from graphrec.store.embedded import engine_log
from graphrec.store.embedded.background import PAUSE_SECONDS, Background
from graphrec.store.embedded.compaction import copy_tables
from graphrec.store.embedded.files import (
    GB,
    check_is_graph,
    flush,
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


class _Known(NamedTuple):
    """What a live change needs of the graph. It holds while the file and the journal's head do."""

    inode: int
    head: bytes
    version: str
    session: Session  # Closed, but it remembers the header and the models.


class EmbeddedStore:
    """A `Store` in a file. Live changes wait for no writer here, so `models_only` has no effect."""

    def __init__(self, path: str) -> None:
        self.address = path
        self._path = Path(path).expanduser().resolve()
        self._original = Original(self._path, path)
        self._journal = self._original.journal
        self._background = Background(self._tidy)
        self._known: _Known | None = None
        self._had_data = False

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
        with self._using_the_file():
            size = self._append_at_once(prepare) or self._append(prepare)
        if size:
            self._background.note_change(size)

    def _append_at_once(self, prepare: Callable[[Session], Sequence[Change]]) -> int:
        """In a burst, append without the `files` lock. Gives the batch's size, or 0 if it cannot."""
        if not (known := self._still_known()) or not (changes := prepare(known.session)):
            return 0
        batch = as_line(changes)
        needed = engine_log.room_for(size_of(self._journal.path) + 2 * len(batch))
        if shutil.disk_usage(self._path.parent).free < 2 * needed:
            return 0
        return len(batch) * self._journal.append(known.head, batch)

    def _append(self, prepare: Callable[[Session], Sequence[Change]]) -> int:
        with self._files() as exists:
            session = self._description() if exists else EmbeddedSession(self.address, ExitStack())
            session.require_data()
            if not (changes := prepare(session)):
                return 0
            batch = as_line(changes)
            unapplied = self._journal.unapplied_bytes(session.version) + len(batch)
            # Refuse now what could not be applied later. The margin is for the journal itself.
            engine_log.check_room_for(self._path, unapplied + len(batch) // 10 + 1000)
            self._journal.append(self._journal.start(session.version), batch)
            self._remember(session)
            return len(batch)

    def _description(self) -> EmbeddedSession:
        with ExitStack() as cleanup:
            session = EmbeddedSession(self.address, cleanup)
            session.read(self._original.snapshot())
            session.keep_only_models()
        return session

    def _remember(self, session: EmbeddedSession) -> None:
        head = self._journal.head()
        known = _Known(self._path.stat().st_ino, head, session.version, session)
        self._known = known if head else None

    def _still_known(self) -> _Known | None:
        with suppress(FileNotFoundError):
            now = self._path.stat().st_ino, self._journal.head()
            if (known := self._known) and (known.inode, known.head) == now:
                return known
        return None

    def stamp(self) -> object:
        # The journal comes first, as the file changes before the journal is deleted.
        return _status(self._journal.path), _status(self._path)

    def changes_since(self, version: str) -> tuple[list[Change], str] | None:
        with self._using_the_file():
            if known := self._still_known():
                changes = self._read_since(version, known.version)
                if self._still_known() is known:  # Or it was trimmed meanwhile.
                    return changes
            with self._files() as exists:
                if not exists:
                    return None
                session = self._description()
                self._journal.unapplied_bytes(session.version)  # Raises if it is another's.
                self._remember(session)
                if not self._journal.path.exists():
                    return ([], version) if version == session.version else None
                return self._read_since(version, session.version)

    def _read_since(self, version: str, stored: str) -> tuple[list[Change], str] | None:
        with suppress(StoreError):  # If the journal is damaged, the next session says so.
            if file_of(version) == file_of(stored):
                return self._journal.read(version)
        return None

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
                engine_log.delete_log(self._path)
                self._journal.delete()
            migrations.upgrade(session)
            yield session
            if copy.remove_original or copy.started:
                self._publish(session, copy)
        if self._journal.path.exists():
            self._background.note_change(0)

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
        version = None if copy.remove_original else self._complete(session, copy)
        with locked(self._path, "files"):
            copy.publish()
            self._had_data = version is not None
            self._original.drop_snapshot()
            engine_log.delete_log(self._path)
            renew_readers_lock(self._path)
            if version is None:
                self._journal.delete()
            else:
                self._journal.trim(version)

    def _complete(self, session: EmbeddedSession, copy: WorkingCopy) -> str:
        """Replay the journal on the copy, and save it under a new version, which is returned."""
        if session.must_compact:
            copy.rewrite(copy_tables)
        if session.version:  # Later changes then go to a journal that suits both files.
            with locked(self._path, "files"):
                self._journal.start(session.version)
        changes, version = self._journal.read(session.version)
        if changes:
            flush(self._journal.path)
        session.start_writing(len(changes))
        apply_changes(session, changes)
        set_version(session, version := new_version(version))
        session.finish()
        copy.save()
        return version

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
                f"Cannot use {self.address}: {error.strerror or error}. The graph is as it was."
            ) from error

    def _tidy(self, quiet: bool, seconds: float = PAUSE_SECONDS) -> None:
        """Apply the journal. If it is quiet and readers end within this time, leave one file.

        Whatever is left undone, the next session finds in the journal.
        """
        deadline = time.monotonic() + seconds * quiet
        with suppress(OSError, StoreError):
            while self._journal.path.exists():
                with self._files() as exists:
                    if not exists:
                        return
                    if time.monotonic() >= deadline or self._original.has_no_readers():
                        self._original.catch_up(settle=quiet)
                        return
                time.sleep(0.02)

    def close(self) -> None:
        if not self._background.finish() and self._had_data:
            self._tidy(quiet=True, seconds=0)  # What a killed process left.
        self._original.drop_snapshot()
        self._had_data, self._known = False, None


def _status(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
