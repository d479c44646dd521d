"""Horting and predictability."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from graphrec.core.edges import HORTS, PREDICTS, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import MAX_DEPTH, Rule, Scoring
from graphrec.kernels.arrays import Indices, Integers
from graphrec.kernels.transforms import TRANSFORMS, Fitting, Transformed, horts_and_predictors
from graphrec.methods.base import Method
from graphrec.methods.parameters import (
    COUNT_OR_ALL,
    FLAG,
    FRACTION,
    NOT_NEGATIVE,
    POSITIVE,
    All,
    Auto,
    choice,
    limit,
    parameter,
    settled,
    whole,
)

# With more distinct ratings than this, the scale counts as continuous.
_MOST_LEVELS = 101


@dataclass(frozen=True, kw_only=True)
class Predictability(Method):
    """Ratings travel along paths of users, each edge translating them: s * r + t.

    You hort a user who rated min(hort_fraction x your ratings, hort_count) of your items. They
    predict you if a line carries their ratings to yours with a mean error under beta.
    prediction = mean(you) + sum w (value - mean(you)) / (sum w + damping),
    over all shortest paths from the item's nearest raters (Aggarwal et al., 1999). w is the
    product of a path's weights or, as in the paper, 1.
    """

    name: ClassVar[str] = "predictability"
    rule: ClassVar[Rule] = "path"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (PREDICTS, HORTS)

    transform: str = parameter("shift", choice(*TRANSFORMS), "How s and t are fitted")
    hort_fraction: float = parameter(
        0.1, FRACTION, "F: sharing this part of your items is enough to hort"
    )
    hort_count: int = parameter(20, whole(1), "G: sharing this many items is enough to hort")
    beta: float | Auto = parameter(
        "auto", POSITIVE.or_word("auto"), "A transform predicts if its mean error is under this"
    )
    ridge: float | Auto = parameter(
        "auto",
        NOT_NEGATIVE.or_word("auto"),
        "With transform=linear: how hard s is pulled towards 1",
    )
    weighted: bool | Auto = parameter(
        "auto",
        FLAG.or_word("auto"),
        "In a prediction a path counts as the product of its weights, not as 1",
    )
    max_depth: int = parameter(3, whole(1, MAX_DEPTH), "The longest path followed")
    enough_users: int | All = parameter(
        50, COUNT_OR_ALL, "A list that this many nearer users can fill looks no further"
    )

    def scoring(self) -> Scoring:
        return replace(
            super().scoring(),
            max_depth=self.max_depth,
            weighted_paths=settled(self.weighted),
            enough_users=limit(self.enough_users),
        )

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        star = (ratings.scale.high - ratings.scale.low) / 4 or 1.0
        # A stated damping is in units of whole paths, as in the paper's plain mean.
        weighted = self.damping == "auto" if self.weighted == "auto" else self.weighted
        return {
            "keep": 150,
            "k": "all",
            "shrink": 25,
            "weighted": weighted,
            "damping": 0.3 if weighted else 4,
            "beta": star,
            "ridge": 100 * star**2,
        }

    def _needs_ratings(self) -> str:
        return self.name

    def _first_edges(self, ratings: Ratings, users: Integers) -> Edges:
        lenient = replace(self, transform="shift", min_overlap=1, hort_fraction=0.0)
        return lenient._recipe(ratings, users)[0]

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        users = np.arange(len(ratings.users)) if nodes is None else nodes
        fitting = Fitting(
            transform=TRANSFORMS.index(self.transform),
            hort_fraction=self.hort_fraction,
            hort_count=float(self.hort_count),
            min_overlap=float(self.min_overlap),
            beta=settled(self.beta),
            shrink=settled(self.shrink),
            ridge=settled(self.ridge),
            step=_rating_step(ratings) if self.transform == "integer" else 1.0,
            span=float(ratings.scale.high - ratings.scale.low),
            keep=limit(settled(self.keep)),
        )
        vectors = self._user_vectors(ratings, ratings.by_user.values)
        horts, predictors = horts_and_predictors(vectors, fitting, users)
        predicted, predicting, predicts_properties = _unpack(predictors, users)
        horting, horted, horts_properties = _unpack(horts, users)
        del horts_properties["weight"]
        return (
            Edges(PREDICTS, predicting, predicted, predicts_properties),
            Edges(HORTS, horting, horted, horts_properties),
        )


def _rating_step(ratings: Ratings) -> float:
    levels = np.unique(ratings.by_user.values)
    return round(float(np.diff(levels).min()), 12) if 1 < len(levels) <= _MOST_LEVELS else 1.0


def _unpack(found: Transformed, users: Integers) -> tuple[Indices, Indices, dict[str, Any]]:
    lists = found.lists
    others, weights, overlaps = lists.packed_entries()
    s, t, error = (lists.packed(column) for column in found[1:])
    properties = {"weight": weights, "overlap": overlaps, "s": s, "t": t, "error": error}
    return np.repeat(users, lists.sizes).astype(np.uint32), others, properties
