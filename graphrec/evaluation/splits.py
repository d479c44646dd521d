"""Dividing a log into a part to fit on and a part to test on. Repeats are merged afterwards."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from graphrec.core.events import Mask, among, run_starts, sort_key
from graphrec.core.ratings import Ratings
from graphrec.core.times import NO_TIME, as_seconds, is_clock_time
from graphrec.errors import DataError, UsageError
from graphrec.kernels.arrays import Indices, Integers, starts_of

_FORMS = "kfold:5, holdout:0.2, given:10, last:1, time:0.2 or until:TIME"
_MOST_FOLDS = 100
_MOST_LAST = 10


class Fold(NamedTuple):
    """Two parts that number users and items alike."""

    train: Ratings
    test: Ratings

    def targets(self, include_seen: bool = False) -> Ratings:
        """The test entries to judge by: no guest's and, by default, no pair seen in training."""
        wanted = ~self.test.guests[self.test.pairs >> 32]
        if not include_seen:
            wanted &= ~among(self.test.pairs, self.train.pairs)
        return self.test.only(wanted)


def folds_of(ratings: Ratings, split: str, seed: int = 0) -> Iterator[Fold]:
    """The folds that `split` describes: see `evaluate`."""
    for train, test in _parts(ratings, split, np.random.default_rng(seed)):
        fold = Fold(*(ratings.with_log(ratings.log.only(part)) for part in (train, test)))
        yield _checked(fold, f"The split {split}")


def given_fold(train: Ratings, test: Ratings) -> Fold:
    """A fold of two files. An event with a date or an order that both hold is not tested on."""
    if train.kind != test.kind and "ratings" in (train.kind, test.kind):
        raise DataError(
            f"The training data holds {train.kind}, but the test data holds {test.kind}."
        )
    train, test = train.including(test.users, test.items), test.including(train.users, train.items)
    both = train.log.joined(test.log)
    keys = sort_key(both.users, both.items, both.times, both.orders, both.types)
    identified = is_clock_time(test.log.times) | (test.log.orders >= 0)
    known = identified & among(keys[len(train.log) :], keys[: len(train.log)])
    test = replace(test, goal=train.goal or test.goal).with_log(test.log.only(~known))
    return _checked(Fold(train, test), "This pair of files")


def fold_since_build(ratings: Ratings, cutoff: int) -> Fold:
    """Test on what came after stored models' last event. Rows with no time count as earlier."""
    later = ratings.log.times > cutoff
    if not later.any():
        raise DataError(
            "No event is later than those that the newest of these models was built or refreshed "
            "from. Load newer ones first, or name methods to test on a --split."
        )
    fold = Fold(*(ratings.with_log(ratings.log.only(part)) for part in (~later, later)))
    return _checked(fold, "The time of the build")


def later_split(ratings: Ratings, share: float) -> str | None:
    """A split that tests on about this share of the log, the latest. None if times give no order.

    One cut in time is the truest test, unless most users after it would be strangers.
    """
    log = ratings.log
    if (log.times == NO_TIME).any():
        return None
    times, chosen = _times(ratings), _chosen(ratings)
    later = _latest_share(times, share)
    users = np.unique(log.users[later & chosen])
    returning = among(users.astype(np.int64), log.users[~later].astype(np.int64))
    if is_clock_time(times).all() and len(users) and returning.mean() >= 0.5:
        return f"time:{share:g}"
    moments, _ = _testable_moments(ratings, times)
    if not len(moments):
        return None
    usual = np.median(np.unique(moments, return_counts=True)[1])
    return f"last:{np.clip(round(share * usual), 1, _MOST_LAST)}"


def _checked(fold: Fold, what: str) -> Fold:
    for part, ratings in (("fit on", fold.train), ("test on", fold.test)):
        if not len(ratings.by_user.values):
            raise DataError(f"{what} leaves nothing to {part}. Choose another.")
    return Fold(_without_later_titles(fold.train), fold.test)


def _without_later_titles(train: Ratings) -> Ratings:
    """A title from the log, of an item that only the test part has, gives away that it sells."""
    if train.titles is None:
        return train
    later = train.titles.index.difference(train.items[np.unique(train.log.items)])
    catalogues = dict(train.catalogues)
    if "Item" in catalogues and "title" in (items := catalogues["Item"]):
        catalogues["Item"] = items.assign(title=items["title"].mask(items.index.isin(later)))
    return replace(train, titles=train.titles.drop(later), catalogues=catalogues)


def _parts(
    ratings: Ratings, split: str, random: np.random.Generator
) -> Iterator[tuple[Mask, Mask]]:
    """For each fold, the events of the log to fit on and those to test on."""
    kind, _, amount = (part.strip() for part in split.lower().partition(":"))
    kind = kind.replace("-", "")
    try:
        if kind in ("last", "time", "until"):
            later = _later_events(ratings, kind, amount)
            return iter([(~later, later)])
        held_out = _random_events(ratings, kind, amount, random)
    except (ValueError, OverflowError):
        raise UsageError(f"There is no split '{split}'. Write it like {_FORMS}.") from None
    return ((~held & ~_aftermath(ratings, held), held) for held in held_out)


