"""Which items a list may hold."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypedDict, TypeVar, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec.core.ids import Id, as_ids, as_text
from graphrec.core.properties import property_name
from graphrec.core.scoring import EVERY
from graphrec.errors import DataError, UsageError, choices_hint
from graphrec.io.values import as_numbers

Ranked = TypeVar("Ranked", bound=Sequence[Any])

_CONDITION = re.compile(r"(?s)([^=!<>]+)(!=|<=|>=|=|<|>)(.+)")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_SEPARATOR = re.compile(r"[|;]|(?<!\d),|,(?!\d)")  # Not a comma within a number.
_ISO_DATE = r"\d{4}-\d\d-\d\d"
# An allow list usually keeps one item in this many. If not, the whole ranking is asked for.
_FIRST_LOOK = 20


class Filters(TypedDict, total=False):
    """The keyword arguments that narrow a list, before it is cut to its length."""

    allow: Id | Iterable[Id] | None
    deny: Id | Iterable[Id] | None
    where: str | Iterable[str] | Mapping[str, Any] | None
    include_seen: bool


class Properties(NamedTuple):
    """The names of the items' properties, and a way to get one as text by id."""

    names: Iterable[str]
    values: Callable[[str], pd.Series]


class Candidates(NamedTuple):
    allowed: frozenset[str] | None = None
    denied: frozenset[str] = frozenset()
    include_seen: bool = False

    @classmethod
    def of(cls, properties: Properties, **filters: Unpack[Filters]) -> Self:
        if unknown := filters.keys() - Filters.__optional_keys__:
            name, known = min(unknown), sorted(Filters.__optional_keys__)
            raise UsageError(f"There is no option '{name}'. {choices_hint(name, known)}")
        allow, deny = filters.get("allow"), filters.get("deny")
        allowed = None if allow is None else frozenset(as_ids(allow))
        denied = frozenset(() if deny is None else as_ids(deny))
        for name, sign, wanted in _conditions(filters.get("where") or ()):
            if name not in (known := sorted(properties.names)):
                raise DataError(f"Items have no property '{name}'. {choices_hint(name, known)}")
            matching = _matching(properties.values(name), sign, wanted)
            if sign == "!=":
                denied |= matching
            else:
                allowed = matching if allowed is None else allowed & matching
        return cls(allowed, denied, bool(filters.get("include_seen")))

    def admits(self, item: str) -> bool:
        return (self.allowed is None or item in self.allowed) and item not in self.denied

    def mask(self, items: pd.Index) -> NDArray[np.bool_]:
        if self.allowed is None and not self.denied:
            return np.ones(len(items), bool)
        return np.array([self.admits(item) for item in items.tolist()], bool)

    def first(self, ranking: Callable[[int], list[Ranked]], n: int) -> list[Ranked]:
        """The first n admitted rows, given a function that ranks any number. A row's item is first."""
        count = min(len(self.denied) + n * (1 if self.allowed is None else _FIRST_LOOK), EVERY)
        rows = ranking(count)
        admitted = [row for row in rows if self.admits(row[0])]
        if len(admitted) < n and len(rows) == count:
            admitted = [row for row in ranking(EVERY) if self.admits(row[0])]
        return admitted[:n]


ANY_UNSEEN = Candidates()


def _conditions(where: str | Iterable[str] | Mapping[str, Any]) -> list[tuple[str, str, str]]:
    if isinstance(where, Mapping):
        return [(property_name(name), "=", as_text(value) or "") for name, value in where.items()]
    conditions = []
    for text in [where] if isinstance(where, str) else where:
        if not (found := _CONDITION.fullmatch(text)):
            raise UsageError(f"A condition is like genres=Comedy or year>=1990, not '{text}'.")
        conditions.append((property_name(found[1]), found[2], found[3].strip()))
    return conditions


def _matching(values: pd.Series, sign: str, wanted: str) -> frozenset[str]:
    """For `!=`, those that are equal."""
    if sign in _ORDERINGS:
        if re.fullmatch(_ISO_DATE, wanted):
            dates = values.str.extract(f"^({_ISO_DATE})", expand=False).dropna()
            return frozenset(dates.index[_ORDERINGS[sign](dates, wanted)].tolist())
        try:
            bound = float(wanted)
        except ValueError:
            raise UsageError(f"{sign} needs a number or a date, not '{wanted}'.") from None
        numbers = as_numbers(values)[0]
        return frozenset(values.index[_ORDERINGS[sign](numbers, bound)].tolist())
    options = {option.strip().casefold() for option in wanted.split("|")}
    fits = [
        text
        for text in values.unique().tolist()
        if options & {entry.strip().casefold() for entry in (text, *_SEPARATOR.split(text))}
    ]
    return frozenset(values.index[values.isin(fits)].tolist())
