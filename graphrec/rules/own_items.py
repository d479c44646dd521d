"""The rule of the `history` yardstick: a user's own items, the most often and lately chosen first."""

import numpy as np

from graphrec.core.events import run_starts
from graphrec.core.ratings import Ratings
from graphrec.core.scale import Scale
from graphrec.core.scoring import Scoring, on_grid
from graphrec.core.times import NO_TIME
from graphrec.kernels.arrays import Sparse, starts_of
from graphrec.rules.candidates import Candidates, Row
from graphrec.rules.cypher_form import CypherRule, with_titles
from graphrec.rules.kernel_form import KernelRule, Ranker, Request
from graphrec.rules.terms import Hop, Term
from graphrec.rules.votes import History


def own_votes(histories: Ratings, scoring: Scoring, scale: Scale) -> Sparse:
    """A vote for each occasion on which an item was chosen, halved for each half-life of its age.

    Ages count back from the user's latest event. A row may hold an item several times.
    """
    log = histories.log
    log = log.only(log.values > scale.pivot)
    log = log.only(run_starts(log.users, log.times, log.orders, log.items, log.types))
    starts = starts_of(np.bincount(log.users, minlength=len(histories.users)))
    ages = np.where(log.times == NO_TIME, 0, log.times[starts[log.users + 1] - 1] - log.times)
    return Sparse(starts, log.items, 0.5 ** (ages / scoring.half_life))


class OwnItemsCypher(CypherRule):
    reads_events = True

    def _votes(self, history: History) -> dict[str, list[float]]:
        votes = own_votes(history.ratings, self.record.scoring, self.record.scale)
        by_item: dict[str, list[float]] = {}
        for item, vote in zip(history.ratings.items[votes.indices], votes.values, strict=True):
            by_item.setdefault(item, []).append(float(vote))
        return by_item

    def ranking(self, history: History, candidates: Candidates, n: int, shown: int) -> list[Row]:
        hidden = () if candidates.include_seen else history.by_item(history.ratings.seen)
        rows: list[Row] = [
            (item, sum(votes))
            for item, votes in self._votes(history).items()
            if item not in hidden and candidates.admits(item)
        ]
        return with_titles(
            self.session, sorted(rows, key=lambda row: (-on_grid(row[1]), row[0]))[:n]
        )

    def score_terms(self, history: History, item: str) -> list[Term]:
        if not (votes := self._votes(history).get(item)):
            return []
        often = "once" if len(votes) == 1 else f"{len(votes):,} times"
        route = (Hop("RATED", often, True, "item"),)
        return [Term(sum(votes), f"you chose it {often}", item, route=route)]


class OwnItemsKernel(KernelRule):
    ranks_any_history = True

    def ranker(self, request: Request) -> Ranker:
        size = len(request.admitted)
        to_itself = Sparse(np.arange(size + 1), np.arange(size, dtype=np.uint32), np.ones(size))
        return request.product(own_votes(request.histories, self.scoring, self.scale), to_itself)
