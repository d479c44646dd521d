"""The rule of `popular` and `bias`: one edge from everyone to each item holds its score.

A bias also predicts a rating, as the overall mean plus the user's bias plus the item's.
"""

from functools import cached_property

import numpy as np

from graphrec.core.edges import DEVIATES
from graphrec.core.ratings import Ratings
from graphrec.kernels.arrays import Floats, Indices, Integers, on_score_grid, row_sums
from graphrec.rules.candidates import Candidates, Row
from graphrec.rules.cypher_form import CypherRule, Estimate
from graphrec.rules.kernel_form import Estimates, KernelRule, Ranker, Request
from graphrec.rules.terms import Hop, Term, number
from graphrec.rules.votes import History
from graphrec.store.library import Query


class EveryoneCypher(CypherRule):
    def ranking(self, history: History, candidates: Candidates, n: int, shown: int) -> list[Row]:
        query = Query("everyone_recommend", edge_type=self.record.scoring.edge_type)
        return self.ask_for_best(query, history, candidates, n)

    def score_terms(self, history: History, item: str) -> list[Term]:
        return self._item_terms(self.record.scoring.edge_type, item)

    def estimate(self, history: History, item: str) -> Estimate:
        has_biases = DEVIATES.name in self.record.edges
        item_bias = self._item_terms(DEVIATES.name, item) if has_biases else []
        if not item_bias:
            return Estimate()
        own = self.user_bias(history)
        base = [
            Term(self.record.scale.mean, "the mean of all ratings"),
            Term(own, f"you rate {_higher_or_lower(own)} than others"),
        ]
        return Estimate(base + item_bias, support=1)

    def user_bias(self, history: History) -> float:
        ridge, overall = self.record.scoring.user_ridge, self.record.scale.mean
        ((bias,),) = self.ask(Query("user_bias"), user=history.user, overall=overall, ridge=ridge)
        return float(bias or 0.0)

    def _item_terms(self, edge_type: str, item: str) -> list[Term]:
        """The one term of the item's edge, or none."""
        everyone, terms = Hop(None, "", True, "cluster", "everyone"), []
        for (value,) in self.ask(Query("everyone_value", edge_type=edge_type), item=item):
            if edge_type == DEVIATES.name:
                text = f"everyone rates it {_higher_or_lower(value)} than usual"
            elif self.record.scoring.half_life:
                text = f"{number(value)} users chose it lately, counting older choices for less"
            else:
                text = f"{value:,.0f} users have it"
            route = everyone, Hop(edge_type, number(value), True, "item")
            terms.append(Term(value, text, route=route))
        return terms


def _higher_or_lower(bias: float) -> str:
    return f"{number(abs(bias))} {'lower' if bias < 0 else 'higher'}"


def user_biases_given(ratings: Ratings, item_baselines: Floats, ridge: float) -> Floats:
    """How much higher each user rates than their items' baselines, pulled towards 0."""
    rated = ratings.by_user
    left = row_sums(rated) - row_sums(rated._replace(values=item_baselines[rated.indices]))
    biases: Floats = left / np.maximum(ratings.user_counts + ridge, 1)
    return biases


class EveryoneKernel(KernelRule):
    ranks_any_history = True

    @cached_property
    def item_biases(self) -> tuple[Floats, Integers]:
        """Each item's bias, and whether it has one."""
        size = len(self.ratings.items)
        biases, known = np.zeros(size), np.zeros(size, np.int64)
        if edges := self.edge_sets.get(DEVIATES.name):
            biases[edges.targets], known[edges.targets] = edges.properties["value"], 1
        return biases, known

    @cached_property
    def user_biases(self) -> Floats:
        baselines = self.scale.mean + self.item_biases[0]
        return user_biases_given(self.ratings, baselines, self.scoring.user_ridge)

    def ranker(self, request: Request) -> Ranker:
        from graphrec.kernels.ranking import first_unseen

        values, hidden, size = self.edges.properties["value"], request.hidden, len(request.admitted)
        order = np.lexsort((self.edges.targets, -on_score_grid(values)))
        order = order[request.admitted[self.edges.targets[order]]]
        items, scores = self.edges.targets[order], values[order]
        return lambda users, n, _shown: first_unseen(items, scores, hidden, size, users, n)

    def estimates(self, users: Indices, items: Indices) -> Estimates:
        biases, known = self.item_biases
        base = self.scale.mean + self.user_biases[users] + biases[items]
        return Estimates(base, np.zeros(len(users)), np.zeros(len(users)), known[items])
