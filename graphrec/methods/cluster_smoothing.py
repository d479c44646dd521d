"""Cluster-based smoothing."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from graphrec.core.edges import DEVIATES, IN_CLUSTER, MAX_CLUSTERS, SIMILAR_USER, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Rule, Scoring
from graphrec.kernels.arrays import Integers
from graphrec.kernels.clusters import Smoothing, cluster_deviations, k_means, smoothed_neighbours
from graphrec.kernels.selection import check_edge_count
from graphrec.kernels.similarities import SIMILARITIES
from graphrec.methods.biases import Biases, FromBaseline
from graphrec.methods.centring import centred_values
from graphrec.methods.lists import cluster_edges, listed_edges
from graphrec.methods.parameters import (
    FLAG,
    FRACTION,
    NOT_NEGATIVE,
    Auto,
    limit,
    parameter,
    settled,
    whole,
)


@dataclass(frozen=True, kw_only=True)
class ClusterSmoothing(FromBaseline):
    """A neighbour's cluster fills in the ratings that they lack.

    prediction = baseline + sum d w x / (sum d |w| + damping) over your neighbours. For a real
    rating x is its deviation from the neighbour's baseline and d is 1 - lambda; for a missing one
    x is their cluster's deviation and d is lambda (Xue et al., 2005).

    Args:
        clusters: How many clusters of users.
        lambda_: The weight of a smoothed rating. A real one has 1 - lambda.
        prior: Imaginary cluster members at each item's overall deviation.
        keep: Edges stored per user.
        damping: Added to the denominator, so that thin evidence stays near the baseline.
        baseline: Whether a baseline is mean + user bias + item bias, or, as in the paper, the
            user's mean. By default the first, unless `damping` is stated.

    `graphrec methods cluster-smoothing` lists the rest.

    Example:
        >>> model = graphrec.ClusterSmoothing(clusters=3).fit("ratings.csv")
        >>> model.edges_of("IN_CLUSTER")["target"].nunique()
        3
    """

    name: ClassVar[str] = "cluster-smoothing"
    rule: ClassVar[Rule] = "smoothed"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (SIMILAR_USER, IN_CLUSTER, DEVIATES)
    unused: ClassVar[tuple[str, ...]] = ("k",)

    clusters: int = parameter(20, whole(1, MAX_CLUSTERS), "How many clusters of users")
    lambda_: float | Auto = parameter(
        "auto",
        FRACTION.or_word("auto"),
        "What a smoothed rating counts for; a real one counts 1 - lambda",
    )
    preselect: float = parameter(
        1.0, FRACTION, "The nearest clusters, up to this share of users, give candidates"
    )
    prior: float = parameter(
        30.0, NOT_NEGATIVE, "Imaginary cluster members at each item's overall deviation"
    )
    seed: int = parameter(0, whole(0), "Seeds the clustering")
    negative: bool = parameter(False, FLAG, "Keep negative weights too, chosen by absolute value")

    def scoring(self) -> Scoring:
        return replace(super().scoring(), smoothed_weight=settled(self.lambda_))

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        if self.baseline:
            return {"keep": 150, "shrink": 50, "damping": 0.5, "lambda_": 0.02}
        return {"keep": 100, "shrink": 25, "damping": 0.5, "lambda_": 0.1}

    def _needs_ratings(self) -> str:
        return self.name

    def _edges_given(
        self, ratings: Ratings, biases: Biases | None, nodes: Integers | None
    ) -> tuple[Edges, ...]:
        users = np.arange(len(ratings.users)) if nodes is None else nodes
        active, items = np.flatnonzero(ratings.user_counts), len(ratings.items)
        clusters = min(self.clusters, len(active))
        check_edge_count(clusters * items, "fewer clusters")
        similarity = SIMILARITIES["pearson-baseline" if biases else "pearson"]
        centred = ratings.by_user._replace(
            values=centred_values(ratings, "user", similarity, biases)
        )
        members = k_means(centred, items, clusters, self.seed)
        deviations = cluster_deviations(centred, members, items, clusters, self.prior)
        job = Smoothing(
            centred,
            self._user_vectors(ratings, centred.values),
            members,
            deviations,
            settled(self.lambda_),
            max(1.0, round(self.preselect * len(active), 9)),
            self._shaping(negative=self.negative),
            limit(settled(self.keep)),
        )
        deviates = cluster_edges(ratings, deviations)
        if biases:
            deviates.properties["bias"] = biases.items[deviates.targets]
        return (
            listed_edges(SIMILAR_USER, smoothed_neighbours(job, users), nodes, ratings),
            Edges(IN_CLUSTER, active.astype(np.uint32), members[active].astype(np.uint32), {}),
            deviates,
        )
