"""Ids are text, as written less surrounding white space. A number means its usual spelling."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Literal, cast

import numpy as np
import pandas as pd

from graphrec.core.text import TEXT
from graphrec.errors import UsageError
from graphrec.kernels.arrays import Indices, Integers

Id = str | int
Label = Literal["User", "Item", "Cluster"]
MAX_ID_LENGTH = 1000
ID_RULE = f"text of 1 to {MAX_ID_LENGTH:,} characters, in valid Unicode and with no zero byte"
_FORBIDDEN = re.compile("[\0\ud800-\udfff]")


def as_id(value: object, role: str = "id") -> str:
    """The id that a caller's value means. Every id from outside passes through here.

    7, 7.0, "7" and " 7 " are one id; "007" is another. `role` names the value in the error.
    """
    missing = value is None or value is pd.NA or (isinstance(value, float) and np.isnan(value))
    text = "" if missing else _spelling(value).strip()
    if not 0 < len(text) <= MAX_ID_LENGTH or _FORBIDDEN.search(text):
        raise UsageError(f"The {role} must be {ID_RULE}, not {ascii(value)[:60]}.")
    return text


def as_ids(values: Id | Iterable[Id]) -> list[str]:
    """One id or several, as a list."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [as_id(values)]
    return [as_id(value) for value in values]


def breaks_id_rule(ids: pd.Series) -> pd.Series:
    """Which of these trimmed texts `as_id` would refuse."""
    return ~ids.str.len().between(1, MAX_ID_LENGTH) | ids.str.contains("\0", regex=False)


def _spelling(value: object) -> str:
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    if isinstance(value, Decimal) and "." in (digits := f"{value:f}"):
        return digits.rstrip("0").rstrip(".")
    return value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value)


def as_text(value: object) -> str | None:
    """A property's value, with a list's entries joined by `|`."""
    if isinstance(value, list | tuple | np.ndarray):
        return "|".join(map(_spelling, value))
    return None if value is None else _spelling(value)


def look_alike_note(loaded: pd.Index, stored: pd.Index, label: Label) -> str | None:
    """A note on new ids that may be other spellings of stored ones, or of each other.

    Ids look alike if they differ only in Unicode form or a final ".0". A new id also looks like
    a stored one that differs in letter case, surrounding spaces or leading zeros.
    """
    new = loaded[stored.get_indexer(loaded) < 0]
    if new.empty:
        return None
    ids = pd.Series(stored.append(new), dtype=TEXT)
    is_new = pd.Series(ids.index >= len(stored))
    strict = ids.str.normalize("NFKC").str.replace(r"\.0+$", "", regex=True)
    loose = strict.str.strip().str.lower().str.lstrip("0")
    groups = pd.factorize(loose)[0]  # Numbered as they first appear, so the stored ones lead.
    across = is_new & (groups <= groups[: len(stored)].max(initial=-1))
    alike = across | (is_new & strict.duplicated())
    if not alike.any():
        return None
    first = int(alike.argmax())
    keys = loose if across[first] else strict
    twin = ids[keys == keys[first]].iloc[0]
    return (
        f"New {label.lower()} ids that look like other ids, and are kept apart from them: "
        f"{alike.sum():,}, such as {ids[first]!a} and {twin!a}."
    )


def sorted_ids(ids: Iterable[str]) -> pd.Index:
    """Distinct ids in code-point order, which is how nodes are numbered."""
    return (
        pd.Index(ids if isinstance(ids, pd.Index) else list(ids), dtype=TEXT).unique().sort_values()
    )


def _distinct(column: pd.Series) -> tuple[Integers, pd.Index]:
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    if distinct.dtype != TEXT:
        distinct = pd.Index([_spelling(value) for value in distinct.tolist()], dtype=TEXT)
    return codes, distinct


def as_id_column(column: pd.Series) -> pd.Index:
    """A column of ids that are stored or were read already, as text."""
    codes, distinct = _distinct(column)
    return distinct.take(codes)


def number_ids(column: pd.Series) -> tuple[Indices, pd.Index]:
    """Each entry's index among the column's distinct ids, and those ids in code-point order."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype == TEXT:
        used, codes = (
            np.zeros(len(column.cat.categories), bool),
            cast("pd.Categorical", column.array).codes,
        )
        used[codes] = True
        ids = sorted_ids(column.cat.categories[used])
        if codes.dtype == np.int32 and ids.equals(column.cat.categories):
            return codes.view(np.uint32), ids  # As the reader gives them: no copy is needed.
        return ids.get_indexer(column.cat.categories).astype(np.uint32)[codes], ids
    codes, distinct = _distinct(column)
    ranks, ids = pd.factorize(distinct, sort=True)
    return ranks.astype(np.uint32)[codes], ids


def positions(ids: pd.Index, column: pd.Series) -> Integers:
    """Where each entry of a column stands in `ids`, or -1."""
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype == TEXT:
        return np.append(ids.get_indexer(column.cat.categories), -1)[column.cat.codes]
    codes, distinct = _distinct(column)
    return ids.get_indexer(distinct)[codes]
