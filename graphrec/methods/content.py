"""Content vectors."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from graphrec.core.edges import SIMILAR_ITEM, SIMILAR_USER, Edges, EdgeType, ids_of
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import Rule, Scoring
from graphrec.errors import DataError
from graphrec.kernels.arrays import Integers, Sparse
from graphrec.kernels.neighbours import most_similar
from graphrec.kernels.similarities import SIMILARITIES, Formula
from graphrec.methods.base import Method
from graphrec.methods.features import feature_matrix, guess_features, parse_features
from graphrec.methods.lists import listed_edges
from graphrec.methods.parameters import FLAG, POSITIVE, TEXT, choice, limit, parameter, settled


@dataclass(frozen=True, kw_only=True)
class Content(Method):
    """Items (or users) are alike if their properties are, whoever rated them.

    Properties become one-hot, TF-IDF or numeric features, compared by cosine or by
    1 / (1 + Euclidean distance). Scores are those of item-knn (or user-knn).

    Args:
        of: "items" or "users": whose properties to compare.
        features: Properties joined by +, each perhaps with a kind, as in "genres+title:text".
            By default, every property that can describe a node.
        similarity: "cosine" or "euclidean".
        standardize: Give each numeric property mean 0 and variance 1.
        negative: Keep negative weights too, chosen by absolute value.
        amplify: The power that weights are raised to.

    Example:
        >>> model = graphrec.Content(features="genres").fit("ratings.csv", items="films.csv")
        >>> len(model.recommend("Ann", 3))
        3
    """

    name: ClassVar[str] = "content"
    rule: ClassVar[Rule] = "item"
    edge_types: ClassVar[tuple[EdgeType, ...]] = (SIMILAR_ITEM, SIMILAR_USER)
    reads: ClassVar[frozenset[str]] = frozenset({"catalogues"})
    unused: ClassVar[tuple[str, ...]] = ("min_overlap", "shrink")

    of: Literal["items", "users"] = parameter(
        "items", choice("items", "users"), "Whose properties to compare"
    )
    features: str = parameter(
        "auto", TEXT, "Properties joined by +, each perhaps with a kind: genres+title:text"
    )
    similarity: str = parameter(
        "cosine", choice("cosine", "euclidean"), "Compare directions, or amounts"
    )
    standardize: bool = parameter(True, FLAG, "Give each numeric property mean 0 and variance 1")
    negative: bool = parameter(False, FLAG, "Keep negative weights too, chosen by absolute value")
    amplify: float = parameter(1.0, POSITIVE, "The power that weights are raised to")

    @property
    def _edge_type(self) -> EdgeType:
        return SIMILAR_ITEM if self.of == "items" else SIMILAR_USER

    def made_edge_types(self) -> tuple[EdgeType, ...]:
        return (self._edge_type,)

    def scoring(self) -> Scoring:
        rule: Rule = "item" if self.of == "items" else "user"
        return replace(super().scoring(), rule=rule, edge_type=self._edge_type.name)

    def _catalogue(self, ratings: Ratings) -> pd.DataFrame:
        return ratings.catalogues.get(self._edge_type.source, pd.DataFrame()).dropna(
            axis=1, how="all"
        )

    def for_data(self, ratings: Ratings) -> Self:
        """Also settles the kind of each feature."""
        catalogue = self._catalogue(ratings)
        given = self.features != "auto" and not catalogue.empty
        kinds = parse_features(self.features, catalogue) if given else guess_features(catalogue)
        if not kinds:
            raise DataError(
                f"The {self.of} have no properties to compare. Add some with load --{self.of} FILE, "
                "or name them, as in content:features=title:text."
            )
        features = "+".join(f"{name}:{kind}" for name, kind in kinds.items())
        return replace(super().for_data(ratings), features=features)

    def _defaults(self, ratings: Ratings) -> dict[str, Any]:
        return {"keep": 100, "k": "all", "damping": 6}

    def _recipe(self, ratings: Ratings, nodes: Integers | None) -> tuple[Edges, ...]:
        ids, catalogue = ids_of(ratings, self._edge_type.source), self._catalogue(ratings)
        kinds = parse_features(self.features, catalogue)
        described = catalogue[list(kinds)].dropna(how="all").sort_index()
        numbers = ids.get_indexer(described.index).astype(np.uint32)
        matrix = feature_matrix(described, kinds, self.standardize)
        columns = Sparse(
            matrix.indptr.astype(np.int64), numbers[matrix.indices], matrix.data.astype(float)
        )
        if self.similarity == "euclidean":
            # Nodes with no feature in common still have a distance, so all share one more: a 0.
            starts = np.append(columns.starts, columns.starts[-1] + len(numbers))
            columns = Sparse(
                starts,
                np.append(columns.indices, numbers),
                np.append(columns.values, 0.0 * numbers),
            )
        similarity = SIMILARITIES["full-cosine" if self.similarity == "cosine" else "euclidean"]
        lists = most_similar(
            self._vectors(columns, len(ids)),
            similarity,
            Formula(similarity.formula),
            self._shaping(self.amplify, self.negative),
            limit(settled(self.keep)),
            False,
            nodes,
        )
        edges = listed_edges(self._edge_type, lists, nodes, ratings)
        edges.properties["overlap"][:] = 0  # No co-ratings are involved.
        return (edges,)
