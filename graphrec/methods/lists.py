"""From the kernels' lists of neighbours to edges."""

import numpy as np

from graphrec.core.edges import DEVIATES, SIMILAR_USER, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import EVERY
from graphrec.kernels.arrays import Floats, Integers, Sparse, row_numbers, starts_of
from graphrec.kernels.neighbours import Shaping, most_similar
from graphrec.kernels.overlap import vectors_from
from graphrec.kernels.selection import Shortlists
from graphrec.kernels.similarities import SIMILARITIES, Formula
from graphrec.kernels.sparse import strongest_first


def listed_edges(
    edge_type: EdgeType,
    lists: Shortlists,
    nodes: Integers | None,
    ratings: Ratings,
    owner_is_source: bool = False,
) -> Edges:
    """The lists of `nodes`, or of every node, as edges."""
    owners = np.arange(len(lists.sizes)) if nodes is None else nodes
    keepers = np.repeat(owners.astype(np.uint32), lists.sizes)
    others, weights, overlaps = lists.packed_entries()
    sources, targets = (keepers, others) if owner_is_source else (others, keepers)
    edges = Edges(edge_type, sources, targets, {"weight": weights, "overlap": overlaps})
    if "mean" in edge_type.properties:
        edges.properties["mean"] = ratings.user_bases[sources]
    return edges


def strongest_per_target(edges: Edges, limits: Integers) -> Edges:
    """Each target's strongest edges, up to its limit, strongest first. They come sorted by target."""
    starts = starts_of(np.bincount(edges.targets, minlength=len(limits)))
    order = strongest_first(Sparse(starts, edges.sources, edges.properties["weight"]))
    targets = row_numbers(starts)
    return edges.only(order[np.arange(len(order)) - starts[targets] < limits[targets]])


def cluster_edges(ratings: Ratings, values: Floats, edge_type: EdgeType = DEVIATES) -> Edges:
    """An edge from every cluster to every rated item, given `values[item, cluster]`."""
    items, clusters = np.nonzero(np.broadcast_to(ratings.item_counts[:, None], values.shape))
    properties = {"value": values[items, clusters]}
    return Edges(edge_type, clusters.astype(np.uint32), items.astype(np.uint32), properties)


def alike_raters(ratings: Ratings, users: Integers, keep: int) -> Edges:
    """The users with the least mean squared difference, which one co-rated item is enough for."""
    msd, vectors = SIMILARITIES["msd"], vectors_from(ratings.by_item, len(ratings.users), EVERY)
    shaping = Shaping(min_overlap=1.0, amplify=1.0, shrink=10.0, negative=False)
    lists = most_similar(vectors, msd, Formula(msd.formula), shaping, keep, False, users)
    return listed_edges(SIMILAR_USER, lists, users, ratings)
