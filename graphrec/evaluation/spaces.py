"""The values that `tune` tries. Numbers are in order, so that the search can move along them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphrec.core.ratings import Ratings
from graphrec.kernels.similarities import SIMILARITIES
from graphrec.methods import Method

Space = dict[str, Sequence[Any]]


def scoring_only(method: Method) -> frozenset[str]:
    """The parameters whose change leaves the edges as they are. Learned edges are fitted for a k."""
    if method.name.endswith("blend"):  # It learns its weights for the settings that it has.
        return frozenset()
    return frozenset({"damping", "learn"} if "learn" in method.declared() else {"k", "damping"})


def _steps(low: float, high: float, count: int) -> list[float]:
    """Geometric steps, to two digits."""
    return [float(f"{value:.2g}") for value in np.geomspace(low, high, count)]


def search_space(method: Method, ratings: Ratings, predicting: bool) -> Space:
    """The parameters worth tuning, for predictions or else for lists."""
    star, variance = (
        (ratings.scale.high - ratings.scale.low) / 4 or 1,
        ratings.by_user.values.var() or 1,
    )
    similarities = [
        name for name, kind in SIMILARITIES.items() if kind.lanes == 2 or not ratings.scale.implicit
    ]
    keep, shrink = [20, 30, 50, 70, 100, 150, 200, 300, 500], [0, *_steps(2, 1000, 10)]
    biases: Space = {"item_ridge": _steps(1, 40, 9), "user_ridge": _steps(1, 40, 9)}
    neighbours: Space = {
        "keep": keep,
        "shrink": shrink,
        "similarity": similarities,
        "amplify": [0.5, 1, 1.5, 2.5],
    }
    spaces: dict[str, Space] = {
        "user-knn": neighbours,
        "item-knn": neighbours | {"keep_by": ["target", "source"]},
        "item-to-item": neighbours | {"q": [0, 1, 2, 4, 9]},
        "predictability": {
            "keep": keep,
            "shrink": shrink,
            "transform": ["shift", "signed", "linear"],
            "hort_fraction": [0.02, 0.05, 0.1, 0.2, 0.4],
            "hort_count": [3, 5, 10, 20, 40],
            "min_evidence": [0, 0.5, 1, 1.3, 1.65, 2],
            "beta": _steps(0.5 * star, 2 * star, 7),
        },
        "trust": {"keep": keep, "shrink": shrink, "max_depth": [1, 2, 3]},
        "cluster-smoothing": {
            "keep": keep,
            "shrink": shrink,
            "clusters": [2, 5, 10, 20, 50],
            "lambda": _steps(0.01, 0.6, 8),
            "prior": [0, *_steps(3, 300, 5)],
        },
        "content": {"keep": keep, "similarity": ["cosine", "euclidean"], "amplify": [1, 2, 4]},
        "rp3beta": {
            "keep": keep,
            "alpha": _steps(0.3, 1.4, 10),
            "beta": [n / 10 for n in range(10)],
        },
        "item-ridge": {
            "keep": [*keep[2:], 800],
            "ridge": _steps(0.5, 500, 16),
            "dropout": [0, *_steps(0.01, 1, 9)],
            "user_discount": [0, 0.25, 0.4, 0.5, 0.6, 0.75],
            "alpha": [0.3, 0.5, 0.7, 0.9],
        },
        "baseline-knn": biases
        | {
            "keep": keep[2:],
            "shrink": shrink,
            "learn": [0.2, 0.3, 0.4, 0.5, 0.6, 0.7],
            "ridge": _steps(0.5 * variance, 30 * variance, 12),
            "offset_ridge": _steps(1, 60, 12),
        },
        "blend": {"keep": [100, 200, 400], "horizon": [1, 3, 10, 30]},
        "rating-blend": {
            "keep": [50, 100, 200],
            "ridge": _steps(0.5 * variance, 30 * variance, 8),
            "offset_ridge": _steps(1, 60, 8),
        },
        "bias": biases,
    }
    if ratings.times is not None:
        half_lives = [f"{days}d" for days in (1, 3, 7, 14, 30, 90, 365, 3650)]
        spaces |= {name: {"half_life": half_lives} for name in ("popular", "history")}
    space = spaces.get(method.name, {})
    if predicting:
        scoring: Space = {
            "k": [10, 15, 20, 30, 40, 60, 100, "all"],
            "damping": _steps(0.01, 10, 16),
        }
        space = space | {key: values for key, values in scoring.items() if key in method.declared()}
    return space
