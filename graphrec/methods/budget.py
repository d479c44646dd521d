"""Keeping a model's most useful edges, within a budget."""

from collections.abc import Iterable

import numpy as np

from graphrec.core.edges import LEADS_TO, Edges, joined
from graphrec.core.ratings import Ratings
from graphrec.errors import UsageError
from graphrec.kernels.arrays import Floats, Sparse, pair_numbers
from graphrec.kernels.edge_tables import largest_in_rows
from graphrec.kernels.sparse import group_order

_NEIGHBOURS = 8  # Each node keeps this many each way, as far as half of the budget allows.
# What a blend's weights are worth beside each other: an event casts its last vote the longest.
_VOTE_WORTH = {"latest": 0.5, "recent": 0.7, "lasting": 0.9, "overall": 1.0}


def most_useful(pieces: Iterable[Edges], ratings: Ratings, budget: int) -> tuple[Edges, ...]:
    """One `Edges` for each type among the pieces, with at most `budget` edges in all.

    Edges at clusters all stay. One between items or users is as useful as its weight is large and
    its ends are active, but each node's few strongest come first.
    """
    by_type: dict[str, list[Edges]] = {}
    for piece in pieces:
        by_type.setdefault(piece.type.name, []).append(piece)
    whole = [parts[0] if len(parts) == 1 else joined(parts) for parts in by_type.values()]
    if sum(map(len, whole)) <= budget:
        return tuple(whole)
    optional = [edges for edges in whole if edges.type.source == edges.type.target]
    needed = sum(len(edges) for edges in whole if edges not in optional)
    if needed > budget:
        raise UsageError(f"This model needs at least {needed:,} edges. Give a higher --max-edges.")
    share = (budget - needed) / sum(map(len, optional))
    return tuple(
        _best(edges, ratings, int(share * len(edges) + 1e-6)) if edges in optional else edges
        for edges in whole
    )


def _strengths(edges: Edges) -> Floats:
    properties = edges.from_neighbours().properties
    if edges.type == LEADS_TO:
        return np.asarray(sum(x * np.abs(properties[vote]) for vote, x in _VOTE_WORTH.items()))
    return np.asarray(np.abs(properties["weight" if "weight" in properties else "overlap"]), float)


def _best(edges: Edges, ratings: Ratings, count: int) -> Edges:
    between_items = edges.type.source == "Item"
    active = 1.0 + (ratings.item_counts if between_items else ratings.user_counts)
    strengths, keepers = _strengths(edges), edges.keepers
    others = edges.sources if keepers is edges.targets else edges.targets
    worth = strengths * (active**0.35)[others] * (active**0.25)[keepers]
    neighbours = min(_NEIGHBOURS, count // (4 * len(active)))
    for near, far in ((keepers, others), (others, keepers)) if neighbours else ():
        starts, order = group_order(near, len(active))
        weights = edges.properties.get("weight", strengths)[order].astype(float)
        worth[order[largest_in_rows(Sparse(starts, far[order], weights), neighbours)]] = np.inf
    worth[edges.sources == edges.targets] = np.finfo(float).max
    floor = np.partition(worth, -count)[-count] if count else np.inf
    kept, tied = worth > floor, np.flatnonzero(worth == floor)
    # By their ends, so that the choice does not depend on the order of the pieces.
    tied = tied[np.argsort(pair_numbers(keepers[tied], others[tied]))]
    kept[tied[: count - kept.sum()]] = True
    return edges.only(kept)
