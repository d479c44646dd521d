"""Holding ratings out of a build, to learn from how well the rest predict them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.core.ratings import Ratings
from graphrec.kernels.arrays import Floats, Indices, Integers, row_numbers

WANTED = 15_000  # Held-out ratings: enough to fix a dozen weights.
_FOLDS, _MOST_FOLDS_USED = 10, 4
FEW_RATINGS = 500  # With fewer, nothing is learned.


class HeldOut(NamedTuple):
    """Ratings to build on, and those kept back from them, in order of user."""

    training: Ratings
    users: Indices
    items: Indices
    values: Floats
    times: Integers | None


def held_out(ratings: Ratings, eligible: NDArray[np.bool_] | None = None) -> Iterator[HeldOut]:
    """Hold out a random tenth of the eligible entries of `seen`, and further tenths if it is small.

    With very few ratings there is nothing to learn, and it yields nothing.
    """
    seen, scale = ratings.seen, ratings.scale
    rated = ~np.isnan(seen.values)
    entries = np.flatnonzero(rated if eligible is None else rated & eligible)
    if len(entries) < FEW_RATINGS:
        return
    folds = np.random.default_rng(0).permutation(len(entries)) % _FOLDS
    bare = replace(ratings, events=None, stated_scale=(scale.low, scale.high))
    for fold in range(min(round(WANTED * _FOLDS / len(entries)) or 1, _MOST_FOLDS_USED)):
        held, kept = entries[folds == fold], np.ones(len(ratings), bool)
        kept[held] = False
        training = bare.only(kept)
        held = held[training.item_counts[seen.indices[held]] > 0]  # No edge can reach the others.
        users = (np.searchsorted(seen.starts, held, side="right") - 1).astype(np.uint32)
        times = None if ratings.times is None else ratings.times[held]
        yield HeldOut(training, users, seen.indices[held], seen.values[held], times)


def of_some_users(ratings: Ratings, share: float) -> NDArray[np.bool_]:
    """Marks the entries of a random share of the users."""
    chosen = np.random.default_rng(1).random(len(ratings.users)) < share
    return chosen[row_numbers(ratings.seen.starts)]


def of_some_items(ratings: Ratings, share: float) -> NDArray[np.bool_]:
    """Marks the entries of a share of the items, spread evenly from the rarest to the commonest."""
    chosen = np.zeros(len(ratings.items), bool)
    ranks = np.arange(len(chosen) + 1)
    chosen[np.argsort(ratings.item_counts, kind="stable")] = np.diff(np.floor(ranks * share)) > 0
    return chosen[ratings.seen.indices]
