"""The properties of items and users. They are stored as text, and read here as lists or numbers."""

import json
import re

import numpy as np
import pandas as pd

from graphrec.core.text import TEXT

BLANK_WORDS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "\\n"]
_SEPARATOR = re.compile(r"[|;]|(?<!\d),|,(?!\d)")  # Not a comma within a number.
_BRACKETED = re.compile(r"(?s)\[([^\[\]]*)\]|\{([^{}]*)\}|\((\s*['\"].*)\)")
# An entry between brackets: in double quotes, in single quotes or bare. A key has a colon after it.
_ENTRY = re.compile(
    r"""(?:("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")|'((?:[^'\\]|\\.)*)'"""
    r"""|([^\s,{}][^,{}]*))(\s*:)?"""
)
_CURRENCY = r"^(?:[A-Z]{0,2}[$£€¥₹₩₽]|USD|EUR|GBP)\s*|[\s\xa0]*(?:[$£€¥₹₩₽]|USD|EUR|GBP)$"


def property_name(column: str) -> str:
    """Lower case, and only word characters."""
    return re.sub(r"\W+", "_", column.casefold()).strip("_")


def split_list(text: str) -> list[str]:
    """The entries of a property: `a|b`, `a; b`, `a, b`, or a Python, JSON or SQL list."""
    if bracketed := _BRACKETED.fullmatch(text.strip()):
        entries = [
            json.loads(double, strict=False) if double else re.sub(r"\\(.)", r"\1", single) or bare
            for double, single, bare, key in _ENTRY.findall("".join(bracketed.groups("")))
            if not key
        ]
    else:
        entries = _SEPARATOR.split(text)
    return [entry.strip() for entry in entries if entry.strip()]


def list_entries(cells: pd.Series) -> pd.Series:
    """Every entry of every cell's list, case-folded, under the index of its cell."""
    codes, distinct = pd.factorize(cells := cells.dropna())
    lists = [[entry.casefold() for entry in split_list(text)] for text in distinct.tolist()]
    return pd.Series([lists[code] for code in codes], cells.index, object).explode().dropna()


def property_numbers(cells: pd.Series) -> pd.Series:
    """The cells as floats, with NaN for any that is no number. `$8.50` and `8,50 €` are 8.5."""
    text = cells.astype(TEXT)
    # Beside these signs a comma before three digits can only group thousands.
    grouped = text.str.fullmatch(r"[$£¥₹]\s*\d{1,3}(,\d{3})+", na=False)
    text = text.mask(grouped, text.str.replace(",", ""))
    numbers, bad = as_numbers(text.str.replace(_CURRENCY, "", regex=True))
    return numbers.mask(bad)


def as_numbers(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The cells as floats, and which of them hold something other than a number or a blank."""
    try:
        plain = cells if cells.dtype.kind in "biuf" else cells.astype("double[pyarrow]")
        numbers = plain.astype("float64")
        return numbers, pd.Series(np.isinf(numbers), cells.index)
    except (TypeError, ValueError):
        codes, distinct = pd.factorize(cells.astype(TEXT).fillna(""))
    text = pd.Series(distinct).str.normalize("NFKC").str.strip().str.lower()
    text = text.str.replace("\N{MINUS SIGN}", "-").replace({"true": "1", "false": "0"})
    text = text.str.replace(
        "(\\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](\\d{3})\\b", r"\1\2", regex=True
    )
    # With both marks the first groups thousands, and so does a mark that is repeated.
    commas = text.str.fullmatch(r"[-+]?\d{1,3}(,\d{2,3})*,\d{3}(,\d{3}|\.\d+)")
    points = text.str.fullmatch(r"[-+]?\d{1,3}(\.\d{3})+(\.\d{3}|,\d+)")
    text = text.mask(commas, text.str.replace(",", ""))
    text = text.mask(points, text.str.replace(".", "").str.replace(",", "."))
    # 4,5 can only be a decimal. 1,234 may be that or thousands, so it stays unread.
    text = text.str.replace(r"^([-+]?\d+),(\d{1,2}|\d{4,})$", r"\1.\2", regex=True)
    values = pd.to_numeric(text, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    bad = ~text.isin(BLANK_WORDS).to_numpy() & ~np.isfinite(values)
    return pd.Series(values[codes], cells.index), pd.Series(bad[codes], cells.index)
