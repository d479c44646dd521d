"""Horting and predictability."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from graphrec.core.edges import HORTS, PREDICTS, Edges, EdgeType, joined
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import MAX_DEPTH, Rule, Scoring
from graphrec.kernels.arrays import Integers, Sparse, starts_of
from graphrec.kernels.horting import Lines, horts_and_predictors, lines_between, overlaps_to_hort
from graphrec.kernels.neighbours import most_similar
from graphrec.kernels.overlap import Vectors
from graphrec.kernels.selection import Shortlists
from graphrec.kernels.similarities import SIMILARITIES, Formula
from graphrec.kernels.transforms import LINE, TRANSFORMS, Fitting
from graphrec.methods.biases import Biases
from graphrec.methods.centring import centred_values
from graphrec.methods.hop_trust import FollowsPaths
from graphrec.methods.lists import listed_edges, strongest_per_target
from graphrec.methods.parameters import (
    COUNT_OR_ALL,
    FLAG,
    FRACTION,
    NOT_NEGATIVE,
    POSITIVE,
    All,
    Auto,
    Off,
    choice,
    limit,
    parameter,
    settled,
    whole,
)

# With more distinct ratings than this, the scale counts as continuous.
_MOST_LEVELS = 101
# A user's lines can be tested against chance if they share so many items with so many candidates.
_TESTABLE_OVERLAP, _TESTABLE_OTHERS = 5, 20
# A line through one or two ratings has almost no error, and says little beyond the baseline.
_UNTESTED_SHRINK = 10


@dataclass(frozen=True, kw_only=True)
class Predictability(FollowsPaths):
    """Ratings travel along paths of users, each edge translating them: s * r + t.

    You hort a user who rated min(hort_fraction x your ratings, hort_count) of your items. They
    predict you if a line carries their ratings to yours with a mean error under beta, and does
    so better than chance.
    prediction = baseline + sum w (value - baseline) / (sum w + damping),
    over all shortest paths from the item's nearest raters (Aggarwal et al., 1999). w is the
    product of a path's weights, times `hop_trust`; in the paper it is 1.

    Args:
        transform: How s and t are fitted: "shift", "signed", "integer" or "linear".
        beta: The mean absolute error that a line must stay under.
        min_evidence: By how many standard deviations a line must beat shuffled ratings. "off"
            chooses edges by their error alone, and is the default with no baseline.
        max_depth: The longest path followed.
        hop_trust: What a path of 1, 2, ... edges counts for in a prediction, such as "1+0.3". By
            default it is learned on held-out ratings.
        keep: Edges of each type stored per user.
        damping: Added to the denominator, so that thin evidence stays near the baseline.
        baseline: Whether the baseline is mean + user bias + item bias, or the user's mean. By
            default the first, unless `damping` is stated.

    `graphrec methods predictability` lists the rest.

    Example:
        Ann shares no film with anyone who saw The Long Noon, but a path reaches one of them.

        >>> method = graphrec.Predictability(transform="signed", min_overlap=4, beta=0.5, damping=0)
        >>> method.fit("ratings.csv").predict([("Ann", "the-long-noon")])["prediction"].item()
        3.0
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
    min_evidence: float | Off | Auto = parameter(
        "auto",
        NOT_NEGATIVE.or_word("off").or_word("auto"),
        "By how many standard deviations a line must beat shuffled ratings",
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
            weighted_paths=settled(self.weighted),
            enough_users=limit(self.enough_users),
        )

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        star = (ratings.scale.high - ratings.scale.low) / 4 or 1.0
        # A stated damping is in units of whole paths, as in the paper's plain mean.
        weighted = self.baseline or self.damping == "auto"
        weighted = weighted if self.weighted == "auto" else self.weighted
        keep, shrink, damping = (200, 150, 0.35) if self.baseline else (150, 25, 0.3)
        return {
            "keep": keep,
            "k": "all",
            "shrink": shrink,
            "weighted": weighted,
            "damping": damping if weighted else 4,
            "beta": 1.5 * star if self.baseline else star,
            "min_evidence": 1.5 if self.baseline else "off",
            "ridge": 100 * star**2,
        }

    def _needs_ratings(self) -> str:
        return self.name

    def _first_edges(self, ratings: Ratings, users: Integers) -> Edges:
        lenient = replace(
            self, transform="shift", min_overlap=1, hort_fraction=0.0, min_evidence="off"
        )
        return lenient._edges_given(ratings, None, users)[0]

    def _fitting(self, ratings: Ratings) -> Fitting:
        # Among so many users, the luckiest reaches about this much evidence by chance.
        luck = math.sqrt(2 * math.log(int(np.count_nonzero(ratings.user_counts)) or 1))
        return Fitting(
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
            contrarian_evidence=-math.inf if self.min_evidence == "off" else luck,
        )

    def _edges_given(
        self, ratings: Ratings, biases: Biases | None, nodes: Integers | None
    ) -> tuple[Edges, ...]:
        users = np.arange(len(ratings.users)) if nodes is None else nodes
        fitting, vectors = (
            self._fitting(ratings),
            self._user_vectors(ratings, ratings.by_user.values),
        )
        pieces = []
        if self.min_evidence != "off":
            agreements = self._best_agreements(ratings, biases, nodes)
            candidates = listed_edges(PREDICTS, agreements, nodes, ratings)
            ample = candidates.targets[candidates.properties["overlap"] >= _TESTABLE_OVERLAP]
            others = np.bincount(ample, minlength=len(ratings.users))
            testable = others >= min(_TESTABLE_OTHERS, fitting.keep)
            horts = _with_lines(candidates.only(testable[candidates.targets]), vectors, fitting)
            limits, predicts = (
                np.full(len(others), fitting.keep),
                self._better_than_chance(horts, fitting),
            )
            pieces.append([strongest_per_target(edges, limits) for edges in (predicts, horts)])
            users = users[~testable[users]]
        horted, predictors = horts_and_predictors(vectors, fitting, users)
        predicts = _unpacked(predictors, users)
        if self.baseline:
            n, weights = predicts.properties["overlap"], predicts.properties["weight"]
            predicts.properties["weight"] = (weights * n / (n + _UNTESTED_SHRINK)).round(12)
        pieces.append([predicts, _unpacked(horted, users)])
        predicts, horts = map(joined, zip(*pieces, strict=True))
        lines = {key: horts.properties[key] for key in HORTS.properties}
        return predicts, Edges(HORTS, horts.targets, horts.sources, lines)

    def _best_agreements(
        self, ratings: Ratings, biases: Biases | None, nodes: Integers | None
    ) -> Shortlists:
        """Those who deviate from the items' biases as each user does or, if s may be negative, as
        they do not."""
        similarity, either_sign = SIMILARITIES["pearson-baseline"], self.transform != "shift"
        return most_similar(
            self._user_vectors(ratings, centred_values(ratings, "user", similarity, biases)),
            similarity,
            Formula(similarity.formula),
            self._shaping(negative=either_sign),
            limit(settled(self.keep)) * (2 if either_sign else 1),
            False,
            nodes,
        )

    def _better_than_chance(self, edges: Edges, fitting: Fitting) -> Edges:
        """Of candidates weighted by their agreement, those whose lines pass every test."""
        line = edges.properties
        contrary, least = line["s"] < 0, settled(self.min_evidence)
        line = line | {"weight": np.where(contrary, -line["weight"], line["weight"])}
        needed = np.where(contrary, max(least, fitting.contrarian_evidence), least)
        passed = (
            (line["weight"] > 0) & (line["error"] < fitting.beta) & (line["evidence"] >= needed)
        )
        return replace(edges, properties=line).only(passed)


