"""The path rule: ratings travel along the shortest predictability paths, each edge translating them.

The database searches one length at a time, and is asked for the next only if the answer needs it.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from graphrec.core.edges import PREDICTS
from graphrec.core.scoring import EVERY, on_grid
from graphrec.kernels.arrays import Indices
from graphrec.rules.candidates import Candidates, Row
from graphrec.rules.cypher_form import Estimate, neighbour_frame
from graphrec.rules.kernel_form import Ranker, Request
from graphrec.rules.path_wording import as_arithmetic, in_words, steps_along
from graphrec.rules.terms import Hop, Term, formula, number
from graphrec.rules.users import HopSums, UserCypher, UserKernel, hop_trust
from graphrec.rules.votes import History
from graphrec.store.library import Query

if TYPE_CHECKING:
    from graphrec.kernels.path_rules import Predictors


class Layer(NamedTuple):
    """The users whose shortest paths have one length."""

    users: frozenset[str]
    share: float  # What one such path counts for in a score.


class Rater(NamedTuple):
    id: str
    rating: float
    paths: float
    weight: float  # What the paths count for together.
    carried: float  # The rating's value at the user, in a sum over the paths weighted likewise.


@dataclass(frozen=True)
class PathCypher(UserCypher):
    path_columns: ClassVar[list[str]] = ["hops", "weight", "s", "t", "path"]

    _known_layers: dict[str | None, list[Layer]] = field(default_factory=dict)

    def _layers(self, history: History) -> Iterator[Layer]:
        layers = self._known_layers.setdefault(history.user, [])
        for depth in range(self.record.scoring.max_depth):
            if depth == len(layers):
                nearer = {history.user}.union(*(layer.users for layer in layers))
                query = Query("path_layer", further_hops=depth)
                ((users, counts),) = self.ask_from_user(query, history)
                reached = zip(users or (), counts or (), strict=True)
                paths = {user: count for user, count in reached if user not in nearer}
                layers.append(Layer(frozenset(paths), 0.5**depth / (sum(paths.values()) or 1)))
            if not layers[depth].users:
                return
            yield layers[depth]

    def parameters(self, history: History, n: int) -> dict[str, Any]:
        first = next(self._layers(history), Layer(frozenset(), 0.0))
        own = {"share": first.share, "weighted": self.record.scoring.weighted_paths}
        own["damping"] = self.record.scoring.damping / (hop_trust(self.record.scoring, 1) or 1e-9)
        return super().parameters(history, n) | own

    def ranking(self, history: History, candidates: Candidates, n: int, shown: int) -> list[Row]:
        if self.record.scoring.rank == "frequency":  # It counts the direct predictors.
            return super().ranking(history, candidates, n, shown)
        nearer: dict[str, Row] = {}
        users, pivot = 0, self.record.scale.pivot
        for depth, layer in enumerate(self._layers(history)):
            users += len(layer.users)
            enough = users >= self.record.scoring.enough_users
            query = Query("path_recommend", further_hops=depth)
            # Going further needs every item met so far. If this may be the last, the best will do.
            for count in (n + len(nearer), EVERY) if enough and n < EVERY else (EVERY,):
                rows = self.ask_for_best(
                    query, history, candidates, count, share=layer.share, pivot=pivot
                )
                found = {row[0]: row for row in rows} | nearer
                if enough and sum(on_grid(row[2]) > 0 for row in found.values()) >= shown:
                    return _best_first(found)[:n]
            nearer = found
        return _best_first(nearer)[:n]

    def score_terms(self, history: History, item: str) -> list[Term]:
        hops, raters = self._nearest_raters(history, item, EVERY, weighted=False)
        terms = self._path_terms(history, hops, raters, self.record.scale.pivot, weighted=False)
        if self.record.scoring.rank == "frequency":
            return [term._replace(contribution=1.0) for term in terms if hops == 1]
        share = list(islice(self._layers(history), hops))[-1].share if raters else 0.0
        return [term._replace(contribution=share * term.contribution) for term in terms]

    def estimate(self, history: History, item: str) -> Estimate:
        start, scoring = self.start(history, item), self.record.scoring
        hops, raters = self._nearest_raters(history, item, scoring.k, scoring.weighted_paths)
        weight, trust = sum(rater.weight for rater in raters), hop_trust(scoring, hops)

        def deviations() -> list[Term]:
            terms = self._path_terms(history, hops, raters, start.value, scoring.weighted_paths)
            return [term.times(trust) for term in terms]

        total = sum(rater.carried for rater in raters) - weight * start.value
        paths = round(sum(rater.paths for rater in raters))
        return Estimate(start.terms, trust * total, trust * weight, paths, deviations)

    def _nearest_raters(
        self, history: History, item: str, k: int, weighted: bool
    ) -> tuple[int, list[Rater]]:
        """How many hops away the item's nearest raters are, and the k strongest of them."""
        for depth in range(self.record.scoring.max_depth):
            query = Query("path_predict", further_hops=depth)
            if rows := self.ask_from_user(query, history, item=item, k=k, weighted=weighted):
                return depth + 1, [Rater(*row[:5]) for row in rows]
        return 0, []

    def _path_terms(
        self, history: History, hops: int, raters: list[Rater], zero: float, weighted: bool
    ) -> list[Term]:
        """value - zero for each shortest path, strongest first."""
        ratings = {rater.id: rater.rating for rater in raters}
        tell, terms = in_words if self.record.scoring.baseline else as_arithmetic, []
        for users, edges in self.routes(history, list(ratings), longest=hops) if raters else ():
            rating = ratings[users[-1]]
            steps = steps_along(users, edges, rating)
            value = steps[-1].value
            weight = math.prod(edge["weight"] for edge in edges)
            terms.append(
                Term(
                    (weight if weighted else 1.0) * (value - zero),
                    tell(steps, self.record.scale),
                    users[-1],
                    hops,
                    rating,
                    weight,
                    value,
                    (*map(_hop, users[1:], edges), self.rated_hop(rating)),
                )
            )
        terms.sort(key=lambda term: (-term.weight, term.explanation))
        if unlisted := round(sum(rater.paths for rater in raters)) - len(terms):
            whole = sum(rater.carried - rater.weight * zero for rater in raters)
            terms.append(
                Term(whole - sum(term.contribution for term in terms), f"{unlisted:,} more paths")
            )
        return terms

    def similar(self, history: History, n: int) -> pd.DataFrame:
        rows = self.ask_from_user(Query("predictors"), history, n=n)
        return neighbour_frame(rows, ["user", "weight", "overlap", "s", "t", "error"])

    def describe_route(self, users: list[str], edges: list[Mapping[str, Any]]) -> tuple[Any, ...]:
        s, t, steps = 1.0, 0.0, []
        for near, edge in zip(users, edges, strict=False):
            s, t = s * edge["s"], s * edge["t"] + t
            steps.append(f"{near} ({formula(edge['s'], edge['t'])})")
        weight = math.prod(edge["weight"] for edge in edges)
        return len(edges), weight, s, t, " -> ".join([users[-1], *reversed(steps)])


