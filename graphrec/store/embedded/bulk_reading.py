"""Reading many relationships from LadybugDB, as arrays."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from graphrec.core.edges import EdgeType, Link
from graphrec.core.events import EVENT_COLUMNS
from graphrec.core.ids import Label
from graphrec.core.ratings import Block, Ratings
from graphrec.core.text import TEXT
from graphrec.core.times import NO_TIME
from graphrec.kernels.arrays import Integers
from graphrec.store.embedded.connection import EmbeddedConnection
from graphrec.store.embedded.files import execute
from graphrec.store.embedded.tables import columns_of
from graphrec.store.schema import quote

_LINKS_PER_BLOCK = 3_000_000
# The engine compares every user with each id in a list. For more ids, a join is faster.
_LONGEST_ID_LIST = 2000
_EVENT_VALUES = "r.type, r.order_id, r.count, r.timestamp"


class EmbeddedReader(EmbeddedConnection):
    def _item_keys(self) -> list[str]:
        return columns_of(self, "Item")

    def _ids_by_offset(self, label: Label) -> pd.Index:
        """Edges are read by their nodes' offsets in the table, several times as fast as by id."""
        ((offsets, ids),) = self.rows(
            f"MATCH (n:{label}) RETURN collect(offset(id(n))), collect(n.id)", {}
        )
        found = pd.Series(ids or (), offsets or (), dtype=TEXT)
        return pd.Index(found.reindex(range(max(offsets or [-1]) + 1)))

    def _links(self, link: Link, users: pd.Index, targets: pd.Index, timed: bool) -> Ratings:
        user_numbers = users.get_indexer(self._ids_by_offset("User")).astype(np.uint32)
        target_numbers = targets.get_indexer(self._ids_by_offset(link.target)).astype(np.uint32)
        matches = self._blocks(link.name, len(user_numbers))
        counts = np.zeros(len(users), np.int64) if len(matches) > 1 else None
        for match in matches:
            if counts is not None:
                for offset, count in self.rows(f"{match} RETURN offset(id(a)), count(*)", {}):
                    counts[user_numbers[offset]] = count

        wanted = [f"coalesce(r.{link.value}, 0.0)", f"r.{link.value} IS NULL"]
        if timed:
            wanted += ["coalesce(r.timestamp, 0)", "r.timestamp IS NULL"]

        def block(match: str) -> Block:
            user, target, values, blank, *timing = self._columns(
                f"{match} RETURN offset(id(a)), offset(id(b)), {', '.join(wanted)}"
            )
            times = None
            if timed:
                moments, untimed = timing
                times = None if untimed.all() else np.where(untimed, NO_TIME, moments)
            return Block(
                user_numbers[user], target_numbers[target], np.where(blank, np.nan, values), times
            )

        return Ratings.from_blocks(users, targets, map(block, matches), counts)

    def _blocks(self, table: str, offsets: int) -> list[str]:
        """MATCH clauses for runs of users, as one over very many links overflows the buffer."""
        return [
            f"MATCH (a)-[r:{table}]->(b) WHERE offset(id(a)) >= {first} AND offset(id(a)) < {last}"
            for first, last in pairwise(self._block_bounds(table, offsets))
        ]

    def _block_bounds(self, table: str, offsets: int) -> list[int]:
        ((links,),) = self.rows(f"MATCH ()-[r:{table}]->() RETURN count(r)", {})
        if links <= _LINKS_PER_BLOCK:
            return [0, offsets]
        # A user's `count` leaves out what they did not like, so each gets the mean on top.
        sizes = np.full(offsets, links / offsets)
        places, counts = self._columns("MATCH (u:User) RETURN offset(id(u)), coalesce(u.count, 0)")
        sizes[places] += counts
        blocks = np.cumsum(sizes) // (2 * _LINKS_PER_BLOCK)
        return [0, *(np.flatnonzero(np.diff(blocks)) + 1).tolist(), offsets]

    def _edge_rows(self, edge_type: EdgeType, build: int) -> pd.DataFrame:
        stored = columns_of(self, edge_type.name)
        wanted = "".join(
            f", coalesce(e.{key}, 0)" if key in stored else f", 0 AS {quote(key)}"
            for key in edge_type.properties
        )
        # Asked for the offsets alone, the engine returns no rows.
        sources, targets, *values, _ = self._columns(
            f"MATCH (a)-[e:{edge_type.name} {{build: {build:d}}}]->(b) "
            f"RETURN offset(id(a)), offset(id(b)){wanted}, e.build"
        )
        ends = {
            "source": self._ids_at(edge_type.source, sources),
            "target": self._ids_at(edge_type.target, targets),
        }
        return pd.DataFrame(ends | dict(zip(edge_type.properties, values, strict=True)), copy=False)

    def _ids_at(self, label: Label, offsets: Integers) -> pd.Categorical:
        codes, ids = pd.factorize(self._ids_by_offset(label))
        return pd.Categorical.from_codes(codes[offsets], ids)

    def rating_rows(self, users: Collection[str]) -> pd.DataFrame:
        found = self._of_users("RATED", "r.rating, r.timestamp", users)
        return _frame(found, ["user", "item", "rating", "timestamp"])

    def event_rows(self, users: Collection[str] | None = None) -> pd.DataFrame:
        if not self.require_data().has_events:
            return super().event_rows(users)
        if users is not None:
            return _frame(self._of_users("EVENT", _EVENT_VALUES, users), EVENT_COLUMNS)
        parts = (
            self._table(f"{match} RETURN offset(id(a)), offset(id(b)), {_EVENT_VALUES}")
            for match in self._blocks("EVENT", len(self._ids_by_offset("User")))
        )
        rows = _frame(pa.concat_tables(parts), EVENT_COLUMNS)
        return rows.assign(
            user=self._ids_at("User", rows["user"].to_numpy(np.int64)),
            item=self._ids_at("Item", rows["item"].to_numpy(np.int64)),
        )

    def _of_users(self, table: str, values: str, users: Collection[str]) -> pa.Table:
        links = f"-[r:{table}]->(b)"
        if not len(users):
            return self._table(f"MATCH (a){links} RETURN a.id, b.id, {values} LIMIT 0")
        match = f"UNWIND $users AS key MATCH (a:User {{id: key}}){links}"
        if len(users) <= _LONGEST_ID_LIST:
            match = f"MATCH (a:User){links} WHERE a.id IN $users"
        return self._table(f"{match} RETURN a.id, b.id, {values}", users=list(users))

    def _table(self, text: str, **parameters: object) -> pa.Table:
        """A little slower than `_columns`, but it takes parameters and keeps nulls."""
        return execute(self._connection, text, parameters).get_as_arrow(1 << 20)


def _frame(table: pa.Table, columns: list[str]) -> pd.DataFrame:
    whole_numbers = {pa.int64(): pd.Int64Dtype()}
    frame: pd.DataFrame = table.rename_columns(columns).to_pandas(types_mapper=whole_numbers.get)
    return frame
