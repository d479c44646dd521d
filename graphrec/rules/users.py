"""The user rule: each of a user's neighbours votes for the items that they rated."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from graphrec.core.scoring import MAX_DEPTH, Scoring
from graphrec.kernels.arrays import Floats, Indices, Integers
from graphrec.rules.biases import BiasedCypher, BiasedKernel, Start
from graphrec.rules.candidates import Candidates, Row
from graphrec.rules.cypher_form import Estimate, neighbour_frame
from graphrec.rules.kernel_form import Estimates, Ranker, Request
from graphrec.rules.terms import Hop, Term, number, than_expected
from graphrec.rules.votes import History, ones, vote_line, votes_of
from graphrec.store.library import Query
from graphrec.store.placeholders import NEW_USER

MAX_PATHS = 10_000


def hop_name(hops: int) -> str:
    """The key in `Scoring.learned` for paths of one length."""
    return f"hop {hops}"


def hop_trust(scoring: Scoring, hops: int) -> float:
    """What the weight of a path of so many edges is multiplied by in a prediction."""
    return scoring.learned.get(hop_name(hops), 1.0)


class HopSums(NamedTuple):
    """`Estimates` before hop trust, with a row of totals and of weights for each length of path."""

    base: Floats
    totals: Floats
    weights: Floats
    support: Integers


class UserCypher(BiasedCypher):
    side = "user"
    path_columns: ClassVar[list[str]] = ["hops", "weight", "path"]

    def _from_user(self, query: Query, history: History) -> tuple[Query, dict[str, Any]]:
        """A query that starts at `{{neighbours}}`, and the parameters that a new user's edges need."""
        edge_type = self.record.scoring.edge_type
        if not history.edges:
            return query.filled(neighbours=edge_type), {}
        neighbours = [edge["neighbour"] for edge in history.edges]
        given = {"edges": history.edges, "neighbours": neighbours}
        return query.filled(neighbours=NEW_USER + edge_type), given

    def ask_from_user(self, query: Query, history: History, /, **parameters: Any) -> list[Row]:
        query, given = self._from_user(query, history)
        return self.ask(query, user=history.user, **given, **parameters)

    def ask_for_best(
        self, query: Query, history: History, candidates: Candidates, n: int, /, **parameters: Any
    ) -> list[Row]:
        query, given = self._from_user(query, history)
        return super().ask_for_best(query, history, candidates, n, **given, **parameters)

    def parameters(self, history: History, n: int) -> dict[str, Any]:
        return super().parameters(history, n) | {"center": self.record.scoring.center}

    def ranking(self, history: History, candidates: Candidates, n: int, shown: int) -> list[Row]:
        gain, pivot = vote_line(self.record.scoring, self.record.scale)
        votes = {"gain": gain, "pivot": pivot, "frequency": self.record.scoring.rank == "frequency"}
        return self.ask_for_best(Query("user_recommend"), history, candidates, n, **votes)

    def score_terms(self, history: History, item: str) -> list[Term]:
        gain, pivot = vote_line(self.record.scoring, self.record.scale)
        frequency, terms = self.record.scoring.rank == "frequency", []
        for term, _ in self._edge_terms(history, item):
            weight = 1.0 if frequency else term.weight
            terms.append(term._replace(contribution=weight * (gain * term.rating - pivot)))
        return terms

    def estimate(self, history: History, item: str) -> Estimate:
        start = self.start(history, item)
        return self.weighted_mean(start.terms, self.deviations(history, item, start))

    def deviations(self, history: History, item: str, start: Start) -> list[Term]:
        """Weight x (rating - expected) for each neighbour who rated the item, strongest first."""
        scoring, terms = self.record.scoring, []
        for term, mean in self._edge_terms(history, item):
            expected = mean + (start.item_bias or 0.0) if scoring.center else start.value
            weight, deviation = term.weight * hop_trust(scoring, term.hops), term.rating - expected
            surprise = f", {than_expected(deviation)}" * scoring.baseline
            term = term._replace(weight=weight, explanation=term.explanation + surprise)
            terms.append(
                term._replace(contribution=weight * deviation, value=start.value + deviation)
            )
        return terms

    def _edge_terms(self, history: History, item: str) -> list[tuple[Term, float]]:
        """A term with no contribution for each neighbour who rated the item, and their `mean`."""
        terms = []
        for other, weight, rating, mean, hops in self.ask_from_user(
            Query("user_terms"), history, item=item
        ):
            text = f"{self.introduction(other, weight)} {self.what_they_did(rating)}"
            route = self.neighbour_hop(other, weight), self.rated_hop(rating)
            terms.append((Term(0.0, text, other, hops, rating, weight, rating, route), mean))
        return terms

    def introduction(self, other: str, weight: float) -> str:
        """How the explanation of a neighbour's term begins."""
        return f"{other} (similarity {number(weight)})"

    def neighbour_hop(self, other: str, weight: float) -> Hop:
        return Hop(self.record.scoring.edge_type, number(weight), False, "user", other)

    def what_they_did(self, rating: float) -> str:
        return "has it" if self.record.scale.implicit else f"rated it {number(rating)}"

    def similar(self, history: History, n: int) -> pd.DataFrame:
        rows = self.ask_from_user(Query("similar_users"), history, n=n)
        return neighbour_frame(rows, ["user", "weight", "overlap"])

    def paths(self, history: History, other: str) -> pd.DataFrame:
        """The shortest paths by which the ratings of `other` reach the user, strongest first."""
        routes = self.routes(history, [other]) if history.user != other else []
        rows = [self.describe_route(*route) for route in routes]
        frame = pd.DataFrame(rows, columns=self.path_columns)
        return frame.sort_values(["weight", "path"], ascending=[False, True], ignore_index=True)

    def routes(self, history: History, others: list[str], longest: int = MAX_DEPTH) -> list[Row]:
        """The shortest paths to some users, as rows of users and edges from the user outwards."""
        if not history.edges:
            return self._stored_routes(history.user, others, longest)
        # A new user's path is one of their own edges, and from its neighbour on the stored ones.
        direct = {edge["neighbour"]: edge for edge in history.edges if edge.get("hops", 1) == 1}
        routes: list[Row] = [
            ([history.user, other], [direct[other]]) for other in others if other in direct
        ]
        for length in range(1, longest):
            far = list(set(others) - {users[-1] for users, _ in routes})
            routes += [
                ([history.user, *users], [edge, *edges])
                for near, edge in (direct.items() if far else ())
                for users, edges in self._stored_routes(near, far, length)
            ]
        return routes[:MAX_PATHS]

    def _stored_routes(self, user: str | None, others: list[str], longest: int) -> list[Row]:
        query = self.paths_query().filled(longest=longest)
        return self.ask(query, user=user, others=others, n=MAX_PATHS)

    def paths_query(self) -> Query:
        return Query("shortest_paths", edge_type=self.record.scoring.edge_type)

    def describe_route(self, users: list[str], edges: list[Mapping[str, Any]]) -> tuple[Any, ...]:
        """A row of `path_columns`."""
        steps = [
            f"{near} ({number(edge['weight'])})" for near, edge in zip(users, edges, strict=False)
        ]
        weight = math.prod(edge["weight"] for edge in edges)
        return len(edges), weight, " -> ".join([users[-1], *reversed(steps)])


