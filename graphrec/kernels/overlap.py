"""Sums over what one node has in common with each other node: the inner loop of every recipe."""

from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import Floats, Indices, Sparse, starts_of
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.simd import add_lanes, prefetch
from graphrec.kernels.sparse import transpose

# The sums, over the features that both nodes have. x is the node's own value, y the other's and
# f the feature's weight. A caller asks for the first 2, 4 or 8; only the 8 are weighted by f.
N, XY, XX, YY, X, Y, F = range(7)
_AHEAD, _MOST_PREFETCHED = 2, 128


class Vectors(NamedTuple):
    """Nodes as sparse vectors of features: users over items, or items over users."""

    rows: Sparse
    columns: Sparse
    place_in_column: Indices
    feature_weights: Floats


def vectors_from(
    columns: Sparse, nodes: int, hub: int, feature_weights: Floats | None = None
) -> Vectors:
    """The vectors of `nodes` nodes, given each feature's values.

    A feature of more than `hub` nodes becomes several, each of a run of those nodes. That leaves
    every node's own sums as they are, and bounds the pairs at `hub` per value.
    """
    sizes = np.diff(columns.starts)
    weights = np.ones(len(sizes)) if feature_weights is None else feature_weights
    if sizes.max(initial=0) > hub:
        runs = np.maximum(-(-sizes // hub), 1)
        feature = np.repeat(np.arange(len(sizes)), runs)
        run = np.arange(len(feature)) - starts_of(runs)[feature]
        starts = columns.starts[feature] + sizes[feature] * run // runs[feature]
        columns, weights = (
            columns._replace(starts=np.append(starts, columns.starts[-1])),
            weights[feature],
        )
    rows, place_in_column = transpose(columns, nodes)
    return Vectors(rows, columns, place_in_column, weights)


class Overlaps(NamedTuple):
    """One thread's scratch space. After `measure`, `sums[:, i]` belongs to `others[i]`."""

    running: Floats
    others: Indices
    sums: Floats


@kernel
def aligned_zeros(size: int) -> Floats:
    """A vector that straddles two cache lines takes twice as long to add to."""
    padded = np.zeros(size + 8)
    return padded[(8 - np.int64(padded.ctypes.data) // 8 % 8) % 8 :]


@kernel
def overlaps_for(nodes: int, lanes: int) -> Overlaps:
    """Scratch space for the first `lanes` sums."""
    running = aligned_zeros(nodes * lanes)
    return Overlaps(running, np.empty(nodes + 1, np.uint32), np.empty((lanes, nodes)))


@helper
def _add_column(columns: Sparse, first: int, last: int, x: float, f: float, into: Overlaps) -> None:
    running, others, values = into.running, columns.indices, columns.values
    entries = range(np.uint64(first), np.uint64(last))
    lanes = len(into.sums)
    if lanes == 2:
        for entry in entries:
            add_lanes(running, others[entry], (1.0, x * values[entry]))
    elif lanes == 4:
        for entry in entries:
            y = np.float64(values[entry])
            add_lanes(running, others[entry], (1.0, x * y, x * x, y * y))
    else:
        fx = f * x
        for entry in entries:
            y = np.float64(values[entry])
            add_lanes(running, others[entry], (1.0, fx * y, fx * x, f * y * y, fx, f * y, f, 0.0))


@helper
def measure(vectors: Vectors, node: int, lower_only: bool, steps: int, into: Overlaps) -> int:
    """Fill `into` for the nodes that share a feature with `node`, and return how many do.

    `lower_only` stops at the nodes numbered below it. `steps` is about how many shared
    features there are in all.
    """
    rows, columns = vectors.rows, vectors.columns
    running, others, sums = into
    lanes = np.uint64(len(sums))
    limit = node if lower_only else len(rows.starts) - 1
    # Noting each node as it is met doubles the inner loop. Where most are met, look afterwards.
    note_as_met = 2 * steps < limit
    met = np.uint64(0)
    running[np.uint64(node) * lanes] = 1.0  # So that it is never noted as met.
    for entry in range(rows.starts[node], rows.starts[node + 1]):
        # Columns lie far apart, so the wait for each would take as long as adding it.
        ahead = min(entry + _AHEAD, len(rows.indices) - 1)
        soon = columns.starts[rows.indices[ahead]]
        wanted = (
            vectors.place_in_column[ahead]
            if lower_only
            else columns.starts[rows.indices[ahead] + 1] - soon
        )
        for line in range(soon, soon + min(wanted, _MOST_PREFETCHED), 16):
            prefetch(columns.indices, line)
            prefetch(columns.values, line)
            prefetch(columns.values, line + 8)
        feature, x = rows.indices[entry], np.float64(rows.values[entry])
        first = columns.starts[feature]
        last = first + vectors.place_in_column[entry] if lower_only else columns.starts[feature + 1]
        if note_as_met and lanes == 2:  # The commonest sparse case, in one pass.
            for shared in range(np.uint64(first), np.uint64(last)):
                other = others[met] = columns.indices[shared]
                met += np.uint64(running[other * lanes] == 0)
                add_lanes(running, other, (1.0, x * columns.values[shared]))
            continue
        if note_as_met:
            for shared in range(np.uint64(first), np.uint64(last)):
                other = others[met] = columns.indices[shared]
                met += np.uint64(running[other * lanes] == 0)
        f = vectors.feature_weights[feature]
        _add_column(columns, first, last, x, f, into)
    for lane in range(lanes):
        running[np.uint64(node) * lanes + lane] = 0.0
    if not note_as_met:
        for candidate in range(np.uint64(limit)):
            others[met] = candidate
            met += np.uint64(running[candidate * lanes] > 0)
    for lane in range(np.uint64(0), lanes, np.uint64(2)):
        next_lane = lane + np.uint64(1)
        for index in range(met):
            slot = others[index] * lanes
            sums[lane, index], sums[next_lane, index] = (
                running[slot + lane],
                running[slot + next_lane],
            )
            running[slot + lane] = running[slot + next_lane] = 0.0
    return int(np.int64(met))
