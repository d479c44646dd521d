"""The default for predicted ratings: several kinds of evidence, mixed by learned weights."""

from dataclasses import Field, dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from graphrec.core.edges import CHOSE, DEVIATES, SIMILAR_ITEM, TRUSTS, Edges, EdgeType
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import MAX_DEPTH, Purpose, Rule, Scoring
from graphrec.core.times import NO_TIME, is_clock_time
from graphrec.kernels.arrays import Floats, Integers
from graphrec.kernels.neighbours import most_similar
from graphrec.kernels.similarities import SIMILARITIES, Formula
from graphrec.methods.base import Method
from graphrec.methods.baseline_knn import default_ridge, fit_slopes_and_offsets
from graphrec.methods.biases import USER_RIDGE, Biases, fit_biases, with_levels
from graphrec.methods.item_ridge import check_candidates
from graphrec.methods.lists import cluster_edges, listed_edges, strongest_per_target
from graphrec.methods.parameters import (
    FLAG,
    POSITIVE,
    Auto,
    Parser,
    limit,
    parameter,
    settled,
    whole,
)
from graphrec.methods.trust import Trust
from graphrec.methods.validation import WANTED, held_out, of_some_items, of_some_users
from graphrec.recommend.model import Model
from graphrec.rules.habits import WINDOWS
from graphrec.rules.rating_blend import IN_A_SITTING, RatingBlendKernel
from graphrec.rules.users import hop_name

_EDGES_PER_RATING = 4  # An item with few ratings keeps few edges.
_TRUSTED_CANDIDATES = 5000  # The strongest edges lead to active users anyway.
# The weights where there is too little data to learn them, and what learning pulls them towards.
_PRIOR = {
    "user bias": 1.0,
    "choice of items": 0.2,
    "item bias": 0.9,
    "consensus": 0.5,
    "popularity": 0.1,
    "taste for popularity": 0.5,
    "similar items": 0.7,
    "slopes": 0.1,
    "offsets": 0.4,
    hop_name(1): 0.4,
}
_PRIOR_OF_A_WINDOW, _PRIOR_SPREAD = 0.25, 0.3
# Edges between users are built only if they take this share off the held-out squared error.
_LEAST_GAIN = 0.0005


class _Examples(NamedTuple):
    """For held-out ratings: each less the overall mean, and what `RatingBlendKernel.parts` gives."""

    truths: Floats
    parts: dict[str, Floats]
    sittings: Floats


