"""The recipe of trust: direct associations, and trust inferred along paths of them."""

from functools import partial
from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import WEIGHT_GRID, Floats, Indices, Integers, Sparse
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.neighbours import Shaping, shape
from graphrec.kernels.overlap import N, Overlaps, Vectors, measure, overlaps_for
from graphrec.kernels.selection import (
    Entries,
    Shortlists,
    cut,
    keep_strongest,
    passes,
    scratch_for,
    shortlists,
)
from graphrec.kernels.similarities import Formula, weigh
from graphrec.kernels.sparse import row_totals, steps_through
from graphrec.kernels.threads import run_blocks

MERGES = ("average", "weighted", "max-confidence", "min-deviation")
AVERAGE, WEIGHTED, MAX_CONFIDENCE, MIN_DEVIATION = range(4)
STATED_CONFIDENCE = 0.5
_UNREACHED = -1
# A path: the user that it ends at, its confidence, its negative legs, and sums over its legs of
# n, n x abs(trust), trust and trust squared.
END, CONFIDENCE, NEGATIVE_LEGS, OVERLAP, ABSOLUTE, TOTAL, SQUARES = range(7)
# A merge of paths: the sum of their trusts and of what each counts for, its confidence, and how
# good the best path so far is.
TRUST, SHARES, MERGED_CONFIDENCE, BEST = range(4)


class Associating(NamedTuple):
    vectors: Vectors
    totals: Floats
    steps: Integers
    formula: Formula
    shaping: Shaping
    lanes: int
    stated: Sparse
    keep: int


class Trusted(NamedTuple):
    """Each user's list, strongest by trust x confidence, with those two and the hops per slot."""

    lists: Shortlists
    trust: Floats
    confidence: Floats
    hops: Indices


class _Row(NamedTuple):
    """One user's candidates. `trust` and `confidence` are indexed by candidate."""

    entries: Entries
    trust: Floats
    confidence: Floats
    depths: Integers
    scratch: Floats


@kernel
def _row_for(users: int) -> _Row:
    entries = Entries(np.empty(users, np.uint32), np.empty(users), np.zeros(users, np.uint32))
    return _Row(
        entries,
        np.zeros(users),
        np.zeros(users),
        np.full(users, _UNREACHED),
        scratch_for(users),
    )


@helper
def _rounded(value: float) -> float:
    return float(np.rint(value * WEIGHT_GRID) / WEIGHT_GRID)


@helper
def _associate(job: Associating, user: int, found: Overlaps, row: _Row) -> int:
    """List the user's direct associations, negative ones too, and give them depth 1."""
    met = measure(job.vectors, user, False, job.steps[user], found)
    overlaps, weights, largest = found.sums[N], row.scratch[0], 0.0
    weigh(job.formula, job.totals, user, False, found, met, weights)
    shape(job.shaping, weights, overlaps, met)
    for i in range(met):
        largest = max(largest, overlaps[i])
    count = 0
    for i in range(met):
        if weights[i] != 0:
            other = found.others[i]
            row.entries.candidates[count], row.entries.overlaps[count] = other, overlaps[i]
            row.trust[other], row.confidence[other] = weights[i], _rounded(overlaps[i] / largest)
            row.depths[other] = 1
            count += 1
    for entry in range(job.stated.starts[user], job.stated.starts[user + 1]):
        other, trust = job.stated.indices[entry], job.stated.values[entry]
        if row.depths[other] == _UNREACHED:
            row.entries.candidates[count], row.entries.overlaps[count] = other, 1
            row.depths[other] = 1
            count += 1
        elif trust > 0 and row.trust[other] * row.confidence[other] >= trust * STATED_CONFIDENCE:
            continue
        else:
            for i in range(count):
                if row.entries.candidates[i] == other:
                    row.entries.overlaps[i] = 1
        row.trust[other], row.confidence[other] = trust, STATED_CONFIDENCE
    return count


@helper
def _keep(
    row: _Row, first: int, last: int, keep: int, negative: bool, into: Trusted, owner: int
) -> None:
    """Store the strongest of the candidates from `first` to `last`, and forget all up to `last`."""
    entries, lists = row.entries, into.lists
    for i in range(first, last):
        weight = _rounded(row.trust[entries.candidates[i]] * row.confidence[entries.candidates[i]])
        entries.weights[i] = weight if negative or weight > 0 else 0.0
    keep_strongest(entries, first, last - first, keep, lists, owner, row.scratch)
    for slot in range(lists.starts[owner], lists.starts[owner] + lists.sizes[owner]):
        other = lists.entries.candidates[slot]
        into.trust[slot], into.confidence[slot] = row.trust[other], row.confidence[other]
        into.hops[slot] = row.depths[other]
    for i in range(last):
        row.depths[entries.candidates[i]] = _UNREACHED


@kernel
def _associate_block(
    job: Associating, negative: bool, legs: Trusted, users: Integers, first: int, last: int
) -> None:
    found, row = overlaps_for(len(job.steps), job.lanes), _row_for(len(job.steps))
    for user in users[first:last]:
        _keep(row, 0, _associate(job, user, found, row), job.keep, negative, legs, user)


@helper
def _merge(merge: int, path: Floats, legs: int, merged: Floats) -> None:
    trust = path[ABSOLUTE] / path[OVERLAP] * (-1.0 if path[NEGATIVE_LEGS] else 1.0)
    if merge in (AVERAGE, WEIGHTED):
        share = path[CONFIDENCE] if merge == WEIGHTED else 1.0
        merged[TRUST] += share * trust
        merged[SHARES] += share
        merged[MERGED_CONFIDENCE] = max(merged[MERGED_CONFIDENCE], path[CONFIDENCE])
        return
    variance = path[SQUARES] / legs - (path[TOTAL] / legs) ** 2
    merit = _rounded(path[CONFIDENCE] if merge == MAX_CONFIDENCE else -variance)
    # Of two equally good paths the more trusting wins, and then the more confident.
    if merged[SHARES] == 0 or (merit, _rounded(trust), path[CONFIDENCE]) > (
        merged[BEST],
        _rounded(merged[TRUST]),
        merged[MERGED_CONFIDENCE],
    ):
        merged[TRUST], merged[SHARES] = trust, 1.0
        merged[MERGED_CONFIDENCE], merged[BEST] = path[CONFIDENCE], merit


