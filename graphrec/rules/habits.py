"""What a user's own ratings say about their next one, with no edge between items or users.

Both forms of the rating-blend rule use it: one with a single history, the other with everyone's.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphrec.core.ratings import Ratings
from graphrec.core.scale import Scale
from graphrec.core.times import EARLIEST_CLOCK_TIME
from graphrec.kernels.arrays import Floats, Indices, Integers, row_numbers, row_sums
from graphrec.rules.biases import user_biases_given

# Each window's name, its seconds either way, and how many imaginary ratings damp its mean.
WINDOWS = {
    "within a second": (1, 2.0),
    "within a minute": (60, 4.0),
    "within ten minutes": (600, 8.0),
    "within a day": (86_400, 10.0),
}
_SITTING = "within ten minutes"
# Pull a user's slopes towards 0: on the item's bias in stars, and on the log of its raters.
_CONSENSUS_RIDGE, _POPULARITY_RIDGE = 8.0, 60.0
_TIME_BITS = 34  # Holds the seconds up to the year 2514.


@dataclass(frozen=True, eq=False)
class Habits:
    """`item_biases` and `item_counts` are the model's, for the items of `ratings`."""

    ratings: Ratings
    item_biases: Floats
    item_counts: Floats
    scale: Scale
    user_ridge: float

    @cached_property
    def user_biases(self) -> Floats:
        return user_biases_given(self.ratings, self.scale.mean + self.item_biases, self.user_ridge)

    @cached_property
    def _residuals(self) -> Floats:
        rated = self.ratings.by_user
        levels = np.repeat(self.scale.mean + self.user_biases, self.ratings.user_counts)
        residuals: Floats = rated.values - levels - self.item_biases[rated.indices]
        return residuals

    @property
    def _star(self) -> float:
        return (self.scale.high - self.scale.low) / 4

    def _regression(self, trait: Floats, ridge: float) -> tuple[Floats, Floats]:
        """For each user: the mean of a trait over their items, and their residuals' slope on it."""
        rated, counts = self.ratings.by_user, self.ratings.user_counts

        def summed(values: Floats) -> Floats:
            return row_sums(rated._replace(values=values))

        usual = summed(trait[rated.indices]) / np.maximum(counts, 1)
        centred = trait[rated.indices] - np.repeat(usual, counts)
        return usual, summed(centred * self._residuals) / (summed(centred**2) + ridge)

    @cached_property
    def _consensus(self) -> tuple[Floats, Floats]:
        return self._regression(self.item_biases, _CONSENSUS_RIDGE * self._star**2)

    @cached_property
    def _popularity(self) -> tuple[Floats, Floats]:
        return self._regression(np.log(np.maximum(self.item_counts, 1)), _POPULARITY_RIDGE)

    def parts(self, users: Indices, biases: Floats, counts: Floats) -> dict[str, Floats]:
        """For each pair, given its item's bias and number of raters, in units of ratings."""
        (usual_bias, consensus), (usual_popularity, taste) = self._consensus, self._popularity
        popularity = np.log(np.maximum(counts, 1)) - usual_popularity[users]
        popularity *= np.diff(self.ratings.by_user.starts)[users] > 0
        return {
            "user bias": self.user_biases[users],
            "choice of items": usual_bias[users],
            "item bias": biases,
            "consensus": consensus[users] * (biases - usual_bias[users]),
            "popularity": 0.1 * self._star * popularity,
            "taste for popularity": taste[users] * popularity,
        }

    @cached_property
    def _timeline(self) -> tuple[Integers, Floats]:
        """The timed ratings as sorted keys of user and time, and the running sum of residuals."""
        ratings = self.ratings
        if ratings.times is None:
            return np.zeros(0, np.int64), np.zeros(1)
        times = ratings.times[~np.isnan(ratings.seen.values)]
        timed = np.flatnonzero(times >= EARLIEST_CLOCK_TIME)
        keys = _keys(row_numbers(ratings.by_user.starts)[timed], times[timed])
        order = np.argsort(keys)
        return keys[order], np.append(0.0, np.cumsum(self._residuals[timed[order]]))

    def recent(self, users: Indices, times: Integers) -> tuple[dict[str, Floats], Floats]:
        """The damped mean residual in each window around each pair's time, and how far, from 0
        to 1, the pair is in the middle of a sitting."""
        (keys, running), parts, shares = self._timeline, {}, {}
        times = np.where(times >= EARLIEST_CLOCK_TIME, times, 0)
        for name, (seconds, damping) in WINDOWS.items():
            first = np.searchsorted(keys, _keys(users, times - seconds))
            last = np.searchsorted(keys, _keys(users, times + seconds), side="right")
            parts[name] = (running[last] - running[first]) / (last - first + damping)
            shares[name] = (last - first) / (last - first + damping)
        return parts, shares[_SITTING]


def _keys(users: Indices, times: Integers) -> Integers:
    seconds: Integers = np.clip(times, 0, (1 << _TIME_BITS) - 1)
    return users.astype(np.int64) << _TIME_BITS | seconds
