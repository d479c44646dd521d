"""The session protocol: every prefix of a test session is a basket that must predict what is next."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from graphrec.core.events import run_starts, sort_key
from graphrec.core.ratings import Ratings
from graphrec.core.text import TEXT
from graphrec.core.times import NO_TIME
from graphrec.errors import DataError
from graphrec.evaluation.metrics import Criteria, Outcome, catalogue_and_novelty, list_metrics
from graphrec.evaluation.splits import Fold
from graphrec.kernels.arrays import Integers, pair_numbers, row_numbers, starts_of
from graphrec.recommend.model import Model

# Together these bound the memory, which would grow with the square of a session's length.
_LONGEST_BASKET = 100
_BASKETS_AT_ONCE = 20_000


def judge_sessions(model: Model, fold: Fold, criteria: Criteria) -> Outcome:
    """A row of list metrics for each prefix. Items that are in the basket may be listed again."""
    start, frames, listed = time.perf_counter(), [], []
    model = model.filtered(include_seen=True)
    for sessions, baskets, relevant in prefixes(fold.test, criteria.least_relevant(fold.train)):
        asked = np.arange(len(sessions))
        top, _ = model.recommend_numbered_baskets(baskets, criteria.n)
        metrics, items = list_metrics(top, asked, relevant, criteria.n)
        frames.append(pd.DataFrame({"user": sessions, "history": baskets.user_counts} | metrics))
        listed.append(items)
    spread = catalogue_and_novelty(np.concatenate(listed), fold.train)
    return Outcome(pd.concat(frames, ignore_index=True), *spread, time.perf_counter() - start)


def prefixes(test: Ratings, least_relevant: float) -> Iterator[tuple[Integers, Ratings, Integers]]:
    """In batches: each prefix's session, the prefixes as users, and their pairs with what is next.

    A session is one order of a user, or all of their events with no order. Events with equal times
    are one step, so they never predict each other.
    """
    log = test.log
    if (log.times == NO_TIME).any():
        raise DataError("Testing on sessions needs a time or a position for every row.")
    log = log.only(np.argsort(sort_key(log.users, log.orders), kind="stable"))
    opens, steps = run_starts(log.users, log.orders), run_starts(log.users, log.orders, log.times)
    sessions = np.cumsum(opens) - 1
    session_starts = np.flatnonzero(opens)[sessions]
    step_starts = np.flatnonzero(steps)[np.cumsum(steps) - 1]
    liked = (log.values >= least_relevant) & (test.keeps_latest | (log.values > 0))
    targets = np.flatnonzero(liked & log.is_goal(test.goal) & (step_starts > session_starts))
    if not len(targets):
        raise DataError("No test session has a goal event that comes after another event.")
    all_ends, numbers = np.unique(step_starts[targets], return_inverse=True)
    for first in range(0, len(all_ends), _BASKETS_AT_ONCE):
        ends = all_ends[first : first + _BASKETS_AT_ONCE]
        sizes = np.minimum(ends - session_starts[ends], _LONGEST_BASKET)
        starts = starts_of(sizes)
        owners = row_numbers(starts)
        rows = np.arange(starts[-1]) + (ends - starts[1:])[owners]
        ids = pd.RangeIndex(len(ends)).astype(TEXT).str.zfill(len(str(len(ends))))
        baskets = replace(test, users=ids).with_log(replace(log.only(rows), users=owners))
        here = (numbers >= first) & (numbers < first + len(ends))
        relevant = pair_numbers((numbers[here] - first).astype(np.uint32), log.items[targets[here]])
        yield sessions[ends], baskets, np.unique(relevant)
