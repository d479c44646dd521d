"""Time has one unit everywhere: whole seconds since 1970 (UTC), as int64."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from graphrec.kernels.arrays import Integers

NO_TIME = np.iinfo(np.int64).min  # Also what NumPy and pandas use for NaT.
EARLIEST_CLOCK_TIME = 10**8  # March 1973. Smaller numbers only give an order.

# The smallest magnitude that is read in milliseconds, microseconds and nanoseconds.
_UNITS = {10**11: 10**3, 10**14: 10**6, 10**17: 10**9}
# Dates written as digits, by how many digits follow the year.
_DIGIT_DATES = {4: "%Y%m%d", 8: "%Y%m%d%H%M", 10: "%Y%m%d%H%M%S"}
_FIRST_YEAR, _LAST_YEAR = 1900, 2100


def as_seconds(numbers: ArrayLike) -> Integers:
    """Convert numeric times to seconds since 1970, each by its own magnitude.

    Milliseconds, microseconds, nanoseconds and dates such as 20240131 or 20240131093000 are
    converted. Other numbers under 1e8 stay as they are. NaN becomes NO_TIME.

    Args:
        numbers: A one-dimensional array of integers or floats.

    Example:
        >>> from graphrec.core.times import as_seconds
        >>> as_seconds([1700000000123, 20231114, 3]).tolist()
        [1700000000, 1699920000, 3]
    """
    given = np.asarray(numbers)
    if given.dtype.kind == "f":
        given = np.where(np.isnan(given), NO_TIME, np.floor(given))
    given = given.astype(np.int64, copy=False)
    if not len(given) or EARLIEST_CLOCK_TIME <= given.min() <= given.max() < min(_UNITS):
        return given
    seconds, size = given.copy(), np.abs(given)  # The size of NO_TIME is negative.
    for least, per_second in _UNITS.items():
        np.floor_divide(given, per_second, out=seconds, where=size >= least)
    for digits, layout in _DIGIT_DATES.items():
        dated = (given >= _FIRST_YEAR * 10**digits) & (given < (_LAST_YEAR + 1) * 10**digits)
        codes, distinct = pd.factorize(given[dated])
        dates = pd.to_datetime(distinct.astype(str), format=layout, errors="coerce")
        if not dates.hasnans:  # Otherwise they are plain numbers, some of which look like dates.
            seconds[dated] = dates.to_numpy().astype("datetime64[s]").astype(np.int64)[codes]
    return seconds


def is_clock_time(times: ArrayLike) -> NDArray[np.bool_]:
    """Which of these times, in seconds, are real moments and not just positions in an order."""
    return np.asarray(times) >= EARLIEST_CLOCK_TIME


def time_column(times: Integers) -> pd.arrays.IntegerArray:
    """Times as a frame's column, with NO_TIME missing."""
    return pd.arrays.IntegerArray(times, times == NO_TIME)


def time_array(column: pd.Series) -> Integers:
    """The reverse of `time_column`."""
    return np.asarray(column.astype("Int64").to_numpy(np.int64, na_value=NO_TIME))
