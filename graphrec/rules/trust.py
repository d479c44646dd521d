"""Trust scores by the user rule, and can show the chain of people behind inferred trust."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from graphrec.core.scoring import MAX_DEPTH
from graphrec.rules.candidates import Row
from graphrec.rules.cypher_form import Estimate, neighbour_frame
from graphrec.rules.terms import Hop, Term, number
from graphrec.rules.users import UserCypher
from graphrec.rules.votes import History
from graphrec.store.library import Query


class TrustCypher(UserCypher):
    def score_terms(self, history: History, item: str) -> list[Term]:
        return self.with_chains(history, super().score_terms(history, item))

    def estimate(self, history: History, item: str) -> Estimate:
        plain = super().estimate(history, item)
        return plain._replace(deviations=lambda: self.with_chains(history, plain.deviations()))

    def with_chains(self, history: History, terms: list[Term]) -> list[Term]:
        """Each term told through the strongest chain of direct trust to its neighbour."""
        others = [term.via for term in terms if term.via]
        routes = self.routes(history, others, self.record.parameters["max_depth"]) if others else []
        routes.sort(key=lambda route: (-self.describe_route(*route)[1], route[0]))
        chains: dict[str | None, list[Hop]] = {}
        for users, edges in routes:
            weights = (edge["weight"] * edge["confidence"] for edge in edges)
            chains.setdefault(users[-1], list(map(self.neighbour_hop, users[1:], weights)))
        told = []
        for term in terms:
            chain = chains.get(term.via, term.route[:1])
            trusted = ", who trusts ".join(hop.id for hop in chain)
            did = term.explanation.removeprefix(self.introduction(term.route[0].id, term.weight))
            text = f"you trust {trusted}, who{did} (weight {number(term.weight)})"
            route = *chain, term.route[-1]
            told.append(term._replace(explanation=text, hops=len(chain), route=route))
        return told

    def introduction(self, other: str, weight: float) -> str:
        return other

    def neighbour_hop(self, other: str, weight: float) -> Hop:
        return super().neighbour_hop(other, weight)._replace(forwards=True)

    def paths_query(self) -> Query:
        return super().paths_query().filled(direction="outgoing", direct_only=True)

    def routes(self, history: History, others: list[str], longest: int = MAX_DEPTH) -> list[Row]:
        routes = super().routes(history, others, longest)
        return [route for route in routes if sum(edge["weight"] < 0 for edge in route[1]) < 2]

    def describe_route(self, users: list[str], edges: list[Mapping[str, Any]]) -> tuple[Any, ...]:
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

    def similar(self, history: History, n: int) -> pd.DataFrame:
        rows = self.ask_from_user(Query("trusted"), history, n=n)
        return neighbour_frame(rows, ["user", "weight", "overlap", "trust", "confidence", "hops"])
