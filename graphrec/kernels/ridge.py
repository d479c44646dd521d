"""Ridge regressions of each item on its candidates: the recipes of item-ridge and learned weights."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import Floats, Indices, Integers, Sparse
from graphrec.kernels.jit import helper, kernel
from graphrec.kernels.overlap import XY, Overlaps, Vectors, measure, overlaps_for
from graphrec.kernels.sparse import SQUARES, row_totals, steps_through
from graphrec.kernels.threads import over_blocks, run_blocks

# The most popular items are nearly everyone's candidates, so their products are worked out once.
# This many take 128 MB, whatever the size of the catalogue.
HEAD = 4096
EXACT = 1e-11  # The solver stops when the residual is this share of what it started as.
_CHAIN_COST = 2  # An estimate: of looking up a user's chain, in steps of `measure`.


@helper
def solve(matrix: Floats, size: int, solution: Floats, scratch: Floats, tolerance: float) -> bool:
    """Conjugate gradients on the leading block. Returns whether they converged.

    `scratch` has four rows, and the first holds the right-hand side.
    """
    residual, direction, image, inverse = scratch[0], scratch[1], scratch[2], scratch[3]
    error = 0.0
    for i in range(size):
        solution[i], inverse[i] = 0.0, 1 / matrix[i, i]
        direction[i] = residual[i] * inverse[i]
        error += residual[i] * direction[i]
    enough = error * tolerance**2
    for _ in range(4 * size):
        if error <= enough:
            break
        for i in range(size):
            image[i] = 0.0
        # The matrix is symmetric, so this can go by rows, which vectorises, and four at a time.
        for i in range(0, size - 3, 4):
            a, b, c, d = direction[i], direction[i + 1], direction[i + 2], direction[i + 3]
            first, second, third, fourth = matrix[i], matrix[i + 1], matrix[i + 2], matrix[i + 3]
            for j in range(size):
                image[j] += (a * first[j] + b * second[j]) + (c * third[j] + d * fourth[j])
        for i in range(size - size % 4, size):
            for j in range(size):
                image[j] += direction[i] * matrix[i, j]
        curvature = 0.0
        for i in range(size):
            curvature += direction[i] * image[i]
        step, before, error = error / curvature, error, 0.0
        for i in range(size):
            solution[i] += step * direction[i]
            residual[i] -= step * image[i]
            error += residual[i] * residual[i] * inverse[i]
        for i in range(size):
            direction[i] = residual[i] * inverse[i] + error / before * direction[i]
    return error <= enough


def solve_blocks(
    run: Callable[[int, int], int], steps: Integers, width: int, description: str
) -> None:
    """`run_blocks`, for a kernel that returns how many of its solves did not converge."""
    if failed := sum(over_blocks(run, steps, width, description)):
        warnings.warn(
            f"The regression of {failed:,} of {len(steps):,} items did not converge, so their "
            "weights are approximate. A higher ridge makes it easier to solve.",
            RuntimeWarning,
            stacklevel=1,
        )


class _Gram(NamedTuple):
    """The products of items' vectors: those within the head at hand, the rest from `vectors`."""

    vectors: Vectors
    steps: Integers  # What `measure` takes for each item.
    diagonal: Floats
    place_in_head: Integers  # -1 outside it.
    head: Floats
    longest_outside: int  # The most users of an item outside the head.


@kernel
def _head_block(gram: _Gram, items: Integers, first: int, last: int) -> None:
    found = overlaps_for(len(gram.diagonal), 2)
    for row in range(first, last):
        for i in range(measure(gram.vectors, items[row], True, gram.steps[items[row]], found)):
            column = gram.place_in_head[found.others[i]]
            if column >= 0:
                gram.head[row, column] = gram.head[column, row] = found.sums[XY, i]


@helper
def _head_products(gram: _Gram, items: Indices, out: Floats) -> int:
    """Fill `out` for pairs in the head, and with 0. Return the steps that chaining would save."""
    places, starts, saved = gram.place_in_head, gram.vectors.rows.starts, 0
    for a in range(len(items)):
        item, place = items[a], places[items[a]]
        saved += gram.steps[item] if place < 0 else -_CHAIN_COST * (starts[item + 1] - starts[item])
        for b in range(len(items)):
            other = places[items[b]]
            out[a, b] = gram.head[place, other] if place >= 0 and other >= 0 else 0.0
    return saved


