"""From the kernels' lists of neighbours to edges."""

import numpy as np

from graphrec.core.edges import SIMILAR_USER, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import EVERY
from graphrec.kernels.arrays import Integers
from graphrec.kernels.neighbours import Shaping, most_similar
from graphrec.kernels.overlap import vectors_from
from graphrec.kernels.selection import Shortlists
from graphrec.kernels.similarities import SIMILARITIES, Formula


def listed_edges(
    edge_type: EdgeType,
    lists: Shortlists,
    nodes: Integers | None,
    ratings: Ratings,
    owner_speaks: bool = False,
) -> Edges:
    """The lists of `nodes`, or of every node, as edges."""
    owners = np.arange(len(lists.sizes)) if nodes is None else nodes
    keepers = np.repeat(owners.astype(np.uint32), lists.sizes)
    others, weights, overlaps = lists.packed_entries()
    sources, targets = (keepers, others) if owner_speaks else (others, keepers)
    edges = Edges(edge_type, sources, targets, {"weight": weights, "overlap": overlaps})
    if "mean" in edge_type.properties:
        edges.properties["mean"] = ratings.user_bases[sources]
    return edges


def alike_raters(ratings: Ratings, users: Integers, keep: int) -> Edges:
    """Those who gave the same items the nearest ratings. Unlike a correlation, one item will do."""
    msd, vectors = SIMILARITIES["msd"], vectors_from(ratings.by_item, len(ratings.users), EVERY)
    shaping = Shaping(min_overlap=1.0, amplify=1.0, shrink=10.0, negative=False)
    lists = most_similar(vectors, msd, Formula(msd.formula), shaping, keep, False, users)
    return listed_edges(SIMILAR_USER, lists, users, ratings)