@helper
def _extended(path: Floats, legs: Trusted, slot: int, into: Floats) -> None:
    trust, overlap = legs.trust[slot], legs.lists.entries.overlaps[slot]
    into[END], into[CONFIDENCE] = (
        legs.lists.entries.candidates[slot],
        path[CONFIDENCE] * legs.confidence[slot],
    )
    into[NEGATIVE_LEGS] = path[NEGATIVE_LEGS] + (trust < 0)
    into[OVERLAP], into[ABSOLUTE] = path[OVERLAP] + overlap, path[ABSOLUTE] + overlap * abs(trust)
    into[TOTAL], into[SQUARES] = path[TOTAL] + trust, path[SQUARES] + trust * trust


@kernel
def _most_confident(paths: Floats, keep: int) -> Floats:
    """The `keep` most confident paths, ties going to the lower end. This bounds a hub's work."""
    if len(paths) <= keep:
        return paths
    keys, ends = np.rint(paths[:, CONFIDENCE] * WEIGHT_GRID), paths[:, END].astype(np.uint32)
    bar = cut(keys, ends, keep, np.empty(len(paths) + 1))
    chosen: Floats = paths[np.array([passes(keys[i], ends[i], bar) for i in range(len(paths))])]
    return chosen


@kernel
def _infer_block(
    job: Associating,
    legs: Trusted,
    merge: int,
    max_depth: int,
    negative: bool,
    users: Integers,
    inferred: Trusted,
    first: int,
    last: int,
) -> None:
    size, lists = len(job.steps), legs.lists
    found, row, merges = overlaps_for(size, job.lanes), _row_for(size), np.zeros((size, 4))
    for owner in range(first, last):
        user = users[owner]
        room = inferred.lists.starts[owner + 1] - inferred.lists.starts[owner]
        if room == 0:
            continue
        count = direct = _associate(job, user, found, row)
        row.depths[user] = 0
        paths = np.zeros((1, 7))
        paths[0, END], paths[0, CONFIDENCE] = user, 1.0
        for depth in range(1, max_depth + 1):
            ends = paths[:, END].astype(np.int64)
            longer, used = np.empty((1 + lists.sizes[ends].sum() * (depth < max_depth), 7)), 0
            for i, end in enumerate(ends):
                for slot in range(lists.starts[end], lists.starts[end] + lists.sizes[end]):
                    other = lists.entries.candidates[slot]
                    if row.depths[other] != _UNREACHED and row.depths[other] != depth:
                        continue
                    _extended(paths[i], legs, slot, longer[used])
                    if longer[used, NEGATIVE_LEGS] > 1:
                        continue
                    if row.depths[other] == _UNREACHED:
                        row.depths[other], merges[other] = depth, 0.0
                        row.entries.candidates[count], row.entries.overlaps[count] = other, 0
                        count += 1
                    _merge(merge, longer[used], depth, merges[other])
                    used += depth < max_depth
            paths = _most_confident(longer[:used], job.keep)
        for other in row.entries.candidates[direct:count]:
            row.trust[other] = _rounded(merges[other, TRUST] / merges[other, SHARES])
            row.confidence[other] = _rounded(merges[other, MERGED_CONFIDENCE])
        _keep(row, direct, count, room, negative, inferred, owner)
        row.depths[user] = _UNREACHED


def _empty(capacities: Integers) -> Trusted:
    lists = shortlists(capacities)
    slots = lists.starts[-1]
    return Trusted(lists, np.empty(slots), np.empty(slots), np.empty(slots, np.uint32))


def direct_and_inferred(
    vectors: Vectors,
    formula: Formula,
    lanes: int,
    shaping: Shaping,
    stated: Sparse,
    keep: int,
    merge: int,
    max_depth: int,
    users: Integers,
) -> tuple[Trusted, Trusted]:
    """Direct trust, listed for everyone but filled in only for `users` and those on their paths,
    and for each of `users` inferred trust in the places left.
    """
    size = len(stated.starts) - 1
    steps = steps_through(vectors.rows, vectors.columns.starts)
    either_sign = shaping._replace(negative=True)
    job = Associating(
        vectors, row_totals(vectors.rows), steps, formula, either_sign, lanes, stated, keep
    )
    reach = np.minimum(steps + np.diff(stated.starts), size)
    legs = _empty(np.minimum(reach, keep))
    associated = np.zeros(size, bool)

    def associate(some: Integers) -> None:
        some = some[~associated[some]]
        associated[some] = True
        run = partial(_associate_block, job, shaping.negative, legs, some)
        run_blocks(run, (steps + 8 * reach)[some], size, "Associating")

    associate(users)
    sizes = legs.lists.sizes[users]
    room = (min(keep, size) - sizes) * (sizes > 0) * (max_depth > 1)
    inferred, ends = _empty(room), users[room > 0]
    for _ in range(0 if associated.all() else max_depth - 1):
        ends = np.unique(legs.lists.candidates_of(ends)).astype(np.int64)
        associate(ends)
    infer = partial(_infer_block, job, legs, merge, max_depth, shaping.negative, users, inferred)
    run_blocks(infer, steps[users] + 20 * sizes * min(keep, size), size, "Inferring")
    return legs, inferred
