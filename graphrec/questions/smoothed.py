"""Questions for cluster smoothing. Evidence comes from real ratings alone, as in user-knn."""

from graphrec.core.edges import DEVIATES, IN_CLUSTER
from graphrec.questions.base import Asker
from graphrec.questions.terms import Hop, Term, number
from graphrec.questions.users import UserQuestions
from graphrec.store.library import Query


class SmoothedQuestions(UserQuestions):
    def _query(self, name: str) -> Query:
        return super()._query(name) if name in ("recommend", "terms") else Query(f"smoothed_{name}")

    def _deviation_terms(self, asker: Asker, item: str) -> list[Term]:
        share, base = self.record.scoring.smoothed_weight, self._base(asker)
        real = super()._deviation_terms(asker, item) if share < 1 else []
        terms = [term._replace(contribution=(1 - share) * term.contribution) for term in real]
        for other, weight, cluster, deviation in self._ask(
            "smoothed_terms", user=asker.id, item=item
        ):
            if share > 0:
                text = (
                    f"{other} (similarity {number(weight)}) has not rated it, and is in cluster "
                    f"{cluster}, which puts it {number(abs(deviation))} "
                    f"{'below' if deviation < 0 else 'above'} their means"
                )
                route = (
                    self._hop(other, weight),
                    Hop(IN_CLUSTER.name, "in", True, "cluster", f"cluster {cluster}"),
                    Hop(DEVIATES.name, number(deviation), True, "item"),
                )
                terms.append(
                    Term(
                        share * weight * deviation,
                        text,
                        other,
                        1,
                        weight=weight,
                        value=base + deviation,
                        route=route,
                    )
                )
        return terms
