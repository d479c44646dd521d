"""Writing the graph in LadybugDB."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphrec import progress
from graphrec.core.edges import EDGE_TYPES, Edges, EdgeType, Link
from graphrec.core.events import EventChanges, Mask, among_ids
from graphrec.core.ids import Label
from graphrec.core.ratings import Ratings, Update
from graphrec.core.text import TEXT
from graphrec.kernels.arrays import Integers
from graphrec.store.embedded.bulk_reading import EmbeddedReader
from graphrec.store.embedded.tables import TABLES, create_missing
from graphrec.store.protocol import NodeChanges, cluster_nodes
from graphrec.store.records import FORMAT, Header, ModelRecord
from graphrec.store.schema import quote

_MOST_WAITING_EDGES = 10_000_000
# A COPY takes about 200 bytes a row. A checkpoint takes about 40 for each row of the whole table.
_ROWS_PER_COPY = 8_000_000


@dataclass
class _TableChange:
    """Any change to a table of edges rewrites it, so a session makes all of its own at once."""

    dropped_builds: list[int] = field(default_factory=list)
    added: list[pd.DataFrame] = field(default_factory=list)


class EmbeddedSession(EmbeddedReader):
    @cached_property
    def _waiting(self) -> dict[str, _TableChange]:
        return {}

    def _edge_rows(self, edge_type: EdgeType, build: int) -> pd.DataFrame:
        self._write_edges()
        return super()._edge_rows(edge_type, build)

    def _start_changing(self, rows: int) -> None:
        self.start_writing(rows)
        create_missing(self)

    def finish(self) -> None:
        """Write what is waiting, and let go of the copy."""
        self._write_edges()
        self._cleanup.close()

    def _load(self, text: str, frame: pd.DataFrame, **parameters: Any) -> None:
        if len(frame):
            # After an empty Arrow chunk the engine silently drops up to 2,048 rows.
            table = pa.Table.from_pandas(frame, preserve_index=False).combine_chunks()
            self.rows(text, {"rows": table, **parameters})

    def _put_header(self, header: Header) -> None:
        node = header.to_properties()
        self.rows("MERGE (g:Graphrec {format: $format}) SET g.settings = $settings", node)
        self.rows(
            "MATCH (g:Graphrec) WHERE g.format <> $format DELETE g", {"format": node["format"]}
        )
        self.header = replace(header, format=FORMAT)

    def add(
        self,
        header: Header,
        nodes: Sequence[NodeChanges],
        updates: dict[Link, Update],
        events: EventChanges | None = None,
    ) -> None:
        self._start_changing(sum(changes.properties.size for changes in nodes))
        self._put_header(header)
        with progress.task("Writing ratings"):
            for changes in nodes:
                self._put_nodes(changes)
            for link, update in updates.items():
                self._put_links(link, update)
            if events:
                self._put_events(events)

    def _put_events(self, events: EventChanges) -> None:
        self._load(
            "LOAD FROM $rows MATCH (:User {id: user})-[e:EVENT]->(:Item {id: item}) "
            "WHERE e.timestamp IS NULL AND e.order_id IS NULL AND coalesce(e.type, '') = type "
            "DELETE e",
            events.removed[["user", "item", "type"]].fillna(""),
        )
        for piece in self._pieces(np.ones(len(events.added), bool)):
            self._load("COPY EVENT FROM $rows", events.added.take(piece))

    def _pieces(self, chosen: Mask) -> Iterator[Integers]:
        """The positions of the chosen rows, in pieces. Each is written out before the next.

        The first is twice as large, as no checkpoint has yet to fit in memory beside it.
        """
        count, first = np.count_nonzero(chosen), 0
        ends = np.flatnonzero(chosen)[2 * _ROWS_PER_COPY :: _ROWS_PER_COPY].tolist()
        for last in [*ends, len(chosen)] if count else ():
            piece = first + np.flatnonzero(chosen[first:last])
            if first:
                pa.default_memory_pool().release_unused()
                self.rows("CHECKPOINT", {})
            self.start_writing(len(piece))
            yield piece
            first = last

    def _put_links(self, link: Link, update: Update) -> None:
        found = f"LOAD FROM $rows MATCH (:User {{id: user}})-[r:{link.name}]->(:{link.target} {{id: item}})"
        change = f"{found} SET r.{link.value} = rating, r.timestamp = timestamp"
        self._load(f"{found} DELETE r", update.removed)
        for text, chosen in (
            (change, update.changed),
            (f"COPY {link.name} FROM $rows", update.added),
        ):
            for entries in self._pieces(chosen):
                self._load(text, _link_rows(update.ratings, entries))

    def _put_nodes(self, changes: NodeChanges) -> None:
        label, properties = changes.label, changes.properties
        if not len(properties):
            return
        # Property names hold only word characters: see `read_catalogue`.
        names = [f"`{name}`" for name in properties.columns]
        for name in names:
            self.rows(f"ALTER TABLE {label} ADD IF NOT EXISTS {name} STRING", {})
        rows = properties.set_axis([f"p{number}" for number in range(len(names))], axis=1)
        rows = rows.rename_axis("key").reset_index()
        # A COPY that meets a known key damages the index.
        known = among_ids(properties.index, self.ids(label))
        if names:
            settings = ", ".join(f"n.{name} = p{number}" for number, name in enumerate(names))
            self._load(f"LOAD FROM $rows MATCH (n:{label} {{id: key}}) SET {settings}", rows[known])
        self._load(f"COPY {label}({', '.join(['id', *names])}) FROM $rows", rows[~known])

    def put_slots(self, slots: dict[str, dict[str, Any]]) -> None:
        self._start_changing(0)
        super().put_slots(slots)

    def put_model(
        self, record: ModelRecord, pieces: Iterable[Edges], ratings: Ratings
    ) -> ModelRecord:
        self._start_changing(0)
        for old in self.models():
            if old.name == record.name:
                self.drop_model(old)
        counts = Counter[str]()
        for edges in pieces:
            counts[edges.type.name] += len(edges)
            self._put_nodes(cluster_nodes(record, edges))
            rows = edges.to_frame(ratings, record.build)
            change = self._waiting.setdefault(edges.type.name, _TableChange())
            change.added.append(rows.assign(model=record.name, build=record.build))
            if sum(map(len, change.added)) > _MOST_WAITING_EDGES:
                self._write_edges()
        record = replace(record, edges={name: counts[name] for name in record.edges})
        properties = record.to_properties()
        self.rows(
            f"CREATE (:Model {{{', '.join(f'{key}: ${key}' for key in properties)}}})", properties
        )
        return record

    def drop_model(self, record: ModelRecord) -> None:
        self._start_changing(0)
        self.rows("MATCH (m:Model {name: $name}) DELETE m", {"name": record.name})
        for name in record.edges:
            self._waiting.setdefault(name, _TableChange()).dropped_builds.append(record.build)

    def _write_edges(self) -> None:
        waiting = self._waiting.copy()
        self._waiting.clear()
        if not waiting:
            return
        with progress.task("Writing edges"):
            for name, change in waiting.items():
                self._change_table(EDGE_TYPES[name], change)
        for build in {build for change in waiting.values() for build in change.dropped_builds}:
            self.rows("MATCH (c:Cluster {build: $build}) DETACH DELETE c", {"build": build})

    def _change_table(self, edge_type: EdgeType, change: _TableChange) -> None:
        """Copying the survivors to a new table is several times faster than DELETE."""
        name, keys = edge_type.name, [*edge_type.properties, "model", "build"]
        added = pd.concat(change.added or [pd.DataFrame()]).reindex(
            columns=["source", "target", *keys]
        )
        self.start_writing(len(added) + sum(r.edges.get(name, 0) for r in self.models()))
        if not change.dropped_builds:
            self._load(f"COPY {name}({', '.join(map(quote, keys))}) FROM $rows", added)
            return
        self.rows(TABLES[name].creation("Survivors"), {})
        survivors = (
            f"MATCH (a)-[e:{name}]->(b) WHERE e.build IS NULL OR NOT e.build IN $builds "
            f"RETURN a.id, b.id, {', '.join(f'e.{key}' for key in keys)}"
        )
        if len(added):
            text = f"COPY Survivors FROM ({survivors} UNION ALL LOAD FROM $rows RETURN *)"
            self._load(text, added, builds=change.dropped_builds)
        else:
            self.rows(f"COPY Survivors FROM ({survivors})", {"builds": change.dropped_builds})
        self.rows(f"DROP TABLE {name}", {})
        self.rows(f"ALTER TABLE Survivors RENAME TO {name}", {})
        self.rows("CHECKPOINT", {})

    def drop_nodes(self, label: Label, ids: Sequence[str]) -> None:
        self.start_writing(len(ids))
        keys = pd.DataFrame({"key": ids}, dtype=TEXT)
        self._load(f"LOAD FROM $rows MATCH (n:{label} {{id: key}}) DETACH DELETE n", keys)
        self.must_compact = True


def _link_rows(ratings: Ratings, entries: Integers) -> pd.DataFrame:
    rows = ratings.to_frame(entries)
    if ratings.times is None:
        rows["timestamp"] = pd.arrays.ArrowExtensionArray(pa.nulls(len(rows), pa.int64()))
    return rows
