"""What every rule does with its queries' rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphrec.core.edges import RATED
from graphrec.core.scoring import EVERY
from graphrec.errors import UnknownIdError, unknown_user
from graphrec.questions.memory import Memory
from graphrec.questions.terms import Hop, Term, number
from graphrec.scoring import answers
from graphrec.scoring.answers import Pick
from graphrec.scoring.filters import ANY_UNSEEN, Candidates
from graphrec.store.library import Query
from graphrec.store.protocol import Row, Session
from graphrec.store.records import ModelRecord

Scored = list[tuple[str, float]]


class Asker(NamedTuple):
    id: str
    known: bool
    mean: float  # NaN with no ratings.
    seen: int


class Sums(NamedTuple):
    """A prediction is `base` + total / (weight + damping). By default the base is the asker's mean."""

    total: float = 0.0
    weight: float = 0.0
    support: int = 0
    base: float | None = None


def titles(session: Session, items: Sequence[str]) -> dict[str, str | None]:
    """The title of each of the items that exist."""
    rows = session.ask(Query("titles"), items=list(set(items))) if len(items) else []
    return {row[0]: row[1] for row in rows}


def popular(
    session: Session, n: int, asker: Asker | None = None, candidates: Candidates = ANY_UNSEEN
) -> list[str]:
    """The most rated items, less those that the asker has seen."""
    user, seen = (asker.id, asker.seen) if asker else ("", 0)
    query = Query("popular", include_seen=candidates.include_seen)
    least = int(candidates.allowed is None)  # What is asked for is listed even if unrated.

    def ranking(count: int) -> list[Row]:
        return session.ask(query, user=user, least=least, n=count, reach=count + seen)

    return [row[0] for row in candidates.first(ranking, n)]


