"""Questions along predictability paths.

The database searches one length at a time, and is asked for the next only if the answer needs it.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, ClassVar, NamedTuple

import pandas as pd

from graphrec.core.edges import PREDICTS
from graphrec.core.scoring import EVERY
from graphrec.questions.base import Asker, Scored, Sums
from graphrec.questions.neighbours import neighbour_frame
from graphrec.questions.terms import Hop, Term, formula, number
from graphrec.questions.users import UserQuestions
from graphrec.scoring.answers import on_grid
from graphrec.store.library import Query


class Layer(NamedTuple):
    """The users whose shortest paths have one length."""

    users: frozenset[str]
    share: float  # What one such path counts for in a score.


class Rater(NamedTuple):
    id: str
    rating: float
    paths: float
    weight: float  # What the paths count for together.
    carried: float  # The rating's value at the asker, in a sum over the paths weighted likewise.


@dataclass(frozen=True)
class PathQuestions(UserQuestions):
    _known_layers: dict[str, list[Layer]] = field(default_factory=dict)

    _ROUTE_COLUMNS: ClassVar[list[str]] = ["hops", "weight", "s", "t", "path"]

    def _layers(self, asker: Asker) -> Iterator[Layer]:
        layers = self._known_layers.setdefault(asker.id, [])
        for depth in range(self.record.scoring.max_depth):
            if depth == len(layers):
                nearer = {asker.id}.union(*(layer.users for layer in layers))
                ((users, counts),) = self._ask(Query("path_layer", hops=depth + 1), user=asker.id)
                paths = {
                    user: n
                    for user, n in zip(users or (), counts or (), strict=True)
                    if user not in nearer
                }
                layers.append(Layer(frozenset(paths), 0.5**depth / (sum(paths.values()) or 1)))
            if not layers[depth].users:
                return
            yield layers[depth]

    def parameters(self, asker: Asker, n: int = 1) -> dict[str, Any]:
        first = next(self._layers(asker), Layer(frozenset(), 0.0))
        return super().parameters(asker, n) | {"share": first.share}

    def _best(self, asker: Asker, n: int, shown: int) -> Scored:
        scoring = self.record.scoring
        if scoring.rank == "frequency":
            return super()._best(asker, n, shown)
        by_evidence = scoring.rank == "evidence"
        name = "path_recommend" if by_evidence else "path_recommend_by_prediction"
        scores: dict[str, float] = {}
        users = 0
        for hops, layer in enumerate(self._layers(asker), 1):
            users += len(layer.users)
            enough = by_evidence and users >= scoring.enough_users
            # Going further needs every item met so far. If this may be the last, the best will do.
            for count in (n + len(scores), EVERY) if enough and n < EVERY else (EVERY,):
                found = (
                    dict(self._list(Query(name, hops=hops), asker, count, share=layer.share))
                    | scores
                )
                if enough and sum(on_grid(score) > 0 for score in found.values()) >= shown:
                    return _ranked(found)[:n]
            scores = found
        return _ranked(scores)[:n]

    def _nearest_raters(self, asker: Asker, item: str, predicting: bool) -> tuple[int, list[Rater]]:
        """How far they are, and those who count in a prediction or else in a list's score."""
        scoring = self.record.scoring
        k, weighted = (scoring.k, scoring.weighted_paths) if predicting else (EVERY, False)
        for hops in range(1, scoring.max_depth + 1):
            query = Query("path_predict", hops=hops)
            if rows := self._ask(query, user=asker.id, item=item, k=k, weighted=weighted):
                return hops, [Rater(*row[:5]) for row in rows]
        return 0, []

    def _sums(self, asker: Asker, item: str) -> Sums:
        _, raters = self._nearest_raters(asker, item, predicting=True)
        weight = sum(rater.weight for rater in raters)
        total = sum(rater.carried for rater in raters) - weight * self._base(asker)
        return Sums(total, weight, round(sum(rater.paths for rater in raters)))

    def _score_terms(self, asker: Asker, item: str) -> list[Term]:
        hops, raters = self._nearest_raters(asker, item, predicting=False)
        terms = self._path_terms(asker, hops, raters, self.record.scale.pivot, weighted=False)
        if self.record.scoring.rank == "frequency":
            return [term._replace(contribution=1.0) for term in terms if hops == 1]
        share = list(islice(self._layers(asker), hops))[-1].share if raters else 0.0
        return [term._replace(contribution=share * term.contribution) for term in terms]

    def _deviation_terms(self, asker: Asker, item: str) -> list[Term]:
        hops, raters = self._nearest_raters(asker, item, predicting=True)
        return self._path_terms(
            asker, hops, raters, self._base(asker), self.record.scoring.weighted_paths
        )

    def _path_terms(
        self, asker: Asker, hops: int, raters: list[Rater], zero: float, weighted: bool
    ) -> list[Term]:
        """value - zero for each shortest path, strongest first."""
        ratings = {rater.id: rater.rating for rater in raters}
        terms = []
        for users, edges in self._routes(asker.id, list(ratings), longest=hops) if raters else ():
            value = rating = ratings[users[-1]]
            steps = [f"{users[-1]} rated it {number(rating)}"]
            for near, edge in reversed(list(zip(["you", *users[1:]], edges, strict=False))):
                value = edge["s"] * value + edge["t"]
                steps.append(f"{near} ({formula(edge['s'], edge['t'])}) = {number(value)}")
            weight = math.prod(edge["weight"] for edge in edges)
            terms.append(
                Term(
                    (weight if weighted else 1.0) * (value - zero),
                    " -> ".join(steps),
                    users[-1],
                    hops,
                    rating,
                    weight,
                    value,
                    (*map(_hop, users[1:], edges), self._rated(rating)),
                )
            )
        terms.sort(key=lambda term: (-term.weight, term.explanation))
        if unlisted := round(sum(rater.paths for rater in raters)) - len(terms):
            whole = sum(rater.carried - rater.weight * zero for rater in raters)
            terms.append(
                Term(whole - sum(term.contribution for term in terms), f"{unlisted:,} more paths")
            )
        return terms

    def similar(self, node: str, n: int) -> pd.DataFrame:
        self.require_user(node)
        rows = self._ask("predictors", user=node, n=n)
        return neighbour_frame(rows, ["user", "weight", "overlap", "s", "t", "error"])

    def _describe_route(self, users: list[str], edges: list[Mapping[str, Any]]) -> tuple[Any, ...]:
        s, t, steps = 1.0, 0.0, []
        for near, edge in zip(users, edges, strict=False):
            s, t = s * edge["s"], s * edge["t"] + t
            steps.append(f"{near} ({formula(edge['s'], edge['t'])})")
        weight = math.prod(edge["weight"] for edge in edges)
        return len(edges), weight, s, t, " -> ".join([users[-1], *reversed(steps)])


def _hop(other: str, edge: Mapping[str, Any]) -> Hop:
    label = f"s={number(edge['s'])} t={number(edge['t'])}"
    return Hop(PREDICTS.name, label, False, "user", other)


def _ranked(scores: dict[str, float]) -> Scored:
    return sorted(scores.items(), key=lambda scored: (-on_grid(scored[1]), scored[0]))
