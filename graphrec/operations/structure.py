"""The shape of a model's edges: enough to see that they are too few, or reach too little."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

from graphrec.core.edges import EDGE_TYPES, Edges, ids_of
from graphrec.core.ratings import Ratings
from graphrec.errors import ModelError
from graphrec.kernels.arrays import Integers, Sparse
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

_SAMPLE = 200
_LONGEST = 3


def structure_frame(session: Session, record: ModelRecord) -> pd.DataFrame:
    """One row per measure. Reach is averaged over a seeded sample of the nodes."""
    ratings, kind = session.ratings(), EDGE_TYPES[record.scoring.edge_type]
    if kind.source != kind.target:
        raise ModelError(
            f"Model '{record.name}' has no edges between users or between items to measure."
        )
    edges, size = (
        session.edges(record, kind, ratings).from_neighbours(),
        len(ids_of(ratings, kind.source)),
    )
    nodes = f"{kind.source.lower()}s"
    neighbours = _adjacency(edges, size)
    degrees = np.diff(neighbours.indptr)
    components = np.bincount(csgraph.connected_components(neighbours, connection="weak")[1])
    measures: dict[str, float] = {
        nodes: size,
        **{f"{name} edges": count for name, count in record.edges.items()},
        "least neighbours": degrees.min(),
        "median neighbours": float(np.median(degrees)),
        "most neighbours": degrees.max(),
        f"{nodes} with no neighbour": int(np.count_nonzero(degrees == 0)),
        "components": len(components),
        f"{nodes} in the largest component": components.max(),
    }
    sample = np.random.default_rng(0).permutation(size)[:_SAMPLE]
    reached = sparse.eye_array(size, dtype=np.float32, format="csr")[sample]
    for length in range(1, max(record.scoring.max_depth, _LONGEST) + 1):
        reached = (reached + reached @ neighbours).sign()
        share = (reached.nnz - len(sample)) / len(sample) / max(size - 1, 1)
        measures[f"% of {nodes} within {length} hop{'s' * (length > 1)}"] = round(100 * share, 1)
    if record.scoring.max_depth > 1 and kind.source == "User":
        share = _share_by_longer_paths(edges, ratings, sample, record.scoring.max_depth)
        measures["% of predictions that only a longer path can make"] = round(100 * share, 1)
    values = pd.Series([np.array(value).item() for value in measures.values()], dtype=object)
    return pd.DataFrame({"measure": list(measures), "value": values})


def _adjacency(edges: Edges, size: int) -> sparse.csr_array:
    """Each node's neighbours, in its row."""
    ones = np.ones(len(edges), np.float32)
    return sparse.csr_array((ones, (edges.targets, edges.sources)), (size, size))


def _share_by_longer_paths(edges: Edges, ratings: Ratings, users: Integers, longest: int) -> float:
    """Of the unseen items that paths reach for some users, the share that no direct edge does."""
    size = len(ratings.users)

    def items_of(rows: Sparse) -> sparse.csr_array:
        ones = np.ones(len(rows.indices), np.float32)
        return sparse.csr_array((ones, rows.indices, rows.starts), (size, len(ratings.items)))

    neighbours = _adjacency(edges, size)
    near = far = neighbours[users]
    if "hops" in edges.properties:  # Inferred trust is stored as edges.
        near = _adjacency(edges.only(edges.properties["hops"] == 1), size)[users]
    else:
        for _ in range(longest - 1):
            far = (far + far @ neighbours).sign()
    rated, seen = items_of(ratings.by_user), items_of(ratings.seen)[users]
    direct, reached = ((rows @ rated + seen).nnz - seen.nnz for rows in (near, far))
    return float(1 - direct / reached) if reached else 0.0
