"""graphrec: the recommender that lives in a graph database."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from graphrec.errors import (
    DataError,
    GraphrecError,
    HubWarning,
    ModelError,
    StoreError,
    UnknownIdError,
    UsageError,
)

if TYPE_CHECKING:
    from graphrec.core.ratings import Ratings
    from graphrec.evaluation.compare import compare
    from graphrec.evaluation.evaluate import evaluate
    from graphrec.evaluation.tune import tune
    from graphrec.graph import Graph, connect
    from graphrec.io.reading import read_ratings
    from graphrec.methods import describe_methods, method
    from graphrec.methods.base import Method
    from graphrec.methods.baseline_knn import BaselineKNN
    from graphrec.methods.blend import Blend
    from graphrec.methods.cluster_smoothing import ClusterSmoothing
    from graphrec.methods.content import Content
    from graphrec.methods.item_knn import ItemKNN
    from graphrec.methods.item_ridge import ItemRidge
    from graphrec.methods.item_to_item import ItemToItem
    from graphrec.methods.predictability import Predictability
    from graphrec.methods.rating_blend import RatingBlend
    from graphrec.methods.rp3beta import RP3beta
    from graphrec.methods.trust import Trust
    from graphrec.methods.user_knn import UserKNN
    from graphrec.methods.yardsticks import Bias, Popular
    from graphrec.recommend.model import Model

__all__ = [
    "BaselineKNN",
    "Bias",
    "Blend",
    "ClusterSmoothing",
    "Content",
    "DataError",
    "Graph",
    "GraphrecError",
    "HubWarning",
    "ItemKNN",
    "ItemRidge",
    "ItemToItem",
    "Method",
    "Model",
    "ModelError",
    "Popular",
    "Predictability",
    "RP3beta",
    "RatingBlend",
    "Ratings",
    "StoreError",
    "Trust",
    "UnknownIdError",
    "UsageError",
    "UserKNN",
    "compare",
    "connect",
    "describe_methods",
    "evaluate",
    "method",
    "read_ratings",
    "tune",
]

# Searched in order, cheapest first, so that only methods load the compiler.
_HOMES = (
    "graph",
    "io.reading",
    "methods",
    "recommend.model",
    "evaluation.evaluate",
    "evaluation.compare",
    "evaluation.tune",
)


def __getattr__(name: str) -> Any:
    """Import on first use: `graphrec --help` must not wait for pandas."""
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"graphrec.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'graphrec' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
