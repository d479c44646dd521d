"""The rule of baseline-knn: a prediction adds the residuals on similar items to the biases.

Lists come from the item rule.
"""

from functools import cached_property
from typing import Any

import numpy as np

from graphrec.core.scoring import Scoring
from graphrec.kernels.arrays import Floats, Indices, Integers, Sparse
from graphrec.rules.cypher_form import Estimate
from graphrec.rules.everyone import EveryoneCypher, EveryoneKernel
from graphrec.rules.items import ItemCypher, ItemKernel
from graphrec.rules.kernel_form import Estimates, Ranker, Request
from graphrec.rules.terms import Term, number
from graphrec.rules.votes import History, ones
from graphrec.store.library import Query


def _shares(weight: Floats, support: Integers, scoring: Scoring) -> tuple[float, Floats]:
    """What the plain and the learned sums count for in a `total`, given the edges used."""
    share = scoring.learned_share
    return 1 - share, share * (weight + scoring.damping) / np.sqrt(np.maximum(support, 1))


class BaselineCypher(ItemCypher):
    @cached_property
    def _biases(self) -> EveryoneCypher:
        return EveryoneCypher(self.session, self.record)

    def parameters(self, history: History, n: int) -> dict[str, Any]:
        """For this rule `mean` is the overall mean plus the user's bias."""
        mean = self.record.scale.mean + self._biases.user_bias(history)
        own = {"mean": mean, "learn": self.record.scoring.learned_share}
        return super().parameters(history, n) | own

    def estimate(self, history: History, item: str) -> Estimate:
        baseline, scoring = self._biases.estimate(history, item), self.record.scoring
        if not baseline.support:
            return baseline
        overall, user_bias, _ = (term.contribution for term in baseline.base)
        rows = self.ask(Query("baseline_terms"), user=history.user, item=item, k=scoring.k)
        weights, terms = np.abs([row[2] for row in rows]).sum(), []
        plain, learned = _shares(weights, np.array(len(rows)), scoring)
        for neighbour, title, weight, rating, bias, slope, offset in rows:
            residual = rating - overall - user_bias - bias
            text = (
                f"you gave {title or neighbour} a {number(rating)}, {number(abs(residual))} "
                f"{'less' if residual < 0 else 'more'} than expected (similarity {number(weight)})"
            )
            contribution = plain * weight * residual + float(learned) * (slope * residual + offset)
            route = self.route(neighbour, title, rating, weight)
            terms.append(Term(contribution, text, neighbour, 1, rating, weight, residual, route))
        total = sum(term.contribution for term in terms)
        return Estimate(baseline.base, total, float(weights), len(terms) + 1, lambda: terms)


class BaselineKernel(ItemKernel, EveryoneKernel):
    @cached_property
    def _histories(self) -> tuple[Sparse, Sparse]:
        """Each rating less its item's bias, and a 1 for each."""
        rated = self.ratings.by_user
        return rated._replace(values=rated.values - self.item_biases[0][rated.indices]), ones(rated)

    @cached_property
    def _learned(self) -> list[Sparse]:
        """The neighbours with `slope` and with `offset` as their values."""
        (neighbours, order), properties = self.neighbours, self.edges.properties
        return [
            neighbours._replace(values=properties.get(key, 0.0 * order)[order])
            for key in ("slope", "offset")
        ]

    def predictable(self, request: Request) -> Ranker:
        return request.every_item()

    def estimates(self, users: Indices, items: Indices) -> Estimates:
        from graphrec.kernels.neighbour_rules import Deviations, neighbour_deviations

        def summed(neighbours: Sparse, histories: Sparse, centres: Floats) -> Deviations:
            return neighbour_deviations(
                neighbours, np.empty(0), histories, items, users, centres, self.scoring.k
            )

        (unbiased, rated), own = self._histories, self.scale.mean + self.user_biases[users]
        total, weight, support = summed(self.neighbours[0], unbiased, own)
        if self.scoring.learned_share:
            slopes, offsets = self._learned
            plain, learned = _shares(weight, support, self.scoring)
            fitted = summed(slopes, unbiased, own).total + summed(offsets, rated, 0 * own).total
            total = plain * total + learned * fitted
        baseline = EveryoneKernel.estimates(self, users, items)
        return Estimates(baseline.base, total, weight, support + baseline.support)
