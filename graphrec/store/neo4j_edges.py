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

THREADS = 2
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


def write_relationships(
    new_session: Callable[[], neo4j.Session],
    ends: tuple[End, End],
    columns: Mapping[str, NDArray[Any]],
    action: str,
    constants: dict[str, Any],
    description: str,
) -> None:
    """Run `action` for each row, with `a` and `b` bound and each column readable as `$name[row]`."""
    source, target = ends
    text = (
        f"WITH [key IN $source_keys | head(COLLECT {{ {source.lookup} }})] AS sources, "
        f"[key IN $target_keys | head(COLLECT {{ {target.lookup} }})] AS targets "
        "UNWIND range(0, size($sources) - 1) AS row "
        "WITH row, sources[$sources[row]] AS a, targets[$targets[row]] AS b "
        f"WHERE a IS NOT NULL AND b IS NOT NULL {action}"
    )
    stop = Event()

    def write(rows: Integers) -> None:
        rows = rows[np.argsort(target.nodes[rows] // _TILE, kind="stable")]
        with new_session() as session:
            for batch in np.split(rows, range(BATCH, len(rows), BATCH)):
                if stop.is_set() or not len(batch):
                    return
                parameters = constants | {
                    name: column[batch].tolist() for name, column in columns.items()
                }
                for name, end in (("source", source), ("target", target)):
                    distinct, places = np.unique(end.nodes[batch], return_inverse=True)
                    parameters[f"{name}_keys"] = end.keys.take(distinct).tolist()
                    parameters[f"{name}s"] = places.tolist()
                _run_once(session, text, parameters)
                done(len(batch))

    with progress.task(description, len(source.nodes)) as done, ThreadPoolExecutor(THREADS) as pool:
        try:
            for lanes in _rounds(source.nodes, target.nodes):
                list(pool.map(write, lanes))
        finally:
            stop.set()


def _run_once(session: neo4j.Session, text: str, parameters: dict[str, Any]) -> None:
    """The driver's own retries could repeat a CREATE whose commit went unheard."""
    for retries_left in reversed(range(5)):
        try:
            session.run(as_writer(text), parameters).consume()
            return
        except neo4j.exceptions.TransientError as error:
            # Only the application that owns an attached graph can cause this. It was rolled back.
            if not retries_left or not str(error.code).endswith("DeadlockDetected"):
                raise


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
