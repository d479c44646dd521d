"""Setting some of the events aside, to learn from how well the rest predict them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphrec.core.events import Mask, run_starts
from graphrec.core.times import NO_TIME
from graphrec.kernels.arrays import Floats, Integers
from graphrec.methods.blend.activity import Activity

MOST_USERS = 8000
_ENOUGH_RETURNING = 300  # For one cut in time, as a nightly build makes.
_LATEST_SHARE = 0.1
_IN_ORDER_SHARE = 0.4
_NEW_ITEM_SHARE = 0.04


class Holdout(NamedTuple):
    past: Activity
    targets: Integers  # The pairs of user and item to predict, ascending.


def hold_out(activity: Activity, horizon: int, described: bool, turn: int) -> Holdout:
    """The next `horizon` wanted events of some users, and what would be known before them.

    If items are `described`, a few lose all their past, to show what a new item is worth. Each
    `turn` holds out other events.
    """
    log, random = activity.log, np.random.default_rng(1 + turn)
    cut = _after_one_time(activity, horizon, turn)
    targets, hidden = cut or _by_user(activity, horizon, turn, random)
    if described:
        modest = activity.counts <= np.quantile(activity.counts, 0.95)
        hidden = hidden | (modest & (random.random(activity.size) < _NEW_ITEM_SHARE))[log.items]
    past = replace(activity, ratings=activity.ratings.with_log(log.only(~hidden)))
    return Holdout(past, np.unique(log.pairs[targets]))


def _sums_so_far(users: Integers, values: Floats | Mask) -> Floats:
    """For each event, the sum over its user's events before it."""
    sums = np.cumsum(values, dtype=float) - values
    return np.asarray(sums - sums[np.searchsorted(users, users)])


def _after_one_time(activity: Activity, horizon: int, turn: int) -> tuple[Mask, Mask] | None:
    """Hide the latest events of all, if enough of their users have earlier ones too.

    Only this shows how long a trend lasts. It does not suit the very next event, nor ratings,
    whose times tell when a user got round to them.
    """
    log = activity.log
    if not activity.now or horizon == 1 or not activity.ratings.scale.implicit:
        return None
    users = log.users.astype(np.int64)
    hidden = log.times > np.quantile(log.times, 1 - _LATEST_SHARE * (turn + 1), method="lower")
    soon = log.times <= np.quantile(
        log.times, 1 - _LATEST_SHARE * max(turn - 0.5, 0), method="lower"
    )
    wanted = hidden & soon & activity.wanted & (np.bincount(users, ~hidden) > 0)[users]
    returning = np.unique(users[wanted])
    if len(returning) < _ENOUGH_RETURNING:
        return None
    new = run_starts(log.users, log.times)
    earlier = _sums_so_far(users, wanted)[np.flatnonzero(new)[np.cumsum(new) - 1]]
    asked = np.isin(users, returning[:: -(-len(returning) // MOST_USERS)])
    return wanted & asked & (earlier < horizon), hidden


def _by_user(
    activity: Activity, horizon: int, turn: int, random: np.random.Generator
) -> tuple[Mask, Mask]:
    """Hide the end of some users' histories or, where that has no order, a random part."""
    log, wanted, size = activity.log, activity.wanted, len(activity.ratings.users)
    users = log.users.astype(np.int64)
    events, goals = np.bincount(users, minlength=size), np.bincount(users, wanted, size)
    sizes = np.clip(goals // 5, 1, horizon)
    eligible = np.flatnonzero((events > 1) & (goals > 0))
    priority = np.random.default_rng(0).random(len(eligible))
    if activity.now and activity.ratings.scale.implicit:
        priority -= log.times[np.cumsum(events)[eligible] - 1].clip(0)
    asked = np.zeros(size, bool)
    asked[np.roll(eligible[np.argsort(priority)], -turn * MOST_USERS)[:MOST_USERS]] = True

    # Events at one time, or with no time and in one order, stay together.
    new = run_starts(log.users, log.times, np.where(log.times == NO_TIME, log.orders, 0))
    moment = np.cumsum(new) - 1
    left = (goals[users] - _sums_so_far(users, wanted))[np.flatnonzero(new)]
    left_after = left - np.bincount(moment, wanted)
    ending = (left_after[moment] < sizes[users]) & ~run_starts(log.users)[new][moment]
    in_order = np.bincount(users, ending & wanted, size) > 0
    if horizon > 1 and not activity.ratings.scale.implicit:
        # People rate what they saw years ago, so most are asked about any time of their history.
        in_order &= random.random(size) < _IN_ORDER_SHARE
    at_random = np.flatnonzero(wanted & (asked & ~in_order)[users])
    at_random = at_random[np.lexsort((random.random(len(at_random)), users[at_random]))]
    drawn = _sums_so_far(users[at_random], np.ones(len(at_random))) < sizes[users[at_random]]
    hidden = ending & (asked & in_order)[users]
    hidden[at_random[drawn]] = True
    return hidden & wanted, hidden
