"""The events that a blend is built from, and what they say of each item by itself."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphrec.core.events import Events, Mask, among
from graphrec.core.ratings import Ratings
from graphrec.core.times import NO_TIME, is_clock_time
from graphrec.kernels.arrays import Floats
from graphrec.kernels.sequences import Timeline
from graphrec.rules.blend_votes import DAY, moments, occasions

_HALF_LIVES = (4, 20, 100)  # In days.
_DOUBT = 2.0  # Added above and below, it keeps a ratio of small sums near 1.


@dataclass(frozen=True, eq=False)
class Activity:
    ratings: Ratings
    any_rating: bool  # Whether lists aim at every rating, and not only at the good ones.

    @cached_property
    def log(self) -> Events:
        return occasions(self.ratings)

    @property
    def size(self) -> int:
        return len(self.ratings.items)

    @cached_property
    def wanted(self) -> Mask:
        """The events that lists aim at: those of the goal's type, or high ratings."""
        scale = self.ratings.scale
        if scale.implicit or self.any_rating:
            return self.log.is_goal(self.ratings.goal)
        return self.log.values >= min(scale.mean, scale.high - (scale.high - scale.low) / 4)

    def per_item(self, weights: Floats | Mask | None = None) -> Floats:
        return np.bincount(self.log.items, weights, self.size).astype(float)

    @cached_property
    def counts(self) -> Floats:
        return self.per_item()

    @cached_property
    def disliked(self) -> Mask:
        """The items whose raters disliked them. Nothing speaks for these."""
        if self.ratings.scale.implicit:
            return np.zeros(self.size, bool)
        return np.asarray(self.ratings.scale.dislikes(self.ratings.item_means))

    @cached_property
    def _timed(self) -> Mask:
        return np.asarray(self.log.times != NO_TIME)

    @cached_property
    def timeline(self) -> Timeline | None:
        """None if no event is known to follow another of its user."""
        log = self.log.only(self._timed)
        line = Timeline(log.items, log.users, *moments(log))
        return line if line.later.any() else None

    @cached_property
    def now(self) -> int:
        """The time of the latest event, or 0 if times only give an order."""
        latest = int(self.log.times.max(initial=0))
        return latest * bool(is_clock_time(latest))

    @cached_property
    def has_orders(self) -> bool:
        """Whether users have several orders each, so that an order says more than its user."""
        ordered = self.log.only(self.log.orders >= 0)
        return len(np.unique(ordered.orders)) > len(np.unique(ordered.users))

    @cached_property
    def _positions(self) -> tuple[Floats, Floats]:
        """For each event, how many of its user's are earlier and how many later."""
        first, end, later = moments(self.log)
        earlier = np.bincount(self.log.users)[self.log.users] - later - (end - first)
        return earlier.astype(float), later.astype(float)

    @cached_property
    def stage(self) -> Floats:
        """Where each item comes in histories: from -1, always first, to 1, always last."""
        earlier, later = self._positions
        return self.per_item((earlier - later) / (earlier + later + 1)) / (self.counts + 3)

    def lift(self, weights: Floats | Mask) -> Floats:
        """How many times its share of the events each item has of these weights."""
        expected = self.counts * float(weights.sum()) / max(len(weights), 1)
        return (self.per_item(weights) + _DOUBT) / (expected + _DOUBT)

    def demand_features(self) -> dict[str, Floats]:
        """Signs that an item will be chosen, whoever asks. More is better in each."""
        features = {"popular": np.log1p(self.per_item(self.wanted))}
        if not self.wanted.all():
            features["converts"] = np.log(self.lift(self.wanted))
        if self.timeline:
            earlier, later = self._positions
            lately = np.exp(-later / 2) * self._timed
            features["chosen last"] = np.log1p(self.per_item(lately * self.wanted))
            features["share chosen last"] = np.log(self.lift(lately))
            features["share not chosen first"] = -np.log(self.lift(np.exp(-earlier / 3)))
            features["stage"] = self.stage
        if self.now:
            days = (self.now - np.maximum(self.log.times, 0)) / DAY
            # A guest's order may be a wholesaler's, or a correction of the stock.
            customers = np.where(self.ratings.guests[self.log.users], 0.1, 1.0) * self.wanted
            for half_life in _HALF_LIVES:
                sales = 0.5 ** (days / half_life) * customers
                features[f"sales of {half_life} days"] = np.log1p(self.per_item(sales))
                features[f"trend of {half_life} days"] = np.log(self.lift(sales))
        return features

    def repeat_features(self) -> dict[str, Floats]:
        """Signs that an item will be chosen by someone who has it in their history."""
        pairs = np.unique(self.log.pairs[self.wanted]).astype(np.uint32)
        users = np.bincount(pairs, minlength=self.size)
        repeats = np.log((self.per_item(self.wanted) - users + 2) / (users + 10))
        by_type = {
            f"{name} events": np.log1p(self.per_item(self.log.types == code))
            for code, name in enumerate(self.log.type_names)
            if name != self.ratings.goal
        }
        again = {"repeats": repeats} if len(pairs) < self.wanted.sum() else {}
        return self.demand_features() | by_type | again

    def bestsellers(self) -> Floats:
        """Each item's sales, the best having 1.

        They halve with each twentieth of the events. Ratings age more slowly, with each half.
        """
        weights = self.wanted.astype(float)
        if self.now:
            later = len(self.log) - np.searchsorted(
                np.sort(self.log.times), self.log.times, "right"
            )
            weights *= 0.5 ** (
                later / max(len(self.log) / (20 if self.ratings.scale.implicit else 2), 50)
            )
        sales = self.per_item(weights) * ~self.disliked
        return sales / (sales.max(initial=0) or 1)

    def type_gains(self) -> dict[str, float]:
        """For each type but the goal, the root of the share of its events that end in the goal."""
        log, goals = self.log, self.log.is_goal(self.ratings.goal)
        if goals.all():
            return {}
        ended, types = among(log.pairs[~goals], log.pairs[goals]), log.types[~goals]
        shares = (np.bincount(types, ended) + 1) / (np.bincount(types) + 10)
        return {log.type_names[code]: float(shares[code]) ** 0.5 for code in np.unique(types)}
