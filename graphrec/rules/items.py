"""The item rule: each item in a history or basket votes for its neighbours."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from graphrec.core.edges import SIMILAR_ITEM, Edges
from graphrec.kernels.arrays import Indices, Integers, Sparse
from graphrec.rules.candidates import Candidates, Row
from graphrec.rules.cypher_form import CypherRule, Direction, Estimate
from graphrec.rules.kernel_form import Estimates, KernelRule, Ranker, Request
from graphrec.rules.terms import Hop, Term, number
from graphrec.rules.votes import History, highest_votes, ones, votes_of
from graphrec.store.library import Query


class ItemCypher(CypherRule):
    side = "item"

    def _votes(self, history: History) -> dict[str, float]:
        votes = votes_of(history.ratings, self.record.scoring, self.record.scale)
        return history.by_item(highest_votes(votes))

    def _vote_parameters(self, history: History) -> dict[str, Any]:
        votes, frequency = self._votes(history), self.record.scoring.rank == "frequency"
        return {"items": list(votes), "votes": list(votes.values()), "frequency": frequency}

    def parameters(self, history: History, n: int) -> dict[str, Any]:
        return super().parameters(history, n) | self._vote_parameters(history)

    def ranking(self, history: History, candidates: Candidates, n: int, shown: int) -> list[Row]:
        query = Query("item_recommend", voted="by user" if history.user else "in list")
        votes = self._vote_parameters(history)
        return self.ask_for_best(query, history, candidates, n, **votes) if votes["items"] else []

    def score_terms(self, history: History, item: str) -> list[Term]:
        votes, frequency = self._votes(history), self.record.scoring.rank == "frequency"
        return [
            term._replace(contribution=votes[term.via] * (1.0 if frequency else term.weight))
            for term in self._edge_terms(history, item)
            if term.via in votes
        ]

    def estimate(self, history: History, item: str) -> Estimate:
        mean = self.mean_of(history)
        deviations = [
            term._replace(contribution=term.weight * (term.rating - mean))
            for term in self._edge_terms(history, item)
        ]
        return self.weighted_mean([self.mean_term(history)], deviations)

    def _edge_terms(self, history: History, item: str) -> list[Term]:
        """One for each edge from the history to the item, strongest first, with no contribution."""
        ratings, terms = history.by_item(history.ratings.by_user), []
        rows = self.ask(Query("item_terms"), items=list(ratings), item=item) if ratings else []
        for neighbour, title, weight in rows:
            name, rating = title or neighbour, ratings[neighbour]
            if history.user is None:
                reason = f"{name} is in the basket"
            elif self.record.scale.implicit:
                reason = f"you have {name}"
            else:
                reason = f"you gave {name} a {number(rating)}"
            text = f"{reason} (similarity {number(weight)})"
            route = self.route(neighbour, title, rating, weight)
            terms.append(Term(0.0, text, neighbour, 1, rating, weight, rating, route))
        return terms

    def route(
        self, neighbour: str, title: str | None, rating: float, weight: float
    ) -> tuple[Hop, ...]:
        similar = Hop(SIMILAR_ITEM.name, number(weight), True, "item")
        return self.rated_hop(rating, neighbour, title), similar

    def edges_at(self, item: str, direction: Direction, n: int) -> list[Row]:
        return self.ask(Query("similar_items", direction=direction), item=item, n=n)


class ItemKernel(KernelRule):
    ranks_any_history = True

    @cached_property
    def _outgoing(self) -> Sparse:
        rows = self.grouped(self.edges.sources, self.edges.targets)[0]
        return ones(rows) if self.scoring.rank == "frequency" else rows

    def ranker(self, request: Request) -> Ranker:
        votes = votes_of(request.histories, self.scoring, self.scale)
        return request.product(highest_votes(votes), self._outgoing)

    @cached_property
    def _by_weight(self) -> dict[str, tuple[Integers, Edges]]:
        """The positive edges from each item and to each, strongest first, with the other as target."""
        edges, laid_out = self.edges.only(self.edges.properties["weight"] > 0), {}
        turned = replace(edges, sources=edges.targets, targets=edges.sources)
        for direction, own in (("outgoing", edges), ("incoming", turned)):
            own = own.only(np.lexsort((own.targets, -own.properties["weight"], own.sources)))
            laid_out[direction] = (
                np.searchsorted(own.sources, range(len(self.ratings.items) + 1)),
                own,
            )
        return laid_out

    def edges_at(self, item: int, direction: str, n: int) -> list[tuple[int, float, int]]:
        starts, edges = self._by_weight[direction]
        columns = edges.targets, edges.properties["weight"], edges.properties["overlap"]
        part = slice(starts[item], min(starts[item + 1], starts[item] + n))
        return list(zip(*(column[part].tolist() for column in columns), strict=True))

    def predictable(self, request: Request) -> Ranker:
        return request.product(ones(request.histories.by_user), ones(self._outgoing))

    def estimates(self, users: Indices, items: Indices) -> Estimates:
        from graphrec.kernels.neighbour_rules import neighbour_deviations

        means, histories, k = self.user_means(users), self.ratings.by_user, self.scoring.k
        return Estimates(
            means,
            *neighbour_deviations(
                self.neighbours[0], np.empty(0), histories, items, users, means, k
            ),
        )
