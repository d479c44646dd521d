"""What a blend reads in a history: each item's votes, and the evidence for choosing it again.

All of it is plain NumPy over any number of histories, so learning, one question and many share it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphrec.core.events import Events, Mask, among, run_starts
from graphrec.core.ratings import Ratings
from graphrec.core.scale import Scale
from graphrec.core.times import NO_TIME, is_clock_time
from graphrec.kernels.arrays import Floats, Indices, Integers, starts_of
from graphrec.rules.votes import MAX_VOTES

# The four votes, each with the number of later events that divides it by e.
SPANS = {"latest": 0.7, "recent": 3.0, "lasting": 20.0, "overall": np.inf}
DAY = 86_400
UNKNOWN_TYPE = 0.2  # The gain of a type of event that the model has not met.

Learned = Mapping[str, float]


def occasions(histories: Ratings, baskets: bool = False) -> Events:
    """The events that say something: no returns or returned items, and no row twice."""
    if histories.keeps_latest:
        log = histories.log if not histories.events else histories.implied_events().sorted()
        return _only(log, ~np.isnan(log.values))
    log = (baskets and histories.events) or histories.log  # A basket's events are all of it.
    counted, unliked = log.values > 0, np.isnan(histories.seen.values)
    if unliked.any():
        counted &= ~among(log.pairs, histories.pairs[unliked])
    log = _only(log, counted)
    return _only(log, run_starts(log.users, log.times, log.orders, log.items, log.types))


def _only(log: Events, chosen: Mask) -> Events:
    return log if chosen.all() else log.only(chosen)


def moments(log: Events) -> tuple[Integers, Integers, Integers]:
    """For each event: where those at its time start and end, and how many of its user's follow."""
    new = run_starts(log.users, log.times)
    bounds, moment = np.append(np.flatnonzero(new), len(log)), np.cumsum(new) - 1
    end = bounds[moment + 1]
    return bounds[moment], end, np.cumsum(np.bincount(log.users))[log.users] - end


@dataclass(frozen=True, eq=False)
class Votes:
    """One entry for each item of each history, from `starts` on."""

    histories: Ratings
    scale: Scale
    learned: Learned
    baskets: bool = False

    @cached_property
    def _events(self) -> tuple[Events, Integers]:
        """The latest MAX_VOTES of each history, and how many events come after each."""
        log = occasions(self.histories, self.baskets)
        later = moments(log)[2]
        if len(log) > MAX_VOTES:
            kept = np.cumsum(np.bincount(log.users))[log.users] - np.arange(len(log)) <= MAX_VOTES
            return log.only(kept), later[kept]
        return log, later

    @property
    def log(self) -> Events:
        return self._events[0]

    @cached_property
    def _entries(self) -> tuple[Integers, Integers]:
        order = (pairs := self.log.pairs).argsort(kind="stable")
        new, entry = run_starts(pairs := pairs[order]), np.empty(len(order), np.int64)
        entry[order] = new.cumsum() - 1
        return pairs[new], entry

    @property
    def pairs(self) -> Integers:
        """A number for each entry's row and item, ascending."""
        return self._entries[0]

    @cached_property
    def rows(self) -> Integers:
        return self.pairs >> 32

    @cached_property
    def items(self) -> Indices:
        return self.pairs.astype(np.uint32)

    @cached_property
    def sizes(self) -> Integers:
        return np.bincount(self.rows, minlength=len(self.histories.users))

    @cached_property
    def starts(self) -> Integers:
        return starts_of(self.sizes)

    @property
    def are_orders(self) -> bool:
        """Where a model knows orders, a basket is one, and asks what is bought with it."""
        return self.baskets and bool(self.learned.get("orders"))

    @property
    def with_demand(self) -> Mask:
        """For each row, whether demand counts. An order or one item asks only what goes with it."""
        return (self.sizes > self.baskets) & (not self.are_orders)

    def _summed(self, per_event: Floats | Mask) -> Floats:
        return np.bincount(self._entries[1], per_event, len(self.pairs)).astype(float, copy=False)

    @cached_property
    def _gains(self) -> Floats:
        """How much each event counts: by its type, or by its rating."""
        log, scale = self.log, self.scale
        if self.histories.goal is not None:
            by_type = [self.learned.get(f"gain of {t}", UNKNOWN_TYPE) for t in log.type_names]
            return np.where(log.is_goal(self.histories.goal), 1, np.append(by_type, 1)[log.types])
        if scale.implicit or self.learned.get("any rating") or self.histories.scale.implicit:
            return np.ones(len(log))
        return (log.values - scale.pivot) / (scale.high - scale.pivot)

    @cached_property
    def values(self) -> Floats:
        """A column for each of SPANS. An event with no time votes only `overall`.

        Repeats add up, and count as the root of their sum. Then a history's votes are divided by
        the root of their total, so that a long one does not drown the other evidence.
        """
        log, later = self._events
        columns = np.empty((len(self.pairs), len(SPANS)))
        timed = self._gains * (log.times != NO_TIME)
        for column, span in enumerate(SPANS.values()):
            votes = self._summed(timed * np.exp(later / -span) if span < np.inf else self._gains)
            votes = np.minimum(votes, np.sqrt(np.maximum(votes, 1)))
            totals = np.maximum(np.bincount(self.rows, np.abs(votes)), 1)
            columns[:, column] = votes / np.sqrt(totals)[self.rows]
        return columns

    def own_features(self) -> dict[str, Floats]:
        """For each entry, the signs that its user will choose that very item."""
        log, later = self._events
        goals, timed = log.is_goal(self.histories.goal), log.times != NO_TIME
        rows, clock = len(self.histories.users), is_clock_time(log.times)
        visits = np.bincount(log.users, run_starts(log.users, log.times, log.orders), rows)
        last = log.times[np.cumsum(np.bincount(log.users))[log.users] - 1]
        now = np.maximum(last, int(self.learned.get("now", 0)))
        days = (now - np.where(clock, log.times, now)) / DAY
        counts = {
            "times": goals,
            "quantity": goals * log.values,
            "last": timed & (later == 0),
            "last but one": timed & (later == 1),
            **{f"within {span}": timed * np.exp(-later / span) for span in (3, 20, 100)},
            **{f"within {span} days": clock * 0.5 ** (days / span) for span in (2, 30, 150)},
            **{f"type {t}": ~goals & (log.types == n) for n, t in enumerate(log.type_names)},
        }
        return {
            "any": np.ones(len(self.pairs)),
            "chosen": np.sign(self._summed(goals)),
            "history": np.log(np.bincount(log.users, minlength=rows)[self.rows]),
            "visits": np.log(visits[self.rows]),
            **{name: np.log1p(self._summed(count)) for name, count in counts.items()},
        }

    @cached_property
    def own(self) -> Floats:
        """What each entry's item scores for being in the history. Ratings are not given again."""
        total = np.zeros(len(self.pairs))
        for name, values in self.own_features().items() if self.scale.implicit else ():
            total += self.learned.get(f"own: {name}", 0.0) * values
        return total

    @property
    def as_one_order(self) -> Floats:
        """The votes of a basket, for a model that knows what is bought in one order."""
        return 1 / np.sqrt(self.sizes[self.rows])