@helper
def _measured_products(
    gram: _Gram, items: Indices, found: Overlaps, seats: Integers, out: Floats
) -> None:
    """The other products, where few of `items` are outside the head: each against all items."""
    for a in range(len(items)):
        seats[items[a]] = a
    for a in range(len(items)):
        if gram.place_in_head[items[a]] < 0:
            item = int(np.int64(items[a]))
            for i in range(measure(gram.vectors, item, False, gram.steps[item], found)):
                b = seats[found.others[i]]
                if b >= 0:
                    out[a, b] = out[b, a] = found.sums[XY, i]
    for a in range(len(items)):
        seats[items[a]] = -1


@helper
def _chained_products(
    gram: _Gram, items: Indices, newest: Integers, chain: Integers, values: Floats, out: Floats
) -> None:
    """The other products, where many of `items` are outside the head: in one pass over them all.

    Each user has a chain of the items outside the head seen so far, from `newest[user]` back.
    """
    columns, places, links, size = gram.vectors.rows, gram.place_in_head, 0, len(items)
    for in_head in (False, True):
        for a in range(size if links or not in_head else 0):
            if (places[items[a]] >= 0) != in_head:
                continue
            for entry in range(columns.starts[items[a]], columns.starts[items[a] + 1]):
                user, value = columns.indices[entry], columns.values[entry]
                link = newest[user]
                while link >= 0:
                    out[a, chain[link, 0]] += value * values[link]
                    link = chain[link, 1]
                if not in_head:
                    chain[links, 0], chain[links, 1], chain[links, 2] = a, newest[user], user
                    values[links], newest[user] = value, links
                    links += 1
    for a in range(size if links else 0):
        for b in range(a):
            if places[items[a]] < 0 or places[items[b]] < 0:
                out[a, b] = out[b, a] = out[a, b] + out[b, a]
    for link in range(links):
        newest[chain[link, 2]] = -1


@kernel
def _regress_block(
    gram: _Gram,
    penalties: Floats,
    items: Integers,
    candidates: Sparse,
    tolerance: float,
    first: int,
    last: int,
) -> int:
    most = np.diff(candidates.starts[first : last + 1]).max() + 1
    matrix, scratch, members = (
        np.empty((most, most)),
        np.empty((4, most)),
        np.empty(most, np.uint32),
    )
    found, seats = overlaps_for(len(gram.diagonal), 2), np.full(len(gram.diagonal), -1)
    newest = np.full(len(gram.vectors.columns.starts) - 1, -1)
    room = most * gram.longest_outside + 1
    chain, values = np.empty((room, 3), np.int64), np.empty(room)
    failed = 0
    for owner in range(first, last):
        start, size = (
            candidates.starts[owner],
            candidates.starts[owner + 1] - candidates.starts[owner],
        )
        for i in range(size):
            members[i] = candidates.indices[start + i]
        members[size] = items[owner]
        if _head_products(gram, members[: size + 1], matrix) > 0:
            _chained_products(gram, members[: size + 1], newest, chain, values, matrix)
        else:
            _measured_products(gram, members[: size + 1], found, seats, matrix)
        for i in range(size):
            matrix[i, i] = gram.diagonal[members[i]] + penalties[members[i]]
            scratch[0, i] = matrix[size, i]
        solution = candidates.values[start : start + size]
        failed += not solve(matrix, size, solution, scratch, tolerance)
    return failed


