"""The properties of items or users as sparse feature vectors."""

from __future__ import annotations

import numpy as np
import pandas as pd
import scipy  # It imports `sparse` on first use, which spares the other methods.

from graphrec.core.properties import list_entries, property_numbers
from graphrec.errors import DataError, UsageError, choices_hint, missing_extra

KINDS = ("category", "number", "flag", "text")


def guess_features(catalogue: pd.DataFrame) -> dict[str, str]:
    """The kind of each column that can describe a node. Titles, links and codes cannot."""
    kinds = {str(name): _kind_of(catalogue[name].dropna()) for name in catalogue if name != "title"}
    return {name: kind for name, kind in kinds.items() if kind}


def _kind_of(cells: pd.Series) -> str | None:
    if cells.empty:
        return None
    numbers = property_numbers(cells)
    if np.isfinite(numbers).all():
        return "flag" if numbers.isin([0, 1]).all() else "number"
    if cells.nunique() < 2:
        return None
    entries = list_entries(cells)
    if _is_prose(entries):
        return "text"
    if entries.nunique() <= max(0.8 * len(entries), 10):
        return "category" if len(entries) else None
    return "text" if _is_prose(cells) else None


def _is_prose(texts: pd.Series) -> bool:
    return bool(texts.str.count(r"\s+").mean() >= 3)


def parse_features(spec: str, catalogue: pd.DataFrame) -> dict[str, str]:
    """`genres+title:text` as the kind of each column."""
    kinds = {}
    for part in spec.split("+"):
        name, _, kind = (word.strip().lower() for word in part.partition(":"))
        if name not in catalogue:
            raise DataError(
                f"There is no property '{name}'. {choices_hint(name, map(str, catalogue))}"
            )
        if kind and kind not in KINDS:
            raise UsageError(f"There is no kind of feature '{kind}'. {choices_hint(kind, KINDS)}")
        kinds[name] = kind or _kind_of(catalogue[name].dropna()) or "text"
    return kinds


def feature_matrix(
    catalogue: pd.DataFrame, kinds: dict[str, str], standardize: bool
) -> scipy.sparse.csc_array:
    """A row per row of the catalogue."""
    blocks = []
    for name, kind in kinds.items():
        cells = catalogue[name].reset_index(drop=True)
        if kind == "category":
            blocks.append(_one_hot(cells))
        elif kind == "text":
            blocks.append(_tf_idf(cells))
        else:
            blocks.append(_numbers(cells, standardize and kind == "number"))
    return scipy.sparse.csc_array(scipy.sparse.hstack(blocks, format="csc"))


def _one_hot(cells: pd.Series) -> scipy.sparse.csc_array:
    entries = list_entries(cells)
    codes, categories = pd.factorize(entries, sort=True)
    places = entries.index.to_numpy(), codes
    return scipy.sparse.csc_array(
        scipy.sparse.csc_array((np.ones(len(codes)), places), (len(cells), len(categories))).sign()
    )


def _tf_idf(cells: pd.Series) -> scipy.sparse.csc_array:
    try:
        from sklearn.feature_extraction.text import TfidfVectorizer
    except ImportError:
        raise missing_extra(f"Reading '{cells.name}' as text", "text") from None
    try:
        return scipy.sparse.csc_array(TfidfVectorizer().fit_transform(cells.fillna("")))
    except ValueError as error:
        raise DataError(f"'{cells.name}' holds no words. Leave it out of features.") from error


def _numbers(cells: pd.Series, standardize: bool) -> scipy.sparse.csc_array:
    numbers = property_numbers(cells)
    if (bad := cells.notna() & ~np.isfinite(numbers)).any() or numbers.isna().all():
        example = cells[bad].head(1).tolist()
        raise DataError(
            f"'{cells.name}' is not all numbers: {example}. Read it as {cells.name}:category."
        )
    values = numbers.fillna(numbers.mean()).to_numpy()
    if standardize:
        values = (values - values.mean()) / (values.std() or 1.0)
    return scipy.sparse.csc_array(values[:, None])
