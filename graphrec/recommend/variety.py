"""Keeping a list from filling up with items of one kind."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import islice, pairwise
from typing import Any, TypeVar

from graphrec.core.properties import split_list
from graphrec.errors import DataError
from graphrec.recommend.catalogue import Catalogue

Ranked = TypeVar("Ranked", bound=Sequence[Any])

FIRST_LOOK = 3  # A list this many times as long usually holds enough variety.
MOST_PER_PHRASE = 2
SMALL_WORDS = frozenset(["a", "an", "and", "for", "in", "of", "on", "the", "to", "with"])


class Variety:
    """At most so many items for each value of some properties.

    To `spread` is to list at most two whose titles share a pair of words, such as "lunch bag".
    """

    def __init__(self, catalogue: Catalogue, caps: Sequence[tuple[str, int]], spread: bool) -> None:
        limits = [(name, _entries, most) for name, most in caps]
        limits += [("title", _phrases, MOST_PER_PHRASE)] * spread
        self._numbers = catalogue.numbers
        self._limits = [(catalogue.property(name), kinds, most) for name, kinds, most in limits]
        if spread and not len(catalogue.property("title")):
            raise DataError("spread goes by the items' titles, and these have none. Use max_per.")
        catalogue.used.update((name, "") for name, _, _ in limits)

    def first(self, ranking: Callable[[int], Sequence[Ranked]], n: int) -> list[Ranked]:
        """The first n rows within the limits. `ranking` gives any number, each with its item first."""
        count = FIRST_LOOK * n
        while len(kept := self.within_limits(rows := ranking(count), n)) < n and len(rows) == count:
            count *= 8
        return kept

    def within_limits(self, rows: Iterable[Ranked], n: int) -> list[Ranked]:
        taken = Counter[tuple[int, str]]()

        def fits(row: Ranked) -> bool:
            item = self._numbers.get(row[0], -1)
            kinds = [
                ((limit, kind), most)
                for limit, (values, kinds_of, most) in enumerate(self._limits)
                for kind in kinds_of(values.text_of(item))
            ]
            if any(taken[kind] >= most for kind, most in kinds):
                return False
            for kind, _ in kinds:
                taken[kind] += 1
            return True

        return list(islice(filter(fits, rows), n))


@lru_cache(maxsize=20_000)
def _entries(text: str) -> frozenset[str]:
    return frozenset(entry.casefold() for entry in split_list(text))


@lru_cache(maxsize=20_000)
def _phrases(title: str) -> frozenset[str]:
    words = [w for w in re.findall(r"[^\W\d_]+", title.casefold()) if w not in SMALL_WORDS]
    return frozenset(map(" ".join, pairwise(words)))
