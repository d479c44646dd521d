"""A prediction adds the residuals on similar items to the baseline. Lists come from the item rule.

This is the rule of baseline-knn, and of item-knn with a baseline. In baseline-knn the baseline is
part of the model and counts as support; in item-knn it alone is a fallback.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from graphrec.kernels.arrays import Floats, Indices, Integers, Sparse
from graphrec.rules.biases import BiasedCypher, BiasedKernel
from graphrec.rules.cypher_form import Estimate
from graphrec.rules.items import ItemCypher, ItemKernel
from graphrec.rules.kernel_form import Estimates, Ranker, Request
from graphrec.rules.terms import Term, number, than_expected
from graphrec.rules.votes import History, ones
from graphrec.store.library import Query


class BaselineCypher(ItemCypher, BiasedCypher):
    def parameters(self, history: History, n: int) -> dict[str, Any]:
        """For this rule `mean` is the overall mean plus the user's bias."""
        mean = self.record.scale.mean + self.user_bias(history)
        own = {"mean": mean, "learn": self.record.scoring.learned_share}
        return super().parameters(history, n) | own

    def estimate(self, history: History, item: str) -> Estimate:
        baseline, scoring = self.baseline(history, item), self.record.scoring
        if baseline.item_bias is None:
            return Estimate(baseline.terms)
        level, share = baseline.value - baseline.item_bias, scoring.learned_share
        terms = self.item_terms(history, item, level, 1 - share, share, share)
        return Estimate(baseline.terms + terms, support=len(terms) + (not scoring.baseline))

    def item_terms(
        self, history: History, item: str, level: float, plain: float, slopes: float, offsets: float
    ) -> list[Term]:
        """A term for each edge, given the overall mean plus the user's bias, and a factor for each
        of `BaselineKernel.item_parts`."""
        scoring, terms = self.record.scoring, []
        rows = self.ask(Query("baseline_terms"), user=history.user, item=item, k=scoring.k)
        weights, root = sum(abs(row[2]) for row in rows) + scoring.damping, math.sqrt(len(rows))
        for neighbour, title, weight, rating, bias, slope, offset in rows:
            residual = rating - level - bias
            text = (
                f"you gave {title or neighbour} a {number(rating)}, {than_expected(residual)} "
                f"(similarity {number(weight)})"
            )
            contribution = plain * weight * residual / weights
            contribution += (slopes * slope * residual + offsets * offset) / root
            route = self.route(neighbour, title, rating, weight)
            terms.append(Term(contribution, text, neighbour, 1, rating, weight, residual, route))
        return terms


class BaselineKernel(ItemKernel, BiasedKernel):
    @cached_property
    def _histories(self) -> tuple[Sparse, Sparse]:
        """Each rating less its item's bias, and a 1 for each."""
        rated = self.ratings.by_user
        return rated._replace(values=rated.values - self.item_biases[0][rated.indices]), ones(rated)

    @cached_property
    def _fitted(self) -> dict[str, Sparse]:
        """The neighbours with `slope` and with `offset` as their values, if the edges have those."""
        (neighbours, order), properties = self.neighbours, self.edges.properties
        keys = properties.keys() & {"slope", "offset"}
        return {key: neighbours._replace(values=properties[key][order]) for key in keys}

    def predictable(self, request: Request) -> Ranker:
        return request.every_item()

    def item_parts(self, users: Indices, items: Indices) -> tuple[list[Floats], Integers]:
        """The damped weighted mean of the residuals, the sums of slope x residual and of the
        offsets, each over the root of their number; and that number."""
        from graphrec.kernels.neighbour_rules import Deviations, neighbour_deviations

        def summed(neighbours: Sparse, histories: Sparse, centres: Floats) -> Deviations:
            return neighbour_deviations(
                neighbours, np.empty(0), histories, items, users, centres, self.scoring.k
            )

        (unbiased, rated), levels = self._histories, self.levels(users)
        total, weight, support = summed(self.neighbours[0], unbiased, levels)
        parts = [total / np.where(support > 0, weight + self.scoring.damping, 1.0)]
        for key, histories, centres in (("slope", unbiased, levels), ("offset", rated, 0 * levels)):
            fitted = self._fitted.get(key)
            total = 0 * levels if fitted is None else summed(fitted, histories, centres).total
            parts.append(total / np.sqrt(np.maximum(support, 1)))
        return parts, support

    def estimates(self, users: Indices, items: Indices) -> Estimates:
        (plain, slopes, offsets), support = self.item_parts(users, items)
        share, known = self.scoring.learned_share, self.item_biases[1][items]
        values = self.baselines(users, items) + (1 - share) * plain + share * (slopes + offsets)
        support = support + (known & (not self.scoring.baseline))
        return Estimates(values, 0 * values, 0 * values, support)
