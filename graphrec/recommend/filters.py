"""The filters that narrow a list."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypedDict, Unpack, cast

import pandas as pd

from graphrec.core.ids import Id, as_ids, as_text
from graphrec.core.properties import list_entries, property_name, property_numbers
from graphrec.errors import DataError, UsageError, choices_hint
from graphrec.rules.candidates import Candidates
from graphrec.store.protocol import Session

_CONDITION = re.compile(r"(?s)([^=!<>]+)(!=|<=|>=|=|<|>)(.+)")
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ISO_DATE = r"\d{4}-\d\d-\d\d"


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


def reusable(filters: Filters) -> Filters:
    """With lists for iterators, as a question may be asked twice."""
    listed = {key: list(v) if isinstance(v, Iterator) else v for key, v in filters.items()}
    return cast(Filters, listed)


def stored_candidates(session: Session, **filters: Unpack[Filters]) -> Candidates:
    stored = session.item_properties() if filters.get("where") else {}
    properties = Properties(stored, lambda name: session.item_values(stored[name]))
    return candidates_for(properties, **filters)


def candidates_for(properties: Properties, **filters: Unpack[Filters]) -> Candidates:
    if unknown := filters.keys() - Filters.__optional_keys__:
        name, known = min(unknown), sorted(Filters.__optional_keys__)
        raise UsageError(f"There is no option '{name}'. {choices_hint(name, known)}")
    allow, deny = filters.get("allow"), filters.get("deny")
    allowed = None if allow is None else frozenset(as_ids(allow))
    denied = frozenset(() if deny is None else as_ids(deny))
    for name, sign, wanted in _conditions(filters.get("where") or ()):
        if name not in (known := sorted(properties.names)):
            raise DataError(f"Items have no property '{name}'. {choices_hint(name, known)}")
        values = properties.values(name)
        if sign == "!=":
            denied |= _equal(values, wanted)
        else:
            passing = (
                _equal(values, wanted) if sign == "=" else _compared(name, values, sign, wanted)
            )
            allowed = passing if allowed is None else allowed & passing
    return Candidates(allowed, denied, bool(filters.get("include_seen")))


def _conditions(where: str | Iterable[str] | Mapping[str, Any]) -> list[tuple[str, str, str]]:
    if isinstance(where, Mapping):
        return [(property_name(name), "=", as_text(value) or "") for name, value in where.items()]
    conditions = []
    for text in [where] if isinstance(where, str) else where:
        if not (found := _CONDITION.fullmatch(text)):
            raise UsageError(f"A condition is like genres=Comedy or year>=1990, not '{text}'.")
        conditions.append((property_name(found[1]), found[2], found[3].strip()))
    return conditions


def _equal(values: pd.Series, wanted: str) -> frozenset[str]:
    """The items whose whole value, or one entry of it, is among those wanted."""
    options = {option.strip().casefold() for option in wanted.split("|")}
    entries = pd.concat([values.str.strip().str.casefold().astype(object), list_entries(values)])
    return frozenset(entries.index[entries.isin(options)].tolist())


def _compared(name: str, values: pd.Series, sign: str, wanted: str) -> frozenset[str]:
    """The items with a number or a date on the right side of the one wanted."""
    if re.fullmatch(_ISO_DATE, wanted):
        dates = values.str.extract(f"^({_ISO_DATE})", expand=False).dropna()
        return frozenset(dates.index[_ORDERINGS[sign](dates, wanted)].tolist())
    bound = property_numbers(pd.Series([wanted])).item()
    if pd.isna(bound):
        raise UsageError(f"{sign} needs a number or a date, not '{wanted}'.")
    numbers = property_numbers(values)
    if len(lists := list_entries(values[numbers.isna()])):
        numbers = pd.concat([numbers, property_numbers(lists)])
    if len(values) and numbers.isna().all():
        raise DataError(f"{sign} needs numbers, but {name} holds text such as '{values.iloc[0]}'.")
    return frozenset(numbers.index[_ORDERINGS[sign](numbers, bound)].tolist())
