"""The graph's own file, as opposed to a working copy: opening it with all acknowledged changes."""

import warnings
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import ladybug

from graphrec.errors import StoreError
from graphrec.store.changes import Change
from graphrec.store.embedded import engine_log
from graphrec.store.embedded.connection import Snapshot, read_header
from graphrec.store.embedded.files import beside, flush, locked, open_database, size_of
from graphrec.store.embedded.journal import Journal
from graphrec.store.embedded.seal import first_page, verify
from graphrec.store.embedded.session import EmbeddedSession
from graphrec.store.live import apply_changes

# Every open replays the engine's log, so a longer one is checkpointed if no session is reading.
_LONG_LOG_BYTES = 64_000
# Each time that it doubles, new sessions wait this long at most for the others to end.
_PATIENCE_SECONDS = 0.5


def set_version(session: EmbeddedSession, version: str) -> None:
    if not session.version:
        session.rows("ALTER TABLE Graphrec ADD IF NOT EXISTS version STRING", {})
    session.rows("MATCH (g:Graphrec) SET g.version = $version", {"version": version})


class Original:
    """Every method needs the `files` lock, and a file that exists."""

    def __init__(self, path: Path, address: str) -> None:
        self._path, self._address = path, address
        self._log, self.journal = beside(path, ".wal"), Journal(path)
        self._opened: tuple[object, Snapshot] | None = None

    def snapshot(self) -> Snapshot:
        """The file and the engine's log, which may lack the journal's last changes.

        An earlier snapshot closes when its last session ends.
        """
        if self._opened is None or self._opened[0] != self._signature():
            self._opened = None
            engine_log.repair(self._path)
            self._opened = self._signature(), self.open()
        return self._opened[1]

    def _signature(self) -> object:
        status = self._path.stat()
        return status.st_ino, status.st_mtime_ns, first_page(self._path), size_of(self._log)

    def open(self, buffer: int | None = None) -> Snapshot:
        """Another snapshot like the last, with a buffer of its own."""
        database = open_database(self._path, read_only=True, buffer=buffer)
        with ladybug.Connection(database) as connection:
            header, version = read_header(connection, self._address)
        check = partial(verify, self._path, self._address, self._path.stat().st_ino)
        return Snapshot(database, header, version, check)

    def latest(self) -> Snapshot:
        """The graph with every acknowledged change or, if they cannot be applied, a warning."""
        try:
            self.catch_up()
        except OSError as error:
            warnings.warn(
                f"Answers lack the latest live changes, which are safe in {self.journal.path}. "
                f"They cannot be applied now: {error.strerror or error}.",
                RuntimeWarning,
                stacklevel=1,
            )
        return self.snapshot()

    def catch_up(self, *, settle: bool = False) -> None:
        """Apply the journal's new changes to the engine's log, and checkpoint if that is long.

        With `settle`, checkpoint in any case, unless a session is reading.
        """
        snapshot, before = self.snapshot(), size_of(self._log)
        changes, version = self.journal.read(snapshot.version)
        if not changes and not (settle and self.has_no_readers()):
            return
        engine_log.check_room_for(self._path, self.journal.unapplied_bytes(snapshot.version))
        flush(self.journal.path)  # Its last writer may not have yet, and the log must not be ahead.
        self._opened = None
        with engine_log.appending(self._path) as connection:
            if changes:
                session = EmbeddedSession(self._address, ExitStack())
                session.use(connection, snapshot)
                self._commit(session, changes, version)
            after = size_of(self._log)
            is_long, doubled = after > _LONG_LOG_BYTES, after.bit_length() > before.bit_length()
            if (settle or is_long) and self.has_no_readers(is_long and doubled):
                with suppress(OSError, StoreError):  # The changes are safe, and can be seen.
                    engine_log.checkpoint(self._path, connection)
                    self._trim_journal(version)

    def _commit(self, session: EmbeddedSession, changes: list[Change], version: str) -> None:
        try:
            session.rows("BEGIN TRANSACTION", {})
            apply_changes(session, changes)
            set_version(session, version)
            session.rows("COMMIT", {})
        except StoreError as error:
            raise StoreError(
                f"Cannot apply the live changes in {self.journal.path}: {error} "
                "To go on without them, move the journal away."
            ) from error
        engine_log.seal_log(self._path)

    def has_no_readers(self, patiently: bool = False) -> bool:
        """True stays true while the caller has the `files` lock, which a new session needs."""
        with locked(self._path, "readers", seconds=_PATIENCE_SECONDS * patiently) as alone:
            return alone

    def _trim_journal(self, version: str) -> None:
        with locked(self._path, "writer", seconds=0) as no_writer:
            if no_writer:  # A writer needs the journal for its working copy.
                self.journal.trim(version)

    def drop_snapshot(self) -> None:
        self._opened = None
