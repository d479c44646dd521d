"""Reading and writing the graph in Neo4j, touching nothing that graphrec did not create."""

import logging
import time
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, ClassVar

import neo4j
import numpy as np
import pandas as pd

from graphrec.core.edges import EDGE_TYPES, RATED, Edges, EdgeType, Link
from graphrec.core.events import EVENT_COLUMNS, EventChanges
from graphrec.core.ids import Label, positions
from graphrec.core.ratings import Block, Ratings, Update
from graphrec.core.text import TEXT
from graphrec.core.times import time_array
from graphrec.store.library import Dialect
from graphrec.store.neo4j import data, indexes, models, undo
from graphrec.store.neo4j.edges import delete_relationships
from graphrec.store.neo4j.server import NO_TIMEOUT, Server, send
from graphrec.store.neo4j.writer import Writer
from graphrec.store.protocol import NodeChanges, Row, Session
from graphrec.store.records import Header, ModelRecord
from graphrec.store.schema import MARKERS, VARIABLES, for_neo4j

Runner = neo4j.Session | neo4j.Transaction | Writer

_log = logging.getLogger("graphrec")
_SECOND_VARIABLES = {"User": "other", "Item": "j", "Cluster": "c"}
_MODELS = f"COLLECT {{ MATCH (m:{MARKERS['Model']}) RETURN properties(m) }}"
_HEADER = f"OPTIONAL MATCH (g:Graphrec) RETURN g, EXISTS {{ (:GraphrecUnfinished) }}, {_MODELS}"


