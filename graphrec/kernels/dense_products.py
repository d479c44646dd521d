"""Dot products of dense vectors, for the pairs in a table of edges."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from graphrec.kernels.arrays import Indices, Integers
from graphrec.kernels.jit import kernel
from graphrec.kernels.threads import run_blocks

Singles = NDArray[np.float32]


@kernel
def _product_block(
    starts: Integers,
    indices: Indices,
    vectors: Singles,
    rows: Integers,
    out: Singles,
    first: int,
    last: int,
) -> None:
    for row in range(first, last):
        own = vectors[rows[row]]
        for entry in range(starts[row], starts[row + 1]):
            out[entry] = np.dot(own, vectors[rows[indices[entry]]])


def dense_products_at(
    starts: Integers, indices: Indices, vectors: Singles, rows: Integers
) -> Singles:
    """For each entry, the product of the vectors of its row and its index. `rows` finds a vector."""
    out = np.empty(len(indices), np.float32)
    run = partial(_product_block, starts, indices, vectors, rows, out)
    run_blocks(run, np.diff(starts) * (20 + vectors.shape[1] // 8), 0, "Comparing")
    return out