def regress_columns(
    vectors: Vectors,
    penalties: Floats,
    items: Integers,
    candidates: Sparse,
    tolerance: float = EXACT,
) -> None:
    """Overwrite each item's candidates' values with the ridge regression of its column on theirs."""
    counts = np.diff(vectors.rows.starts)
    head = np.sort(np.argsort(-counts, kind="stable")[:HEAD])
    places = np.full(len(counts), -1)
    places[head] = np.arange(len(head))
    gram = _Gram(
        vectors,
        steps_through(vectors.rows, vectors.columns.starts),
        row_totals(vectors.rows)[SQUARES].copy(),
        places,
        np.zeros((len(head), len(head))),
        counts[places < 0].max(initial=0),
    )
    run_blocks(partial(_head_block, gram, head), gram.steps[head], len(counts), "Comparing")
    regress = partial(_regress_block, gram, penalties, items, candidates, tolerance)
    width = len(vectors.columns.starts) + len(counts)
    solve_blocks(regress, 4 * np.diff(candidates.starts) ** 2, width, "Solving")


class Learning(NamedTuple):
    residuals: Sparse
    raters: Sparse
    candidates: Sparse  # Strongest first.
    k: int
    slope_ridge: float
    offset_ridge: float


@helper
def _add_rating(
    job: Learning,
    size: int,
    rated: Floats,
    target: float,
    terms: Integers,
    matrix: Floats,
    right: Floats,
) -> None:
    """Add one user's equation. `rated` holds their residual on each candidate, or NaN."""
    count = 0
    for place in range(size):
        if count < job.k and not np.isnan(rated[place]):
            terms[count] = place
            count += 1
    # Unknowns alternate: a candidate's slope, then its offset. Only the lower triangle is kept.
    for a in range(count):
        row, scale = 2 * terms[a], 1 / count
        x = rated[terms[a]]
        right[row] += x * target / np.sqrt(count)
        right[row + 1] += target / np.sqrt(count)
        for b in range(a + 1):
            column, y = 2 * terms[b], rated[terms[b]] * scale
            matrix[row, column] += x * y
            matrix[row, column + 1] += x * scale
            matrix[row + 1, column] += y
            matrix[row + 1, column + 1] += scale


@kernel
def _learn_block(job: Learning, items: Integers, learned: Floats, first: int, last: int) -> int:
    residuals, raters, candidates = job.residuals, job.raters, job.candidates
    most = np.diff(candidates.starts[first : last + 1]).max()
    matrix, scratch = np.empty((2 * most, 2 * most)), np.empty((4, 2 * most))
    # Items that are no candidate share the last place.
    places, rated, terms = (
        np.full(len(raters.starts), most),
        np.empty(most + 1),
        np.empty(most, np.int64),
    )
    failed = 0
    for owner in range(first, last):
        start, end = candidates.starts[owner], candidates.starts[owner + 1]
        for slot in range(start, end):
            places[candidates.indices[slot]] = slot - start
        size = 2 * (end - start)
        matrix[:size] = 0.0
        scratch[0] = 0.0
        for rating in range(raters.starts[items[owner]], raters.starts[items[owner] + 1]):
            user = raters.indices[rating]
            rated[:] = np.nan
            for entry in range(
                np.uint64(residuals.starts[user]), np.uint64(residuals.starts[user + 1])
            ):
                rated[np.uint64(places[residuals.indices[entry]])] = residuals.values[entry]
            _add_rating(job, size // 2, rated, raters.values[rating], terms, matrix, scratch[0])
        for a in range(size):
            matrix[a, a] += job.offset_ridge if a % 2 else job.slope_ridge
            for b in range(a):
                matrix[b, a] = matrix[a, b]
        failed += not solve(matrix, size, learned[2 * start : 2 * end], scratch, EXACT)
        for slot in range(start, end):
            places[candidates.indices[slot]] = most
    return failed


def learn_slopes_and_offsets(job: Learning, items: Integers) -> Floats:
    """A (slope, offset) for each candidate, such that over the k strongest that a user rated,
    sum (slope x residual + offset) / sqrt(their number) best fits their residual on the item.
    """
    learned, sizes = np.empty(2 * len(job.candidates.values)), np.diff(job.candidates.starts)
    steps = 20 * sizes**2 + 2000 * np.diff(job.raters.starts)[items]
    solve_blocks(
        partial(_learn_block, job, items, learned), steps, len(job.raters.starts), "Learning"
    )
    return learned.reshape(-1, 2)
