"""Writing many relationships to Neo4j quickly.

Each batch sends columns, looks its distinct nodes up once and addresses them by position.
Batches that run at the same time share no node, so they neither wait nor deadlock.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any

import neo4j
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec import progress
from graphrec.kernels.arrays import Indices, Integers
from graphrec.store.protocol import Result

THREADS = 2
_MOST_DEADLOCKS = 100
BATCH = 5_000  # Faster than larger ones, and two such transactions fit the smallest heap.
_TILE = 1_000  # Batches keep to this many targets, as each node touched costs a lookup and a lock.


def as_writer(text: str) -> neo4j.Query:
    """A statement marked so that the next writer can wait for it, should this process die."""
    return neo4j.Query(text, metadata={"graphrec": "writer"})


@dataclass(frozen=True)
class End:
    """One end of the relationships: which node each has, and how to find it."""

    nodes: Indices
    keys: pd.Index  # The value of `key` for each node number.
    lookup: str  # A query that returns the node for `key`.


def batch_for(
    ends: tuple[End, End], columns: Mapping[str, NDArray[Any]], action: str, rows: Integers
) -> tuple[str, dict[str, Any]]:
    """A statement that runs `action` for each of `rows`, and its parameters.

    `a` and `b` are bound to the ends, and each column is readable as `$name[row]`.
    """
    source, target = ends
    text = (
        f"WITH [key IN $source_keys | head(COLLECT {{ {source.lookup} }})] AS sources, "
        f"[key IN $target_keys | head(COLLECT {{ {target.lookup} }})] AS targets "
        "UNWIND range(0, size($sources) - 1) AS row "
        "WITH row, sources[$sources[row]] AS a, targets[$targets[row]] AS b "
        f"WHERE a IS NOT NULL AND b IS NOT NULL {action}"
    )
    parameters = {name: column[rows].tolist() for name, column in columns.items()}
    for name, end in (("source", source), ("target", target)):
        distinct, places = np.unique(end.nodes[rows], return_inverse=True)
        parameters[f"{name}_keys"] = end.keys.take(distinct).tolist()
        parameters[f"{name}s"] = places.tolist()
    return text, parameters


def write_relationships(
    new_session: Callable[[], neo4j.Session],
    ends: tuple[End, End],
    columns: Mapping[str, NDArray[Any]],
    action: str,
    constants: dict[str, Any],
    description: str,
) -> None:
    """Run `action`, as `batch_for` takes it, for every row."""
    (source, target), stop = ends, Event()

    def send(session: neo4j.Session, batch: Integers) -> None:
        text, parameters = batch_for(ends, columns, action, batch)
        despite_deadlocks(lambda: session.run(as_writer(text), constants | parameters).consume())

    def write(rows: Integers) -> None:
        rows = rows[np.argsort(target.nodes[rows] // _TILE, kind="stable")]
        with new_session() as session:
            for batch in np.split(rows, range(BATCH, len(rows), BATCH)):
                if stop.is_set() or not len(batch):
                    return
                send(session, batch)
                done(len(batch))

    with progress.task(description, len(source.nodes)) as done, ThreadPoolExecutor(THREADS) as pool:
        try:
            for lanes in _rounds(source.nodes, target.nodes):
                list(pool.map(write, lanes))
        finally:
            stop.set()


def despite_deadlocks(attempt: Callable[[], Result]) -> Result:
    """Try again if a live change, or an attached graph's owner, got the attempt rolled back.

    The driver's own retries could repeat a CREATE whose commit went unheard.
    """
    for _ in range(_MOST_DEADLOCKS):
        try:
            return attempt()
        except neo4j.exceptions.TransientError as error:
            if not str(error.code).endswith("DeadlockDetected"):
                raise
    return attempt()


def in_transaction(session: neo4j.Session, work: Callable[[neo4j.Transaction], Result]) -> Result:
    def attempt() -> Result:
        with session.begin_transaction() as transaction:
            return work(transaction)

    return despite_deadlocks(attempt)


def _rounds(sources: Indices, targets: Indices) -> Iterator[list[Integers]]:
    """Row numbers for each thread, round by round.

    Nodes fall into groups, and the groups pair off as in a round-robin tournament. A group's
    inner rows go with its first match.
    """
    if len(sources) <= BATCH:
        yield [np.arange(len(sources))]
        return
    groups = 2 * THREADS
    seats = list(range(groups))
    lane_of = np.zeros((groups, groups), np.uint8)
    for round_ in range(groups - 1):
        for thread in range(THREADS):
            first, second = seats[thread], seats[-1 - thread]
            lane_of[first, second] = lane_of[second, first] = round_ * THREADS + thread
            if round_ == 0:
                lane_of[first, first] = lane_of[second, second] = thread
        seats.insert(1, seats.pop())
    lanes = lane_of[sources % groups, targets % groups]
    for round_ in range(groups - 1):
        yield [np.flatnonzero(lanes == round_ * THREADS + thread) for thread in range(THREADS)]
