"""The default method for lists: several kinds of evidence, weighed by what held-out events show."""

from collections.abc import Collection, Iterable
from dataclasses import Field, dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from graphrec.core.edges import CHOSE, LEADS_TO, Edges, EdgeType, joined
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Purpose, Rule, Scoring
from graphrec.kernels.arrays import Integers
from graphrec.methods.base import Method
from graphrec.methods.blend import evidence, weights
from graphrec.methods.blend.activity import Activity
from graphrec.methods.blend.learning import learn
from graphrec.methods.budget import most_useful
from graphrec.methods.item_ridge import check_candidates
from graphrec.methods.parameters import Parser, limit, parameter, settled, whole
from graphrec.recommend.model import Model

# A short history needs many edges from each of its items, so users add to the budget too.
_EDGES_PER_EVENT, _EDGES_PER_USER, _MOST_PER_EVENT, _FEWEST_EDGES = 4, 200, 12, 100_000


@dataclass(frozen=True, kw_only=True)
class Blend(Method):
    """What goes with what, what comes next, what is alike, what is selling and what you had before.

    It uses whichever of these the data has, learns their worth on held-out events, and is then
    fitted to all events. A score is the sum of votes x weights along the LEADS_TO edges from a
    history, plus the item's demand or, for an item of the history, the evidence for a repeat.

    Args:
        horizon: How many coming events a list aims at. 1 is the very next, whatever its rating.
        keep: The candidates for each item's regression on others.

    Example:
        >>> model = graphrec.Blend(horizon=1).fit("purchases.csv")
        >>> len(model.recommend(n=1)) == len(model.ratings.users)
        True
    """

    name: ClassVar[str] = "blend"
    rule: ClassVar[Rule] = "blend"
    purpose: ClassVar[Purpose] = "lists"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (LEADS_TO, CHOSE)
    reads: ClassVar[frozenset[str]] = frozenset({"times", "events", "catalogues", "trust"})
    unused: ClassVar[tuple[str, ...]] = ("k", "min_overlap", "shrink", "damping", "rank")

    horizon: int = parameter(20, whole(1), "How many coming events a list aims at")
    learned: dict[str, float] = field(
        default_factory=dict, compare=False, repr=False, metadata={"parser": Parser(dict, "")}
    )

    @classmethod
    def declared(cls) -> dict[str, Field[Any]]:
        return {name: found for name, found in super().declared().items() if name != "learned"}

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        return {"keep": 200}

    def scoring(self) -> Scoring:
        return replace(super().scoring(), kept_by_source=True, learned=self.learned)

    def _activity(self, ratings: Ratings) -> Activity:
        return Activity(ratings, any_rating=self.horizon == 1)

    def _limits(self, ratings: Ratings) -> tuple[int, int]:
        keep = check_candidates(self.name, limit(settled(self.keep)), ratings)
        return min(keep, max(len(ratings.items), 200)), limit(self.hub)

    def learned_from(self, ratings: Ratings) -> Self:
        method = self.for_data(ratings)
        if method.learned:
            return method
        learned = learn(self._activity(ratings), self.horizon, *method._limits(ratings))
        return replace(method, learned=learned)

    def rescored(self, model: Model) -> Model:
        return model

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        activity, targets = self._activity(ratings), np.full(len(ratings.items), nodes is None)
        targets[nodes if nodes is not None else []] = True
        self._warn_of_hubs(np.diff(ratings.seen.starts), "users", "item")
        likeness = evidence.Likeness.of(ratings)
        found = evidence.gather(activity, likeness, *self._limits(ratings), targets)
        between = _with_weight(weights.item_edges(activity, found, self.learned))
        del found
        edges = joined([between, weights.loops(activity, self.learned, targets)])
        made = edges, weights.demand_edges(activity, self.learned)
        return made if nodes is not None else self.within_budget(made, ratings)

    def within_budget(self, pieces: Iterable[Edges], ratings: Ratings) -> tuple[Edges, ...]:
        """Only the edges that earn their place. It needs the edges into every item."""
        events, users = len(ratings.log), len(ratings.users)
        budget = min(_EDGES_PER_EVENT * events + _EDGES_PER_USER * users, _MOST_PER_EVENT * events)
        return most_useful(pieces, ratings, max(budget, _FEWEST_EDGES))

    def new_item_edges(self, ratings: Ratings, items: Collection[str]) -> Edges | None:
        """Edges to and from items that came after the build, by their attributes alone."""
        if not (likeness := evidence.Likeness.of(ratings)):
            return None
        activity = self._activity(ratings)
        found = evidence.of_new_items(likeness, ratings.items.isin(list(items)))
        edges = _with_weight(weights.item_edges(activity, found, self.learned))
        return edges.only(~activity.disliked[edges.targets])


def _with_weight(edges: Edges) -> Edges:
    weights = [values for name, values in edges.properties.items() if name != "reason"]
    return edges.only(np.logical_or.reduce([values != 0 for values in weights]))
