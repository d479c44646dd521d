"""The pairs of items that may get an edge, and each kind of evidence about them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from graphrec.core.events import Mask, sort_key
from graphrec.core.ratings import Ratings
from graphrec.kernels import sequences
from graphrec.kernels.arrays import (
    Floats,
    Indices,
    Integers,
    Sparse,
    only_entries,
    row_numbers,
    starts_of,
)
from graphrec.kernels.dense_products import dense_products_at
from graphrec.kernels.edge_tables import largest_in_rows, products_at, second_hops, union, values_at
from graphrec.kernels.neighbours import Shaping, most_similar
from graphrec.kernels.overlap import Vectors, vectors_from
from graphrec.kernels.ridge import regress_columns
from graphrec.kernels.selection import Shortlists
from graphrec.kernels.sequences import Singles
from graphrec.kernels.similarities import SIMILARITIES, Formula
from graphrec.kernels.sparse import group_order, transpose
from graphrec.methods.blend.activity import Activity
from graphrec.methods.blend.attributes import attribute_vectors
from graphrec.methods.blend.tastes import taste_vectors
from graphrec.methods.item_ridge import ItemRidge
from graphrec.methods.rp3beta import discounted, likeliest_walks

_PLAIN = Shaping(min_overlap=1.0, amplify=1.0, shrink=0.0, negative=False)
_HOP_WIDTH = 30  # A second hop follows so many of each item's strongest edges.
_ALIKE = 50
_LARGE_CATALOGUE = 100_000
_ATTRIBUTE_HUB = 2000  # An attribute of more items than this finds neighbours within runs of them.
_SEQUENCE_RIDGE = 3000.0
_LANES = {
    "long before": sequences.BEFORE_SLOW,
    "before": sequences.BEFORE,
    "just before": sequences.JUST_BEFORE,
    "after": sequences.AFTER,
    "just after": sequences.JUST_AFTER,
}


class Evidence(NamedTuple):
    """Pairs with a row for each target, and by name a value for each pair."""

    starts: Integers
    sources: Indices
    values: dict[str, Singles]


@dataclass(frozen=True, eq=False)
class Likeness:
    """How alike items' attributes are. It does not depend on any event."""

    vectors: Sparse
    width: int

    @classmethod
    def of(cls, ratings: Ratings) -> "Likeness | None":
        found = attribute_vectors(ratings)
        return found and cls(*found)

    @cached_property
    def _searchable(self) -> Vectors:
        columns = transpose(self.vectors, self.width)[0]
        return vectors_from(columns, len(self.vectors.starts) - 1, _ATTRIBUTE_HUB)

    def neighbours(self, keeps: Integers) -> Sparse:
        cosine = SIMILARITIES["full-cosine"]
        formula = Formula(cosine.formula)
        return _lists_of(
            lambda keep, nodes: most_similar(
                self._searchable, cosine, formula, _PLAIN, keep, False, nodes
            ),
            keeps,
        )

    def at(self, starts: Integers, sources: Indices) -> Singles:
        return products_at(starts, sources, self.vectors, self.width)


