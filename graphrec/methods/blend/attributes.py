"""Items' properties and title words, as vectors whose dot product is their likeness."""

import numpy as np
import pandas as pd
import scipy

from graphrec.core.properties import list_entries, property_numbers
from graphrec.core.ratings import Ratings
from graphrec.kernels.arrays import Sparse
from graphrec.methods.features import guess_features

_BANDS = 8  # A number is described by the band of its values that it falls in.


def _tokens(cells: pd.Series, kind: str) -> pd.Series:
    if kind == "category":
        return list_entries(cells)
    if kind == "text":
        return cells.str.casefold().str.findall(r"\w\w+").explode().dropna()
    numbers = property_numbers(cells)
    if kind == "flag":
        return numbers[numbers == 1]
    return np.ceil(numbers.rank(pct=True) * _BANDS)  # type: ignore[return-value]


def attribute_vectors(ratings: Ratings) -> tuple[Sparse, int] | None:
    """A TF-IDF row of length 1 for each described item, and the number of columns.

    It is None if no two items share a word or a property's value.
    """
    catalogue, size = ratings.catalogues.get("Item", pd.DataFrame()), len(ratings.items)
    if ratings.titles is not None:
        catalogue = catalogue.combine_first(ratings.titles[["title"]])
    catalogue = catalogue.reindex(ratings.items).reset_index(drop=True).dropna(axis=1, how="all")
    kinds = guess_features(catalogue) | ({"title": "text"} if "title" in catalogue else {})
    blocks = []
    for name, kind in sorted(kinds.items()):
        tokens = _tokens(catalogue[name].dropna(), kind)
        codes, distinct = pd.factorize(tokens, sort=True)
        places = tokens.index.to_numpy(np.int64), codes
        blocks.append(scipy.sparse.csr_array((np.ones(len(codes)), places), (size, len(distinct))))
    if not blocks:
        return None
    matrix = scipy.sparse.csr_array(scipy.sparse.hstack(blocks, format="csr"))
    items = np.bincount(matrix.indices, minlength=matrix.shape[1])
    if items.max(initial=0) < 2:
        return None
    values = np.log((size + 1) / items[matrix.indices])
    rows = np.repeat(np.arange(size), np.diff(matrix.indptr))
    values /= np.sqrt(np.bincount(rows, values**2))[rows]
    starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)
    return Sparse(starts, columns, values), len(items)
