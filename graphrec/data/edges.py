"""The edges that a method makes."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd
from numpy.typing import NDArray

from graphrec.data.ratings import Ratings
from graphrec.kernels.arrays import Indices

Label = Literal["User", "Item"]


class EdgeType(NamedTuple):
    """A relationship type, the nodes that it joins, and its properties beside model and build."""

    name: str
    source: Label
    target: Label
    properties: dict[str, type[float] | type[int]]


_TRANSFORM: dict[str, type[float] | type[int]] = {
    "overlap": int,
    "s": float,
    "t": float,
    "error": float,
}

# Except in HORTS, the source speaks for the target: ratings flow along the arrow.
HORTS = EdgeType("HORTS", "User", "User", _TRANSFORM)
PREDICTS = EdgeType("PREDICTS", "User", "User", {"weight": float, **_TRANSFORM})
# `mean` is the source's mean rating. It travels on the edge as nodes may not be ours to write on.
SIMILAR_USER = EdgeType(
    "SIMILAR_USER", "User", "User", {"weight": float, "overlap": int, "mean": float}
)
SIMILAR_ITEM = EdgeType("SIMILAR_ITEM", "Item", "Item", {"weight": float, "overlap": int})

EDGE_TYPES = {edge.name: edge for edge in (HORTS, PREDICTS, SIMILAR_USER, SIMILAR_ITEM)}


def ids_of(ratings: Ratings, label: Label) -> pd.Index:
    return ratings.users if label == "User" else ratings.items


@dataclass(frozen=True, eq=False)
class Edges:
    """Edges of one type, between nodes numbered as in the ratings that they came from."""

    type: EdgeType
    sources: Indices
    targets: Indices
    properties: dict[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(self.sources)

    def to_frame(self, ratings: Ratings) -> pd.DataFrame:
        """One row per edge, in no order: source, target and the properties."""
        ends = {
            "source": ids_of(ratings, self.type.source).take(self.sources),
            "target": ids_of(ratings, self.type.target).take(self.targets),
        }
        kinds = self.type.properties
        return pd.DataFrame(ends | {key: self.properties[key].astype(kinds[key]) for key in kinds})