class Neo4jSession(Session):
    """Runs statements in a reader's driver session, in a live change's transaction, or as the
    writer."""

    dialect: ClassVar[Dialect] = "neo4j"

    def __init__(
        self,
        server: Server,
        runner: Runner,
    ) -> None:
        self.server, self.address, self.runner = server, server.address, runner
        self.header = None
        self._models: list[dict[str, Any]] = []

    @property
    def writer(self) -> Writer:
        assert isinstance(self.runner, Writer), "this needs a session from Store.writing"
        return self.runner

    def read_header(self) -> None:
        """Set `header` and `partly_loaded` from the database."""
        ((node, self.partly_loaded, self._models),) = self.rows(_HEADER, {})
        self.header = None if node is None else Header.from_properties(dict(node))

    def adapted(self, text: str) -> str:
        return for_neo4j(text, self.header and self.header.attachment)

    def rows(self, text: str, parameters: dict[str, Any]) -> list[Row]:
        runner = self.runner
        if isinstance(runner, Writer):
            return runner.run(text, parameters)
        if isinstance(runner, neo4j.Transaction):  # Which can only be retried as a whole.
            return list(send(runner, text, parameters).values())
        return self.server.retried(lambda: list(send(runner, text, parameters).values()))

    def rows_by_halves(self, text: str, parameters: dict[str, Any]) -> list[Row]:
        """A long read that tests IN_HALF. The server gives a query one thread, so we send two."""
        if isinstance(self.runner, neo4j.Transaction):
            return self.rows(text, parameters | {"halves": [False, True]})
        query = neo4j.Query(text, timeout=NO_TIMEOUT)

        def read(half: bool) -> list[Row]:
            with self.server.session(writes=isinstance(self.runner, Writer)) as own:
                return self.server.retried(
                    lambda: list(send(own, query, parameters | {"halves": [half]}).values())
                )

        with ThreadPoolExecutor(2) as pool:
            return list(chain.from_iterable(pool.map(read, (False, True))))

    def query(self, text: str, parameters: dict[str, Any]) -> pd.DataFrame:
        runner = self.runner
        if isinstance(runner, neo4j.Transaction):
            return _frame(send(runner, text, parameters))
        if isinstance(runner, Writer):
            # Schema commands and CALL IN TRANSACTIONS cannot run in a transaction of ours.
            runner.check_lock()
            with self.server.session(writes=True) as own:
                return _frame(send(own, text, parameters))

        def attempt() -> pd.DataFrame:
            # Read routing alone is no guard, so the transaction is never committed either.
            transaction = runner.begin_transaction()
            try:
                return _frame(send(transaction, text, parameters))
            finally:
                transaction.close()

        return self.server.retried(attempt)

    def _model_nodes(self) -> list[dict[str, Any]]:
        # Until a reader has used a model, those that came with the header save a round trip.
        reread = bool(self.versions_read) or not isinstance(self.runner, neo4j.Session)
        while True:
            if reread:
                ((self._models,),) = self.rows(f"RETURN {_MODELS}", {})
            nodes, reread = self._models, True
            settled_by = max((node.get("settled_by", 0) for node in nodes), default=0)
            if not settled_by or settled_by <= self.rows("RETURN timestamp()", {})[0][0]:
                return nodes
            time.sleep(0.01)

    def _item_keys(self) -> list[str]:
        return [
            key for (key,) in self.run("MATCH (i:Item) UNWIND keys(i) AS key RETURN DISTINCT key")
        ]

    def ratings(self, also: Collection[str] = ()) -> Ratings:
        if self.partly_loaded and self.header:
            _log.warning(
                "These ratings include part of a load that is running or was cut short. "
                "graphrec refresh waits for it, or undoes it."
            )
        return super().ratings(also)

    def _links(self, link: Link, users: pd.Index, targets: pd.Index, timed: bool) -> Ratings:
        rows = data.read_relationships(self, link.name, without=() if timed else ["timestamp"])
        user, target = positions(users, rows["user"]), positions(targets, rows["item"])
        known = (user >= 0) & (target >= 0)  # With no snapshot, nodes may have come meanwhile.
        timed = timed and bool(rows["timestamp"].notna().any())
        block = Block(
            user[known].astype(np.uint32),
            target[known].astype(np.uint32),
            rows[link.value].to_numpy()[known],
            time_array(rows["timestamp"])[known] if timed else None,
        )
        return Ratings.from_blocks(users, targets, [block])

    def rating_rows(self, users: Collection[str]) -> pd.DataFrame:
        return _plain(data.read_relationships(self, RATED.name, users))

    def event_rows(self, users: Collection[str] | None = None) -> pd.DataFrame:
        if not self.require_data().has_events:
            return pd.DataFrame(columns=EVENT_COLUMNS)
        return _plain(data.read_relationships(self, "EVENT", users))

    def _edge_rows(self, edge_type: EdgeType, build: int) -> pd.DataFrame:
        keys = list(edge_type.properties)
        a, b = _SECOND_VARIABLES[edge_type.source], VARIABLES[edge_type.target]
        lists = "".join(f", collect(coalesce(e.{key}, 0)) AS {key}" for key in keys)
        return data.read_lists(
            self,
            f"MATCH ({b}:{edge_type.target}) WHERE {data.IN_HALF.format(b)} CALL ({b}) {{ "
            f"MATCH ({a}:{edge_type.source})-[e:{edge_type.name} {{build: $build}}]->({b}) "
            f"RETURN collect({a}.id) AS sources{lists} }} RETURN {', '.join([f'{b}.id', 'sources', *keys])}",
            {"build": build},
            edge_type.properties,
        ).rename(columns={"owner": "target", "other": "source"})

    def add(
        self,
        header: Header,
        nodes: Sequence[NodeChanges],
        updates: dict[Link, Update],
        events: EventChanges | None = None,
    ) -> None:
        wanted = indexes.FOR_MODELS if header.attachment else indexes.FOR_LOADED_DATA
        indexes.create(self.server, wanted)
        undo.change_data(self, data.steps_for(nodes, updates, events), header)

    def put_model(
        self, record: ModelRecord, pieces: Iterable[Edges], ratings: Ratings
    ) -> ModelRecord:
        return models.put_model(self, record, pieces, ratings)

    def update_model(
        self, old: ModelRecord, record: ModelRecord, edge_sets: Sequence[Edges], ratings: Ratings
    ) -> tuple[ModelRecord, int]:
        patched = models.patch_model(self, old, record, edge_sets, ratings)
        return patched or super().update_model(old, record, edge_sets, ratings)

    def drop_model(self, record: ModelRecord) -> None:
        models.drop_model(self, record)

    def drop_nodes(self, label: Label, ids: Sequence[str]) -> None:
        models.clear_debris(self)
        models.note_forgetting(self)
        if not self.require_data().attachment:
            return data.delete_nodes(self.writer, label, ids)
        node = VARIABLES[label]
        return delete_relationships(
            self.writer,
            self.adapted(f"UNWIND $ids AS key MATCH ({node}:{label} {{id: key}}) WITH {node} AS n"),
            f"(n)-[e:{'|'.join(EDGE_TYPES)} WHERE e.build IN $builds]-()",
            {"ids": list(ids), "builds": [record.build for record in self.models()]},
        )

    def drop_all(self) -> None:
        models.clear_debris(self)
        for record in self.models():
            self.drop_model(record)
        undo.drop_data(self)


def _plain(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.astype(dict.fromkeys(rows.select_dtypes("category"), TEXT))


def _frame(result: neo4j.Result) -> pd.DataFrame:
    columns = list(result.keys())
    return pd.DataFrame([list(record.data().values()) for record in result], columns=columns)
