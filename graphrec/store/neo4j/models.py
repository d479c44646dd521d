"""Storing, switching and deleting models in Neo4j.

Readers have no snapshot, so a build's edges are complete before the Model node names them, and the
old ones go only afterwards. Meanwhile the header's `debris` names the build that no Model does.
"""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import neo4j
import numpy as np
import pandas as pd

from graphrec import progress
from graphrec.core.edges import EDGE_TYPES, IN_CLUSTER, LEADS_TO, Edges, difference, ids_of
from graphrec.core.ids import Label
from graphrec.core.ratings import Ratings
from graphrec.errors import StoreError
from graphrec.kernels.arrays import Indices, pair_numbers
from graphrec.store.neo4j.data import node_step, run_step
from graphrec.store.neo4j.edges import End, batch_for, delete_relationships, write_relationships
from graphrec.store.neo4j.server import DRIVER_ERRORS, is_full, send
from graphrec.store.neo4j.writer import BATCH_LANES
from graphrec.store.printed import plain_settings
from graphrec.store.protocol import cluster_nodes
from graphrec.store.records import ModelRecord
from graphrec.store.schema import MARKERS, VARIABLES

if TYPE_CHECKING:
    from graphrec.store.neo4j.session import Neo4jSession

Patch = tuple[Edges, Edges, Edges]  # Those that are gone, changed and new.

# A refresh is one transaction, which must fit a small heap. With more to change, it rebuilds.
_MOST_PATCHED_EDGES = 150_000
# With more to change than this, a blend keeps the edges that moved by under _DRIFT of their size.
_MOST_EXACT_EDGES, _DRIFT = 20_000, 0.05
_SWITCH = (
    f"MATCH (g:Graphrec) MERGE (m:{MARKERS['Model']} {{name: $model.name}}) "
    "SET m:Model, m += $model, g.debris = $debris"
)
# Readers can see half of a commit, so they wait while a model is marked, but not for a dead writer.
_MARK = f"MATCH (m:{MARKERS['Model']} {{name: $name}}) SET m.settled_by = timestamp() + $wait"
_MOST_SETTLING_MILLISECONDS = 5000


def put_model(
    session: "Neo4jSession", record: ModelRecord, pieces: Iterable[Edges], ratings: Ratings
) -> ModelRecord:
    """Write the edges under a new build number, switch to it, and delete the old build."""
    clear_debris(session)
    session.rows("MATCH (g:Graphrec) SET g.debris = $debris", {"debris": _debris(record)})
    try:
        counts = Counter[str]()
        for edges in pieces:
            counts[edges.type.name] += len(edges)
            run_step(session.writer, node_step(cluster_nodes(record, edges)))
            write_relationships(
                session.writer,
                _ends(session, edges, ratings, record.build),
                edges.properties,
                _creation(edges),
                {"model": record.name, "build": record.build},
                f"Writing {edges.type.name}",
            )
        record = replace(record, edges={name: counts[name] for name in record.edges})
        old = next((old for old in session.models() if old.name == record.name), None)
        session.rows(_SWITCH, {"model": _properties(record), "debris": old and _debris(old)})
    except Exception as error:
        # At once, as a full database refuses its owner's writes too.
        with suppress(StoreError, *DRIVER_ERRORS):
            clear_debris(session)
        _raise_if_full(session, record, error)
        raise
    clear_debris(session)
    return record


def patch_model(
    session: "Neo4jSession",
    old: ModelRecord,
    record: ModelRecord,
    edge_sets: Sequence[Edges],
    ratings: Ratings,
) -> tuple[ModelRecord, int] | None:
    """Write only the edges that differ, in one transaction. None if a rebuild is the better way."""
    if (patches := _patches(session, old, edge_sets, ratings)) is None:
        return None
    clear_debris(session)
    record = replace(record, build=old.build, edges={e.type.name: len(e) for e in edge_sets})
    for _, _, added in patches:
        run_step(session.writer, node_step(cluster_nodes(record, added)))
    constants, statements = {"model": record.name, "build": record.build}, []
    for gone, changed, added in patches:
        found = f"MATCH (a)-[e:{gone.type.name} {{build: $build}}]->(b)"
        settings = ", ".join(f"e.{key} = ${key}[row]" for key in changed.properties)
        for edges, action in (
            (gone, f"{found} DELETE e"),
            (changed, f"{found} SET {settings}"),
            (added, _creation(added)),
        ):
            ends = _ends(session, edges, ratings, record.build)
            text, values = batch_for(ends, edges.properties, action, np.arange(len(edges)))
            statements.append((text, constants | values))

    def patch(transaction: neo4j.Transaction) -> None:
        for text, values in statements:
            send(transaction, text, values).consume()
        session.rows(_MARK, {"name": record.name, "wait": _MOST_SETTLING_MILLISECONDS})
        send(transaction, _SWITCH, {"model": _properties(record), "debris": None}).consume()

    try:
        with progress.task("Writing the changed edges"):
            session.writer.transaction(patch, BATCH_LANES[0])
    except neo4j.exceptions.Neo4jError as error:
        _raise_if_full(session, record, error)
        raise
    session.rows(_MARK, {"name": record.name, "wait": None})
    return record, _size(patches)