def _hop(other: str, edge: Mapping[str, Any]) -> Hop:
    label = f"s={number(edge['s'])} t={number(edge['t'])}"
    return Hop(PREDICTS.name, label, False, "user", other)


def _best_first(rows: dict[str, Row]) -> list[Row]:
    return sorted(rows.values(), key=lambda row: (-on_grid(row[2]), row[0]))


class PathKernel(UserKernel):
    searches_until_full = True

    @cached_property
    def _predictors(self) -> "Predictors":
        from graphrec.kernels.path_rules import Predictors

        neighbours, order = self.neighbours
        s, t = (self.edges.properties[name][order] for name in "st")
        return Predictors(neighbours, s, t, self.scoring.max_depth, self.scoring.weighted_paths)

    def ranker(self, request: Request) -> Ranker:
        if self.scoring.rank == "frequency":
            return super().ranker(request)
        return self._search(request, self.scoring.enough_users)

    def predictable(self, request: Request) -> Ranker:
        return self._search(request, EVERY)

    def _search(self, request: Request, enough: int) -> Ranker:
        from graphrec.kernels.path_rules import path_lists

        graph, rated = self._predictors, request.among_admitted(self.ratings.by_user)
        hidden, items, pivot = request.hidden, len(self.ratings.items), self.scale.pivot
        return lambda users, n, shown: path_lists(
            graph, rated, hidden, items, pivot, enough, users, n, shown
        )

    def grouping(self, users: Indices, items: Indices) -> Indices:
        return users

    def sums_by_hop(self, users: Indices, items: Indices) -> HopSums:
        from graphrec.kernels.path_rules import path_deviations

        starts, raters, k = self.starts(users, items), self.ratings.by_item, self.scoring.k
        sums, hops = path_deviations(self._predictors, raters, users, items, starts, k)
        of_length = hops == np.arange(1, self.scoring.max_depth + 1)[:, None]
        return HopSums(starts, of_length * sums.total, of_length * sums.weight, sums.support)
