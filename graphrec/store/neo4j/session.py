"""Reading and writing the graph in Neo4j, touching nothing that graphrec did not create."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from typing import Any, ClassVar

import neo4j
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from graphrec import progress
from graphrec.core.edges import (
    EDGE_TYPES,
    RATED,
    STATES_TRUST,
    Edges,
    EdgeType,
    Link,
    Properties,
    difference,
    ids_of,
)
from graphrec.core.ids import Label, positions
from graphrec.core.ratings import NO_TIME, Block, Ratings, Update
from graphrec.kernels.arrays import Indices, row_numbers
from graphrec.store.library import Dialect
from graphrec.store.neo4j.edges import (
    BATCH,
    End,
    as_writer,
    batch_for,
    despite_deadlocks,
    in_transaction,
    write_relationships,
)
from graphrec.store.protocol import NodeChanges, Row, Session, cluster_nodes
from graphrec.store.records import FORMAT, Header, ModelRecord
from graphrec.store.schema import MARKERS, VARIABLES, for_neo4j

_MODEL_INDEXES = {
    "graphrec_model": f"FOR (n:{MARKERS['Model']}) REQUIRE n.name IS UNIQUE",
    "graphrec_cluster": f"FOR (n:{MARKERS['Cluster']}) REQUIRE n.id IS UNIQUE",
}
_INDEXES = _MODEL_INDEXES | {
    "graphrec_user": f"FOR (n:{MARKERS['User']}) REQUIRE n.id IS UNIQUE",
    "graphrec_item": f"FOR (n:{MARKERS['Item']}) REQUIRE n.id IS UNIQUE",
    "graphrec_revision": f"FOR (n:{MARKERS['User']}) ON (n._revision)",
    "graphrec_popularity": f"FOR (n:{MARKERS['Item']}) ON (n.count)",
    # For people's own queries, which say :User and :Item and not the markers.
    "graphrec_user_id": "FOR (n:User) ON (n.id)",
    "graphrec_item_id": "FOR (n:Item) ON (n.id)",
}
_SECOND_VARIABLES = {"User": "other", "Item": "j", "Cluster": "c"}
# A refresh is one transaction, which must fit a small heap. With more to change, it rebuilds.
_MOST_PATCHED_EDGES = 150_000
_SWITCH = (
    f"MATCH (g:Graphrec) MERGE (m:{MARKERS['Model']} {{name: $model.name}}) "
    "SET m:Model, m += $model, g.debris = $debris"
)
# Readers can see half of a commit, so they wait while a model is marked, but not for a dead writer.
_MARK = f"MATCH (m:{MARKERS['Model']} {{name: $name}}) SET m.settled_by = timestamp() + $wait"
_MOST_SETTLING_MILLISECONDS = 5000
_HALF = "WHERE (right(elementId({}), 1) < '5') = $half"
_IN_BATCHES = f"IN TRANSACTIONS OF {BATCH} ROWS"


class Neo4jSession(Session):
    dialect: ClassVar[Dialect] = "neo4j"

    def __init__(
        self,
        address: str,
        session: neo4j.Session | neo4j.Transaction,
        new_session: Callable[[], neo4j.Session],
        writes: bool = False,
    ) -> None:
        self.address, self._session = address, session
        self._new_session, self._writes = new_session, writes
        found = self.rows("MATCH (g:Graphrec) RETURN g", {})
        self.header = Header.from_properties(dict(found[0][0])) if found else None

    def adapted(self, text: str) -> str:
        return for_neo4j(text, self.header and self.header.attachment)

    def rows(self, text: str, parameters: dict[str, Any]) -> list[Row]:
        if self._writes and isinstance(self._session, neo4j.Session):
            return list(self._session.run(as_writer(text), parameters).values())
        return list(self._session.run(text, parameters).values())

    def query(self, text: str, parameters: dict[str, Any]) -> pd.DataFrame:
        if self._writes or isinstance(self._session, neo4j.Transaction):
            return _frame(self._session.run(text, parameters))
        # Read routing alone is no guard, so the transaction is never committed either.
        transaction = self._session.begin_transaction()
        try:
            return _frame(transaction.run(text, parameters))
        finally:
            transaction.close()

    def _model_nodes(self) -> list[dict[str, Any]]:
        while True:
            nodes = super()._model_nodes()
            settled_by = max((node.get("settled_by", 0) for node in nodes), default=0)
            if not settled_by or settled_by <= self.rows("RETURN timestamp()", {})[0][0]:
                return nodes
            time.sleep(0.01)

    def _item_keys(self) -> list[str]:
        return [
            key for (key,) in self.run("MATCH (i:Item) UNWIND keys(i) AS key RETURN DISTINCT key")
        ]

    def _lists(self, text: str, parameters: dict[str, Any], values: Properties) -> pd.DataFrame:
        """Unpack rows of an id, a list of ids and lists of `values`: 25 times as fast as a row each."""

        def read(half: bool) -> list[Row]:
            with self._new_session() as session:
                return list(session.run(self.adapted(text), parameters, half=half).values())

        # The server runs a query on one thread, so two share the nodes out: see `_HALF`.
        with ThreadPoolExecutor(2) as pool:
            rows = list(chain.from_iterable(pool.map(read, (False, True))))
        owners = pd.Categorical.from_codes(
            np.repeat(np.arange(len(rows)), [len(row[1]) for row in rows]),
            pd.Index([row[0] for row in rows], dtype="str"),
        )
        others = pa.array([row[1] for row in rows], pa.list_(pa.string())).flatten()
        columns = {
            name: np.fromiter(chain.from_iterable(row[at] for row in rows), kind, len(others))
            for at, (name, kind) in enumerate(values.items(), 2)
        }
        ends = {"owner": owners, "other": others.dictionary_encode().to_pandas()}
        return pd.DataFrame(ends | columns, copy=False)

    def _links(self, link: Link, users: pd.Index, targets: pd.Index, timed: bool) -> Ratings:
        end = _SECOND_VARIABLES[link.target]
        values: Properties = {"values": float, "times": int} if timed else {"values": float}
        rows = self._lists(
            f"MATCH (u:User) {_HALF.format('u')} "
            f"CALL (u) {{ MATCH (u)-[r:{link.name}]->({end}:{link.target})\n"
            f"// one r per {end}\n"
            f"RETURN collect({end}.id) AS targets, collect(coalesce(r.{link.value}, $blank)) AS values"
            + ", collect(coalesce(r.timestamp, $untimed)) AS times" * timed
            + f" }} RETURN u.id, targets, {', '.join(values)}",
            {"blank": np.nan, "untimed": int(NO_TIME)},
            values,
        )
        user, target = positions(users, rows["owner"]), positions(targets, rows["other"])
        known = (user >= 0) & (target >= 0)  # With no snapshot, nodes may have come meanwhile.
        timed = timed and bool((rows["times"] != NO_TIME).any())
        block = Block(
            user[known].astype(np.uint32),
            target[known].astype(np.uint32),
            rows["values"].to_numpy()[known],
            rows["times"].to_numpy()[known] if timed else None,
        )
        return Ratings.from_blocks(users, targets, [block])

    def _edge_rows(self, edge_type: EdgeType, build: int) -> pd.DataFrame:
        keys = list(edge_type.properties)
        a, b = _SECOND_VARIABLES[edge_type.source], VARIABLES[edge_type.target]
        lists = "".join(f", collect(coalesce(e.{key}, 0)) AS {key}" for key in keys)
        return self._lists(
            f"MATCH ({b}:{edge_type.target}) {_HALF.format(b)} CALL ({b}) {{ "
            f"MATCH ({a}:{edge_type.source})-[e:{edge_type.name} {{build: $build}}]->({b}) "
            f"RETURN collect({a}.id) AS sources{lists} }} RETURN {', '.join([f'{b}.id', 'sources', *keys])}",
            {"build": build},
            edge_type.properties,
        ).rename(columns={"owner": "target", "other": "source"})

    def add(
        self, header: Header, nodes: Sequence[NodeChanges], updates: dict[Link, Update]
    ) -> None:
        for name, definition in (_MODEL_INDEXES if header.attachment else _INDEXES).items():
            self.rows(f"CREATE {_kind(definition)} {name} IF NOT EXISTS {definition}", {})
        self.rows("MERGE (g:Graphrec) SET g += $header", {"header": header.to_properties()})
        self.header = replace(header, format=FORMAT)
        for changes in nodes:
            self._put_nodes(changes)
        for link, update in updates.items():
            self._put_links(link, update)

    def _put_nodes(self, changes: NodeChanges) -> None:
        properties = changes.properties.astype(object).where(changes.properties.notna(), None)
        rows = list(properties.to_dict("index").items())
        for first in range(0, len(rows), BATCH):
            self.rows(
                f"UNWIND $rows AS row MERGE (n:{MARKERS[changes.label]} {{id: row[0]}}) "
                f"SET n:{changes.label}, n += row[1]",
                {"rows": rows[first : first + BATCH]},
            )

    def _put_links(self, link: Link, update: Update) -> None:
        ratings = update.ratings
        sources, targets, values = row_numbers(ratings.seen.starts), *ratings.seen[1:]
        columns = {link.value: _with_nulls(values, np.isnan(values))}
        if ratings.times is not None:
            columns["timestamp"] = _with_nulls(ratings.times, ratings.times == NO_TIME)
        properties = "{" + ", ".join(f"{name}: ${name}[row]" for name in columns) + "}"
        for rows, action in (
            (update.added, f"CREATE (a)-[:{link.name} {properties}]->(b)"),
            (
                update.changed,
                f"MATCH (a)-[r:{link.name}]->(b) SET r.timestamp = null, r += {properties}",
            ),
        ):
            if rows.any():
                ends = (
                    self._end(ratings, "User", sources[rows]),
                    self._end(ratings, link.target, targets[rows]),
                )
                chosen = {name: column[rows] for name, column in columns.items()}
                write_relationships(
                    self._new_session, ends, chosen, action, {}, f"Writing {link.name}"
                )

    def _end(self, ratings: Ratings, label: Label, nodes: Indices, build: int | None = None) -> End:
        ids, n = ids_of(ratings, label, build), VARIABLES[label]
        if label == "Cluster" or not self.require_data().attachment:
            return End(nodes, ids, self.adapted(f"MATCH ({n}:{label} {{id: key}}) RETURN {n}"))
        # Their key may have no index, and we add none: find each node once, then go by element id.
        rows = self.rows(self.adapted(f"MATCH ({n}:{label}) RETURN {n}.id, elementId({n})"), {})
        found = {row[0]: row[1] for row in rows}
        keys = pd.Index([[found.get(id_), id_] for id_ in ids], tupleize_cols=False)
        lookup = f"MATCH ({n}) WHERE elementId({n}) = key[0] AND {n}.id = key[1] RETURN {n}"
        return End(nodes, keys, self.adapted(lookup))

    def _ends(self, edges: Edges, ratings: Ratings, build: int) -> tuple[End, End]:
        return (
            self._end(ratings, edges.type.source, edges.sources, build),
            self._end(ratings, edges.type.target, edges.targets, build),
        )

    def put_model(
        self, record: ModelRecord, pieces: Iterable[Edges], ratings: Ratings
    ) -> ModelRecord:
        # Readers have no snapshot, so the new edges are complete before the Model node names
        # them, and the old ones go only afterwards.
        self._clear_debris()
        self.rows("MATCH (g:Graphrec) SET g.debris = $debris", {"debris": _debris(record)})
        counts = Counter[str]()
        for edges in pieces:
            counts[edges.type.name] += len(edges)
            self._put_nodes(cluster_nodes(record, edges))
            write_relationships(
                self._new_session,
                self._ends(edges, ratings, record.build),
                edges.properties,
                _creation(edges),
                {"model": record.name, "build": record.build},
                f"Writing {edges.type.name}",
            )
        record = replace(record, edges={name: counts[name] for name in record.edges})
        old = next((old for old in self.models() if old.name == record.name), None)
        self.rows(_SWITCH, {"model": record.to_properties(), "debris": old and _debris(old)})
        self._clear_debris()
        return record

    def update_model(
        self, old: ModelRecord, record: ModelRecord, edge_sets: Sequence[Edges], ratings: Ratings
    ) -> tuple[ModelRecord, int]:
        # Clusters and biases follow every rating, so no edge at one would stay as it is.
        if any(edges.type.source != edges.type.target for edges in edge_sets):
            return super().update_model(old, record, edge_sets, ratings)
        patches = [difference(self.edges(old, new.type, ratings), new) for new in edge_sets]
        size = sum(len(part) for patch in patches for part in patch)
        if size > _MOST_PATCHED_EDGES:
            return super().update_model(old, record, edge_sets, ratings)
        self._clear_debris()
        record = replace(record, build=old.build, edges={e.type.name: len(e) for e in edge_sets})
        constants, statements = {"model": record.name, "build": record.build}, []
        for gone, changed, added in patches:
            found = f"MATCH (a)-[e:{gone.type.name} {{build: $build}}]->(b)"
            settings = ", ".join(f"e.{key} = ${key}[row]" for key in changed.properties)
            for edges, action in (
                (gone, f"{found} DELETE e"),
                (changed, f"{found} SET {settings}"),
                (added, _creation(added)),
            ):
                ends = self._ends(edges, ratings, record.build)
                text, values = batch_for(ends, edges.properties, action, np.arange(len(edges)))
                statements.append((text, constants | values))

        def patch(transaction: neo4j.Transaction) -> None:
            for text, values in statements:
                transaction.run(text, values).consume()
            self.rows(_MARK, {"name": record.name, "wait": _MOST_SETTLING_MILLISECONDS})
            transaction.run(_SWITCH, model=record.to_properties(), debris=None).consume()

        with progress.task("Writing the changed edges"), self._new_session() as session:
            in_transaction(session, patch)
        self.rows(_MARK, {"name": record.name, "wait": None})
        return record, size

    def drop_model(self, record: ModelRecord) -> None:
        self._clear_debris()
        self.rows(
            f"MATCH (g:Graphrec), (m:{MARKERS['Model']} {{name: $name}}) "
            "SET g.debris = $debris DETACH DELETE m",
            {"name": record.name, "debris": _debris(record)},
        )
        self._clear_debris()

    def _clear_debris(self) -> None:
        """Delete the build that no Model node names: a retired one, or one that was cut short."""
        ((debris,),) = self.rows("MATCH (g:Graphrec) RETURN g.debris", {})
        if debris is None:
            return
        model, build, edge_types = json.loads(debris)
        with progress.task("Removing old edges"):
            for name in edge_types:
                pattern = f"()-[e:{EDGE_TYPES[name].name} {{build: $build, model: $model}}]->()"
                self._delete(pattern, {"model": model, "build": build})
        self.rows(
            self.adapted("MATCH (c:Cluster {build: $build}) DETACH DELETE c"), {"build": build}
        )
        self.rows("MATCH (g:Graphrec) REMOVE g.debris", {})

    def _delete(self, pattern: str, parameters: dict[str, Any]) -> None:
        text = f"MATCH {pattern} CALL (e) {{ DELETE e }} {_IN_BATCHES}"
        despite_deadlocks(lambda: self.rows(text, parameters))

    def drop_user(self, user: str) -> None:
        asked = {"user": user, "builds": [record.build for record in self.models()]}
        ours = (
            f"MATCH (u:User {{id: $user}})-[e:{'|'.join(EDGE_TYPES)}]-() WHERE e.build IN $builds"
        )
        self.rows(self.adapted(f"{ours} DELETE e"), asked)
        if not self.require_data().attachment:
            self.rows(self.adapted("MATCH (u:User {id: $user}) DETACH DELETE u"), asked)

    def drop_all(self) -> None:
        self._clear_debris()
        for record in self.models():
            self.drop_model(record)
        if not self.require_data().attachment:
            with progress.task("Removing ratings"):
                for link in (RATED, STATES_TRUST):
                    self._delete(self.adapted(f"(:User)-[e:{link.name}]->(:{link.target})"), {})
            for label in ("User", "Item"):
                self._delete(f"(e:{MARKERS[label]} WHERE NOT EXISTS {{ (e)--() }})", {})
                # Somebody else's relationships hold these, so they are theirs from now on.
                self.rows(f"MATCH (n:{MARKERS[label]}) REMOVE n:{MARKERS[label]}", {})
        for name, definition in _INDEXES.items():
            self.rows(f"DROP {_kind(definition)} {name} IF EXISTS", {})
        self.rows("MATCH (g:Graphrec) DELETE g", {})
        self.header = None


def _with_nulls(values: NDArray[Any], missing: NDArray[np.bool_]) -> NDArray[Any]:
    return np.where(missing, np.array(None), values) if missing.any() else values


def _kind(definition: str) -> str:
    return "CONSTRAINT" if "REQUIRE" in definition else "INDEX"


def _creation(edges: Edges) -> str:
    properties = "".join(f"{key}: ${key}[row], " for key in edges.properties)
    return f"CREATE (a)-[:{edges.type.name} {{build: $build, {properties}model: $model}}]->(b)"


def _debris(record: ModelRecord) -> str:
    return json.dumps([record.name, record.build, list(record.edges)])


def _frame(result: neo4j.Result) -> pd.DataFrame:
    columns = list(result.keys())
    return pd.DataFrame([list(record.data().values()) for record in result], columns=columns)
