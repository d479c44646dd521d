"""Trust inference."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from graphrec.core.edges import TRUSTS, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import MAX_DEPTH, Rule
from graphrec.errors import DataError
from graphrec.kernels.arrays import Integers, Sparse, only_entries
from graphrec.kernels.overlap import Vectors
from graphrec.kernels.similarities import SIMILARITIES, Formula, Similarity
from graphrec.kernels.trust import MERGES, Trusted, direct_and_inferred
from graphrec.methods.biases import Biases
from graphrec.methods.centring import centred_values
from graphrec.methods.hop_trust import FollowsPaths
from graphrec.methods.parameters import (
    COUNT_OR_ALL,
    FLAG,
    All,
    choice,
    limit,
    parameter,
    settled,
    whole,
)


@dataclass(frozen=True, kw_only=True)
class Trust(FollowsPaths):
    """Recommend what those whom you trust liked, and those whom they trust.

    Users with co-rated items have a direct trust (a correlation) and a confidence (their overlap
    over the truster's largest). Others are linked along the shortest paths. Scores are those of
    user-knn with w = trust x confidence (Papagelis, Plexousakis and Kutsuras, 2005).

    Args:
        max_depth: The longest path along which trust is inferred. 1 infers nothing.
        hop_trust: What trust over 1, 2, ... edges counts for in a prediction, such as "1+0.3".
            By default it is learned on held-out ratings.
        paths: How several paths to one user are merged.
        sources: Whether direct trust comes from "ratings", is "stated", or "both".
        keep: Edges stored per user.
        damping: Added to the denominator, so that thin evidence stays near the baseline.
        baseline: Whether a baseline is mean + user bias + item bias, or, as in the paper, the
            user's mean. By default the first, unless `damping` is stated.

    `graphrec methods trust` lists the rest.

    Example:
        Zoe has rated nothing, but has friends.

        >>> model = graphrec.Trust().fit("ratings.csv", trust="trust.csv")
        >>> model.recommend("Zoe", 1)["source"].item()
        'model'
    """

    name: ClassVar[str] = "trust"
    rule: ClassVar[Rule] = "user"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (TRUSTS,)
    reads: ClassVar[frozenset[str]] = frozenset({"trust"})

    max_depth: int = parameter(
        2, whole(1, MAX_DEPTH), "The longest path along which trust is inferred"
    )
    paths: str = parameter("weighted", choice(*MERGES), "How several paths to one user are merged")
    sources: Literal["both", "ratings", "stated"] = parameter(
        "both", choice("both", "ratings", "stated"), "Where direct trust comes from"
    )
    candidates: int | All = parameter(
        "all", COUNT_OR_ALL, "Only so many of the most active users gain trust from their ratings"
    )
    negative: bool = parameter(False, FLAG, "Keep distrust too, chosen by absolute value")

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        if self.sources == "stated" and ratings.trust is None:
            raise DataError("Nobody has stated any trust. Add it with load --trust FILE.")
        return {"keep": 200, "k": "all", "shrink": 10 if self.baseline else 0, "damping": 0.5}

    def _edges_given(
        self, ratings: Ratings, biases: Biases | None, nodes: Integers | None
    ) -> tuple[Edges, ...]:
        everyone = np.arange(len(ratings.users))
        users = everyone if nodes is None else nodes
        correlation = "pearson-baseline" if biases else "pearson"
        similarity = SIMILARITIES["full-cosine" if ratings.scale.implicit else correlation]
        legs, inferred = direct_and_inferred(
            self._comparable(ratings, biases, similarity),
            Formula(similarity.formula),
            similarity.lanes,
            self._shaping(negative=self.negative),
            self._stated(ratings),
            limit(settled(self.keep)),
            MERGES.index(self.paths),
            self.max_depth,
            users,
        )
        direct, far = _columns(legs, everyone), _columns(inferred, users)
        asked = np.isin(direct["source"], users)
        columns = {key: np.concatenate((direct[key][asked], far[key])) for key in direct}
        sources, targets = columns.pop("source").astype(np.uint32), columns.pop("target")
        return (Edges(TRUSTS, sources, targets, columns | {"mean": ratings.user_bases[targets]}),)

    def _comparable(
        self, ratings: Ratings, biases: Biases | None, similarity: Similarity
    ) -> Vectors:
        """Every user's ratings, to be compared with those of the most active `candidates`."""
        if self.sources == "stated":
            return self._vectors(_no_rows(0), len(ratings.users))
        vectors = self._user_vectors(ratings, centred_values(ratings, "user", similarity, biases))
        if limit(self.candidates) >= len(ratings.users):
            return vectors
        active = np.zeros(len(ratings.users), bool)
        active[np.argsort(-ratings.user_counts, kind="stable")[: limit(self.candidates)]] = True
        return vectors._replace(
            columns=only_entries(vectors.columns, active[vectors.columns.indices])
        )

    def _first_edges(self, ratings: Ratings, users: Integers) -> Edges:
        alike = super()._first_edges(ratings, users)
        direct: dict[str, Any] = {
            "confidence": np.ones(len(alike)),
            "hops": np.ones(len(alike), np.uint32),
        }
        return Edges(TRUSTS, alike.targets, alike.sources, alike.properties | direct)

    def _stated(self, ratings: Ratings) -> Sparse:
        if ratings.trust is None or self.sources == "ratings":
            return _no_rows(len(ratings.users))
        stated = ratings.trust.including(ratings.users, ratings.users).seen
        return stated._replace(values=stated.values / (np.abs(stated.values).max() or 1.0))


def _no_rows(size: int) -> Sparse:
    return Sparse(np.zeros(size + 1, np.int64), np.zeros(0, np.uint32), np.zeros(0))


def _columns(found: Trusted, owners: Integers) -> dict[str, Any]:
    lists = found.lists
    others, _, overlaps = lists.packed_entries()
    values: dict[str, Any] = {
        "weight": found.trust,
        "confidence": found.confidence,
        "hops": found.hops,
    }
    ends = {"source": np.repeat(owners, lists.sizes), "target": others, "overlap": overlaps}
    return ends | {key: lists.packed(slots) for key, slots in values.items()}
