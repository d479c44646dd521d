"""Changes to the data that are too large for one transaction, and still all or nothing.

The steps that would undo a change are stored first, in `GraphrecUndo` nodes. A `GraphrecUnfinished`
node then marks the graph until one last transaction writes the header. A writer that finds the
mark runs the stored steps, which can safely run twice. With no header there are no steps, and
undoing means deleting all that was loaded.
"""

import json
import logging
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import pandas as pd

from graphrec import progress
from graphrec.core.text import TEXT
from graphrec.errors import StoreError
from graphrec.store.neo4j import indexes
from graphrec.store.neo4j.data import (
    LOADED,
    PAIR,
    Step,
    delete_everything_loaded,
    read_relationships,
    run_step,
    with_nulls,
)
from graphrec.store.neo4j.edges import BATCH
from graphrec.store.neo4j.server import DRIVER_ERRORS
from graphrec.store.neo4j.writer import DATA_LANE
from graphrec.store.records import Header
from graphrec.store.schema import MARKERS

if TYPE_CHECKING:
    from graphrec.store.neo4j.session import Neo4jSession

_log = logging.getLogger("graphrec")
_ROWS_PER_NODE = 10 * BATCH
_PUT_HEADER = "MERGE (g:Graphrec) SET g += $header"
_UNMARK = "WITH g MATCH (mark:GraphrecUnfinished) DELETE mark"


def change_data(session: "Neo4jSession", steps: Sequence[Step], header: Header) -> None:
    """Run the steps and write the header, or else leave the data as it was."""
    writer = session.writer
    try:
        if steps:
            if session.header:
                _store(session, _reverse(session, steps))
            writer.run("CREATE (:GraphrecUnfinished)", {}, DATA_LANE)
            session.partly_loaded = True
            for step in steps:
                run_step(writer, step)
        writer.run(f"{_PUT_HEADER} {_UNMARK}", {"header": header.to_properties()}, DATA_LANE)
    except Exception:
        with suppress(StoreError, *DRIVER_ERRORS):  # Otherwise the next writer does it.
            session.read_header()
            _undo(session)
        raise
    session.read_header()
    _discard_steps(session)


def drop_data(session: "Neo4jSession") -> None:
    """Delete the header, and so all that was loaded: now, or else by the next writer."""
    session.writer.run("MATCH (g:Graphrec) DELETE g CREATE (:GraphrecUnfinished)", {}, DATA_LANE)
    session.read_header()
    _undo(session)


def recover(session: "Neo4jSession") -> None:
    """Undo the change that an earlier writer left unfinished, if there is one."""
    if session.partly_loaded and session.header:
        _log.warning("Undoing a load that was cut short. Run it again to add its rows.")
    elif session.partly_loaded:
        _log.warning("Removing what was left by a load, or a drop --all, that was cut short.")
    _undo(session)


def _undo(session: "Neo4jSession") -> None:
    writer = session.writer
    if session.partly_loaded and session.header is None:
        delete_everything_loaded(writer)
        indexes.drop(session.server, indexes.FOR_LOADED_DATA)
        writer.run("MATCH (mark:GraphrecUnfinished) DELETE mark", {}, DATA_LANE)
        session.read_header()
    elif session.partly_loaded:
        with progress.task("Undoing an unfinished load"), progress.silenced():
            for step in _stored_steps(session):
                run_step(writer, step)
        # Counted as a load, so that whoever read part of it reads again. The format stays.
        settings = json.loads(writer.run("MATCH (g:Graphrec) RETURN g.settings", {})[0][0])
        header = {"settings": json.dumps(settings | {"loads": settings.get("loads", 0) + 1})}
        writer.run(f"{_PUT_HEADER} {_UNMARK}", {"header": header}, DATA_LANE)
        session.read_header()
    _discard_steps(session)


def _reverse(session: "Neo4jSession", steps: Sequence[Step]) -> Iterator[Step]:
    """Steps that put back what is there now at each pair and node that `steps` touch."""
    for name in LOADED:
        if touched := [step.rows[PAIR].astype(TEXT) for step in steps if step.name == name]:
            pairs = pd.concat(touched).drop_duplicates()
            now = read_relationships(session, name, pairs["user"].unique().tolist())
            yield Step("delete", name, pairs)
            yield Step("create", name, now.astype(dict.fromkeys(PAIR, TEXT)).merge(pairs))
    deletions = []
    for _, label, rows in (step for step in steps if step.action == "put nodes"):
        text = f"UNWIND $ids AS id MATCH (n:{MARKERS[label]} {{id: id}}) RETURN [k IN $keys | n[k]]"
        for first in range(0, len(rows), _ROWS_PER_NODE):
            ids = rows["id"][first : first + _ROWS_PER_NODE]
            found = session.rows(text, {"ids": ids.tolist(), "keys": list(rows.columns)})
            now = pd.DataFrame([values for (values,) in found], columns=rows.columns, dtype=object)
            yield Step("put nodes", label, now)
            deletions.append(Step("delete nodes", label, ids[~ids.isin(now["id"])].to_frame()))
    yield from deletions


def _store(session: "Neo4jSession", steps: Iterator[Step]) -> None:
    parts = (
        (action, name, rows[first : first + _ROWS_PER_NODE])
        for action, name, rows in steps
        for first in range(0, len(rows), _ROWS_PER_NODE)
    )
    for number, (action, name, rows) in enumerate(parts):
        columns: dict[Any, Any] = {key: with_nulls(rows[key]).tolist() for key in rows}
        step = zlib.compress(json.dumps([action, name, columns], default=str).encode(), 1)
        session.rows(
            "CREATE (:GraphrecUndo {number: $n, step: $step})", {"n": number, "step": step}
        )


def _stored_steps(session: "Neo4jSession") -> Iterator[Step]:
    for (number,) in session.rows("MATCH (n:GraphrecUndo) RETURN n.number AS at ORDER BY at", {}):
        ((step,),) = session.rows(
            "MATCH (n:GraphrecUndo {number: $n}) RETURN n.step", {"n": number}
        )
        action, name, columns = json.loads(zlib.decompress(step))
        yield Step(action, name, pd.DataFrame(columns, dtype=object))


def _discard_steps(session: "Neo4jSession") -> None:
    text = "MATCH (n:GraphrecUndo) WITH n LIMIT 20 DELETE n RETURN count(*)"
    while session.rows(text, {})[0][0] == 20:
        pass
