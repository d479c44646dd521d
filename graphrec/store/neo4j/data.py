"""Users, items, ratings, events and trust in Neo4j: reading, writing and deleting them in bulk."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from graphrec import progress
from graphrec.core.edges import RATED, STATES_TRUST, Link
from graphrec.core.events import EventChanges
from graphrec.core.ids import Label, number_ids
from graphrec.core.ratings import Update
from graphrec.core.text import TEXT
from graphrec.core.times import NO_TIME, time_column
from graphrec.kernels.arrays import row_numbers
from graphrec.store.neo4j.edges import BATCH, End, delete_relationships, write_relationships
from graphrec.store.neo4j.writer import Writer
from graphrec.store.protocol import DESCRIBED, NodeChanges
from graphrec.store.schema import MARKERS

if TYPE_CHECKING:
    from graphrec.store.neo4j.session import Neo4jSession

PAIR = ["user", "item"]  # In a frame of relationships, `item` is the target, even if a user.
# The target and the properties of each relationship that is loaded, not built.
LOADED: dict[str, tuple[Label, dict[str, type]]] = {
    **{
        link.name: (link.target, {link.value: float, "timestamp": int})
        for link in (RATED, STATES_TRUST)
    },
    "EVENT": ("Item", {"type": str, "order_id": str, "count": float, "timestamp": int}),
}
# Cypher's `collect` skips nulls, so these stand for them.
_BLANKS = {float: np.nan, int: int(NO_TIME), str: ""}
IN_HALF = "(right(elementId({}), 1) < '5') IN $halves"  # See `rows_by_halves`.

Action = Literal["put nodes", "delete nodes", "create", "set", "delete", "delete untimed"]


class Step(NamedTuple):
    """One part of a change to the data."""

    action: Action
    name: str  # A label or a relationship type.
    rows: pd.DataFrame  # Nodes have an `id` column, and relationships the PAIR.


def read_lists(
    session: "Neo4jSession", text: str, parameters: dict[str, Any], kinds: Mapping[str, type]
) -> pd.DataFrame:
    """Unpack rows of an id, a list of ids and a list for each of `kinds`: 25 times as fast as a
    row for each relationship. The ids come as the columns `owner` and `other`."""
    rows = session.rows_by_halves(session.adapted(text), parameters)
    owners = pd.Categorical.from_codes(
        np.repeat(np.arange(len(rows)), [len(row[1]) for row in rows]),
        pd.Index([row[0] for row in rows], dtype=TEXT),
    )

    def column(at: int, kind: type) -> Any:
        if kind is str:
            texts = pa.array([row[at] for row in rows], pa.list_(pa.string())).flatten()
            return texts.dictionary_encode().to_pandas()
        return np.fromiter(chain.from_iterable(row[at] for row in rows), kind, len(owners))

    named = {"other": str, **kinds}.items()
    columns = {name: column(at, kind) for at, (name, kind) in enumerate(named, 1)}
    return pd.DataFrame({"owner": owners} | columns, copy=False)


def read_relationships(
    session: "Neo4jSession",
    name: str,
    users: Collection[str] | None = None,
    without: Collection[str] = (),
) -> pd.DataFrame:
    """All the LOADED relationships of a type, or some users': the PAIR and the properties."""
    target, kinds = LOADED[name]
    kinds = {key: kind for key, kind in kinds.items() if key not in without}
    end = "i" if target == "Item" else "other"
    start = "MATCH (u:User)" if users is None else "UNWIND $users AS key MATCH (u:User {id: key})"
    lists = "".join(f", collect(coalesce(r.{key}, $no_{key})) AS {key}s" for key in kinds)
    rows = read_lists(
        session,
        f"{start} WHERE {IN_HALF.format('u')} "
        f"CALL (u) {{ MATCH (u)-[r:{name}]->({end}:{target}) "
        f"RETURN collect({end}.id) AS targets{lists} }} "
        f"RETURN u.id, targets{''.join(f', {key}s' for key in kinds)}",
        {f"no_{key}": _BLANKS[kind] for key, kind in kinds.items()}
        | {"users": users if users is None else sorted(set(users))},
        kinds,
    ).rename(columns={"owner": "user", "other": "item"})
    for key, kind in kinds.items():
        if kind is int:
            rows[key] = time_column(rows[key].to_numpy())
        elif kind is str:
            rows[key] = rows[key].where(rows[key] != "")
    return rows