@dataclass(frozen=True, kw_only=True)
class RatingBlend(Method):
    """The best predicted ratings: biases, similar items, trusted users and recent ratings, mixed.

    A prediction is the overall mean plus a weighted sum of parts. The weights are learned on
    held-out ratings at each build, and edges between users are built only if they help there.

    Args:
        keep: The most edges stored per item.
        k: The most item neighbours used in one prediction.
        keep_users: Edges stored per user. 0 builds none.
        max_depth: The longest path along which trust is inferred.
        times: Whether the user's ratings at about the same time count.
        ridge: Pulls the item edges' fitted slopes towards 0.
        offset_ridge: Pulls their fitted offsets towards 0.

    `graphrec methods rating-blend` lists the rest.

    Example:
        >>> model = graphrec.RatingBlend().fit("ratings.csv")
        >>> model.predict([("Ann", "red-horizon")])["source"].item()
        'model'
    """

    name: ClassVar[str] = "rating-blend"
    rule: ClassVar[Rule] = "rating-blend"
    purpose: ClassVar[Purpose] = "ratings"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (SIMILAR_ITEM, TRUSTS, DEVIATES, CHOSE)
    reads: ClassVar[frozenset[str]] = frozenset({"times", "trust"})

    keep_users: int = parameter(60, whole(0), "Edges stored per user, if they help")
    max_depth: int = parameter(
        2, whole(1, MAX_DEPTH), "The longest path along which trust is inferred, if it helps"
    )
    times: bool = parameter(True, FLAG, "Use the user's other ratings at about the same time")
    ridge: float | Auto = parameter(
        "auto", POSITIVE.or_word("auto"), "Pulls the fitted slopes towards 0"
    )
    offset_ridge: float = parameter(4.0, POSITIVE, "Pulls the fitted offsets towards 0")
    weights: dict[str, float] = field(
        default_factory=dict, hash=False, metadata={"parser": Parser(dict, "weights by name")}
    )

    @classmethod
    def declared(cls) -> dict[str, Field[Any]]:
        """The weights are learned, not stated."""
        return {name: found for name, found in super().declared().items() if name != "weights"}

    def scoring(self) -> Scoring:
        depth = sum(hop_name(hops + 1) in self.weights for hops in range(MAX_DEPTH))
        return replace(
            super().scoring(),
            baseline=True,
            user_ridge=USER_RIDGE,
            max_depth=depth,
            learned=self.weights,
        )

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        return {"keep": 100, "k": 50, "shrink": 0, "damping": 0.25, "ridge": default_ridge(ratings)}

    def _needs_ratings(self) -> str:
        return self.name

    def rescored(self, model: Model) -> Model:
        return Method.rescored(replace(self, weights=model.scoring.learned), model)

    def learned_from(self, ratings: Ratings) -> Self:
        method = self.for_data(ratings)
        if method.weights:
            return method
        depth = self.max_depth if self.keep_users else 0
        prior = {name: weight for name, weight in _PRIOR.items() if name != hop_name(1)}
        prior |= {hop_name(hop + 1): _PRIOR[hop_name(1)] * 0.25**hop for hop in range(depth)}
        examples = replace(method, weights=prior)._examples(ratings)
        weights, error = _fitted(examples.parts, examples.truths, prior)
        for hops in range(depth, 0, -1) if len(examples.truths) else ():
            del prior[hop_name(hops)]
            fewer, error_without = _fitted(examples.parts, examples.truths, prior)
            # Stated trust serves users with no ratings, who have none to hold out.
            if ratings.trust or error_without > error * (1 + _LEAST_GAIN):
                break
            weights = fewer
        if self.times and ratings.times is not None and is_clock_time(ratings.times).any():
            weights |= _timed_weights(examples, weights)
        return replace(method, weights=weights)

    def _examples(self, ratings: Ratings) -> _Examples:
        """On large data only some users' ratings of some items are held out, so few need edges."""
        share, found = np.sqrt(10 * WANTED / len(ratings)), []
        eligible = of_some_users(ratings, share) & of_some_items(ratings, share)
        for training, users, items, values, times in held_out(ratings, eligible):
            asked = (np.unique(numbers).astype(np.int64) for numbers in (items, users))
            edge_sets = {edges.type.name: edges for edges in self._edges_of(training, *asked)}
            rule = RatingBlendKernel(training, edge_sets, self.scoring(), training.scale)
            parts, _ = rule.untimed_parts(users, items)
            times = np.full(len(users), NO_TIME) if times is None else times
            recent, sittings = rule.habits.recent(users, times)
            found.append(_Examples(values - training.scale.mean, parts | recent, sittings))

        def joined(pieces: list[Floats]) -> Floats:
            return np.concatenate([np.zeros(0), *pieces])

        return _Examples(
            joined([fold.truths for fold in found]),
            {
                name: joined([fold.parts[name] for fold in found])
                for name in (*self.weights, *WINDOWS)
            },
            joined([fold.sittings for fold in found]),
        )

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        if nodes is None:
            return self._edges_of(ratings, None, None)
        # Each user goes with one item, so that blocks of items share out the users too.
        partners = np.arange(len(ratings.users)) * len(ratings.items) // len(ratings.users)
        return self._edges_of(ratings, nodes, np.flatnonzero(np.isin(partners, nodes)))

    def _edges_of(
        self, ratings: Ratings, items: Integers | None, users: Integers | None
    ) -> tuple[Edges, ...]:
        biases, depth = fit_biases(ratings), self.scoring().max_depth
        trust = Trust(
            baseline=True,
            keep=max(self.keep_users, 1),
            shrink=25,
            candidates=_TRUSTED_CANDIDATES,
            min_overlap=self.min_overlap,
            max_depth=max(depth, 1),
            hub=self.hub,
        )
        (trusts,) = trust._edges_given(ratings, biases, users if depth else np.zeros(0, np.int64))
        return (
            self._item_edges(ratings, biases, items),
            with_levels(trusts, ratings, biases),
            cluster_edges(ratings, biases.items[:, None]),
            cluster_edges(ratings, ratings.item_counts[:, None].astype(float), CHOSE),
        )

    def _item_edges(self, ratings: Ratings, biases: Biases, items: Integers | None) -> Edges:
        """Two items are alike if the same users chose them, and the more so if those users'
        residuals agree: the squared cosine of whole vectors of 1 + standardised residual."""
        keep, cosine = limit(settled(self.keep)), SIMILARITIES["full-cosine"]
        check_candidates(self.name, 2 * keep, ratings)
        residuals, size = biases.residuals(ratings), len(ratings.items)
        spread = max(float(residuals.std()), 1e-6 * (ratings.scale.high - ratings.scale.low))
        chosen = self._vectors(ratings.by_user._replace(values=1 + residuals / spread), size)
        shaping = self._shaping(amplify=2.0)
        lists = most_similar(chosen, cosine, Formula(cosine.formula), shaping, keep, False, items)
        edges = listed_edges(SIMILAR_ITEM, lists, items, ratings)
        edges = strongest_per_target(edges, _EDGES_PER_RATING * ratings.item_counts)
        rows, columns = (
            side._replace(values=(side.values - 1.0) * spread)
            for side in (chosen.rows, chosen.columns)
        )
        vectors = chosen._replace(rows=rows, columns=columns)
        fit_slopes_and_offsets(
            edges, vectors, limit(settled(self.k)), settled(self.ridge), self.offset_ridge
        )
        return edges


def _fitted(
    parts: dict[str, Floats], truths: Floats, prior: dict[str, float]
) -> tuple[dict[str, float], float]:
    """The least squares weights of the parts that `prior` names, none negative, and their error."""
    from scipy.optimize import nnls

    if not len(truths):
        return dict(prior), 0.0
    columns = np.column_stack([parts[name] for name in prior])
    pull = (float(np.mean(truths**2)) or 1.0) ** 0.5 / _PRIOR_SPREAD
    weights, _ = nnls(
        np.vstack([columns, pull * np.eye(len(prior))]),
        np.concatenate([truths, pull * np.array(list(prior.values()))]),
    )
    error = float(np.sum((truths - columns @ weights) ** 2))
    return dict(zip(prior, weights.round(4).tolist(), strict=True)), error


def _timed_weights(examples: _Examples, weights: dict[str, float]) -> dict[str, float]:
    """The windows' weights, and what the others move towards in the middle of a sitting."""
    truths, parts, sittings = examples
    untimed = sum(weight * parts[name] for name, weight in weights.items())
    columns = {IN_A_SITTING + name: sittings * parts[name] for name in weights}
    prior = {IN_A_SITTING + name: weight for name, weight in weights.items()}
    prior |= dict.fromkeys(WINDOWS, _PRIOR_OF_A_WINDOW)
    return _fitted(columns | parts, truths - (1 - sittings) * untimed, prior)[0]