class UserKernel(BiasedKernel):
    @cached_property
    def neighbour_means(self) -> Floats:
        """For each of `neighbours`. It is empty if ratings deviate from the user's own mean."""
        if not self.scoring.center:
            return np.empty(0)
        return self.edges.properties["mean"][self.neighbours[1]]

    def ranker(self, request: Request) -> Ranker:
        weights, frequency = self.neighbours[0], self.scoring.rank == "frequency"
        votes = votes_of(self.ratings, self.scoring, self.scale)
        return request.product(ones(weights) if frequency else weights, votes)

    def predictable(self, request: Request) -> Ranker:
        return request.product(ones(self.neighbours[0]), ones(self.ratings.by_user))

    def grouping(self, users: Indices, items: Indices) -> Indices:
        return items

    def sums_by_hop(self, users: Indices, items: Indices) -> HopSums:
        from graphrec.kernels.neighbour_rules import neighbour_deviations

        starts, neighbours, sums = self.starts(users, items), self.neighbours[0], []
        for weights in self._weights_by_hop:
            edges, means = neighbours._replace(values=weights), self.neighbour_means
            sums.append(
                neighbour_deviations(
                    edges, means, self.raters, users, items, starts, self.scoring.k
                )
            )
        totals, weights, supports = map(np.array, zip(*sums, strict=True))
        return HopSums(starts, totals, weights, supports[0])

    @cached_property
    def _weights_by_hop(self) -> list[Floats]:
        """For each length of path, the weights of `neighbours` with 0 for the other lengths."""
        (neighbours, order), longest = self.neighbours, self.scoring.max_depth
        if longest == 1:
            return [neighbours.values]
        hops = self.edges.properties["hops"][order]
        return [neighbours.values * (hops == length) for length in range(1, longest + 1)]

    def estimates(self, users: Indices, items: Indices) -> Estimates:
        starts, totals, weights, support = self.sums_by_hop(users, items)
        trust = np.array([hop_trust(self.scoring, hops + 1) for hops in range(len(totals))])
        return Estimates(starts, trust @ totals, trust @ weights, support)
