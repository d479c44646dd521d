"""Questions along edges between users."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import pandas as pd

from graphrec.core.scoring import MAX_DEPTH
from graphrec.errors import unknown_user
from graphrec.questions.base import Asker
from graphrec.questions.memory import Speakers
from graphrec.questions.neighbours import NeighbourQuestions, neighbour_frame
from graphrec.questions.newcomers import newcomers
from graphrec.questions.terms import Hop, Term, number
from graphrec.store.library import Query
from graphrec.store.protocol import Row

MAX_PATHS = 10_000


class UserQuestions(NeighbourQuestions):
    side = "user"

    @cached_property
    def _given(self) -> dict[str, Speakers]:
        """The edges of the askers who are newcomers."""
        return {}

    def asker(self, user: str) -> Asker:
        asker = super().asker(user)
        if self.memory and asker.known and newcomers(self.session, self.record, user):
            self._given[user] = self.memory.newcomer_edges(self.session, self.record, user)
        return asker

    def _ask(self, query: Query | str, **parameters: Any) -> list[Row]:
        if edges := self._given.get(parameters.get("user", "")):
            query = replace(Query(query) if isinstance(query, str) else query, given_edges=True)
            parameters |= {"edges": edges, "speakers": [edge["speaker"] for edge in edges]}
        return super()._ask(query, **parameters)

    def _hop(self, other: str, weight: float) -> Hop:
        return Hop(self.record.scoring.edge_type, number(weight), False, "user", other)

    def _did(self, rating: float) -> str:
        return "has it" if self.record.scale.implicit else f"rated it {number(rating)}"

    def _speakers(self, asker: Asker, item: str) -> list[tuple[Term, float]]:
        speakers = []
        rows = self._ask(self._query("terms"), user=asker.id, item=item)
        for other, weight, rating, mean in rows:
            text = f"{other} (similarity {number(weight)}) {self._did(rating)}"
            centre = mean if self.record.scoring.center else self._base(asker)
            route = self._hop(other, weight), self._rated(rating)
            speakers.append((Term(0.0, text, other, 1, rating, weight, rating, route), centre))
        return speakers

    def similar(self, node: str, n: int) -> pd.DataFrame:
        self.require_user(node)
        return neighbour_frame(
            self._ask("similar_users", user=node, n=n), ["user", "weight", "overlap"]
        )

    def paths(self, user: str, other: str) -> pd.DataFrame:
        """The shortest paths by which `other` speaks for `user`, strongest first."""
        self.require_user(user)
        if not super().asker(other).known:
            raise unknown_user(other)
        routes = self._routes(user, [other]) if user != other else []
        frame = pd.DataFrame(
            [self._describe_route(*route) for route in routes], columns=self._ROUTE_COLUMNS
        )
        return frame.sort_values(["weight", "path"], ascending=[False, True], ignore_index=True)

    _ROUTE_COLUMNS: ClassVar[list[str]] = ["hops", "weight", "path"]

    def _routes(self, user: str, others: list[str], longest: int = MAX_DEPTH) -> list[Row]:
        """Rows of users and edges, both from the asker outwards."""
        if self._given.get(user):
            return self._newcomer_routes(user, others, longest)
        return self._stored_routes(user, others, longest)

    def _stored_routes(self, user: str, others: list[str], longest: int) -> list[Row]:
        query = Query("shortest_paths", edge_type=self.record.scoring.edge_type, longest=longest)
        return super()._ask(query, user=user, others=others, n=MAX_PATHS)

    def _newcomer_routes(self, user: str, others: list[str], longest: int) -> list[Row]:
        """One of their own edges, and from its speaker on the stored ones."""
        direct = {edge["speaker"]: edge for edge in self._given[user] if edge.get("hops", 1) == 1}
        routes: list[Row] = [
            ([user, other], [direct[other]]) for other in others if other in direct
        ]
        for length in range(1, longest):
            far = list(set(others) - {users[-1] for users, _ in routes})
            routes += [
                ([user, *users], [edge, *edges])
                for near, edge in (direct.items() if far else ())
                for users, edges in self._stored_routes(near, far, length)
            ]
        return routes[:MAX_PATHS]

    def _describe_route(self, users: list[str], edges: list[Mapping[str, Any]]) -> tuple[Any, ...]:
        steps = [
            f"{near} ({number(edge['weight'])})" for near, edge in zip(users, edges, strict=False)
        ]
        weight = math.prod(edge["weight"] for edge in edges)
        return len(edges), weight, " -> ".join([users[-1], *reversed(steps)])
