"""Dividing ratings into a part to fit on and a part to test on. Repeats are merged by then."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec.core.ratings import NO_TIME, Ratings
from graphrec.errors import DataError, UsageError
from graphrec.kernels.arrays import Integers, row_numbers

_FORMS = "kfold:5, holdout:0.2, given:10, time:0.2 or until:TIME"
_MOST_FOLDS = 100


class Fold(NamedTuple):
    """Two parts that number users and items alike."""

    train: Ratings
    test: Ratings


def folds_of(ratings: Ratings, split: str, seed: int = 0) -> Iterator[Fold]:
    """The folds that `split` describes: see `evaluate`."""
    for held_out in _held_out(ratings, split, np.random.default_rng(seed)):
        yield _checked(Fold(ratings.only(~held_out), ratings.only(held_out)), f"The split {split}")


def given_fold(train: Ratings, test: Ratings) -> Fold:
    """A pair that is in both parts is dropped from the test, as the model has seen its answer."""
    if train.kind != test.kind:
        raise DataError(
            f"The training data holds {train.kind}, but the test data holds {test.kind}."
        )
    train, test = train.including(test.users, test.items), test.including(train.users, train.items)
    return _checked(Fold(train, test.only(~np.isin(test.pairs, train.pairs))), "This pair of files")


def _checked(fold: Fold, what: str) -> Fold:
    for part, ratings in (("fit on", fold.train), ("test on", fold.test)):
        if not len(ratings.by_user.values):
            raise DataError(f"{what} leaves nothing to {part}. Choose another.")
    # The test part must not count as implicit just because its ratings happen to be equal.
    return fold._replace(test=replace(fold.test, stated_scale=None))


def _held_out(ratings: Ratings, split: str, random: np.random.Generator) -> list[NDArray[np.bool_]]:
    kind, _, amount = (part.strip() for part in split.lower().partition(":"))
    kind, sizes = kind.replace("-", ""), np.diff(ratings.seen.starts)
    try:
        if kind == "kfold" and 2 <= (count := int(amount or 5)) <= _MOST_FOLDS:
            folds = random.permutation(len(ratings)) % count
            return [folds == fold for fold in range(count)]
        if kind == "holdout" and 0 < (share := float(amount or 0.2)) < 1:
            held = np.minimum(np.floor(sizes * share + 0.5), sizes - 1)
            return [_shuffled_places(ratings, random) < np.repeat(held, sizes)]
        if kind == "given" and (count := int(amount or 10)) >= 1:
            # The others supply the neighbours, as in Breese et al.
            tested = random.permutation(len(sizes)) < max(1, len(sizes) // 5)
            return [(_shuffled_places(ratings, random) >= count) & np.repeat(tested, sizes)]
        if kind == "time" and 0 < (share := float(amount or 0.2)) < 1:
            times = _times(ratings)
            return [times > np.quantile(times, 1 - share, method="lower")]
        if kind == "until":
            cutoff = int(amount) if amount.isdigit() else pd.Timestamp(amount.upper()).timestamp()
            return [_times(ratings) > cutoff]
    except ValueError:
        pass
    raise UsageError(f"There is no split '{split}'. Write it like {_FORMS}.")


def _shuffled_places(ratings: Ratings, random: np.random.Generator) -> Integers:
    """Each entry's place in a random order of its user's entries."""
    users = row_numbers(ratings.seen.starts)
    places = np.empty(len(users), np.int64)
    places[np.argsort(users + random.random(len(users)))] = (
        np.arange(len(users)) - ratings.seen.starts[users]
    )
    return places


def _times(ratings: Ratings) -> Integers:
    if ratings.times is None or (ratings.times == NO_TIME).any():
        raise DataError("A split in time needs a time for every rating. Use kfold or holdout.")
    return ratings.times
