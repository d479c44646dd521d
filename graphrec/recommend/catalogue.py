"""The items' properties, indexed for filters."""

import operator
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from difflib import get_close_matches
from functools import cached_property, lru_cache
from threading import RLock
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec.core.properties import list_entries, property_numbers
from graphrec.core.ratings import Ratings
from graphrec.core.text import TEXT
from graphrec.errors import DataError, UsageError, choices_hint
from graphrec.kernels.arrays import Integers
from graphrec.rules.candidates import Passing
from graphrec.store.protocol import Session

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ISO_DATE = r"\d{4}-\d\d-\d\d"
_MOST_REMEMBERED = 128
_MOST_VALUES_COMPARED = 2000  # The commonest ones, in the search for what a typo meant.


class Condition(NamedTuple):
    name: str
    sign: str
    wanted: str


class Property:
    """One property of the items. Each distinct text is read once, however many items have it."""

    def __init__(self, name: str, values: pd.Series, items: pd.Index) -> None:
        codes, texts = pd.factorize(values.reindex(items))
        self.name, self._texts = name, pd.Series(texts, dtype=TEXT)
        self._codes = np.append(codes, -1)  # The last is for items that are not among these.

    def __len__(self) -> int:
        return len(self._texts)

    def text_of(self, item: int) -> str:
        return self._listed[int(self._codes[item])]

    @cached_property
    def _listed(self) -> list[str]:
        return [*self._texts.tolist(), ""]

    @cached_property
    def _entries(self) -> tuple[Integers, Integers, dict[str, int]]:
        """For each whole text and list entry: whose it is, and its number among the distinct ones."""
        whole = self._texts.str.strip().str.casefold().astype(object)
        entries = pd.concat([list_entries(self._texts), whole])
        codes, distinct = pd.factorize(entries)
        return entries.index.to_numpy(np.int64), codes, {text: n for n, text in enumerate(distinct)}

    @cached_property
    def _numbers(self) -> pd.Series:
        numbers = property_numbers(self._texts)
        in_lists = list_entries(self._texts[numbers.isna()])
        return pd.concat([numbers, property_numbers(in_lists)]) if len(in_lists) else numbers

    @cached_property
    def _dates(self) -> pd.Series:
        return self._texts.str.extract(f"^({_ISO_DATE})", expand=False).dropna()

    def meeting(self, sign: str, wanted: str) -> NDArray[np.bool_]:
        """Which items meet a condition. One without the property meets only `!=`."""
        texts = np.zeros(len(self._texts) + 1, bool)
        if sign in _ORDERINGS:
            texts[self._compared(sign, wanted)] = True
        else:
            owners, codes, numbers = self._entries
            known = [numbers[option] for option in _options(wanted) if option in numbers]
            texts[owners[np.isin(codes, known)]] = True
        meets: NDArray[np.bool_] = texts[self._codes]
        return ~meets if sign == "!=" else meets

    def _compared(self, sign: str, wanted: str) -> pd.Index:
        if re.fullmatch(_ISO_DATE, wanted):
            dates: pd.Series = self._dates[_ORDERINGS[sign](self._dates, wanted)]
            return dates.index
        bound, numbers = property_numbers(pd.Series([wanted])).item(), self._numbers
        if pd.isna(bound):
            raise UsageError(f"{sign} needs a number or a date, not '{wanted}'.")
        if len(numbers) and numbers.isna().all():
            example = self._texts.iloc[0]
            raise DataError(
                f"{sign} needs numbers, but {self.name} holds text such as '{example}'."
            )
        meeting: pd.Series = numbers[_ORDERINGS[sign](numbers, bound)]
        return meeting.index

    def refuse_typos(self, wanted: str) -> None:
        """Raise for a value that no item has, if it is spelled much like one that some have."""
        _, codes, numbers = self._entries
        for option in sorted(_options(wanted) - numbers.keys()):
            names, counts = list(numbers), np.bincount(codes)
            common = [names[n] for n in np.argsort(-counts, kind="stable")[:_MOST_VALUES_COMPARED]]
            # Sizes, years and codes that differ in a digit are different values, not typos.
            digits = re.findall(r"\d+", option)
            alike = [name for name in common if re.findall(r"\d+", name) == digits]
            if close := get_close_matches(option, alike, 1, 0.8):
                raise DataError(f"No item has {self.name}={option}. Did you mean {close[0]}?")


def _options(wanted: str) -> set[str]:
    return {option.strip().casefold() for option in wanted.split("|")}


class Catalogue:
    """It reads the ids, the names of the properties and each property when first needed."""

    def __init__(
        self,
        items: Callable[[], pd.Index],
        names: Callable[[], Iterable[str]],
        values: Callable[[str], pd.Series],
    ) -> None:
        self._read_items, self._read_names, self._read_values = items, names, values
        self._properties: dict[str, Property] = {}
        self._reading = RLock()
        self.used: set[tuple[str, str]] = set()  # Each property and sign that is indexed by now.
        self.passing = lru_cache(_MOST_REMEMBERED)(self._passing)

    @classmethod
    def stored(cls, session: Session) -> Self:
        return cls(
            lambda: session.ids("Item"),
            session.item_properties,
            lambda n: stored_values(session, n),
        )

    @classmethod
    def of(cls, ratings: Ratings) -> Self:
        rows = ratings.catalogues.get("Item", pd.DataFrame())
        return cls(lambda: ratings.items, lambda: rows.columns, lambda name: rows[name])

    @cached_property
    def items(self) -> pd.Index:
        return self._read_items()

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {item: number for number, item in enumerate(self.items.tolist())}

    def property(self, name: str) -> Property:
        if name not in self._properties:
            with self._reading:  # Or many questions at once would each make a copy.
                if name not in self._properties:
                    self._properties[name] = self._read(name)
        return self._properties[name]

    def _read(self, name: str) -> Property:
        if name not in (known := sorted(self._read_names())):
            raise DataError(f"Items have no property '{name}'. {choices_hint(name, known)}")
        return Property(name, self._read_values(name), self.items)

    def _passing(self, lasting: Sequence[Condition], asked: Sequence[Condition]) -> Passing:
        """A slot's `lasting` conditions may well name a value that no item has just now."""
        masks = []
        for condition in (*lasting, *asked):
            name, sign, wanted = condition
            with nullcontext() if (name, sign) in self.used else self._reading:
                masks.append(self.property(name).meeting(sign, wanted))
            self.used.add((name, sign))
            if condition in asked and sign not in _ORDERINGS:
                self.property(name).refuse_typos(wanted)
        mask = np.logical_and.reduce(masks)
        return Passing(self.numbers, mask, float(mask.mean()))


def stored_values(session: Session, name: str) -> pd.Series:
    return session.item_values(session.item_properties()[name])
