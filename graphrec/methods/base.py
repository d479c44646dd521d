"""A method is an edge recipe plus a scoring rule."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import Field, dataclass, fields, replace
from typing import Any, ClassVar, Self, Unpack

import numpy as np

from graphrec.core.edges import EDGE_TYPES, Edges, EdgeType, ids_of, joined
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Purpose, Rank, Rule, Scoring, spec_of
from graphrec.errors import DataError, HubWarning, UsageError
from graphrec.io.reading import ReadOptions, read_ratings
from graphrec.io.table import Source
from graphrec.kernels.arrays import Floats, Integers, Sparse
from graphrec.kernels.neighbours import Shaping
from graphrec.kernels.overlap import Vectors, vectors_from
from graphrec.kernels.sparse import narrowed, transpose
from graphrec.methods.lists import alike_raters
from graphrec.methods.parameters import (
    COUNT_OR_ALL,
    NOT_NEGATIVE,
    All,
    Auto,
    choice,
    limit,
    parameter,
    settled,
    whole,
)
from graphrec.recommend.model import Model

# Fewer are not worth compiling kernels for narrow types.
MANY_VALUES = 250_000


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """The parameters that every method with edges has. They are checked on creation.

    `auto` stands for a default that depends on the data or on another parameter.
    """

    name: ClassVar[str]
    rule: ClassVar[Rule]
    purpose: ClassVar[Purpose] = "both"
    edge_types: ClassVar[tuple[EdgeType, ...]]  # The rule scores the first.
    reads: ClassVar[frozenset[str]] = frozenset()  # "catalogues" and "trust", if the recipe does.
    unused: ClassVar[tuple[str, ...]] = ()  # Shared parameters that mean nothing for it.

    keep: int | All | Auto = parameter(
        "auto", COUNT_OR_ALL.or_word("auto"), "Edges stored per node"
    )
    k: int | All | Auto = parameter(
        "auto",
        COUNT_OR_ALL.or_word("auto"),
        "The most neighbours used in one prediction",
    )
    min_overlap: int = parameter(1, whole(1), "Pairs with fewer co-ratings get no edge")
    shrink: float | Auto = parameter(
        "auto",
        NOT_NEGATIVE.or_word("auto"),
        "A weight is multiplied by overlap / (overlap + shrink)",
    )
    damping: float | Auto = parameter(
        "auto",
        NOT_NEGATIVE.or_word("auto"),
        "Added to a prediction's denominator: thin evidence stays near the mean",
    )
    rank: Rank = parameter(
        "evidence", choice("evidence", "prediction", "frequency"), "What orders a list"
    )

    hub: int | All = parameter(
        20_000,
        whole(2).or_word("all"),
        "A user or item with more ratings than this is split into chunks, "
        "and co-ratings count only within a chunk",
    )

    def __post_init__(self) -> None:
        for field in fields(self):
            value, parser = getattr(self, field.name), field.metadata["parser"]
            if field.name in self.unused and value != field.default:
                raise UsageError(f"{self.name} has no parameter '{field.name}'.")
            try:
                object.__setattr__(self, field.name, parser.parse(value))
            except (TypeError, ValueError, OverflowError):
                problem = f"{field.name.rstrip('_')} must be {parser.expects}, not {value!r}"
                raise UsageError(f"{self.name}: {problem}.") from None

    @classmethod
    def declared(cls) -> dict[str, Field[Any]]:
        """The parameters, by their public names."""
        return {
            field.name.rstrip("_"): field for field in fields(cls) if field.name not in cls.unused
        }

    @classmethod
    def from_parameters(cls, parameters: dict[str, Any]) -> Self:
        """The reverse of `parameters`."""
        return cls(**{cls.declared()[name].name: value for name, value in parameters.items()})

    def parameters(self) -> dict[str, Any]:
        """Every parameter by its public name. It round-trips through JSON."""
        return {name: getattr(self, field.name) for name, field in self.declared().items()}

    def __str__(self) -> str:
        """The method as `graphrec.method` and the CLI take it."""
        return spec_of(self.name, self.parameters())

    def for_data(self, ratings: Ratings) -> Self:
        """This method with every `auto` chosen. Raises if it cannot work on such data."""
        chosen = {
            name: value
            for name, value in self._defaults(ratings).items()
            if getattr(self, name) == "auto"
        }
        method = replace(self, **chosen)
        needs_ratings = "rank=prediction" if self.rank == "prediction" else method._needs_ratings()
        if ratings.scale.implicit and needs_ratings:
            raise DataError(
                f"{needs_ratings} needs ratings that differ, and this data has only "
                "interactions. Use item-knn or user-knn with their defaults."
            )
        return method

    def learned_from(self, ratings: Ratings) -> Self:
        """`for_data`, plus whatever the method learns from held-out data.

        It may be slow. A second call changes nothing.
        """
        return self.for_data(ratings)

    def scoring(self) -> Scoring:
        """The settings that questions need. Call it on the result of `for_data`."""
        k = limit("all" if "k" in self.unused else settled(self.k))
        damping = 0.0 if "damping" in self.unused else settled(self.damping)
        return Scoring(self.rule, self.edge_types[0].name, self.rank, k, damping, self.purpose)

    def edges(self, ratings: Ratings, only: Iterable[str] | None = None) -> tuple[Edges, ...]:
        """Run the recipe: for every node, or just for the edges that the nodes in `only` keep."""
        method, nodes = self.learned_from(ratings), None
        if only is not None:
            ids = ids_of(ratings, EDGE_TYPES[method.scoring().edge_type].source)
            nodes = np.flatnonzero(ids.isin(list(only)))
        return method._recipe(ratings, nodes)

    def made_edge_types(self) -> tuple[EdgeType, ...]:
        return self.edge_types

    def new_user_edges(self, ratings: Ratings, users: Collection[str]) -> Edges:
        """The scoring edges of these users, making do where the recipe gives one of them none."""
        edges = self.edges(ratings, users)[0]
        unserved = np.setdiff1d(np.flatnonzero(ratings.users.isin(list(users))), edges.keepers)
        return joined([edges, self._first_edges(ratings, unserved)]) if len(unserved) else edges

    def _first_edges(self, ratings: Ratings, users: Integers) -> Edges:
        """Edges for users whose ratings are too few, or too alike, for the recipe."""
        return alike_raters(ratings, users, limit(settled(self.keep)))

    def fit(self, ratings: Source | Ratings, **options: Unpack[ReadOptions]) -> Model:
        """Build a model in memory, with no database. `options` are those of `read_ratings`."""
        data = read_ratings(ratings, **options)
        method = self.learned_from(data)
        return Model(str(method), method.scoring(), data.scale, data, method._recipe(data, None))

    def rescored(self, model: Model) -> Model:
        """A model's edges under this method's settings, which must make the same edges."""
        method, edge_sets = self.for_data(model.ratings), list(model.edge_sets.values())
        return Model(str(method), method.scoring(), model.scale, model.ratings, edge_sets)

    @abstractmethod
    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        """A value for each parameter that may be `auto`."""

    def _needs_ratings(self) -> str | None:
        """The setting, if any, that makes implicit data unusable."""
        return None

    def _vectors(self, columns: Sparse, size: int, weights: Floats | None = None) -> Vectors:
        """The vectors to compare, given the nodes that have each feature."""
        by_users = self.made_edge_types()[0].source == "User"
        shared = "properties" if "catalogues" in self.reads else "items" if by_users else "users"
        self._warn_of_hubs(np.diff(columns.starts), shared, "user" if by_users else "item")
        return vectors_from(_narrowed_if_many(columns, size), size, limit(self.hub), weights)

    def _warn_of_hubs(self, sizes: Integers, shared: str, nodes: str) -> None:
        hub = limit(self.hub)
        if hubs := np.count_nonzero(sizes > hub):
            warnings.warn(
                f"{self.name}: {hubs:,} of the {shared} each join over {hub:,} {nodes}s. To bound the "
                f"work, these join {nodes}s only within runs of that many, in id order. "
                "hub=all compares every pair.",
                HubWarning,
                stacklevel=1,
            )

    def _user_vectors(
        self, ratings: Ratings, values: Floats, weights: Floats | None = None
    ) -> Vectors:
        """Users over items, with `values` in place of those of `by_user`."""
        rated = _narrowed_if_many(ratings.by_user._replace(values=values), len(ratings.items))
        return self._vectors(transpose(rated, len(ratings.items))[0], len(ratings.users), weights)

    def _shaping(self, amplify: float = 1.0, negative: bool = False) -> Shaping:
        shrink = 0.0 if "shrink" in self.unused else settled(self.shrink)
        return Shaping(float(self.min_overlap), amplify, shrink, negative)

    @abstractmethod
    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        """One `Edges` for each of `edge_types`."""


def _narrowed_if_many(rows: Sparse, width: int) -> Sparse:
    return narrowed(rows, width) if len(rows.values) > MANY_VALUES else rows
