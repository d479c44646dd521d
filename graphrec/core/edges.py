"""The kinds of relationship in the graph, and the edges that a method makes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec.core.ids import Label, positions
from graphrec.core.ratings import Ratings
from graphrec.core.text import TEXT
from graphrec.kernels.arrays import Indices, pair_numbers

MAX_CLUSTERS = 1000
Properties = dict[str, type[float] | type[int]]


class Link(NamedTuple):
    """A relationship from a user that is loaded, not built. Each type is held as `Ratings`."""

    name: str
    target: Label
    value: str


RATED = Link("RATED", "Item", "rating")
STATES_TRUST = Link("STATES_TRUST", "User", "weight")


class EdgeType(NamedTuple):
    """A relationship type, the nodes that it joins, and its properties beside model and build."""

    name: str
    source: Label
    target: Label
    properties: Properties


_TRANSFORM: Properties = {"overlap": int, "s": float, "t": float, "error": float}
_SIMILARITY: Properties = {"weight": float, "overlap": int}

# The source is a neighbour of the target: ratings flow along the arrow. `mean` is the neighbour's
# mean rating or, from a baseline, the overall mean plus their bias. It travels on the edge, as
# nodes may not be ours to write on.
PREDICTS = EdgeType("PREDICTS", "User", "User", {"weight": float, **_TRANSFORM, "evidence": float})
SIMILAR_USER = EdgeType("SIMILAR_USER", "User", "User", {**_SIMILARITY, "mean": float})
SIMILAR_ITEM = EdgeType(
    "SIMILAR_ITEM", "Item", "Item", {**_SIMILARITY, "slope": float, "offset": float}
)
# These two read as sentences, so their target is the neighbour.
HORTS = EdgeType("HORTS", "User", "User", _TRANSFORM)
TRUSTS = EdgeType(
    "TRUSTS", "User", "User", {**_SIMILARITY, "confidence": float, "hops": int, "mean": float}
)
IN_CLUSTER = EdgeType("IN_CLUSTER", "User", "Cluster", {})
DEVIATES = EdgeType("DEVIATES", "Cluster", "Item", {"value": float, "bias": float})
CHOSE = EdgeType("CHOSE", "Cluster", "Item", {"value": float})
# A blend's edge. `weight` ranks an item's neighbours, the next four are multiplied by the votes of
# those names, and `reason` numbers the evidence that counts most.
LEADS_TO = EdgeType(
    "LEADS_TO",
    "Item",
    "Item",
    dict.fromkeys(("weight", "latest", "recent", "lasting", "overall"), float) | {"reason": int},
)
# Only some models have these. Where one is absent it reads as 0.
OPTIONAL_PROPERTIES = ("slope", "offset", "evidence", "bias")

EDGE_TYPES = {
    edge.name: edge
    for edge in (
        HORTS,
        PREDICTS,
        SIMILAR_USER,
        SIMILAR_ITEM,
        TRUSTS,
        IN_CLUSTER,
        DEVIATES,
        CHOSE,
        LEADS_TO,
    )
}


def cluster_ids(numbers: Iterable[int], build: int | None) -> pd.Index:
    """A stored cluster's id starts with its build."""
    return pd.Index([f"{build}-{n}" if build else str(n) for n in numbers], dtype=TEXT)


def ids_of(ratings: Ratings, label: Label, build: int | None = None) -> pd.Index:
    """The id of each node number."""
    if label == "Cluster":
        return cluster_ids(range(MAX_CLUSTERS), build)
    return ratings.users if label == "User" else ratings.items


@dataclass(frozen=True, eq=False)
class Edges:
    """Edges of one type, between nodes numbered as in the ratings that they came from."""

    type: EdgeType
    sources: Indices
    targets: Indices
    properties: dict[str, NDArray[Any]]

    @classmethod
    def from_frame(
        cls, edge_type: EdgeType, rows: pd.DataFrame, ratings: Ratings, build: int | None = None
    ) -> "Edges":
        """The reverse of `to_frame`. An edge with an end that is not in `ratings` is left out."""
        sources = positions(ids_of(ratings, edge_type.source, build), rows["source"])
        targets = positions(ids_of(ratings, edge_type.target, build), rows["target"])
        properties = {
            key: rows[key].to_numpy(kind)
            for key, kind in edge_type.properties.items()
            if key not in OPTIONAL_PROPERTIES or (key in rows and rows[key].any())
        }
        edges = cls(edge_type, sources.astype(np.uint32), targets.astype(np.uint32), properties)
        return edges.only((sources >= 0) & (targets >= 0))

    def __len__(self) -> int:
        return len(self.sources)

    def only(self, chosen: NDArray[np.bool_] | NDArray[np.int64]) -> "Edges":
        properties = {key: values[chosen] for key, values in self.properties.items()}
        return Edges(self.type, self.sources[chosen], self.targets[chosen], properties)

    @property
    def keepers(self) -> Indices:
        """Of edges between users: whose list each is in."""
        return self.sources if self.type in (TRUSTS, HORTS) else self.targets

    def from_neighbours(self) -> "Edges":
        """Trust as neighbour edges: from the trusted, weighted by trust x confidence."""
        if self.type != TRUSTS:
            return self
        weight = self.properties["weight"] * self.properties["confidence"]
        return Edges(SIMILAR_USER, self.targets, self.sources, self.properties | {"weight": weight})

    def to_frame(self, ratings: Ratings, build: int | None = None) -> pd.DataFrame:
        """One row per edge, in no order: source, target and the properties."""
        ends = {
            "source": ids_of(ratings, self.type.source, build).take(self.sources),
            "target": ids_of(ratings, self.type.target, build).take(self.targets),
        }
        kinds = {key: kind for key, kind in self.type.properties.items() if key in self.properties}
        return pd.DataFrame(ends | {key: self.properties[key].astype(kinds[key]) for key in kinds})


def joined(pieces: Sequence[Edges]) -> Edges:
    """Edges of one type, one piece after another."""
    properties = {
        key: np.concatenate([piece.properties[key] for piece in pieces])
        for key in pieces[0].properties
    }
    sources, targets = zip(*((piece.sources, piece.targets) for piece in pieces), strict=True)
    return Edges(pieces[0].type, np.concatenate(sources), np.concatenate(targets), properties)


def difference(old: Edges, new: Edges) -> tuple[Edges, Edges, Edges]:
    """The edges that are gone, those whose properties changed, and those that are new."""
    old_pairs, new_pairs = (pd.Index(pair_numbers(e.sources, e.targets)) for e in (old, new))
    places = old_pairs.get_indexer(new_pairs)
    kept, changed = places >= 0, np.zeros(len(new), bool)
    for key, values in new.properties.items():
        changed[kept] |= old.properties[key][places[kept]] != values[kept]
    gone = np.ones(len(old), bool)
    gone[places[kept]] = False
    return old.only(gone), new.only(changed), new.only(~kept)
