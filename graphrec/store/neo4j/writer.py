"""The writer's lock, and transactions that commit only if it was still held.

A lock is a `GraphrecLock` node that is merged in a transaction and never stored: its uniqueness
constraint makes others wait, and the server frees it however the process ends. The server also
frees it when only that connection drops, while the writer carries on. So each of the writer's
transactions takes a short lock of its own, a lane, and checks the writer's lock before it commits.
The next writer passes through every lane before it starts, which waits out any that passed the check.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from threading import Event, Lock, Thread
from typing import Any

import neo4j

from graphrec import progress
from graphrec.errors import StoreError
from graphrec.store.neo4j import indexes
from graphrec.store.neo4j.server import DRIVER_ERRORS, IDLE_SECONDS, NO_TIMEOUT, Server, send
from graphrec.store.protocol import Result, Row

THREADS = 2
BATCH_LANES = tuple(f"batch {thread}" for thread in range(THREADS))
MODEL_LANE, DATA_LANE = "models", "data"
LIVE_LOCKS = ("ratings", DATA_LANE)  # A live change waits for a load, but not for a build.


def take_locks(transaction: neo4j.Transaction, names: Sequence[str]) -> None:
    """Wait for these locks in turn, and hold them until the transaction ends."""
    transaction.run(
        "UNWIND $names AS name MERGE (n:GraphrecLock {name: name}) DELETE n", names=list(names)
    ).consume()


class Writer:
    """The one process that may load, build or delete. Any of its threads may use it."""

    def __init__(self, server: Server, lock: neo4j.Transaction, lane: str) -> None:
        self._server, self._lock, self._lane = server, lock, lane
        self._one_thread = Lock()

    def check_lock(self) -> None:
        """Raise unless the transaction that holds the lock is still open."""
        try:
            with self._one_thread:
                self._lock.run("RETURN 1").consume()
        except DRIVER_ERRORS as error:
            raise StoreError(
                f"Lost the writer's lock in Neo4j at {self._server.address}: the connection "
                "dropped, or the server ended the transaction. Unfinished work was not "
                "published, so run the command again."
            ) from error

    def transaction(
        self, work: Callable[[neo4j.Transaction], Result], lane: str | None = None
    ) -> Result:
        """Run `work` and commit. Transactions that overlap need a lane each."""

        def guarded(transaction: neo4j.Transaction) -> Result:
            take_locks(transaction, [lane or self._lane])
            result = work(transaction)
            self.check_lock()
            return result

        def attempt() -> Result:
            try:
                return self._server.transaction(guarded)
            except DRIVER_ERRORS:
                self.check_lock()  # Without the lock, no retry can succeed.
                raise

        return self._server.retried(attempt)

    def run(self, text: str, parameters: dict[str, Any], lane: str | None = None) -> list[Row]:
        """A transaction of one statement."""
        return self.transaction(lambda t: list(send(t, text, parameters).values()), lane)


@contextmanager
def only_writer(server: Server, models_only: bool) -> Iterator[Writer]:
    """Wait for any other writer. Live changes then wait too, unless `models_only`."""
    with server.session(writes=True) as holder:
        with progress.task("Waiting for another writer"):
            lock = _acquire(server, holder, ["writer"] if models_only else ["writer", "ratings"])
            lanes = (*BATCH_LANES, MODEL_LANE, DATA_LANE)
            server.retried(lambda: server.transaction(lambda t: take_locks(t, lanes)))
        writer = Writer(server, lock, MODEL_LANE if models_only else DATA_LANE)
        try:
            with _kept_alive(writer):
                yield writer
        finally:
            with suppress(*DRIVER_ERRORS):
                lock.close()


def _acquire(server: Server, holder: neo4j.Session, names: list[str]) -> neo4j.Transaction:
    def attempt() -> neo4j.Transaction:
        lock = holder.begin_transaction(timeout=NO_TIMEOUT)
        take_locks(lock, names)
        return lock

    while True:
        indexes.create(server, indexes.FOR_LOCKS)
        lock = server.retried(attempt)
        # A writer that left the database empty may have dropped the constraint meanwhile.
        if indexes.FOR_LOCKS.keys() <= indexes.existing(server):
            return lock
        lock.close()


@contextmanager
def _kept_alive(writer: Writer) -> Iterator[None]:
    """Use the lock's connection now and then, or it is dropped as idle during a long computation."""
    finished = Event()

    def beat() -> None:
        with suppress(StoreError):  # The next transaction reports it.
            while not finished.wait(IDLE_SECONDS):
                writer.check_lock()

    thread = Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
