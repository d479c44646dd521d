"""Reading an attached graph. Its relationships become rows, which are summarised as a file's are."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from graphrec.core.events import EVENT_COLUMNS
from graphrec.core.ids import Label
from graphrec.core.ratings import Ratings
from graphrec.core.text import TEXT
from graphrec.core.times import NO_TIME, as_seconds
from graphrec.kernels.arrays import Integers
from graphrec.store.attachment import Attachment, NeighbourProperty, Route, quote
from graphrec.store.library import Query
from graphrec.store.neo4j.data import IN_HALF
from graphrec.store.neo4j.server import Server
from graphrec.store.neo4j.session import Neo4jSession, Runner
from graphrec.store.protocol import DESCRIBED, Row
from graphrec.store.records import Header


def open_session(server: Server, runner: Runner) -> Neo4jSession:
    """A session of the kind that the graph's header calls for."""
    session = Neo4jSession(server, runner)
    session.read_header()
    return fitted(session, session.header)


def fitted(session: Neo4jSession, header: Header | None) -> Neo4jSession:
    """A session on the same connection that reads the graph as this header describes it."""
    kind = AttachedSession if header and header.attachment else Neo4jSession
    other = kind(session.server, session.runner)
    vars(other).update(vars(session), header=header)
    return other


class AttachedSession(Neo4jSession):
    """A session on a graph whose users, items and ratings are somebody else's."""

    @property
    def names(self) -> Attachment:
        attachment = self.require_data().attachment
        assert attachment is not None
        return attachment

    def ratings(self, also: Collection[str] = ()) -> Ratings:
        ratings = self._summarised(None, "times" in also, "events" in also)
        ratings = ratings.including(self.ids("User"), self.ids("Item"))
        trust = self._trust() if "trust" in also else None
        catalogues = {label: self._catalogue(label) for label in DESCRIBED if "catalogues" in also}
        ratings = ratings.described(catalogues, trust)
        ids = {"User": ratings.users, "Item": ratings.items}
        return replace(
            ratings,
            catalogues={label: rows.reindex(ids[label]) for label, rows in catalogues.items()},
            trust=trust and trust.including(ratings.users, ratings.users),
        )

    def ratings_of(self, users: Collection[str]) -> Ratings:
        return self._summarised(users, timed=True, events=True)

    def rating_rows(self, users: Collection[str]) -> pd.DataFrame:
        rows = self._summarised(users, timed=True, events=False).to_frame()
        return rows.reindex(columns=["user", "item", "rating", "timestamp"])

    def event_rows(self, users: Collection[str] | None = None) -> pd.DataFrame:
        ratings = self._summarised(users, timed=True, events=True)
        if ratings.events is None:
            return pd.DataFrame(columns=EVENT_COLUMNS)
        return ratings.events.to_frame(ratings.users, ratings.items)

    def event_counts(self) -> list[Row]:
        names = self.names
        user, item = names.any_node("User", "u"), names.any_node("Item", "i")
        return [
            (route.name if names.events else None, size)
            for route in (names.goal, *names.events)
            for (size,) in self.rows(f"MATCH {user}{route.pattern()}{item} RETURN count(*)", {})
        ]

    def rating_count(self) -> int:
        types = {route.relationship for route in (self.names.goal, *self.names.events)}
        types |= {self.names.trust} if self.names.trust else set()
        counts = (
            self.rows(f"MATCH ()-[r:{quote(name)}]->() RETURN count(r)", {}) for name in types
        )
        return sum(int(rows[0][0]) for rows in counts)

    def ask(self, query: Query, **parameters: Any) -> list[Row]:
        if query.name == "counts":
            return self._counts()
        if query.name != "popular":
            return super().ask(query, **parameters)
        least = max(parameters["least"], self._least_popular_count(parameters["reach"]))
        rows = super().ask(query, **parameters | {"least": least})
        return [row for row in rows if row[2] >= parameters["least"]]

    def _counts(self) -> list[Row]:
        """Users, items and rated pairs: a pair counts once, however many relationships it has."""
        return self.run(
            "MATCH (u:User) WITH count(u) AS users, "
            "sum(COUNT { MATCH (u)-[:RATED]->(i:Item) RETURN DISTINCT i }) AS pairs "
            "RETURN users, COUNT { MATCH (i:Item) }, pairs"
        )

    def _least_popular_count(self, size: int) -> int:
        """A count that `size` items reach. The query for popular items skips any of a lower
        degree, as counting every item's users would read the whole graph."""
        names = self.names
        ((found, least),) = self.rows(
            f"MATCH {names.any_node('Item', 'i')} WITH i ORDER BY {names.item_degree('i')} DESC "
            f"LIMIT $size WITH {names.item_count('i')} AS users RETURN count(*), min(users)",
            {"size": size},
        )
        return int(least) if found == size else 0

    def item_properties(self) -> dict[str, str]:
        nearby = {each.name: _neighbour_values(each) for each in self.names.properties}
        return super().item_properties() | nearby

    def _catalogue(self, label: Label) -> pd.DataFrame:
        catalogue = super()._catalogue(label)
        for each in self.names.properties if label == "Item" else ():
            catalogue[each.name] = self.item_values(_neighbour_values(each))
        return catalogue.sort_index(axis=1)

    def _summarised(self, users: Collection[str] | None, timed: bool, events: bool) -> Ratings:
        header, names = self.require_data(), self.names
        routes = (names.goal, *(names.events if events else ()))
        parts = [self._route_rows(route, users, timed or events, events) for route in routes]
        rows = pd.concat(parts, ignore_index=True)
        ratings = Ratings.from_events(
            rows["user"],
            rows["item"],
            rows["value"].to_numpy(),
            rows["time"].to_numpy() if (rows["time"] != NO_TIME).any() else None,
            rows["order"],
            rows["type"] if names.events else None,
            kind=header.kind,
            goal=header.goal,
        )
        return header.applied_to(ratings if events else replace(ratings, events=None))

    def _route_rows(
        self, route: Route, users: Collection[str] | None, timed: bool, ordered: bool
    ) -> pd.DataFrame:
        """User, item, value, time, order and type, from one record of lists for each user."""
        names, is_goal = self.names, route == self.names.goal
        columns = {
            "item": names.id_of("Item", "i"),
            "value": f"coalesce({names.value_of('r')}, $blank)" if is_goal else "1.0",
        }
        clauses = f"MATCH (u){route.pattern('r', 'o', 'p')}{names.any_node('Item', 'i')} "
        if names.kind == "ratings":
            clauses += names.one_per_pair("r", "i")
        if timed and route.time:
            columns["time"] = route.raw_time("r", "o", "p")
        if ordered and route.placed:
            columns["order"] = "elementId(o)"
        found = self._lists_by_user(users, clauses, list(columns.values()))
        sizes = [len(row[1]) for row in found]
        lists = {
            name: list(chain.from_iterable(row[at] for row in found))
            for at, name in enumerate(columns, 1)
        }
        rows = {
            "user": pd.Index([row[0] for row in found], dtype=TEXT).repeat(sizes),
            "item": pd.Index(lists["item"], dtype=TEXT),
            "value": np.array(lists["value"], float),
            "time": seconds_in(lists["time"]) if "time" in lists else NO_TIME,
            "order": pd.Index(lists.get("order", [None] * sum(sizes)), dtype=TEXT),
            "type": route.name,
        }
        return pd.DataFrame(rows)

    def _trust(self) -> Ratings | None:
        names = self.names
        if names.trust is None:
            return None
        clauses = (
            f"MATCH (u)-[r:{quote(names.trust)}]->{names.any_node('User', 'other')} "
            f"WHERE other <> u WITH other, max({names.trust_in('r')}) AS weight"
        )
        found = self._lists_by_user(None, clauses, [names.id_of("User", "other"), "weight"])
        rows = pd.DataFrame(found, columns=["user", "item", "rating"]).explode(["item", "rating"])
        return Ratings.from_frame(rows).among_themselves() if found else None

    def _lists_by_user(
        self, users: Collection[str] | None, clauses: str, columns: Sequence[str]
    ) -> list[Row]:
        """For each user `u` for whom the clauses give rows: the id, and each column as a list."""
        lists = [f"list{at}" for at in range(len(columns))]
        collected = ", ".join(f"collect({a}) AS {b}" for a, b in zip(columns, lists, strict=True))
        rest = (
            f"CALL (u) {{ {clauses} RETURN {collected} }} WITH * WHERE list0 <> [] "
            f"RETURN {self.names.id_of('User', 'u')}, {', '.join(lists)}"
        )
        if users is None:
            everyone = f"MATCH {self.names.any_node('User', 'u')} WHERE {IN_HALF.format('u')}"
            return self.rows_by_halves(f"{everyone} {rest}", {"blank": np.nan})
        text = f"UNWIND $users AS key {self.names.match_user('u', 'key')} {rest}"
        return self.rows(text, {"blank": np.nan, "users": sorted(set(users))})


def seconds_in(times: Sequence[Any]) -> Integers:
    """Numbers of any unit, and text that holds numbers or ISO dates. Anything else is NO_TIME."""
    codes, distinct = pd.factorize(np.array(times, object), use_na_sentinel=False)
    numbers = pd.to_numeric(pd.Series(distinct), errors="coerce")
    usable = (numbers.abs() < 2.0**63).to_numpy()
    text = pd.Series(distinct[~usable]).astype(TEXT)
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
    seconds = np.empty(len(distinct), np.int64)
    seconds[usable] = as_seconds(numbers[usable])
    seconds[~usable] = dates.to_numpy().astype("datetime64[s]").astype(np.int64)
    return seconds[codes]


def _neighbour_values(each: NeighbourProperty) -> str:
    """Cypher for the sorted values on the nodes at either end of the item `i`, or null."""
    value = f"toStringOrNull(_near.{quote(each.key)})"
    return (
        f"nullIf(COLLECT {{ MATCH (i)-[:{quote(each.relationship)}]-(_near) WHERE {value} IS NOT NULL "
        f"RETURN DISTINCT {value} AS _value ORDER BY _value }}, [])"
    )
