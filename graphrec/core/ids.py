"""Ids are text, exactly as written. Numbers are accepted and mean their usual spelling."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from graphrec.kernels.arrays import Indices, Integers

Id = str | int
Label = Literal["User", "Item", "Cluster"]
MAX_ID_LENGTH = 1000


def as_id(value: object) -> str:
    """7, 7.0 and "7" are one id; "007" is another."""
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return str(value)


def as_text(value: object) -> str | None:
    """A property's value, with a list's entries joined by `|`."""
    if isinstance(value, list | tuple | np.ndarray):
        return "|".join(map(as_id, value))
    return None if value is None else as_id(value)


def as_ids(values: Id | Iterable[Id]) -> list[str]:
    """One id or several, as a list."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [as_id(values)]
    return [as_id(value) for value in values]


def sorted_ids(ids: Iterable[str]) -> pd.Index:
    """Distinct ids in code-point order, which is how nodes are numbered."""
    return (
        pd.Index(ids if isinstance(ids, pd.Index) else list(ids), dtype="str")
        .unique()
        .sort_values()
    )


def _distinct(column: pd.Series) -> tuple[Integers, pd.Index]:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    if distinct.dtype != "str":
        distinct = pd.Index([as_id(value) for value in distinct.tolist()], dtype="str")
    return codes, distinct


def as_id_column(column: pd.Series) -> pd.Index:
    """A whole column as ids."""
    codes, distinct = _distinct(column)
    return distinct.take(codes)


def number_ids(column: pd.Series) -> tuple[Indices, pd.Index]:
    """Each entry's index among the column's distinct ids, and those ids in code-point order."""
    codes, distinct = _distinct(column)
    ranks, ids = pd.factorize(distinct, sort=True)
    return ranks.astype(np.uint32)[codes], ids


def positions(ids: pd.Index, column: pd.Series) -> Integers:
    """Where each entry of a column stands in `ids`, or -1."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype == "str":
        return np.append(ids.get_indexer(column.cat.categories), -1)[column.cat.codes]
    codes, distinct = _distinct(column)
    return ids.get_indexer(distinct)[codes]
