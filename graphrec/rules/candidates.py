"""Which items a list may hold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec.core.scoring import EVERY

Row = Sequence[Any]

# An allow list usually keeps one item in this many. If not, the whole ranking is asked for.
_FIRST_LOOK = 20


@dataclass(frozen=True, eq=False)
class Passing:
    """The items whose properties meet some conditions."""

    numbers: Mapping[str, int]
    mask: NDArray[np.bool_]  # By number. A last entry is for items that have no number.
    share: float


class Candidates(NamedTuple):
    allowed: frozenset[str] | None = None
    denied: frozenset[str] = frozenset()
    include_seen: bool = False
    passing: Passing | None = None

    @property
    def are_chosen(self) -> bool:
        """Whether the filters say what to list, and not just what to leave out."""
        return self.allowed is not None or (self.passing is not None and not self.passing.mask[-1])

    def admits(self, item: str) -> bool:
        if item in self.denied or (self.allowed is not None and item not in self.allowed):
            return False
        return self.passing is None or bool(self.passing.mask[self.passing.numbers.get(item, -1)])

    def mask(self, items: pd.Index) -> NDArray[np.bool_]:
        if self.allowed is None and not self.denied and self.passing is None:
            return np.ones(len(items), bool)
        return np.array([self.admits(item) for item in items.tolist()], bool)

    def first(
        self, ranking: Callable[[int], list[Row]], n: int, wanted: Callable[[Row], bool] = bool
    ) -> list[Row]:
        """The first n rows that are admitted and `wanted`. A row starts with its item.

        `ranking` gives any number of rows, best first.
        """
        enough = n * (1 if self.allowed is None else _FIRST_LOOK)
        if self.passing is not None:
            enough = int(enough * (3 / max(self.passing.share, 1e-9) - 1)) + 5
        count = min(len(self.denied) + enough, EVERY)
        rows = ranking(count)
        admitted = [row for row in rows if self.admits(row[0]) and wanted(row)]
        if len(admitted) < n and len(rows) == count:
            admitted = [row for row in ranking(EVERY) if self.admits(row[0]) and wanted(row)]
        return admitted[:n]


ANY_UNSEEN = Candidates()
