"""`overlap`'s sums for dense data, where most pairs share many features.

A few nodes are spread out side by side, and every other node's vector is run past them all at
once. The sums stay in registers, and come out exactly as `measure` gives them.
"""

from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import Floats, Indices, Integers, Sparse
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.overlap import Vectors, aligned_zeros
from graphrec.kernels.simd import PANEL, panel_sums
from graphrec.kernels.sparse import SQUARES, narrowed

# Measured: what a panel's step costs in steps of `measure`, while the panel fits the cache.
_STEP_COSTS = {np.float32: 3.0, np.float64: 6.0}
_PAIR_COST = 30  # Of weighing one and offering it. Counting it keeps a block's offers few.
_MOST_FEATURES = 16_000
LEAST_STEPS = 2_000_000  # Less work is not worth compiling a second kernel for.


class Panel(NamedTuple):
    values: Floats
    held: Indices
    pair: Floats
    sums: Floats  # For each of the panel's nodes, a row for each sum, over the other nodes.


class Plan(NamedTuple):
    rows: Sparse
    order: Indices  # The nodes, from the shortest vector to the longest.
    like: Floats  # An array of the type to add up in.
    steps: Integers  # For each panel.


def plan_panels(vectors: Vectors, totals: Floats, lanes: int, steps: int) -> Plan | None:
    """How to go about it, if panels beat so many steps of `measure`."""
    rows, features = vectors.rows, len(vectors.columns.starts) - 1
    if lanes > 4 or features > _MOST_FEATURES or steps < LEAST_STEPS:
        return None
    sizes = np.diff(rows.starts)
    order = np.argsort(sizes, kind="stable")
    # Each vector is run past those that are longer. A pair costs a step even if it shares nothing.
    passes = np.cumsum(sizes[order] + PANEL)[(len(order) - 1) % PANEL :: PANEL] * (lanes + 2) / 4
    if _STEP_COSTS[np.float32] * passes.sum() > steps:
        return None
    rows = narrowed(rows, features)
    # With whole and half stars every sum is a number of quarters, which 24 bits count exactly.
    exact = rows.values.itemsize < 8 and 4 * totals[SQUARES].max() < 2**24
    kind = np.float32 if exact else np.float64
    costs = (_STEP_COSTS[kind] * passes).astype(np.int64)
    if costs.sum() >= steps:
        return None
    pairs = PANEL * PANEL * np.arange(1, len(costs) + 1)
    return Plan(rows, order.astype(np.uint32), np.empty(0, kind), costs + _PAIR_COST * pairs)


@kernel
def panel_for(features: int, nodes: int, lanes: int, like: Floats) -> Panel:
    return Panel(
        aligned_zeros(features * PANEL).view(like.dtype),
        np.zeros(features, np.uint32),
        np.empty(lanes * PANEL, like.dtype),
        np.empty((PANEL, lanes, nodes | 8)),  # Rows a power of two apart would evict each other.
    )


@helper
def measure_panel(rows: Sparse, order: Indices, first: int, last: int, panel: Panel) -> None:
    """Fill `sums` for the nodes `order[first:last]`, against all in `order[:last]`."""
    for seat in range(last - first):
        node = order[first + seat]
        for entry in range(rows.starts[node], rows.starts[node + 1]):
            panel.values[rows.indices[entry] * PANEL + seat] = rows.values[entry]
            panel.held[rows.indices[entry]] |= 1 << seat
    for place in range(last):
        start, end = rows.starts[order[place]], rows.starts[order[place] + 1]
        panel_sums(
            panel.values, panel.held, rows.indices[start:end], rows.values[start:end], panel.pair
        )
        for lane in range(panel.sums.shape[1]):
            for seat in range(PANEL):
                panel.sums[seat, lane, place] = panel.pair[lane * PANEL + seat]
    for feature in range(len(panel.held)):
        panel.held[feature] = 0
