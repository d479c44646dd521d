"""Writing and deleting many relationships in Neo4j quickly.

Each batch sends columns, looks its distinct nodes up once and addresses them by position.
Batches that run at the same time share no node, so they neither wait nor deadlock.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec import progress
from graphrec.kernels.arrays import Indices, Integers
from graphrec.store.neo4j.writer import BATCH_LANES, THREADS, Writer

BATCH = 5_000  # Faster than larger ones, and two such transactions fit the smallest heap.
_TILE = 1_000  # Batches keep to this many targets, as each node touched costs a lookup and a lock.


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
    writer: Writer,
    ends: tuple[End, End],
    columns: Mapping[str, NDArray[Any]],
    action: str,
    constants: dict[str, Any],
    description: str,
) -> None:
    """Run `action`, as `batch_for` takes it, for every row."""
    (source, target), stop = ends, Event()

    def write(lane: str, rows: Integers) -> None:
        rows = rows[np.argsort(target.nodes[rows] // _TILE, kind="stable")]
        try:
            for batch in np.split(rows, range(BATCH, len(rows), BATCH)):
                if stop.is_set() or not len(batch):
                    return
                text, parameters = batch_for(ends, columns, action, batch)
                writer.run(text, constants | parameters, lane)
                done(len(batch))
        except BaseException:
            stop.set()
            raise

    with progress.task(description, len(source.nodes)) as done, ThreadPoolExecutor(THREADS) as pool:
        try:
            for shares in _rounds(source.nodes, target.nodes):
                list(pool.map(write, BATCH_LANES, shares))
        finally:
            stop.set()


def delete_relationships(
    writer: Writer, nodes: str, pattern: str, parameters: dict[str, Any]
) -> None:
    """Delete every `e` of a pattern that starts at a node `n`, a few such nodes at a time.

    Args:
        nodes: Clauses that bind `n`, or nothing for any node.
        pattern: Such as `(n)-[e:RATED]->()`.
    """
    counts = writer.run(f"{nodes} MATCH {pattern} RETURN elementId(n), count(e)", parameters)
    sizes = pd.DataFrame(counts, columns=["node", "size"])
    text = (
        "UNWIND $nodes AS node MATCH (n) WHERE elementId(n) = node "
        f"CALL (n) {{ MATCH {pattern} RETURN e }} "
        "WITH DISTINCT e LIMIT $most DELETE e RETURN count(*)"
    )
    most = 2 * BATCH  # Only a group with a hub reaches this, and takes several turns.
    for _, group in sizes.groupby(sizes["size"].cumsum() // BATCH):
        asked = parameters | {"nodes": group["node"].tolist(), "most": most}
        while writer.run(text, asked)[0][0] == most:
            pass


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
