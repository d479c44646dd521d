"""The form of a rule that answers one question in the database."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import pandas as pd

from graphrec.core.edges import RATED
from graphrec.core.text import TEXT
from graphrec.rules.candidates import Candidates, Row
from graphrec.rules.terms import Hop, Term, number
from graphrec.rules.votes import History, on_scale, vote_line
from graphrec.store.library import Query
from graphrec.store.live import ratings_of
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

Side = Literal["item", "user"]
Direction = Literal["outgoing", "incoming"]


class Estimate(NamedTuple):
    """A predicted rating is the sum of `base`, plus total / (weight + damping).

    With no weight, the total counts in full.
    """

    base: Sequence[Term] = ()
    total: float = 0.0
    weight: float = 0.0
    support: int = 0  # With none, the prediction falls back: to `base`, if that is a baseline.
    # The terms that add up to `total`. Only an explanation asks, as routes take further queries.
    deviations: Callable[[], list[Term]] = list


@dataclass(frozen=True)
class CypherRule(ABC):
    """One model's rule, for the length of one session."""

    # What its edges join. Rules between items answer for baskets, and those between users for paths.
    side: ClassVar[Side | None] = None
    reads_events: ClassVar[bool] = False  # Whether a history must come with its times and events.

    session: Session
    record: ModelRecord

    @abstractmethod
    def ranking(self, history: History, candidates: Candidates, n: int, shown: int) -> list[Row]:
        """Item, title and score of the n best candidates, for a list that will show `shown`."""

    @abstractmethod
    def score_terms(self, history: History, item: str) -> list[Term]:
        """The terms that add up to an item's score in `ranking`."""

    def history(self, user: str) -> History:
        """Read a user's ratings as they are now, with their events if the rule needs those."""
        if self.reads_events:
            own = self.session.ratings_of([user]).including([user])
            return History(user, on_scale(own, self.record.scale))
        return History.of_user(user, ratings_of(self.session, user), self.record.scale)

    def estimate(self, history: History, item: str) -> Estimate:
        """The parts of a predicted rating. By default there are none, and it falls back."""
        return Estimate()

    def estimate_at(self, history: History, item: str, time: int) -> Estimate:
        """`estimate` for a rating given at some time, and not now."""
        return self.estimate(history, item)

    def similar(self, history: History, n: int) -> pd.DataFrame:
        """A user's strongest neighbours. Only rules between users have it."""
        raise NotImplementedError

    def edges_at(self, item: str, direction: Direction, n: int) -> list[Row] | None:
        """The other item, its title, the weight and the overlap of an item's n strongest edges.

        None if those are not what a basket of the item would be ranked by.
        """
        return None

    def parameters(self, history: History, n: int) -> dict[str, Any]:
        """Values for the parameters of a printed query, as they follow from the model and user."""
        scoring, scale = self.record.scoring, self.record.scale
        gain, pivot = vote_line(scoring, scale)
        return {
            "mean": self.mean_of(history),
            "reach": n + len(history.ratings),
            "gain": gain,
            "pivot": pivot,
            "frequency": scoring.rank == "frequency",
            "k": scoring.k,
            "damping": scoring.damping,
            "low": scale.low,
            "high": scale.high,
        }

    def ask(self, query: Query, /, **parameters: Any) -> list[Row]:
        """Run a query over this model's edges."""
        self.session.versions_read.add(self.record.version)
        return self.session.ask(query, build=self.record.build, **parameters)

    def ask_for_best(
        self, query: Query, history: History, candidates: Candidates, n: int, /, **parameters: Any
    ) -> list[Row]:
        """Run a query that ends in `{{best_unseen}}`, for the n best that pass the filters."""
        query = query.filled(best_unseen=not candidates.include_seen)
        user, seen = history.user or "", len(history.ratings)
        return candidates.first(
            lambda count: self.ask(query, user=user, n=count, reach=count + seen, **parameters), n
        )

    def mean_of(self, history: History) -> float:
        """The user's mean rating or, if they have none, everyone's."""
        return self.record.scale.mean if math.isnan(history.mean) else history.mean

    def weighted_mean(self, base: list[Term], deviations: list[Term]) -> Estimate:
        """A base plus the weighted mean of deviations, of which the k strongest count."""
        counted = deviations[: self.record.scoring.k]
        return Estimate(
            base,
            sum(term.contribution for term in counted),
            sum(abs(term.weight) for term in counted),
            len(counted),
            lambda: counted,
        )

    def mean_term(self, history: History) -> Term:
        text = "the mean of all ratings" if math.isnan(history.mean) else "your mean rating"
        return Term(self.mean_of(history), text)

    def rated_hop(self, rating: float, item: str = "", title: str | None = None) -> Hop:
        label = "has" if self.record.scale.implicit else f"rated {number(rating)}"
        return Hop(RATED.name, label, True, "item", item, title)


def titles(session: Session, items: Sequence[str]) -> dict[str, str | None]:
    """The title of each of the items that exist."""
    rows = session.ask(Query("titles"), items=list(set(items))) if len(items) else []
    return {row[0]: row[1] for row in rows}


def with_titles(session: Session, scored: Sequence[Row]) -> list[Row]:
    """Rows of item and score as `ranking` gives them."""
    known = titles(session, [item for item, _ in scored])
    return [(item, known[item], score) for item, score in scored if item in known]


def neighbour_frame(rows: Sequence[Row], columns: list[str]) -> pd.DataFrame:
    """What `similar` returns."""
    frame = pd.DataFrame(rows, columns=columns).astype({columns[0]: TEXT, "weight": float})
    frame.insert(0, "rank", range(1, len(frame) + 1))
    return frame
