"""Questions along trust edges, which can show the chain of people behind inferred trust."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from graphrec.core.scoring import MAX_DEPTH
from graphrec.questions.base import Asker
from graphrec.questions.neighbours import neighbour_frame
from graphrec.questions.terms import Hop, Term, number
from graphrec.questions.users import UserQuestions
from graphrec.store.protocol import Row


class TrustQuestions(UserQuestions):
    def _speakers(self, asker: Asker, item: str) -> list[tuple[Term, float]]:
        speakers = super()._speakers(asker, item)
        others = [term.via for term, _ in speakers if term.via]
        longest = self.record.parameters["max_depth"]
        routes = self._routes(asker.id, others, longest) if others else []
        routes.sort(key=lambda route: (-self._describe_route(*route)[1], route[0]))
        chains: dict[str | None, list[Hop]] = {}
        for users, edges in routes:
            weights = (edge["weight"] * edge["confidence"] for edge in edges)
            chains.setdefault(users[-1], list(map(self._hop, users[1:], weights)))
        told = []
        for term, mean in speakers:
            chain = chains.get(term.via, term.route[:1])
            trusted = ", who trusts ".join(hop.id for hop in chain)
            text = (
                f"you trust {trusted}, who {self._did(term.rating)} (weight {number(term.weight)})"
            )
            route = *chain, term.route[-1]
            told.append((term._replace(explanation=text, hops=len(chain), route=route), mean))
        return told

    def _hop(self, other: str, weight: float) -> Hop:
        return super()._hop(other, weight)._replace(forwards=True)

    def _routes(self, user: str, others: list[str], longest: int = MAX_DEPTH) -> list[Row]:
        routes = super()._routes(user, others, longest)
        return [route for route in routes if sum(edge["weight"] < 0 for edge in route[1]) < 2]

    def _describe_route(self, users: list[str], edges: list[Mapping[str, Any]]) -> tuple[Any, ...]:
        """A path's weight is its trust times its confidence."""
        overlap = sum(edge["overlap"] for edge in edges)
        weight = sum(edge["overlap"] * abs(edge["weight"]) for edge in edges) / overlap
        for edge in edges:
            weight *= edge["confidence"] * (-1 if edge["weight"] < 0 else 1)
        steps = (
            f"{other} ({number(edge['weight'])})"
            for other, edge in zip(users[1:], edges, strict=True)
        )
        return len(edges), weight, f"{users[0]} trusts {', who trusts '.join(steps)}"

    def similar(self, node: str, n: int) -> pd.DataFrame:
        self.require_user(node)
        rows = self._ask("trusted", user=node, n=n)
        return neighbour_frame(rows, ["user", "weight", "overlap", "trust", "confidence", "hops"])
