"""The filters that narrow a list, as callers and slots give them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypedDict, Unpack

from graphrec.core.ids import Id, as_ids, as_text
from graphrec.core.properties import property_name
from graphrec.errors import UsageError, choices_hint
from graphrec.recommend.catalogue import Catalogue, Condition
from graphrec.recommend.variety import Variety
from graphrec.rules.candidates import Candidates

_CONDITION = re.compile(r"(?s)([^=!<>]+)(!=|<=|>=|=|<|>)(.+)")
_CAP = re.compile(r"(?s)([^=]+)=\s*([1-9]\d{0,8})\s*")


class Filters(TypedDict, total=False):
    """The keyword arguments that narrow a list, before it is cut to its length."""

    allow: Id | Iterable[Id] | None
    deny: Id | Iterable[Id] | None
    where: str | Iterable[str] | Mapping[str, Any] | None
    include_seen: bool
    max_per: str | Iterable[str] | Mapping[str, int] | None
    spread: bool


class ListRules(NamedTuple):
    """`Filters`, checked."""

    allow: frozenset[str] | None = None
    deny: frozenset[str] = frozenset()
    where: tuple[Condition, ...] = ()
    include_seen: bool = False
    max_per: tuple[tuple[str, int], ...] = ()
    spread: bool = False

    @classmethod
    def of(cls, **filters: Unpack[Filters]) -> Self:
        if unknown := filters.keys() - cls._fields:
            name = min(unknown)
            raise UsageError(f"There is no option '{name}'. {choices_hint(name, cls._fields)}")
        allow, deny = filters.get("allow"), filters.get("deny")
        return cls(
            None if allow is None else frozenset(as_ids(allow)),
            frozenset(() if deny is None else as_ids(deny)),
            tuple(map(_condition, _as_texts(filters.get("where")))),
            bool(filters.get("include_seen")),
            tuple(map(_cap, _as_texts(filters.get("max_per")))),
            bool(filters.get("spread")),
        )

    def to_filters(self) -> dict[str, Any]:
        """The reverse of `of`, in JSON's types."""
        return self._asdict() | {
            "allow": None if self.allow is None else sorted(self.allow),
            "deny": sorted(self.deny),
            "where": ["".join(condition) for condition in self.where],
            "max_per": [f"{name}={most}" for name, most in self.max_per],
        }

    def needs(self) -> set[tuple[str, str]]:
        """What it asks of a catalogue, as `Catalogue.used` notes it."""
        capped = {(name, "") for name, _ in self.max_per} | (
            {("title", "")} if self.spread else set()
        )
        return capped | {condition[:2] for condition in self.where}


class Selection(NamedTuple):
    """Which items a list may hold, and how many of a kind."""

    candidates: Candidates = Candidates()
    variety: Variety | None = None


def select(catalogue: Catalogue, asked: ListRules, lasting: Sequence[ListRules] = ()) -> Selection:
    """All the rules hold: the question's own, and the `lasting` ones of its slots."""
    allowed, denied, standing, include_seen, caps, spread = asked._replace(where=())
    for rules in lasting:
        if rules.allow is not None:
            allowed = rules.allow if allowed is None else allowed & rules.allow
        denied = denied | rules.deny if denied else rules.deny
        standing, caps = standing + rules.where, caps + rules.max_per
        include_seen, spread = include_seen or rules.include_seen, spread or rules.spread
    passing = catalogue.passing(standing, asked.where) if standing or asked.where else None
    variety = Variety(catalogue, caps, spread) if caps or spread else None
    return Selection(Candidates(allowed, denied, include_seen, passing), variety)


def _as_texts(given: str | Iterable[str] | Mapping[str, Any] | None) -> Iterable[str]:
    if isinstance(given, Mapping):
        return [f"{property_name(name)}={as_text(value) or ' '}" for name, value in given.items()]
    return [given] if isinstance(given, str) and given else given or ()


def _condition(text: str) -> Condition:
    if not (found := _CONDITION.fullmatch(text)):
        raise UsageError(f"A condition is like genres=Comedy or year>=1990, not '{text}'.")
    return Condition(property_name(found[1]), found[2], found[3].strip())


def _cap(text: str) -> tuple[str, int]:
    if not (found := _CAP.fullmatch(text)):
        raise UsageError(f"max_per is a property and a count, like brand=2, not '{text}'.")
    return property_name(found[1]), int(found[2])
