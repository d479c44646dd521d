"""Numbers and times as people write them."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from graphrec.core.ratings import NO_TIME
from graphrec.io.table import Table, is_blank
from graphrec.kernels.arrays import Floats, Integers

_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"]
# As seconds this is March 1973: no rating or count is as large, and no time is smaller.
_EARLIEST_TIME = 1e8


def as_numbers(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The cells as floats, and which of them hold something other than a number."""
    if cells.dtype.kind in "biuf":
        numbers = cells.astype("float64")
        return numbers, pd.Series(np.isinf(numbers), cells.index)
    try:
        numbers = cells.astype("double[pyarrow]").astype("float64")
        return numbers, pd.Series(np.isinf(numbers), cells.index)
    except (TypeError, ValueError):
        text = cells.astype("str").fillna("").str.lower().str.replace("\N{MINUS SIGN}", "-")
    text = text.replace({"true": "1", "false": "0"})
    text = text.str.normalize("NFKC").str.replace(r"(\d)[ '](\d{3})\b", r"\1\2", regex=True)
    # With both marks, the first groups thousands.
    text = text.mask(text.str.fullmatch(r"[-+]?\d{1,3}(,\d{3})+\.\d+"), text.str.replace(",", ""))
    text = text.mask(text.str.fullmatch(r"[-+]?\d{1,3}(\.\d{3})+,\d+"), text.str.replace(".", ""))
    # 4,5 can only be a decimal. 1,234 may be that or thousands, so it stays unread.
    text = text.str.replace(r"^([-+]?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", regex=True)
    numbers = pd.to_numeric(text, errors="coerce").astype("float64")
    return numbers, ~text.isin(_MISSING) & ~np.isfinite(numbers)


def numbers_in(table: Table, column: int, role: str) -> Floats:
    """A column of numbers, with NaN for blanks."""
    numbers, bad = as_numbers(table.cells[column])
    advice = "Mend it." if role == "weight" else "Mend it, or name the columns with --columns."
    table.refuse(bad, column, f"the {role} {{}} is not a plain number. {advice}")
    return numbers.to_numpy(np.float64, copy=True)


def looks_like_times(cells: pd.Series) -> bool:
    """Whether a column holds dates or seconds since 1970."""
    sample = cells.head(200)
    sample = sample[~is_blank(sample)]
    if cells.dtype.kind == "M" or sample.empty:
        return cells.dtype.kind == "M"
    numbers, bad = as_numbers(sample)
    if bad.all():
        return bool(_formats(str(sample.iloc[0])))
    return bool(numbers.min() >= _EARLIEST_TIME or numbers.between(19700101, 21001231).all())


def times_in(table: Table, column: int, date_format: str | None) -> Integers:
    """Numbers as they are, dates as seconds since 1970 (UTC unless they say), blanks as NO_TIME."""
    cells = table.cells[column]
    if cells.dtype.kind != "M":
        if date_format is None:
            numbers, bad = as_numbers(cells)
            if not bad.any():
                table.refuse(numbers.abs() >= 2.0**63, column, "the time {} is too large. Mend it.")
                return numbers.fillna(NO_TIME).to_numpy().astype(np.int64)
        cells = _dates(table, column, date_format)
    moments = pd.to_datetime(cells, utc=True).dt.tz_localize(None)
    return moments.to_numpy().astype("datetime64[s]").astype(np.int64)


def _formats(example: str) -> list[str]:
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(example, dayfirst=first) for first in (False, True)]
    if guesses[0] and guesses[0].startswith("%Y"):
        return ["ISO8601", guesses[0]]
    return [guess for guess in guesses if guess]


def _dates(table: Table, column: int, date_format: str | None) -> pd.Series:
    text = table.cells[column].astype("str").fillna("")
    text = text.mask(text.str.lower().isin(_MISSING))
    formats = [date_format] if date_format else _formats(str(text.dropna().iloc[0])) or ["ISO8601"]
    readings = [pd.to_datetime(text, format=form, errors="coerce", utc=True) for form in formats]
    readings.sort(key=lambda reading: reading.isna().sum())
    best, other = readings[0], readings[-1]
    advice = "Give its layout with --date-format, such as %d/%m/%Y."
    table.refuse(best.isna() & text.notna(), column, f"the time {{}} cannot be read. {advice}")
    if other.count() == best.count():
        unclear = best.notna() & (best != other)
        table.refuse(
            unclear, column, f"the date {{}} may have the day or the month first. {advice}"
        )
    return best
