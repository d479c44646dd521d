"""Keeping the strongest few of many candidates, for many owners at once."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from graphrec.errors import UsageError
from graphrec.kernels.arrays import Floats, Indices, Integers, starts_of
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.simd import CHUNK, at_least, trailing_zeros

Array = TypeVar("Array", bound=NDArray[Any])

# About 8 GB. A million items at keep=100 need a fifth of it.
MAX_EDGES = 500_000_000
KEYS, PLACES, _SPARE, _FEW_KEYS, _FEW_CANDIDATES = range(5)
LEAST_STRENGTH = 1e-300


class Entries(NamedTuple):
    """Candidates with their weights, and the overlap that each weight rests on."""

    candidates: Indices
    weights: Floats
    overlaps: Indices


class Shortlists(NamedTuple):
    """One list per owner: `sizes[owner]` entries from `starts[owner]` on."""

    starts: Integers
    sizes: Integers
    entries: Entries

    def candidates_of(self, owners: Integers) -> Indices:
        sizes = self.sizes[owners]
        gaps = np.repeat(self.starts[owners] - starts_of(sizes)[:-1], sizes)
        return self.entries.candidates[gaps + np.arange(len(gaps))]

    def packed_entries(self) -> Entries:
        """The entries in use, owner by owner. Spoils the lists."""
        candidates, weights, overlaps = self.entries
        return Entries(self.packed(candidates), self.packed(weights), self.packed(overlaps))

    def packed(self, slots: Array) -> Array:
        """The used part of an array that is laid out like the entries. Spoils `slots`."""
        return pack(self.starts, self.sizes, slots)


@kernel
def empty_entries(size: int) -> Entries:
    return Entries(np.empty(size, np.uint32), np.empty(size), np.empty(size, np.uint32))


@kernel
def scratch_for(candidates: int) -> Floats:
    """What choosing among so many needs. The first row is the caller's, for the keys."""
    return np.empty((5, candidates + 1))


def check_edge_count(count: int, cure: str) -> None:
    if count > MAX_EDGES:
        raise UsageError(
            f"This would create up to {count:,} edges, and the limit is {MAX_EDGES:,}. Set {cure}."
        )


def shortlists(capacities: Integers) -> Shortlists:
    """Empty lists with room for `capacities` entries each."""
    starts = starts_of(capacities)
    check_edge_count(starts[-1], "a lower keep, such as keep=100")
    # NumPy asks for huge pages, which are several times quicker to fill than numba's.
    entries = Entries(
        np.empty(starts[-1], np.uint32), np.empty(starts[-1]), np.empty(starts[-1], np.uint32)
    )
    return Shortlists(starts, np.zeros(len(capacities), np.int64), entries)


@helper
def copy_entry(source: Entries, slot: int, target: Entries, target_slot: int) -> None:
    origin, destination = np.uint64(slot), np.uint64(target_slot)
    target.candidates[destination] = source.candidates[origin]
    target.weights[destination] = source.weights[origin]
    target.overlaps[destination] = source.overlaps[origin]


@kernel
def pack(starts: Integers, sizes: Integers, slots: Array) -> Array:
    """Close the gaps between lists, in place, and return the slots in use."""
    used = 0
    for owner in range(len(sizes)):
        if used < starts[owner]:
            for i in range(sizes[owner]):
                slots[np.uint64(used + i)] = slots[np.uint64(starts[owner] + i)]
        used += sizes[owner]
    return slots[:used]  # type: ignore[return-value]


