"""The thread that applies live changes when they pause, or when many are waiting."""

import math
import time
from collections.abc import Callable
from threading import Condition, Thread

PAUSE_SECONDS = 0.3
# This much of the journal is applied without a pause. At twice as much, live changes wait for it.
_BACKLOG_BYTES = 4_000_000


class Background:
    """Calls `work(quiet)`. The thread lives only until it has done so for the last change."""

    def __init__(self, work: Callable[[bool], None]) -> None:
        self._work, self._condition = work, Condition()
        self._thread: Thread | None = None
        self._backlog, self._due = 0, math.inf

    def note_change(self, size: int) -> None:
        with self._condition:
            self._backlog += size
            self._due = time.monotonic() + PAUSE_SECONDS
            if not (self._thread and self._thread.is_alive()):
                # Not a daemon, so that a program that just ends leaves one file too.
                self._thread = Thread(target=self._run, name="graphrec journal", daemon=False)
                self._thread.start()
            if self._backlog > _BACKLOG_BYTES:
                self._condition.notify_all()
                self._condition.wait_for(lambda: self._backlog <= 2 * _BACKLOG_BYTES)

    def finish(self) -> bool:
        """Do now what is waiting for a pause, and say whether there was anything."""
        with self._condition:
            if thread := self._thread:
                self._due = -math.inf
                self._condition.notify_all()
        if thread:
            thread.join()
        return thread is not None

    def _run(self) -> None:
        while True:
            with self._condition:
                while self._backlog <= _BACKLOG_BYTES and self._due > (now := time.monotonic()):
                    if self._due == math.inf:
                        self._thread = None
                        return
                    self._condition.wait(self._due - now)
                if quiet := self._backlog <= _BACKLOG_BYTES:
                    self._due = math.inf
                self._backlog = 0
                self._condition.notify_all()
            try:
                self._work(quiet)
            except BaseException:
                with self._condition:
                    self._thread, self._backlog = None, 0
                    self._condition.notify_all()
                raise
