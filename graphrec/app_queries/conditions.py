"""A slot's rules as Cypher about an item `i`, so that they follow its properties as they change.

Cypher has less to read text with than `core.properties` does. So each translation is compared
with the original on all of today's items, and refused if they differ.
"""

import re
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

from graphrec.core.properties import property_numbers, split_list
from graphrec.errors import DataError
from graphrec.recommend.catalogue import Catalogue, Condition
from graphrec.recommend.filters import ListRules, select
from graphrec.recommend.variety import MOST_PER_PHRASE, SMALL_WORDS
from graphrec.store.protocol import Session

_ISO_DATE = r"\d{4}-\d\d-\d\d"
# Of a text: its entries, if it is a list such as a|b or ["a", "b"].
_ENTRIES = (
    "[entry IN [part IN split(text, ['|', ';', ',']) | toLower(btrim(part, "
    "CASE WHEN left(text, 1) IN ['[', '{'] THEN ' []{}\"\\'' ELSE ' ' END))] WHERE entry <> '']"
)
_PHRASES = r"""head([words IN [[word IN split(reduce(letters = '', c IN split(toLower(text), '') |
    letters + CASE WHEN c =~ '\\p{L}' THEN c ELSE ' ' END), ' ') WHERE NOT word IN $small_words + '']] |
    [at IN range(1, size(words) - 1) | words[at - 1] + ' ' + words[at]]])"""


@dataclass
class Conditions:
    """Which items a list may hold, and how many of a kind."""

    tests: list[str] = field(default_factory=list)
    # Each gives a list of kinds that `i` is of. A kind is a list that starts with its limit.
    kinds: list[str] = field(default_factory=list)
    values: dict[str, Any] = field(default_factory=dict)  # Of the parameters in that Cypher.
    include_seen: bool = False
    are_chosen: bool = False  # Whether they say what to list, and not just what to leave out.

    @classmethod
    def of(cls, session: Session, slots: list[ListRules]) -> Self:
        """The rules of all these slots together."""
        catalogue = Catalogue.stored(session)
        candidates = select(catalogue, ListRules(), slots).candidates
        self = cls(include_seen=candidates.include_seen, are_chosen=candidates.are_chosen)
        if candidates.allowed is not None:
            self.tests.append(f"i.id IN {self._value(sorted(candidates.allowed))}")
        if candidates.denied:
            self.tests.append(f"NOT i.id IN {self._value(sorted(candidates.denied))}")
        for rules in slots:
            for condition in rules.where:
                self._add_condition(session, catalogue, condition)
            for name, most in rules.max_per:
                self._add_limit(session, name, most)
        if any(rules.spread for rules in slots):
            self.values["small_words"] = sorted(SMALL_WORDS)
            self._add_kinds(_of_text("i.title", _PHRASES), MOST_PER_PHRASE)
        return self

    def _value(self, value: Any) -> str:
        self.values[name := f"value{len(self.values)}"] = value
        return f"${name}"

    def _add_condition(self, session: Session, catalogue: Catalogue, condition: Condition) -> None:
        name, sign, wanted = condition
        if sign in ("=", "!="):
            options = self._value([option.strip().lower() for option in wanted.split("|")])
            test = f"any(entry IN {_ENTRIES} + toLower(trim(text)) WHERE entry IN {options})"
        elif re.fullmatch(_ISO_DATE, wanted):
            is_date = f"left(text, 10) =~ {self._value(_ISO_DATE)}"
            test = f"{is_date} AND left(text, 10) {sign} {self._value(wanted)}"
        else:
            bound = self._value(property_numbers(pd.Series([wanted])).item())
            number = f"toFloatOrNull(btrim(entry, {self._value('$£€¥ ')}))"
            test = f"any(entry IN {_ENTRIES} WHERE {number} {sign} {bound})"
        stored = session.item_properties()[name]
        test = f"{'NOT ' * (sign == '!=')}coalesce({_of_text(stored, test)}, false)"
        meets = catalogue.property(name).meeting(sign, wanted)
        self._check(session, name, test, dict(zip(catalogue.items, meets, strict=False)))
        self.tests.append(test)

    def _add_limit(self, session: Session, name: str, most: int) -> None:
        stored = session.item_properties()[name]
        expected = {
            str(item): [entry.lower() for entry in split_list(text)]
            for item, text in session.item_values(stored).items()
        }
        self._check(session, name, _of_text(stored, _ENTRIES), expected)
        self._add_kinds(_of_text(stored, _ENTRIES), most)

    def _add_kinds(self, names: str, most: int) -> None:
        self.kinds.append(f"[name IN coalesce({names}, []) | [{most}, {len(self.kinds)}, name]]")

    def _check(self, session: Session, name: str, cypher: str, expected: dict[str, Any]) -> None:
        for item, found in session.run(f"MATCH (i:Item) RETURN i.id, {cypher}", **self.values):
            if found != expected.get(item, found):
                raise DataError(
                    f"Cypher cannot read the {name} of item '{item}' as the slot's rule does. "
                    "Store plain numbers, ISO dates, and lists or a|b."
                )


def _of_text(stored: str, expression: str) -> str:
    """An expression about `text`, which is a property with a list's entries joined by `|`."""
    joined = (
        f"substring(reduce(joined = '', part IN [] + {stored} | joined + '|' + toString(part)), 1)"
    )
    return f"head([text IN [{joined}] | {expression}])"