@helper
def _kth_largest(keys: Floats, count: int, k: int) -> tuple[float, int, int]:
    """The k-th largest key, how many equal it, and how many of those are among the first k.

    A quickselect that overwrites `keys`. Its loops have no branch to mispredict.
    """
    while True:
        pivot = keys[count // 2]
        if count > 6 * k:
            pivot = max(pivot, keys[count // 8], keys[count // 3], keys[count - 1 - count // 8])
        above = equal = 0
        for i in range(count):
            above += keys[i] > pivot
            equal += keys[i] == pivot
        if above < k <= above + equal:
            return pivot, equal, k - above
        kept = np.uint64(0)
        if k <= above:
            for i in range(count):
                key = keys[i]
                keys[kept] = key
                kept += np.uint64(key > pivot)
        else:
            k -= above + equal
            for i in range(count):
                key = keys[i]
                keys[kept] = key
                kept += np.uint64(key < pivot)
        count = int(np.int64(kept))


@helper
def cut(keys: Floats, candidates: NDArray[Any], k: int, scratch: Floats) -> tuple[float, float]:
    """Where the k largest keys end, ties going to the lower candidate: see `passes`."""
    count = len(keys)
    if count <= k:
        return -np.inf, np.inf
    for i in range(count):
        scratch[i] = keys[i]
    floor, tied, wanted = _kth_largest(scratch, count, k)
    if tied == wanted:
        return floor, np.inf
    slot = np.uint64(0)
    for i in range(count):
        scratch[slot] = -np.float64(candidates[i])
        slot += np.uint64(keys[i] == floor)
    return floor, -_kth_largest(scratch, tied, wanted)[0]


@helper
def passes(key: float, candidate: float, bar: tuple[float, float]) -> bool:
    """Whether a candidate is above the bar that `cut` returned."""
    return (key > bar[0]) | ((key == bar[0]) & (candidate <= bar[1]))


@helper
def places_from(keys: Floats, floor: float, places: Floats) -> int:
    """List the places of the keys that reach a floor, and return how many they are."""
    found, whole = np.uint64(0), len(keys) - len(keys) % CHUNK
    for first in range(0, whole, CHUNK):
        bits = at_least(keys, first, floor)
        while bits:
            places[found] = first + np.int64(trailing_zeros(bits))
            found += np.uint64(1)
            bits &= bits - np.uint64(1)
    for place in range(whole, len(keys)):
        places[found] = place
        found += np.uint64(keys[place] >= floor)
    return int(np.int64(found))


@helper
def _floor_under(keys: Floats, k: int, maxima: Floats) -> float:
    """A little less than the k-th largest key, cheaply: the k-th largest of some groups' largest."""
    groups = (2 * k + 63) // 32 * 32
    if len(keys) < 2 * groups:
        return -np.inf
    for group in range(groups):
        maxima[group] = keys[group]
    for first in range(groups, len(keys), groups):
        dealt = keys[first : first + groups]
        for group in range(len(dealt)):
            maxima[group] = dealt[group] if dealt[group] > maxima[group] else maxima[group]
    return _kth_largest(maxima, groups, k)[0]


@helper
def choose(candidates: Indices, k: int, least: float, scratch: Floats) -> tuple[int, float]:
    """List in PLACES, in order, the k largest KEYS from `least` up. Ties go to the lower candidate.

    Returns how many they are, and the least of them if there was no room for more.
    """
    keys, places = scratch[KEYS, : len(candidates)], scratch[PLACES]
    floor = max(least, _floor_under(keys, k, scratch[_SPARE]))
    count = places_from(keys, floor, places)
    if count <= k:
        return count, floor if count == k else least
    few_keys, few_candidates = scratch[_FEW_KEYS, :count], scratch[_FEW_CANDIDATES]
    for i in range(count):
        place = np.uint64(np.int64(places[i]))
        few_keys[i], few_candidates[i] = keys[place], candidates[place]
    bar, size = cut(few_keys, few_candidates, k, scratch[_SPARE]), np.uint64(0)
    for i in range(count):
        places[size] = places[i]
        size += np.uint64(passes(few_keys[i], few_candidates[i], bar))
    return k, bar[0]


@helper
def keep_strongest(
    source: Entries,
    first: int,
    count: int,
    keep: int,
    lists: Shortlists,
    owner: int,
    scratch: Floats,
) -> float:
    """Make the owner's list the `keep` strongest of `count` entries, and return the floor.

    Strength is the absolute weight, and 0 is no entry. The order is kept, and `source` may be
    the list itself.
    """
    weights, strengths = source.weights[first : first + count], scratch[KEYS]
    for i in range(count):
        strengths[i] = abs(weights[i])
    size, floor = choose(source.candidates[first : first + count], keep, LEAST_STRENGTH, scratch)
    for i in range(size):
        copy_entry(source, first + int(scratch[PLACES, i]), lists.entries, lists.starts[owner] + i)
    lists.sizes[owner] = size
    return floor
