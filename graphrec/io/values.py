"""Numbers, times and event types as people write them."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from graphrec.core.properties import BLANK_WORDS, as_numbers
from graphrec.core.text import TEXT
from graphrec.core.times import EARLIEST_CLOCK_TIME, as_seconds
from graphrec.errors import UsageError
from graphrec.io.columns import plain
from graphrec.io.table import Table
from graphrec.kernels.arrays import Floats, Integers

GOALS = re.compile("buy|bought|purchased?|transaction|order(ed)?|sale")
RETURNS = re.compile("return(ed)?|refund(ed)?")
LESSER_EVENTS = re.compile("(page)?view(ed)?|pv|click(ed)?|(addto|removefrom)?cart|fav|wishlist")
_YEAR_2040 = 2_208_988_800
_EXCEL_1970 = 25_569  # Spreadsheets count days from the end of 1899.


def numbers_in(table: Table, column: int, role: str) -> Floats:
    """A column of numbers, with NaN for blanks."""
    cells = table.cells[column]
    if role == "count" and table.delimiter == ",":  # Where commas separate, they are no decimals.
        if cells.str.contains(",", regex=False).any():
            grouped = cells.str.fullmatch(r"\s*-?[1-9]\d{0,2},\d{3}\s*")
            cells = cells.mask(grouped, cells.str.replace(",", ""))
    elif role == "count" and table.delimiter == ";":
        has_decimals = cells.str.fullmatch(r"(-?0\.\d+|.*\.\d\d?)").any()
        unclear = cells.str.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}") & (not has_decimals)
        table.refuse(
            unclear,
            column,
            "the count {} may be thousands or a decimal. Remove the point, or add a 0.",
        )
    numbers, bad = as_numbers(cells)
    advice = "Mend it." if role == "weight" else "Mend it, or name the columns with --columns."
    table.refuse(bad, column, f"the {role} {{}} is not a plain number. {advice}")
    return numbers.to_numpy(np.float64)


def looks_like_scale(numbers: pd.Series) -> bool:
    """Whether these could be ratings: small, or up to 100 with no long tail."""
    top, halves = numbers.abs().max(), (numbers.dropna() % 0.5 == 0).all()
    return bool(not top > 10 or (top <= 100 and halves and numbers.median() >= top / 4))


def stands_apart(ratings: Floats) -> float | None:
    """A value such as -1, 0 or 99 that seems to mark "not rated" rather than to be on the scale."""
    counts = pd.Series(ratings[:: 1 + len(ratings) // 10**6]).value_counts().sort_index()
    values = counts.index.to_numpy()
    if len(values) < 2 or values[0] == -values[-1] or values[-1] == 1:
        return None
    if values[-1] in (99, 999) and values[-1] > 2 * values[-2]:
        return float(values[-1])
    gap, step = values[1] - values[0], np.diff(values[1:]).max(initial=1)
    crowded = len(values) > 3 and counts.iloc[0] > 5 * counts.iloc[1]
    return float(values[0]) if values[0] <= 0 < values[1] and (gap > step or crowded) else None


def looks_like_events(sample: pd.Series) -> bool:
    words = [plain(word) for word in sample.unique()[:21]]
    usual = sum(
        any(kind.fullmatch(word) for kind in (GOALS, RETURNS, LESSER_EVENTS)) for word in words
    )
    return len(words) <= 20 and 2 * usual > len(words)


def looks_like_times(sample: pd.Series, numbers_too: bool = True) -> bool:
    """Whether some text is dates or, with `numbers_too`, clock times between 1973 and 2040."""
    numbers, bad = as_numbers(sample)
    if bad.all():
        return not sample.empty and bool(_formats(sample.iloc[0]))
    if bad.any() or not numbers_too or numbers.max() >= 2.0**63:
        return False
    return bool(pd.Series(as_seconds(numbers)).between(EARLIEST_CLOCK_TIME, _YEAR_2040).all())


def times_in(
    table: Table, column: int, date_format: str | None
) -> tuple[Integers, NDArray[Any] | None]:
    """Seconds since 1970 (UTC unless dates say) and, if times are finer, their order in a second."""
    cells, names = table.cells[column], [plain(name) for name in table.header or []]
    if cells.dtype.kind == "i" and date_format is None and not cells.hasnans and cells.max() > 1e5:
        seconds = as_seconds(numbers := cells.to_numpy(np.int64))
        return seconds, None if seconds is numbers else (numbers % 10**9).astype(np.int32)
    if cells.dtype.kind != "M" and not date_format and not as_numbers(cells.head(9))[1].any():
        floats, bad = as_numbers(cells)
        if not bad.any():
            table.refuse(floats.abs() >= 2.0**63, column, "the time {} is too large. Mend it.")
            dated = "date" in "".join(names[column:][:1]) or "".join(table.notes).startswith(
                "sheet"
            )
            if dated and floats.min() > _EXCEL_1970 and floats.max() < 80_000:
                floats = ((floats - _EXCEL_1970) * 86_400).round(3)
            seconds = as_seconds(floats)
            return seconds, None if (floats == seconds).all() else floats.to_numpy()
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    if cells.dtype.kind == "M":
        dates = pd.Series(pd.to_datetime(distinct, utc=True)).astype("datetime64[us, UTC]")
    else:
        dates = _dates(table, column, codes, pd.Series(distinct), date_format)
    moments = dates.dt.tz_localize(None).to_numpy()[codes]
    if "time" in names and names[column] == "date":  # The time of day is in a column of its own.
        text = table.text(names.index("time")).astype(TEXT)
        clock = pd.to_datetime(
            text[text.str.match(r"\d\d?:", na=False)], format="mixed", errors="coerce"
        )
        hours = (clock - clock.dt.normalize()).reindex(cells.index).fillna(pd.Timedelta(0))
        moments = moments + hours.to_numpy()
    whole = moments.astype("datetime64[s]")
    return whole.astype(np.int64), None if (whole == moments).all() else moments


def _formats(example: str) -> list[str]:
    # The guesser knows no years of two digits, so it is shown one of four.
    longer = re.sub(r"^(\d\d?[./-]\w{1,3}[./-])(\d\d)(?!\d)", r"\g<1>20\2", example)
    with warnings.catch_warnings(action="ignore"):
        guesses = [guess_datetime_format(longer, dayfirst=first) for first in (False, True)]
    if guesses[0] and guesses[0].startswith("%Y"):
        return ["ISO8601", guesses[0]]
    year = "%Y" if longer == example else "%y"
    return [guess.replace("%Y", year) for guess in guesses if guess]


def _dates(
    table: Table, column: int, codes: Integers, distinct: pd.Series, date_format: str | None
) -> pd.Series:
    text = distinct.astype(TEXT).str.strip()
    text = text.mask(text.str.lower().isin(BLANK_WORDS))
    formats = [date_format] if date_format else _formats(str(text.dropna().iloc[0])) or ["ISO8601"]
    try:
        readings = [
            pd.to_datetime(text, format=form, errors="coerce", utc=True) for form in formats
        ]
    except (ValueError, re.error) as error:
        raise UsageError(f"--date-format is no layout such as %d/%m/%Y: {error}.") from error
    best, *others = sorted(readings, key=lambda reading: reading.isna().sum())
    unread = (best.isna() & text.notna()).to_numpy()[codes]
    advice = "Mend it, or give its layout with --date-format, such as '%d/%m/%Y %H:%M'."
    table.refuse(unread, column, f"the time {{}} cannot be read. {advice}")
    if others and others[0].count() == best.count():
        unclear = (best.notna() & (best != others[0])).to_numpy()[codes]
        advice = " or ".join(f"--date-format '{form}'" for form in formats)
        table.refuse(
            unclear, column, f"the date {{}} may have the day or the month first. Give {advice}."
        )
    return best