def steps_for(
    nodes: Sequence[NodeChanges], updates: Mapping[Link, Update], events: EventChanges | None
) -> list[Step]:
    """What `Session.add` is to do, in order."""
    steps = [node_step(changes) for changes in nodes]
    for link, update in updates.items():
        steps += _link_steps(link, update)
    if events:
        steps.append(Step("delete untimed", "EVENT", events.removed[[*PAIR, "type"]]))
        steps.append(Step("create", "EVENT", events.added))
    return [step for step in steps if len(step.rows)]


def node_step(changes: NodeChanges) -> Step:
    return Step("put nodes", changes.label, changes.properties.rename_axis("id").reset_index())


def _link_steps(link: Link, update: Update) -> Iterator[Step]:
    ratings = update.ratings
    sources, targets, values = row_numbers(ratings.seen.starts), *ratings.seen[1:]
    yield Step("delete", link.name, update.removed[PAIR])
    parts: dict[Action, NDArray[np.bool_]] = {"create": update.added, "set": update.changed}
    for action, chosen in parts.items():
        columns = {
            "user": pd.Categorical.from_codes(sources[chosen], ratings.users),
            "item": pd.Categorical.from_codes(targets[chosen], ratings.items),
            link.value: values[chosen],
            "timestamp": time_column(ratings.times_or_blanks()[chosen]),
        }
        yield Step(action, link.name, pd.DataFrame(columns, copy=False))


def run_step(writer: Writer, step: Step) -> None:
    """Do a step, in many transactions."""
    if step.action == "put nodes":
        _put_nodes(writer, step.name, step.rows)
    elif step.action == "delete nodes":
        delete_nodes(writer, step.name, step.rows["id"].tolist())
    else:
        _write_relationships(writer, step)


def _put_nodes(writer: Writer, label: str, rows: pd.DataFrame) -> None:
    for first in range(0, len(rows), BATCH):
        batch = rows[first : first + BATCH]
        writer.run(
            f"UNWIND $rows AS row MERGE (n:{MARKERS[label]} {{id: row.id}}) SET n:{label}, n += row",
            {"rows": batch.astype(object).where(batch.notna(), None).to_dict("records")},
        )


def _write_relationships(writer: Writer, step: Step) -> None:
    (action, name, rows), (target, kinds) = step, LOADED[step.name]
    keys = [key for key in kinds if key in rows and (action != "create" or rows[key].notna().any())]
    properties = "{" + ", ".join(f"{key}: ${key}[row]" for key in keys) + "}"
    found = f"MATCH (a)-[r:{name}]->(b)"
    clauses = {
        "create": f"CREATE (a)-[:{name} {properties}]->(b)",
        "set": f"{found} SET r += {properties}",
        "delete": f"{found} DELETE r",
        "delete untimed": f"{found} WHERE r.timestamp IS NULL AND r.order_id IS NULL "
        "AND coalesce(r.type, '') = coalesce($type[row], '') DELETE r",
    }
    ends = _end("User", rows["user"]), _end(target, rows["item"])
    columns = {key: with_nulls(rows[key]) for key in keys}
    write_relationships(writer, ends, columns, clauses[action], {}, f"Writing {name}")


def _end(label: str, ids: pd.Series) -> End:
    return End(*number_ids(ids), f"MATCH (n:{MARKERS[label]} {{id: key}}) RETURN n")


def with_nulls(column: pd.Series) -> NDArray[Any]:
    """A column whose missing values reach Neo4j as null."""
    if column.hasnans:
        column = column.astype(object).where(column.notna(), None)
    return column.to_numpy()


def delete_nodes(writer: Writer, label: str, ids: Sequence[str]) -> None:
    """Delete our nodes with all their relationships, which a hub has too many of for one go."""
    nodes = f"UNWIND $ids AS id MATCH (n:{MARKERS[label]} {{id: id}})"
    for first in range(0, len(ids), BATCH):
        asked = {"ids": list(ids[first : first + BATCH])}
        delete_relationships(writer, nodes, "(n)-[e]-()", asked)
        writer.run(f"{nodes} DETACH DELETE n", asked)


def delete_everything_loaded(writer: Writer) -> None:
    """A node that somebody else's relationship holds is kept, and is theirs from now on."""
    with progress.task("Removing ratings"):
        for name, (target, _) in LOADED.items():
            pattern = f"(n:{MARKERS['User']})-[e:{name}]->(:{MARKERS[target]})"
            delete_relationships(writer, "", pattern, {})
    for label in DESCRIBED:
        text = (
            f"MATCH (n:{MARKERS[label]}) WITH n LIMIT {BATCH} REMOVE n:{MARKERS[label]} "
            "WITH n CALL (n) { WITH n WHERE NOT EXISTS { (n)--() } DELETE n } RETURN count(*)"
        )
        while writer.run(text, {})[0][0]:
            pass
