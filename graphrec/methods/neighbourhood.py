"""What user-knn and item-knn share: one recipe, with the axes swapped."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from graphrec.core.edges import Edges
from graphrec.core.ratings import Ratings
from graphrec.errors import UsageError
from graphrec.kernels.arrays import Integers, row_numbers
from graphrec.kernels.neighbours import most_similar
from graphrec.kernels.similarities import (
    DEFAULT_VOTE,
    MSD_THRESHOLD,
    SIMILARITIES,
    WEIGHTED_PEARSON,
    Formula,
    Similarity,
)
from graphrec.methods.biases import Biases, FromBaseline
from graphrec.methods.centring import centred_values
from graphrec.methods.lists import listed_edges
from graphrec.methods.parameters import (
    FLAG,
    NUMBER,
    POSITIVE,
    Off,
    choice,
    limit,
    parameter,
    settled,
    whole,
)


@dataclass(frozen=True, kw_only=True)
class Neighbourhood(FromBaseline):
    """Edges between the most similar nodes.

    A weight is amplified, then shrunk, then cut to `keep`. A node is not its own neighbour,
    and a weight of 0 or with a zero denominator makes no edge.
    """

    explicit_similarity: ClassVar[str]  # The default on explicit ratings.

    similarity: str = parameter(
        "auto", choice(*SIMILARITIES).or_word("auto"), "How nodes are compared"
    )
    negative: bool = parameter(False, FLAG, "Keep negative weights too, chosen by absolute value")
    amplify: float = parameter(
        1.0, POSITIVE, "Case amplification: the power that weights are raised to"
    )
    iuf: bool = parameter(False, FLAG, "Inverse user frequency: rarely rated items count for more")
    max_msd: float | Off = parameter(
        "off", POSITIVE.or_word("off"), "With msd: only pairs under it, weighted 1 - msd / max_msd"
    )
    default_vote: float | Off = parameter(
        "off",
        NUMBER.or_word("off"),
        "With pearson: the rating assumed where only one of a pair has one",
    )
    extra_items: int = parameter(
        0,
        whole(0),
        "With default_vote: how many more items both users are assumed to have rated so",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        needs = {
            "max_msd": (self.max_msd != "off", ("msd",)),
            "default_vote": (self.default_vote != "off", ("pearson",)),
            "iuf": (self.iuf, ("pearson", "cosine", "full-cosine")),
        }
        for name, (used, similarities) in needs.items():
            if used and self.similarity not in (*similarities, "auto"):
                raise UsageError(
                    f"{self.name}: {name} needs similarity={' or '.join(similarities)}."
                )
        if self.extra_items and self.default_vote == "off":
            raise UsageError(f"{self.name}: extra_items needs a default_vote.")
        if self.iuf and self.default_vote != "off":
            raise UsageError(f"{self.name}: use iuf or default_vote, not both.")

    def _similarity_for(self, ratings: Ratings) -> str:
        if self.similarity != "auto":
            return self.similarity
        if self.max_msd != "off":
            return "msd"
        if self.default_vote != "off" or (self.iuf and not ratings.scale.implicit):
            return "pearson"
        return "full-cosine" if ratings.scale.implicit else self.explicit_similarity

    def _shrink_for(self, similarity: str, shared_only: float) -> float:
        """Whole-vector similarities already count a small overlap against a pair."""
        return shared_only if SIMILARITIES[similarity].lanes > 2 else 0.0

    def _needs_ratings(self) -> str | None:
        centred = SIMILARITIES[self.similarity].centre and self.default_vote == "off"
        return f"similarity={self.similarity}" if centred else super()._needs_ratings()

    def _neighbours(
        self, ratings: Ratings, biases: Biases | None, nodes: Integers | None, owner_is_source: bool
    ) -> Edges:
        """The edges that `nodes` keep."""
        of_users, rated = self.rule == "user", ratings.by_user
        similarity = SIMILARITIES[self.similarity]
        values, feature_weights = centred_values(ratings, self.rule, similarity, biases), None
        if self.default_vote != "off":
            similarity, values = Similarity(DEFAULT_VOTE, 2), rated.values - self.default_vote
        elif self.max_msd != "off":
            similarity = similarity._replace(formula=MSD_THRESHOLD)
        elif self.iuf:
            counts = ratings.item_counts, ratings.user_counts
            features, compared = counts if of_users else counts[::-1]
            rarity = np.log(np.count_nonzero(compared) / np.maximum(features, 1))
            if self.similarity == "pearson":
                similarity, feature_weights = Similarity(WEIGHTED_PEARSON, 8), rarity
            else:
                values = values * rarity[rated.indices if of_users else row_numbers(rated.starts)]
        max_msd = 0.0 if self.max_msd == "off" else self.max_msd
        lists = most_similar(
            self._user_vectors(ratings, values, feature_weights)
            if of_users
            else self._vectors(rated._replace(values=values), len(ratings.items), feature_weights),
            similarity,
            Formula(similarity.formula, max_msd, float(self.extra_items)),
            self._shaping(self.amplify, self.negative),
            limit(settled(self.keep)),
            owner_is_source,
            nodes,
        )
        return listed_edges(self.edge_types[0], lists, nodes, ratings, owner_is_source)
