"""The rule of `popular` and `bias`: one edge from everyone to each item holds its score.

A bias also predicts a rating, as the overall mean plus the user's bias plus the item's.
"""

import numpy as np

from graphrec.core.edges import DEVIATES
from graphrec.kernels.arrays import Indices, on_score_grid
from graphrec.rules.biases import EVERYONE, BiasedCypher, BiasedKernel, item_bias_term
from graphrec.rules.candidates import Candidates, Row
from graphrec.rules.cypher_form import Estimate
from graphrec.rules.kernel_form import Estimates, Ranker, Request
from graphrec.rules.terms import Hop, Term, number
from graphrec.rules.votes import History
from graphrec.store.library import Query


class EveryoneCypher(BiasedCypher):
    def ranking(self, history: History, candidates: Candidates, n: int, shown: int) -> list[Row]:
        query = Query("everyone_recommend", edge_type=self.record.scoring.edge_type)
        return self.ask_for_best(query, history, candidates, n)

    def score_terms(self, history: History, item: str) -> list[Term]:
        """The one term of the item's edge, or none."""
        query = Query("everyone_value", edge_type=self.record.scoring.edge_type)
        return [self._term(value) for (value,) in self.ask(query, item=item)]

    def _term(self, value: float) -> Term:
        scoring = self.record.scoring
        if scoring.edge_type == DEVIATES.name:
            return item_bias_term(value)
        text = f"{value:,.0f} users have it"
        if scoring.half_life:
            text = f"{number(value)} users chose it lately, counting older choices for less"
        route = EVERYONE, Hop(scoring.edge_type, number(value), True, "item")
        return Term(value, text, route=route)

    def estimate(self, history: History, item: str) -> Estimate:
        if DEVIATES.name not in self.record.edges:
            return Estimate()
        baseline = self.baseline(history, item)
        return Estimate() if baseline.item_bias is None else Estimate(baseline.terms, support=1)


class EveryoneKernel(BiasedKernel):
    ranks_any_history = True

    def ranker(self, request: Request) -> Ranker:
        from graphrec.kernels.ranking import first_unseen

        values, hidden, size = self.edges.properties["value"], request.hidden, len(request.admitted)
        order = np.lexsort((self.edges.targets, -on_score_grid(values)))
        order = order[request.admitted[self.edges.targets[order]]]
        items, scores = self.edges.targets[order], values[order]
        return lambda users, n, _shown: first_unseen(items, scores, hidden, size, users, n)

    def estimates(self, users: Indices, items: Indices) -> Estimates:
        support, nothing = self.item_biases[1][items].astype(np.int64), np.zeros(len(users))
        return Estimates(self.baselines(users, items), nothing, nothing, support)