def gather(
    activity: Activity, likeness: Likeness | None, keep: int, hub: int, targets: Mask
) -> Evidence:
    """The evidence about edges into the `targets`."""
    log, counts = activity.log, activity.counts
    keeps = _candidate_counts(counts, keep)
    wanted = keeps * (targets & ~activity.disliked)
    everyone = _Groups(activity, log.users, np.ones(len(log), bool), hub)
    walks = everyone.walks(keeps)
    tables = {"together": everyone.regressed(_rows(walks, wanted > 0))}
    damped = walks.values * np.maximum(counts, 1)[row_numbers(walks.starts)] ** -0.5
    walks = walks._replace(values=damped)
    strongest = only_entries(walks, largest_in_rows(walks, _HOP_WIDTH))
    tables["second hop"] = second_hops(strongest, wanted // 2)
    if not activity.wanted.all():
        goals = _Groups(activity, log.users, activity.wanted, hub)
        tables["wanted together"] = goals.regressed(goals.walks(wanted // 2))
    if activity.has_orders:
        numbers = np.unique(sort_key(log.users, log.orders), return_inverse=True)[1]
        orders = _Groups(activity, numbers.astype(np.uint32), log.orders >= 0, hub)
        tables["one order"] = orders.regressed(orders.walks(wanted // 2))
    lanes: dict[str, Sparse] = {}
    if activity.timeline:
        tables["next"], lanes = _in_sequence(activity, keep, wanted > 0)
    patterns = list(tables.values())
    if likeness:  # An item with no events has nothing else to go by, in either direction.
        alike = likeness.neighbours(np.where(counts == 0, _ALIKE, np.minimum(wanted, _ALIKE)))
        from_new = transpose(_rows(alike, counts == 0), activity.size)[0]
        patterns += [_rows(alike, wanted > 0), _rows(from_new, wanted > 0)]
    starts, sources = union(patterns)
    values = {name: values_at(starts, sources, rows) for name, rows in (tables | lanes).items()}
    tastes = taste_vectors(everyone.ratings.seen, activity.size)
    values["taste"] = np.maximum(dense_products_at(starts, sources, *tastes), 0)
    if likeness:
        values["alike"] = likeness.at(starts, sources)
    return Evidence(starts, sources, values)


def _candidate_counts(counts: Floats, keep: int) -> Integers:
    """An item with a few events cannot tell many candidates apart. A huge catalogue affords fewer."""
    fewer = min(max(int(np.count_nonzero(counts)) // _LARGE_CATALOGUE, 1), 4)
    tiers = [20 // fewer, 60 // fewer, keep // fewer]
    return np.select([counts < 2, counts < 4, counts < 16], tiers, keep).clip(max=keep).astype(int)


def of_new_items(likeness: Likeness, new: Mask) -> Evidence:
    """The evidence about edges to and from new items, which is their likeness alone."""
    incoming = likeness.neighbours(_ALIKE * new)
    starts, sources = union([incoming, transpose(incoming, len(new))[0]])
    return Evidence(starts, sources, {"alike": likeness.at(starts, sources)})


class _Groups:
    """Items as vectors over groups of events, such as users or orders, for item-ridge's recipe."""

    def __init__(self, activity: Activity, groups: Indices, chosen: Mask, hub: int) -> None:
        pairs = np.unique(groups[chosen].astype(np.int64) << 32 | activity.log.items[chosen])
        rows = Sparse(
            starts_of(np.bincount(pairs >> 32)), pairs.astype(np.uint32), np.ones(len(pairs))
        )
        self.ratings = Ratings(activity.ratings.users[:0], activity.ratings.items, rows)
        self._ridge = ItemRidge().for_data(self.ratings) if len(pairs) else ItemRidge(ridge=1.0)
        self._vectors = vectors_from(
            discounted(self.ratings, self._ridge.user_discount), activity.size, hub
        )

    def walks(self, keeps: Integers) -> Sparse:
        alpha = self._ridge.alpha
        return _lists_of(
            lambda keep, nodes: likeliest_walks(
                self._vectors, alpha, 0.0, _PLAIN, keep, False, nodes
            ),
            keeps,
        )

    def regressed(self, candidates: Sparse) -> Sparse:
        items = np.flatnonzero(np.diff(candidates.starts))
        weights = candidates._replace(values=np.zeros(len(candidates.values)))
        penalties = float(self._ridge.ridge) + self._ridge.dropout * self.ratings.item_counts
        starts = np.append(candidates.starts[items], candidates.starts[-1])
        regress_columns(self._vectors, penalties, items, weights._replace(starts=starts), 1e-3)
        return weights


def _in_sequence(activity: Activity, keep: int, targets: Mask) -> tuple[Sparse, dict[str, Sparse]]:
    """The regression on earlier items, and the plain sums over nearby events."""
    assert activity.timeline
    counts = activity.counts.astype(np.int64)
    candidates = np.minimum(np.minimum(10 * counts, keep // 2 + counts // 2), 2 * keep)
    windows = sequences.window_sums(activity.timeline, candidates * 3 // 2)
    weights = sequences.regress_on_earlier(windows, _SEQUENCE_RIDGE, candidates * targets)
    rows = Sparse(windows.starts, windows.others, weights)
    sums: NDArray[Any] = windows.sums  # The kernels that read them take either width.
    lanes = {name: rows._replace(values=sums[:, lane]) for name, lane in _LANES.items()}
    return only_entries(rows, weights != 0), lanes


def _lists_of(find: Callable[[int, Integers], Shortlists], keeps: Integers) -> Sparse:
    """A table with up to `keeps[item]` entries in each row, found for one length at a time."""
    parts = [(np.zeros(0, np.uint32), np.zeros(0, np.uint32), np.zeros(0))]
    for keep in np.unique(keeps[keeps > 0]).tolist():
        nodes = np.flatnonzero(keeps == keep)
        lists = find(keep, nodes)
        others, weights, _ = lists.packed_entries()
        parts.append((np.repeat(nodes.astype(np.uint32), lists.sizes), others, weights))
    owners, others, weights = map(np.concatenate, zip(*parts, strict=True))
    starts, order = group_order(owners, len(keeps))
    return Sparse(starts, others[order], weights[order])


def _rows(table: Sparse, chosen: Mask) -> Sparse:
    return table if chosen.all() else only_entries(table, chosen[row_numbers(table.starts)])
