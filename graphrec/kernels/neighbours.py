"""The recipe of the neighbourhood methods: each node's `keep` most similar nodes."""

from functools import partial
from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import WEIGHT_GRID, Floats, Indices, Integers
from graphrec.kernels.copies import copy_lists, find_copies
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.overlap import N, Overlaps, Vectors, measure, overlaps_for
from graphrec.kernels.panels import Plan, measure_panel, panel_for, plan_panels
from graphrec.kernels.selection import (
    KEYS,
    LEAST_STRENGTH,
    PLACES,
    Entries,
    Shortlists,
    copy_entry,
    empty_entries,
    keep_strongest,
    places_from,
    scratch_for,
    shortlists,
)
from graphrec.kernels.simd import PANEL
from graphrec.kernels.similarities import Formula, Similarity, weigh
from graphrec.kernels.sparse import row_totals, steps_through
from graphrec.kernels.threads import over_blocks


class Shaping(NamedTuple):
    """How a raw weight is changed before the strongest are chosen."""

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
    owner_is_source: bool
    each_pair_once: bool
    keep: int
    nodes: Integers
    steps: Integers
    lists: Shortlists
    floors: Floats  # A weight under its owner's floor cannot get in. A stale one is safe.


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


class _Workspace(NamedTuple):
    """One block's scratch space, and its offers: entries for the lists of other blocks' nodes."""

    weights: Floats
    overlaps: Indices
    scratch: Floats
    offered_to: Indices
    offers: Entries


@kernel
def _workspace_for(size: int, offers: int) -> _Workspace:
    return _Workspace(
        np.empty(size),
        np.empty(size, np.uint32),
        scratch_for(size),
        np.empty(offers, np.uint32),
        empty_entries(offers),
    )


@helper
def _select(
    job: _Job, owner: int, found: Overlaps, count: int, space: _Workspace, offered: int
) -> int:
    """Fill the owner's list from what was measured, and return the new number of offers."""
    row, overlaps = Entries(found.others, space.weights, space.overlaps), found.sums[N]
    node, scratch = job.nodes[owner], space.scratch
    for i in range(count):
        row.overlaps[i] = np.int32(overlaps[i])
    weigh(job.formula, job.totals, node, job.owner_is_source, found, count, row.weights)
    shape(job.shaping, row.weights, overlaps, count)
    job.floors[owner] = keep_strongest(row, 0, count, job.keep, job.lists, owner, scratch)
    if not job.each_pair_once:
        return offered
    if not job.symmetric:
        weigh(job.formula, job.totals, node, not job.owner_is_source, found, count, row.weights)
        shape(job.shaping, row.weights, overlaps, count)
    margins = scratch[KEYS, :count]
    for i in range(count):
        margins[i] = abs(row.weights[i]) - job.floors[found.others[i]]
    for place in scratch[PLACES, : places_from(margins, 0.0, scratch[PLACES])]:
        copy_entry(row, int(place), space.offers, offered)
        space.offered_to[offered], space.offers.candidates[offered] = found.others[int(place)], node
        offered += 1
    return offered


@kernel
def _compare_block(job: _Job, first: int, last: int) -> tuple[Indices, Entries]:
    size = len(job.vectors.rows.starts) - 1
    room = min((last - first) * last, job.steps[first:last].sum()) if job.each_pair_once else 0
    found, space, offered = overlaps_for(size, job.lanes), _workspace_for(size, room), 0
    for owner in range(first, last):
        if job.steps[owner]:
            node, steps = job.nodes[owner], job.steps[owner]
            count = measure(job.vectors, node, job.each_pair_once, steps, found)
            offered = _select(job, owner, found, count, space, offered)
    return space.offered_to[:offered], space.offers