def _chosen(ratings: Ratings) -> Mask:
    """The events worth testing on: a known user's ratings or goal events, but no returns."""
    log = ratings.log
    return log.is_goal(ratings.goal) & ~ratings.guests[log.users] & ~_returns(ratings)


def _returns(ratings: Ratings) -> Mask:
    return (ratings.log.values < 0) & (not ratings.keeps_latest)


def _random_events(
    ratings: Ratings, kind: str, amount: str, random: np.random.Generator
) -> list[Mask]:
    """Whole orders are drawn. Without an order, a user's goal events on one item go together."""
    log, chosen = ratings.log, _chosen(ratings)
    ordered = log.orders >= 0
    keys = sort_key(log.users, log.orders, np.where(ordered, 0, log.items))
    groups, first = np.unique(keys[chosen], return_index=True)
    held_out = _random_groups(log.users[chosen][first], len(ratings.users), kind, amount, random)
    return [among(keys, groups[held]) & (chosen | ordered) for held in held_out]


def _random_groups(
    owners: Indices, user_count: int, kind: str, amount: str, random: np.random.Generator
) -> list[Mask]:
    sizes = np.bincount(owners, minlength=user_count)

    def shuffled_places() -> Integers:
        places = np.empty(len(owners), np.int64)
        order = np.argsort(owners + random.random(len(owners)))
        places[order] = np.arange(len(owners)) - starts_of(sizes)[owners]
        return places

    if kind == "kfold" and 2 <= (count := int(amount or 5)) <= _MOST_FOLDS:
        folds = random.permutation(len(owners)) % count
        return [folds == fold for fold in range(count)]
    if kind == "holdout" and 0 < (share := float(amount or 0.2)) < 1:
        held = np.minimum(np.floor(sizes * share + 0.5), sizes - 1)
        return [shuffled_places() < held[owners]]
    if kind == "given" and (count := int(amount or 10)) >= 1:
        # The other users supply the neighbours, as in Breese et al.
        active = np.flatnonzero(sizes)
        tested = active[random.permutation(len(active)) < max(1, len(active) // 5)]
        return [(shuffled_places() >= count) & np.isin(owners, tested)]
    raise ValueError(kind)


def _aftermath(ratings: Ratings, held: Mask) -> Mask:
    """The returns and later views of held-out choices, which would give them away."""
    log, chosen = ratings.log, _chosen(ratings)
    if chosen.all():
        return ~chosen
    first = pd.Series(log.times[held & chosen]).groupby(log.pairs[held & chosen]).min()
    places = first.index.get_indexer(pd.Index(log.pairs))
    since = np.append(first.to_numpy(), NO_TIME)[places]
    follows = np.where(since == NO_TIME, _returns(ratings), log.times >= since)
    return follows & ~chosen & (places >= 0)


def _later_events(ratings: Ratings, kind: str, amount: str) -> Mask:
    if kind == "until":
        cutoff = _as_time(amount)
        return _times(ratings) > cutoff
    if kind == "time" and 0 < (share := float(amount or 0.2)) < 1:
        return _latest_share(_times(ratings), share)
    if kind == "last" and (count := int(amount or 1)) >= 1:
        times = _times(ratings)
        users, moments = _testable_moments(ratings, times)
        held = np.searchsorted(users, users, "right") - np.arange(len(users)) <= count
        cutoffs = np.full(len(ratings.users), np.iinfo(np.int64).max)
        np.minimum.at(cutoffs, users[held], moments[held])
        return np.asarray(times >= cutoffs[ratings.log.users])
    raise ValueError(kind)


def _as_time(text: str) -> float:
    try:
        number = int(text) if text.isdigit() else float(text)
    except ValueError:
        return pd.Timestamp(text.upper()).timestamp()
    return int(as_seconds([int(number)])[0])


def _latest_share(times: Integers, share: float) -> Mask:
    return np.asarray(times > np.quantile(times, 1 - share, method="lower"))


def _testable_moments(ratings: Ratings, times: Integers) -> tuple[Integers, Integers]:
    """Each user's distinct times of choosing, in order, that come after some event of theirs."""
    users = ratings.log.users
    earliest = np.full(len(ratings.users), np.iinfo(np.int64).max)
    np.minimum.at(earliest, users, times)
    rows = np.flatnonzero(_chosen(ratings) & (times > earliest[users]))
    rows = rows[np.argsort(sort_key(users[rows], times[rows]))]
    rows = rows[run_starts(users[rows], times[rows])]
    return users[rows].astype(np.int64), times[rows]


def _times(ratings: Ratings) -> Integers:
    """Each event's time. An order happens when it is complete, so that no cut divides it."""
    log = ratings.log
    if (log.times == NO_TIME).any():
        raise DataError("A split in time needs a time for every row. Use kfold or holdout.")
    times, rows = log.times.copy(), np.flatnonzero((log.orders >= 0) & ~_returns(ratings))
    orders = sort_key(log.users[rows], log.orders[rows])
    times[rows] = pd.Series(times[rows]).groupby(orders).transform("max")
    return times
