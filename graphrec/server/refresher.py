"""Refreshing the models in the background."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable
from threading import Event, Lock, Thread

from graphrec.errors import GraphrecError

QUIET_SECONDS = 2  # Requests that come within this time share one refresh.

_log = logging.getLogger("graphrec.server")


class Refresher:
    """Calls `refresh` on a thread of its own: soon after a request, and `every` so many seconds."""

    def __init__(self, refresh: Callable[[], object], every: float | None = None) -> None:
        self._refresh, self._every = refresh, every
        self._requested, self._stopped, self._started = Event(), Event(), Lock()
        if every:
            self._start()

    def request(self) -> None:
        self._requested.set()
        self._start()

    def stop(self) -> None:
        self._stopped.set()
        self._requested.set()

    def _start(self) -> None:
        if self._started.acquire(blocking=False):
            Thread(target=self._run, name="refresh", daemon=True).start()

    def _run(self) -> None:
        while True:
            requested = self._requested.wait(self._every)
            if self._stopped.wait(QUIET_SECONDS if requested else 0):
                return
            self._requested.clear()
            try:
                self._refresh()
            except (GraphrecError, OSError) as error:
                _log.error("The refresh failed: %s", error)


class ProcessRefresher(Refresher):
    """Runs `graphrec refresh`, so that a build takes none of the server's memory or interpreter."""

    def __init__(self, target: str | None, every: float | None = None) -> None:
        # In the environment, as other users can read arguments and the target may hold a password.
        self._environment = os.environ | ({"GRAPHREC_DB": target} if target else {})
        self._process: subprocess.Popen[str] | None = None
        super().__init__(self._run_command, every)

    def _run_command(self) -> None:
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "graphrec", "refresh"],
            env=self._environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        _, problem = process.communicate()
        if process.returncode and not self._stopped.is_set():
            raise GraphrecError(problem.strip() or f"it ended with code {process.returncode}.")

    def stop(self) -> None:
        super().stop()
        if self._process:
            self._process.terminate()
