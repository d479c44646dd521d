"""Items as directions among the main tastes of users, which likens even items with no user in common."""

import numpy as np
import scipy

from graphrec.kernels.arrays import Sparse
from graphrec.kernels.sequences import Singles

_MOST_TASTES, _ITEMS_PER_TASTE, _MOST_ITEMS = 256, 30, 100_000
_ROUNDS = 4


def taste_vectors(by_user: Sparse, size: int) -> tuple[Singles, np.typing.NDArray[np.int64]]:
    """Vectors of length 1, and each item's row among them. The last row is 0, for the rare items.

    They span about the leading singular vectors of the matrix of users and items, with each entry
    divided by the roots of its user's and its item's counts. That span is found by subspace iteration.
    """
    counts, lengths = np.bincount(by_user.indices, minlength=size), np.diff(by_user.starts)
    items = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts > 1), _MOST_ITEMS)]
    values = (np.repeat(lengths, lengths) * counts[by_user.indices]) ** -0.5
    parts = values.astype(np.float32), by_user.indices.astype(np.int64), by_user.starts
    matrix = scipy.sparse.csr_array(parts, (len(lengths), size))[:, items]
    tastes = min(_MOST_TASTES, min(matrix.shape) // _ITEMS_PER_TASTE + 1)
    vectors = np.random.default_rng(0).standard_normal((len(items), tastes), np.float32)
    for _ in range(_ROUNDS):
        for _ in range(2):
            vectors = matrix.T @ (matrix @ vectors)
        spreads, axes = np.linalg.eigh((vectors.T @ vectors).astype(float))
        least = max(spreads[-1] * 1e-6, 1e-30)  # Below this an axis is only rounding error.
        vectors = vectors @ (axes / np.sqrt(np.maximum(spreads, least))).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-20
    rows = np.full(size, len(items))
    rows[items] = np.arange(len(items))
    return np.vstack([vectors, np.zeros((1, tastes), np.float32)]), rows
