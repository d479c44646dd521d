"""The recipe of the neighbourhood methods: each node's `keep` most similar nodes."""

from functools import partial
from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import WEIGHT_GRID, Floats, Indices, Integers
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.overlap import N, Vectors, measure, overlaps_for
from graphrec.kernels.selection import (
    Entries,
    Shortlists,
    copy_entry,
    empty_entries,
    keep_strongest,
    shortlists,
)
from graphrec.kernels.similarities import Formula, Similarity, weigh
from graphrec.kernels.sparse import row_totals, steps_through
from graphrec.kernels.threads import over_blocks


class Shaping(NamedTuple):
    """What happens to a raw weight before the cut."""

    min_overlap: float
    amplify: float
    shrink: float
    negative: bool


class _Job(NamedTuple):
    vectors: Vectors
    totals: Floats
    formula: Formula
    shaping: Shaping
    lanes: int
    symmetric: bool
    owner_speaks: bool
    each_pair_once: bool
    keep: int
    nodes: Integers
    steps: Integers
    lists: Shortlists
    floors: Floats  # A weight no stronger than its owner's floor cannot get in.


@helper
def shape(shaping: Shaping, weights: Floats, overlaps: Floats, count: int) -> None:
    """Amplify, shrink and round the weights, and set to 0 those that make no edge."""
    if shaping.amplify != 1:
        for i in range(count):
            weights[i] = np.copysign(abs(weights[i]) ** shaping.amplify, weights[i])
    if shaping.shrink != 0:
        for i in range(count):
            weights[i] *= overlaps[i] / (overlaps[i] + shaping.shrink)
    least = -np.inf if shaping.negative else 0.0
    for i in range(count):
        weight = np.rint(weights[i] * WEIGHT_GRID) / WEIGHT_GRID
        weights[i] = weight if (weight > least) & (overlaps[i] >= shaping.min_overlap) else 0.0


@kernel
def _compare_block(job: _Job, first: int, last: int) -> tuple[Indices, Entries]:
    """Fill the block's lists. Return what it found for other lists, which it must not touch."""
    size = len(job.vectors.rows.starts) - 1
    found = overlaps_for(size, job.lanes, False)
    overlaps, scratch = found.sums[N], np.empty((2, size + 1))
    row = Entries(found.others, np.empty(size), np.empty(size, np.uint32))
    room = (last - first) * last if job.each_pair_once else 0
    room = min(room, job.steps[first:last].sum())
    offered_to, offers, offered = np.empty(room, np.uint32), empty_entries(room), 0
    for owner in range(first, last):
        node = job.nodes[owner]
        count = measure(job.vectors, node, job.each_pair_once, job.steps[owner], found)
        for i in range(count):
            row.overlaps[i] = overlaps[i]
        weigh(job.formula, job.totals, node, job.owner_speaks, found, count, row.weights)
        shape(job.shaping, row.weights, overlaps, count)
        job.floors[owner] = keep_strongest(row, 0, count, job.keep, job.lists, owner, scratch)
        if not job.each_pair_once:
            continue
        if not job.symmetric:
            weigh(job.formula, job.totals, node, not job.owner_speaks, found, count, row.weights)
            shape(job.shaping, row.weights, overlaps, count)
        for i in range(count):
            # Floors only rise, so a stale one is safe. A tie loses, as this node's number is
            # higher than any in the other's list so far.
            if abs(row.weights[i]) > job.floors[found.others[i]]:
                copy_entry(row, i, offers, offered)
                offered_to[offered], offers.candidates[offered] = found.others[i], node
                offered += 1
    return offered_to[:offered], offers


@kernel
def _accept(job: _Job, owners: Indices, offers: Entries, finish: bool) -> None:
    """Append the offers. Cut a list to `keep` when it is full, and all of them to `finish`."""
    lists, scratch = job.lists, np.empty((2, len(job.nodes) + 1))
    for i in range(len(owners)):
        owner = int(np.int64(owners[i]))
        first, size = lists.starts[owner], lists.sizes[owner]
        if first + size == lists.starts[owner + 1]:
            floor = keep_strongest(lists.entries, first, size, job.keep, lists, owner, scratch)
            job.floors[owner] = floor
        copy_entry(offers, i, lists.entries, first + lists.sizes[owner])
        lists.sizes[owner] += 1
    for owner in range(len(job.nodes) if finish else 0):
        first, size = lists.starts[owner], lists.sizes[owner]
        if size > job.keep:
            keep_strongest(lists.entries, first, size, job.keep, lists, owner, scratch)


def most_similar(
    vectors: Vectors,
    similarity: Similarity,
    formula: Formula,
    shaping: Shaping,
    keep: int,
    owner_speaks: bool,
    nodes: Integers | None,
) -> Shortlists:
    """One list for each of `nodes`, or for every node."""
    size = len(vectors.rows.starts) - 1
    owners = np.arange(size) if nodes is None else nodes
    steps = steps_through(vectors.rows, vectors.columns.starts)[owners]
    reach = np.minimum(steps, size)
    # Measuring a pair once and offering it to both lists halves the sums but scatters the
    # selection. That pays where pairs share several features each.
    each_pair_once = bool(nodes is None and steps.sum() > 4 * reach.sum())
    if each_pair_once:
        steps = _steps_to_lower_nodes(vectors)
    job = _Job(
        vectors,
        row_totals(vectors.rows),
        formula,
        shaping,
        similarity.lanes,
        similarity.symmetric,
        owner_speaks,
        each_pair_once,
        keep,
        owners,
        steps,
        shortlists(np.minimum(reach, 2 * keep if each_pair_once else keep)),
        np.zeros(len(owners)),
    )
    for offers in over_blocks(partial(_compare_block, job), steps + 8 * reach, size, "Comparing"):
        _accept(job, *offers, False)
    _accept(job, np.empty(0, np.uint32), empty_entries(0), True)
    return job.lists


def _steps_to_lower_nodes(vectors: Vectors) -> Integers:
    starts = vectors.rows.starts
    steps = np.zeros(len(starts) - 1, np.int64)
    used = np.flatnonzero(np.diff(starts))
    steps[used] = np.add.reduceat(vectors.place_in_column, starts[used], dtype=np.int64)
    return steps