def _patches(
    session: "Neo4jSession", old: ModelRecord, edge_sets: Sequence[Edges], ratings: Ratings
) -> list[Patch] | None:
    # Clusters follow every rating, so few edges of a model that scores by them would stay.
    by_clusters = IN_CLUSTER.name in old.edges or old.scoring.rule in ("everyone", "baseline")
    if by_clusters or list(old.edges) != [edges.type.name for edges in edge_sets]:
        return None
    pairs = [(session.edges(old, new.type, ratings), new) for new in edge_sets]
    if any(stored.properties.keys() != new.properties.keys() for stored, new in pairs):
        return None
    patches = [difference(*pair) for pair in pairs]
    if _size(patches) > _MOST_EXACT_EDGES and LEADS_TO.name in old.edges:
        ((forgot,),) = session.run("MATCH (m:Model {name: $name}) RETURN m.forgot", name=old.name)
        patches = patches if forgot else [difference(a, _without_drift(a, b)) for a, b in pairs]
    return patches if _size(patches) <= _MOST_PATCHED_EDGES else None


def _without_drift(stored: Edges, new: Edges) -> Edges:
    """A blend's new edges, with the stored weights for those that moved too little to matter.

    Every event moves nearly every weight a little. They are compared with what is stored, so
    small moves add up until they count.
    """
    if new.type != LEADS_TO or not len(stored):
        return new
    pairs = [pd.Index(pair_numbers(edges.sources, edges.targets)) for edges in (stored, new)]
    places = pairs[0].get_indexer(pairs[1])
    before = {key: values[places] for key, values in stored.properties.items()}
    weights = [key for key, kind in new.type.properties.items() if kind is float]
    moved = np.sum([np.abs(new.properties[key] - before[key]) for key in weights], axis=0)
    size = np.sum([np.abs(new.properties[key]) for key in weights], axis=0)
    stays = (places >= 0) & (moved <= _DRIFT * np.maximum(size, np.median(size)))
    kept = {key: np.where(stays, before[key], values) for key, values in new.properties.items()}
    return replace(new, properties=kept)


def _size(patches: list[Patch]) -> int:
    return sum(len(part) for patch in patches for part in patch)


def note_forgetting(session: "Neo4jSession") -> None:
    """Make the next refresh of each model exact, so that nothing of what is deleted stays in it."""
    session.run("MATCH (m:Model) SET m.forgot = true")


def drop_model(session: "Neo4jSession", record: ModelRecord) -> None:
    """Delete the Model node, then its edges."""
    clear_debris(session)
    session.rows(
        f"MATCH (g:Graphrec), (m:{MARKERS['Model']} {{name: $name}}) "
        "SET g.debris = $debris DETACH DELETE m",
        {"name": record.name, "debris": _debris(record)},
    )
    clear_debris(session)


def clear_debris(session: "Neo4jSession") -> None:
    """Delete the build that no Model node names: a retired one, or one that was cut short."""
    ((debris,),) = session.rows("MATCH (g:Graphrec) RETURN g.debris", {})
    if debris is None:
        return
    model, build, edge_types = json.loads(debris)
    with progress.task("Removing old edges"):
        for name in edge_types:
            pattern = f"(n)<-[e:{EDGE_TYPES[name].name} {{build: $build, model: $model}}]-()"
            delete_relationships(session.writer, "", pattern, {"model": model, "build": build})
    session.run("MATCH (c:Cluster {build: $build}) DETACH DELETE c", build=build)
    session.rows("MATCH (g:Graphrec) REMOVE g.debris", {})


def _raise_if_full(session: "Neo4jSession", record: ModelRecord, error: Exception) -> None:
    if is_full(error):
        assert isinstance(error, neo4j.exceptions.Neo4jError)
        raise StoreError(
            f"Neo4j at {session.address} has no room for model '{record.name}', so nothing was "
            "changed. Build it with a smaller --max-edges, or drop a model: a rebuild needs room "
            f"for the old edges and the new. The server says: {error.message}"
        ) from error


def _ends(session: "Neo4jSession", edges: Edges, ratings: Ratings, build: int) -> tuple[End, End]:
    def end(label: Label, nodes: Indices) -> End:
        ids, n = ids_of(ratings, label, build), VARIABLES[label]
        if label == "Cluster" or not session.require_data().attachment:
            return End(nodes, ids, session.adapted(f"MATCH ({n}:{label} {{id: key}}) RETURN {n}"))
        # Their key may have no index, and we add none: find each node once, then go by element id.
        rows = session.run(f"MATCH ({n}:{label}) RETURN {n}.id, elementId({n})")
        found = {row[0]: row[1] for row in rows}
        keys = pd.Index([[found.get(id_), id_] for id_ in ids], tupleize_cols=False)
        lookup = f"MATCH ({n}:{label}) WHERE elementId({n}) = key[0] AND {n}.id = key[1] RETURN {n}"
        return End(nodes, keys, session.adapted(lookup))

    return end(edges.type.source, edges.sources), end(edges.type.target, edges.targets)


def _properties(record: ModelRecord) -> dict[str, Any]:
    return record.to_properties() | plain_settings(record) | {"forgot": None}


def _creation(edges: Edges) -> str:
    properties = "".join(f"{key}: ${key}[row], " for key in edges.properties)
    return f"CREATE (a)-[:{edges.type.name} {{build: $build, {properties}model: $model}}]->(b)"


def _debris(record: ModelRecord) -> str:
    return json.dumps([record.name, record.build, list(record.edges)])
