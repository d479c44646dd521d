"""Live changes to an embedded graph: appended to the engine's log, and folded into the file."""

import tempfile
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Lock, Timer
from typing import Any

from graphrec.errors import GraphrecError, StoreError
from graphrec.store.embedded.files import beside, changing_in_place, execute, locked, size_of
from graphrec.store.embedded.session import EmbeddedSession
from graphrec.store.protocol import Result, Session

# Folding takes longer than a change, so in a burst of them it waits for this long a pause.
_PAUSE_SECONDS = 0.3
# Every open replays the log, so each time that it grows by this much it is folded regardless.
_STEP_BYTES = 64_000
_PATIENCE_SECONDS = 0.5  # For readers to leave.

_Job = tuple[Callable[[Session], Any], Future[Any]]


class Log:
    def __init__(self, database: Path, address: str) -> None:
        self.path, self._database, self._address = beside(database, ".wal"), database, address
        self._waiting: deque[_Job] = deque()
        self._turn, self._last_change = Lock(), -_PAUSE_SECONDS
        self._timer: Timer | None = None

    def append(self, change: Callable[[Session], Result]) -> Result:
        """Opening costs more than a change, so one thread makes those of all who are waiting."""
        job = change, Future[Result]()
        self._waiting.append(job)
        with self._turn:
            try:
                while not job[1].done():
                    self._append_waiting()
            finally:
                if job in self._waiting:
                    self._waiting.remove(job)
        return job[1].result()

    def _append_waiting(self) -> None:
        with (
            locked(self._database, "ratings"),
            locked(self._database, "gate"),
            ExitStack() as cleanup,
        ):
            session, before = EmbeddedSession(self._address, cleanup), size_of(self.path)
            if not size_of(self._database):
                session.require_data()
            self.recover()
            self._check_room()
            session.use(cleanup.enter_context(changing_in_place(self._database)))
            for _ in range(len(self._waiting)):
                change, outcome = self._waiting[0]
                self._commit(session, change, outcome)
                self._waiting.popleft()
                if isinstance(outcome.exception(), StoreError):
                    break  # Half of it may be in the log, which only the next open cuts off.
            overdue = size_of(self.path) // _STEP_BYTES > before // _STEP_BYTES
            if overdue or time.monotonic() - self._last_change > _PAUSE_SECONDS:
                # The changes are safe in the log by now, so a full disk here is no failure.
                with (
                    locked(self._database, "readers", seconds=_PATIENCE_SECONDS * overdue) as alone,
                    suppress(StoreError),
                ):
                    if alone:
                        session.rows("CHECKPOINT", {})
        self._last_change = time.monotonic()
        self._fold_later()

    def _check_room(self) -> None:
        """The engine ends the whole process if it cannot write to its log."""
        with tempfile.TemporaryFile(dir=self._database.parent) as probe:
            probe.write(bytes(2 * _STEP_BYTES))
            probe.flush()

    def _commit(
        self, session: EmbeddedSession, change: Callable[[Session], Any], outcome: Future[Any]
    ) -> None:
        header = session.header
        session.rows("BEGIN TRANSACTION", {})
        try:
            result = change(session)
            session.rows("COMMIT", {})
        except GraphrecError as error:
            with suppress(StoreError):  # After an error of its own the engine has rolled back.
                session.rows("ROLLBACK", {})
            session.header = header
            outcome.set_exception(error)
        else:
            outcome.set_result(result)

    def _fold_later(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = Timer(_PAUSE_SECONDS, self._fold_if_possible) if self.path.exists() else None
        if self._timer:
            self._timer.daemon = False  # So that a program that just ends leaves one file too.
            self._timer.start()

    def _fold_if_possible(self) -> None:
        with suppress(OSError, StoreError), locked(self._database, "gate"):
            self.fold(_PATIENCE_SECONDS)

    def recover(self) -> None:
        """Finish a fold that was cut short, which only a writer can. Hold the gate."""
        if any(beside(self._database, end).exists() for end in (".shadow", ".wal.checkpoint")):
            self._fold(None)

    def fold(self, seconds: float | None = None) -> None:
        """Move the log into the file, once the readers have left. Hold the gate."""
        if self.path.exists() and size_of(self._database):
            self._fold(seconds)

    def _fold(self, seconds: float | None) -> None:
        with locked(self._database, "readers", seconds=seconds) as alone:
            if alone:
                with changing_in_place(self._database) as connection:
                    execute(connection, "CHECKPOINT", {})

    def close(self) -> None:
        if timer := self._timer:
            timer.cancel()
            self._timer = None
            self._fold_if_possible()
