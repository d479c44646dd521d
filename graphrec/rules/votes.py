"""Histories and baskets, and how much each of their items counts.

Any number of histories or baskets is a Ratings with one row each, so one question and many take
the same path. Votes have the same rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from graphrec.core.events import Events
from graphrec.core.ratings import Ratings
from graphrec.core.scale import Scale
from graphrec.core.scoring import Scoring
from graphrec.core.text import TEXT
from graphrec.kernels.arrays import (
    Indices,
    Integers,
    Sparse,
    only_entries,
    pair_numbers,
    row_numbers,
)

MAX_VOTES = 5000  # Bounds the edges that one list walks.


@dataclass(frozen=True)
class History:
    """What one question is about: a user's ratings and events, or a basket."""

    user: str | None  # None for a basket.
    ratings: Ratings  # One row, over its own items alone.
    known: bool = True
    # For a user who came after a model was built: the edges that a build would give them.
    edges: Sequence[Mapping[str, Any]] = ()

    @classmethod
    def of_user(cls, user: str, ratings: Mapping[str, float | None], scale: Scale) -> Self:
        """Given their rating of each item, None being seen but not liked."""
        items = sorted(ratings)
        values = np.array([ratings[item] for item in items], float)
        row = Sparse(np.array([0, len(items)]), np.arange(len(items), dtype=np.uint32), values)
        own = Ratings(pd.Index([user], dtype=TEXT), pd.Index(items, dtype=TEXT), row)
        return cls(user, on_scale(own, scale))

    @classmethod
    def of_basket(cls, basket: Sequence[str]) -> Self:
        """The items are in time order, the latest last, and may repeat."""
        numbers, items = pd.factorize(pd.Index(list(basket), dtype=TEXT), sort=True)
        return cls(None, basket_rows(np.array([0, len(basket)]), numbers.astype(np.uint32), items))

    @cached_property
    def mean(self) -> float:
        """NaN with no ratings."""
        return float(self.ratings.user_means[0]) if len(self.ratings) else np.nan

    def by_item(self, row: Sparse) -> dict[str, float]:
        """Votes, or other values in the shape of `ratings`, under the items' ids."""
        items = self.ratings.items.tolist()
        return dict(zip((items[n] for n in row.indices.tolist()), row.values.tolist(), strict=True))


def renumbered(ratings: Ratings, items: pd.Index) -> Ratings:
    """The same rows among other items, less whatever those lack."""
    places = items.get_indexer(ratings.items)
    own, numbers = ratings.only(places[ratings.seen.indices] >= 0), places.astype(np.uint32)
    if events := own.events:
        events = events.only(places[events.items] >= 0)
        events = replace(events, items=numbers[events.items])
    seen = own.seen._replace(indices=numbers[own.seen.indices])
    return replace(own, items=items, seen=seen, events=events or None)


def basket_rows(starts: Integers, contents: Indices, items: pd.Index) -> Ratings:
    """A row for each basket. Basket b holds `contents` from `starts[b]` to `starts[b + 1]`."""
    count, baskets = len(starts) - 1, row_numbers(starts)
    positions = np.arange(len(contents)) - starts[baskets]
    # The last of each pair, as np.unique gives the first.
    pairs, latest = np.unique(pair_numbers(baskets, contents)[::-1], return_index=True)
    rows = np.searchsorted(pairs >> 32, np.arange(count + 1))
    seen = Sparse(rows, pairs.astype(np.uint32), np.ones(len(pairs)))
    events = Events.of_rows(baskets, contents, np.ones(len(contents)), positions)
    times = positions[::-1][latest]
    return Ratings(pd.RangeIndex(count), items, seen, times, "interactions", events=events or None)


def on_scale(ratings: Ratings, scale: Scale) -> Ratings:
    """Today's ratings as a model reads them: on the scale that it was built with."""
    return replace(ratings, stated_scale=(scale.low, scale.high))


def vote_line(scoring: Scoring, scale: Scale) -> tuple[float, float]:
    """The gain and pivot by which a rating votes gain x rating - pivot."""
    each_counts_one = scoring.rank == "frequency" or scale.implicit
    return (0.0, -1.0) if each_counts_one else (1.0, scale.pivot)


def votes_of(histories: Ratings, scoring: Scoring, scale: Scale) -> Sparse:
    """How much each rating counts for an item's neighbours, or against them."""
    rated = histories.by_user
    if histories.scale.implicit:  # As a basket is, whatever the model.
        return rated
    gain, pivot = vote_line(scoring, scale)
    return rated._replace(values=gain * rated.values - pivot)


def highest_votes(votes: Sparse) -> Sparse:
    """At most MAX_VOTES in each row. Of equal votes those for the lower items stay."""
    heavy = np.flatnonzero(np.diff(votes.starts) > MAX_VOTES)
    if not len(heavy):
        return votes
    counted = np.ones(len(votes.values), bool)
    for first, last in zip(votes.starts[heavy], votes.starts[heavy + 1], strict=True):
        counted[first + np.argsort(-votes.values[first:last], kind="stable")[MAX_VOTES:]] = False
    return only_entries(votes, counted)


def ones(rows: Sparse) -> Sparse:
    return rows._replace(values=np.ones(len(rows.values)))