@dataclass(frozen=True)
class Questions(ABC):
    """One model's answers, in one session."""

    session: Session
    record: ModelRecord
    candidates: Candidates = ANY_UNSEEN
    memory: Memory | None = None

    @abstractmethod
    def _best(self, asker: Asker, n: int, shown: int) -> Scored:
        """The n best unseen items, for a list that will show `shown`."""

    @abstractmethod
    def _sums(self, asker: Asker, item: str) -> Sums: ...

    @abstractmethod
    def _score_terms(self, asker: Asker, item: str) -> list[Term]:
        """The terms of an evidence or frequency score."""

    @abstractmethod
    def _deviation_terms(self, asker: Asker, item: str) -> list[Term]:
        """The terms of a prediction's `total`."""

    def _base_terms(self, asker: Asker, item: str) -> list[Term]:
        """The terms of a prediction's base."""
        return [
            Term(
                self._base(asker),
                _FALLBACKS["global-mean" if math.isnan(asker.mean) else "user-mean"],
            )
        ]

    def _ask(self, query: Query | str, **parameters: Any) -> list[Row]:
        query = Query(query) if isinstance(query, str) else query
        self.session.versions_read.add(self.record.version)
        return self.session.ask(query, build=self.record.build, **parameters)

    @property
    def _gain_and_pivot(self) -> tuple[float, float]:
        """In a list a rating counts gain x rating - pivot."""
        each_counts_one = self.record.scoring.rank == "frequency" or self.record.scale.implicit
        return (0.0, -1.0) if each_counts_one else (1.0, self.record.scale.pivot)

    def parameters(self, asker: Asker, n: int = 1) -> dict[str, Any]:
        """The query parameters that follow from the model and the asker."""
        scoring, scale = self.record.scoring, self.record.scale
        gain, pivot = self._gain_and_pivot
        return {
            "user": asker.id,
            "mean": self._base(asker),
            "n": n,
            "reach": n + asker.seen,
            "gain": gain,
            "pivot": pivot,
            "frequency": scoring.rank == "frequency",
            "k": scoring.k,
            "damping": scoring.damping,
            "center": scoring.center,
            "weighted": scoring.weighted_paths,
            "lambda": scoring.smoothed_weight,
            "low": scale.low,
            "high": scale.high,
        }

    def _list(self, query: Query, asker: Asker, n: int, **parameters: Any) -> Scored:
        query = replace(query, include_seen=self.candidates.include_seen)

        def ranking(count: int) -> list[Row]:
            return self._ask(query, **(self.parameters(asker, count) | parameters))

        return [(item, score) for item, _title, score in self.candidates.first(ranking, n)]

    def _rated(self, rating: float, item: str = "", title: str | None = None) -> Hop:
        label = "has" if self.record.scale.implicit else f"rated {number(rating)}"
        return Hop(RATED.name, label, True, "item", item, title)

    def warm_up(self) -> None:  # noqa: B027 - most rules have nothing to prepare
        """Prepare for many questions."""

    def _base(self, asker: Asker) -> float:
        return self.record.scale.mean if math.isnan(asker.mean) else asker.mean

    def asker(self, user: str) -> Asker:
        for _, mean, seen in self.session.ask(Query("user_profile"), user=user):
            return Asker(user, True, math.nan if mean is None else mean, seen)
        return Asker(user, False, math.nan, 0)

    def require_user(self, user: str) -> Asker:
        asker = self.asker(user)
        if not asker.known:
            raise unknown_user(user)
        return asker

    def require_items(self, items: Sequence[str]) -> dict[str, str | None]:
        """Their titles."""
        known = titles(self.session, items)
        for item in items:
            if item not in known:
                raise UnknownIdError(
                    f"There is no item '{item}'. Give its id, exactly as it was loaded."
                )
        return known

    def recommend(self, asker: Asker, n: int) -> list[Pick[str]]:
        return answers.complete_list(
            self._best(asker, n, n) if asker.known else [],
            n,
            answers.neutral_scores(
                self.record.scoring, self.record.scale, np.array([asker.mean])
            ).item(),
            lambda: self._best(asker, EVERY, n),
            lambda count: popular(self.session, count, asker, self.candidates),
        )

    def predict(self, asker: Asker, item: str) -> pd.DataFrame:
        return self._predict(asker, item)[0]

    def _predict(self, asker: Asker, item: str) -> tuple[pd.DataFrame, Sums]:
        answers.check_can_predict(self.record.scale)
        sums = self._sums(asker, item) if asker.known else Sums()
        item_mean = None
        if math.isnan(asker.mean):
            item_mean = next(
                (row[1] for row in self.session.ask(Query("item_profile"), item=item)), None
            )
        base = self._base(asker) if sums.base is None else sums.base
        evidence = answers.Evidence(
            np.array([base]),
            np.array([sums.total]),
            np.array([sums.weight]),
            np.array([sums.support]),
        )
        means = np.array([asker.mean]), np.array([item_mean], float)
        predicted = answers.predictions(evidence, *means, self.record.scoring, self.record.scale)
        return answers.prediction_frame([asker.id], [item], predicted), sums

    def explain(self, asker: Asker, item: str, of_prediction: bool) -> list[Term]:
        """Terms that add up to the item's score in a list, or to its prediction."""
        if of_prediction or self.record.scoring.rank == "prediction":
            return self._prediction_terms(asker, item)
        terms = self._score_terms(asker, item) if asker.known else []
        return sorted(terms, key=lambda term: -answers.on_grid(abs(term.contribution))) or [
            NO_EVIDENCE
        ]

    def _prediction_terms(self, asker: Asker, item: str) -> list[Term]:
        frame, sums = self._predict(asker, item)
        answer = frame.iloc[0]
        prediction = float(answer["prediction"])
        if answer["source"] != answers.MODEL:
            return [
                Term(prediction, f"no edge speaks on this, so it is {_FALLBACKS[answer['source']]}")
            ]
        denominator = sums.weight + self.record.scoring.damping
        terms = self._base_terms(asker, item)
        for term in self._deviation_terms(asker, item):
            terms.append(term._replace(contribution=term.contribution / denominator))
        clipped = prediction - sum(term.contribution for term in terms)
        if answers.on_grid(clipped):
            terms.append(Term(clipped, f"clipped to the end of the scale, {number(prediction)}"))
        return terms


NO_EVIDENCE = Term(0.0, "no edge speaks on this; only its popularity can put it in a list")
_FALLBACKS = {
    "user-mean": "your mean rating",
    "item-mean": "the item's mean rating",
    "global-mean": "the mean of all ratings",
}
