"""Cluster smoothing: in a prediction, a neighbour's cluster stands in for a rating that they lack.

Lists come from real ratings alone, by the user rule.
"""

from functools import cached_property
from typing import Any

import numpy as np

from graphrec.core.edges import DEVIATES, IN_CLUSTER
from graphrec.kernels.arrays import Floats, Indices, Integers
from graphrec.rules.cypher_form import Estimate
from graphrec.rules.kernel_form import Estimates, Ranker, Request
from graphrec.rules.terms import Hop, Term, number
from graphrec.rules.users import UserCypher, UserKernel
from graphrec.rules.votes import History
from graphrec.store.library import Query


class SmoothedCypher(UserCypher):
    def parameters(self, history: History, n: int) -> dict[str, Any]:
        return super().parameters(history, n) | {"lambda": self.record.scoring.smoothed_weight}

    def estimate(self, history: History, item: str) -> Estimate:
        start, share = self.start(history, item), self.record.scoring.smoothed_weight
        smoothed = self._cluster_terms(history, item, start.value)
        if not smoothed:  # No neighbours, or nobody had rated the item when the clusters were made.
            return Estimate(start.terms)
        real = self.deviations(history, item, start)
        raters = {term.via for term in real}
        shared = [(1 - share, term) for term in real if share < 1]
        shared += [(share, term) for term in smoothed if share > 0 and term.via not in raters]
        sums = self.weighted_mean(start.terms, [term.times(part) for part, term in shared])
        weight = sum(part * abs(term.weight) for part, term in shared)
        return sums._replace(weight=weight)

    def _cluster_terms(self, history: History, item: str, start: float) -> list[Term]:
        """Weight x their cluster's deviation for each neighbour, strongest first."""
        terms, usual = [], "what is expected" if self.record.scoring.baseline else "their means"
        for cluster, deviation, members in self.ask_from_user(
            Query("smoothed_terms"), history, item=item
        ):
            verdict = f"{number(abs(deviation))} {'below' if deviation < 0 else 'above'} {usual}"
            onwards = (
                Hop(IN_CLUSTER.name, "in", True, "cluster", f"cluster {cluster}"),
                Hop(DEVIATES.name, number(deviation), True, "item"),
            )
            for member in members:
                other, weight = member["neighbour"], member["weight"]
                text = (
                    f"{other} (similarity {number(weight)}) has not rated it, and is in cluster "
                    f"{cluster}, which puts it {verdict}"
                )
                route = self.neighbour_hop(other, weight), *onwards
                term = Term(weight * deviation, text, other, 1, weight=weight, route=route)
                terms.append(term._replace(value=start + deviation))
        return sorted(terms, key=lambda term: (-abs(term.weight), term.via))


class SmoothedKernel(UserKernel):
    @cached_property
    def _clusters(self) -> tuple[Integers, Floats]:
        """Each user's cluster, and each item's deviation in each cluster."""
        membership, deviates = self.edge_sets[IN_CLUSTER.name], self.edge_sets[DEVIATES.name]
        members = np.zeros(len(self.ratings.users), np.int64)
        members[membership.sources] = membership.targets
        deviations = np.full((len(self.ratings.items), deviates.sources.max(initial=0) + 1), np.nan)
        deviations[deviates.targets, deviates.sources] = deviates.properties["value"]
        return members, deviations

    def predictable(self, request: Request) -> Ranker:
        return request.every_item()

    def estimates(self, users: Indices, items: Indices) -> Estimates:
        from graphrec.kernels.clusters import smoothed_deviations

        raters, share = self.raters, self.scoring.smoothed_weight
        sums = smoothed_deviations(
            self.neighbours[0], self.neighbour_means, raters, *self._clusters, share, users, items
        )
        return Estimates(self.starts(users, items), *sums)