@kernel
def _compare_panels(job: _Job, plan: Plan, first: int, last: int) -> tuple[Indices, Entries]:
    """`first` and `last` count panels. Each node is compared with those before it in `order`."""
    order = plan.order
    empty = -len(order) % PANEL  # Unused places, which cost least in the first panel.
    first, last = first * PANEL - empty, last * PANEL - empty
    panel = panel_for(len(job.vectors.columns.starts) - 1, last, job.lanes, plan.like)
    space, offered = _workspace_for(last, (last - first) * last), 0
    for end in range(first + PANEL, last + 1, PANEL):
        start = max(end - PANEL, 0)
        measure_panel(plan.rows, order, start, end, panel)
        for place in range(start, end):
            found = Overlaps(space.weights, order, panel.sums[place - start])
            offered = _select(job, int(np.int64(order[place])), found, place, space, offered)
    return space.offered_to[:offered], space.offers


@kernel
def _accept(
    lists: Shortlists, floors: Floats, keep: int, owners: Indices, offers: Entries, finish: bool
) -> None:
    """Append the offers. Cut a list to `keep` when it is full, and all of them to `finish`."""
    scratch = scratch_for(min(len(floors), 2 * keep) + 1)
    for i in range(len(owners)):
        owner = int(np.int64(owners[i]))
        first, size = lists.starts[owner], lists.sizes[owner]
        if first + size == lists.starts[owner + 1]:
            floor = keep_strongest(lists.entries, first, size, keep, lists, owner, scratch)
            floors[owner] = floor
        copy_entry(offers, i, lists.entries, first + lists.sizes[owner])
        lists.sizes[owner] += 1
    for owner in range(len(floors) if finish else 0):
        first, size = lists.starts[owner], lists.sizes[owner]
        if size > keep:
            keep_strongest(lists.entries, first, size, keep, lists, owner, scratch)


def most_similar(
    vectors: Vectors,
    similarity: Similarity,
    formula: Formula,
    shaping: Shaping,
    keep: int,
    owner_is_source: bool,
    nodes: Integers | None,
) -> Shortlists:
    """One list for each of `nodes`, or for every node."""
    size = len(vectors.rows.starts) - 1
    owners = np.arange(size) if nodes is None else nodes
    totals, steps = (
        row_totals(vectors.rows),
        steps_through(vectors.rows, vectors.columns.starts)[owners],
    )
    reach = np.minimum(steps, size)
    # Measuring a pair once and offering it to both lists halves the sums but scatters the
    # selection. That pays where pairs share several features each.
    each_pair_once = bool(nodes is None and steps.sum() > 4 * reach.sum())
    plan = copies = None
    if each_pair_once:
        plan = plan_panels(vectors, totals, similarity.lanes, steps.sum() // 2)
        steps = steps if plan else _steps_to_lower_nodes(vectors)
    elif copies := find_copies(vectors.rows, owners, steps):
        steps[copies.owners] = 0
    job = _Job(
        vectors,
        totals,
        formula,
        shaping,
        similarity.lanes,
        similarity.symmetric,
        owner_is_source,
        each_pair_once,
        keep,
        owners,
        steps,
        shortlists(np.minimum(reach, 2 * keep if each_pair_once else keep)),
        np.full(len(owners), LEAST_STRENGTH),
    )
    if plan:
        blocks = over_blocks(partial(_compare_panels, job, plan), plan.steps, 4 * size, "Comparing")
    else:
        costs = steps + 8 * np.minimum(steps, size)
        blocks = over_blocks(partial(_compare_block, job), costs, size, "Comparing")
    for offers in blocks:
        if each_pair_once:
            _accept(job.lists, job.floors, keep, *offers, False)
    if each_pair_once:
        _accept(job.lists, job.floors, keep, np.empty(0, np.uint32), empty_entries(0), True)
    if copies:
        copy_lists(copies, owners, job.lists)
    return job.lists


def _steps_to_lower_nodes(vectors: Vectors) -> Integers:
    starts = vectors.rows.starts
    steps = np.zeros(len(starts) - 1, np.int64)
    used = np.flatnonzero(np.diff(starts))
    steps[used] = np.add.reduceat(vectors.place_in_column, starts[used], dtype=np.int64)
    return steps
