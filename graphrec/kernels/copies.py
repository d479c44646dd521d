"""Nodes with the same single entry, which have the same neighbours.

A long tail is mostly such nodes. Of each group only the first and the last are compared, and the
lists of those between are copied.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import Integers, Sparse
from graphrec.kernels.jit import kernel
from graphrec.kernels.selection import Shortlists, copy_entry
from graphrec.kernels.threads import run_blocks

LEAST_STEPS = 2_000_000  # Less work is not worth compiling another kernel for.


class Copies(NamedTuple):
    """Owners of lists, each with the first and the last owner of its group."""

    owners: Integers
    firsts: Integers
    lasts: Integers


def find_copies(rows: Sparse, nodes: Integers, steps: Integers) -> Copies | None:
    """Among the owners of the ascending `nodes`, if they take enough `steps` to matter."""
    lone = np.flatnonzero(np.diff(rows.starts)[nodes] == 1)
    if steps[lone].sum() < LEAST_STEPS:
        return None
    entries = rows.starts[nodes[lone]]
    order = np.lexsort((rows.values[entries], rows.indices[entries]))
    lone, features, values = lone[order], rows.indices[entries[order]], rows.values[entries[order]]
    borders = np.ones(len(lone) + 1, bool)
    borders[1:-1] = (features[1:] != features[:-1]) | (values[1:] != values[:-1])
    opens, closes = borders[:-1], borders[1:]
    between = ~opens & ~closes
    groups = np.cumsum(opens)[between] - 1
    return Copies(lone[between], lone[opens][groups], lone[closes][groups])


@kernel
def _copy_block(copies: Copies, nodes: Integers, lists: Shortlists, first: int, last: int) -> None:
    """Ties go to the lower node. So where the first lists a node, it takes that node's place in the
    node's own list. Where it does not, no list has that node or the last, and theirs are the same.
    """
    starts, entries = lists.starts, lists.entries
    for copy in range(first, last):
        owner, origin = copies.owners[copy], copies.firsts[copy]
        size, own_place = lists.sizes[origin], -1
        for place in range(size):
            if entries.candidates[np.uint64(starts[origin] + place)] == nodes[owner]:
                own_place = place
        start = starts[copies.lasts[copy] if own_place < 0 else origin]
        for place in range(size):
            copy_entry(entries, start + place, entries, starts[owner] + place)
        if own_place >= 0:
            entries.candidates[starts[owner] + own_place] = nodes[origin]
        lists.sizes[owner] = size


def copy_lists(copies: Copies, nodes: Integers, lists: Shortlists) -> None:
    steps = 4 * lists.sizes[copies.firsts]
    run_blocks(partial(_copy_block, copies, nodes, lists), steps, 0, "Comparing")