def _rating_step(ratings: Ratings) -> float:
    levels = np.unique(ratings.by_user.values)
    return round(float(np.diff(levels).min()), 12) if 1 < len(levels) <= _MOST_LEVELS else 1.0


def _with_lines(edges: Edges, vectors: Vectors, fitting: Fitting) -> Edges:
    """Of edges sorted by target, those whose target horts their source, each with its line."""
    counts = np.diff(vectors.rows.starts)
    edges = edges.only(
        edges.properties["overlap"] >= overlaps_to_hort(fitting, counts)[edges.targets]
    )
    starts = starts_of(np.bincount(edges.targets, minlength=len(counts)))
    lines = lines_between(
        vectors, fitting, Sparse(starts, edges.sources, edges.properties["overlap"].astype(float))
    )
    edges.properties.update(zip(LINE, lines, strict=True))
    return edges.only(~np.isnan(edges.properties["error"]))


def _unpacked(found: Lines, users: Integers) -> Edges:
    """An edge to each of `users` from everyone in their list."""
    lists = found.lists
    others, weights, overlaps = lists.packed_entries()
    lines: dict[str, Any] = dict(zip(LINE, map(lists.packed, found.lines), strict=True))
    owners = np.repeat(users, lists.sizes).astype(np.uint32)
    return Edges(PREDICTS, others, owners, {"weight": weights, "overlap": overlaps, **lines})
