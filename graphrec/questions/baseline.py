"""Questions for the methods that start from biases, or from what everyone chose."""

from functools import cached_property
from typing import Any

import numpy as np

from graphrec.core.edges import DEVIATES
from graphrec.questions.base import Asker, Questions, Scored, Sums
from graphrec.questions.items import ItemQuestions
from graphrec.questions.terms import Hop, Term, number
from graphrec.scoring.answers import blend_factors
from graphrec.store.library import Query


class BiasQuestions(Questions):
    """`popular` and `bias`: a list's score is the value of one edge from everyone to the item."""

    def _query_everyone(self, name: str) -> Query:
        return Query(name, edge_type=self.record.scoring.edge_type)

    def _user_bias(self, asker: Asker) -> float:
        if asker.id not in self._user_biases:
            ridge, overall = self.record.scoring.user_ridge, self.record.scale.mean
            ((bias,),) = self._ask("user_bias", user=asker.id, overall=overall, ridge=ridge)
            self._user_biases[asker.id] = bias or 0.0
        return self._user_biases[asker.id]

    @cached_property
    def _user_biases(self) -> dict[str, float]:
        return {}

    def _value(self, query: Query | str, item: str) -> float | None:
        return next((row[0] for row in self._ask(query, item=item)), None)

    def _best(self, asker: Asker, n: int, shown: int) -> Scored:
        return self._list(self._query_everyone("everyone_recommend"), asker, n)

    def _score_terms(self, asker: Asker, item: str) -> list[Term]:
        value = self._value(self._query_everyone("everyone_value"), item)
        if value is None:
            return []
        by_bias = self.record.scoring.edge_type == DEVIATES.name
        text = _bias_text(value) if by_bias else f"{value:,.0f} users have it"
        return [Term(value, text, route=_from_everyone(self.record.scoring.edge_type, value))]

    def _base_terms(self, asker: Asker, item: str) -> list[Term]:
        bias = self._value("everyone_value", item) if DEVIATES.name in self.record.edges else None
        if bias is None:
            return []
        own = self._user_bias(asker)
        return [
            Term(self.record.scale.mean, "the mean of all ratings"),
            Term(
                own, f"you rate {number(abs(own))} {'lower' if own < 0 else 'higher'} than others"
            ),
            Term(bias, _bias_text(bias), route=_from_everyone(DEVIATES.name, bias)),
        ]

    def _sums(self, asker: Asker, item: str) -> Sums:
        terms = self._base_terms(asker, item)
        return Sums(support=1, base=sum(term.contribution for term in terms)) if terms else Sums()

    def _deviation_terms(self, asker: Asker, item: str) -> list[Term]:
        return []


def _from_everyone(edge_type: str, value: float) -> tuple[Hop, ...]:
    return Hop(None, "", True, "cluster", "everyone"), Hop(edge_type, number(value), True, "item")


def _bias_text(bias: float) -> str:
    return f"everyone rates it {number(abs(bias))} {'lower' if bias < 0 else 'higher'} than usual"


class BaselineQuestions(ItemQuestions):
    """Evidence is that of item-knn. A prediction adds the neighbours' residuals to the biases."""

    @cached_property
    def _biases(self) -> BiasQuestions:
        return BiasQuestions(self.session, self.record)

    def parameters(self, asker: Asker, n: int = 1) -> dict[str, Any]:
        """For this rule `mean` is the overall mean plus the user's bias."""
        base = self.record.scale.mean + self._biases._user_bias(asker)
        return super().parameters(asker, n) | {
            "mean": base,
            "learn": self.record.scoring.learned_share,
        }

    def _query(self, name: str) -> Query:
        return super()._query(name) if name == "recommend" else Query(f"baseline_{name}")

    def _base_terms(self, asker: Asker, item: str) -> list[Term]:
        return self._biases._base_terms(asker, item)

    def _sums(self, asker: Asker, item: str) -> Sums:
        biased = self._biases._sums(asker, item)
        if not biased.support:
            return biased
        rows = self._ask("baseline_predict", item=item, **self.parameters(asker))
        if not rows:
            return biased
        _, total, fitted, weight, support = rows[0]
        plain, learned = blend_factors(weight, support, self.record.scoring)
        return Sums(plain * total + float(learned) * fitted, weight, support + 1, biased.base)

    def _deviation_terms(self, asker: Asker, item: str) -> list[Term]:
        rows, terms = self._ask("baseline_terms", item=item, **self.parameters(asker)), []
        weights = np.abs([row[2] for row in rows]).sum()
        plain, learned = blend_factors(weights, np.array(len(rows)), self.record.scoring)
        for liked, title, weight, fitted, rating, residual in rows:
            text = (
                f"you gave {title or liked} a {number(rating)}, {number(abs(residual))} "
                f"{'less' if residual < 0 else 'more'} than expected (similarity {number(weight)})"
            )
            contribution = plain * weight * residual + float(learned) * fitted
            route = self._route(liked, title, rating, weight)
            terms.append(Term(contribution, text, liked, 1, rating, weight, residual, route))
        return terms
