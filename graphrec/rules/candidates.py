"""Which items a list may hold."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from graphrec.core.scoring import EVERY

Row = Sequence[Any]

# An allow list usually keeps one item in this many. If not, the whole ranking is asked for.
_FIRST_LOOK = 20


class Candidates(NamedTuple):
    allowed: frozenset[str] | None = None
    denied: frozenset[str] = frozenset()
    include_seen: bool = False

    def admits(self, item: str) -> bool:
        return (self.allowed is None or item in self.allowed) and item not in self.denied

    def mask(self, items: pd.Index) -> NDArray[np.bool_]:
        if self.allowed is None and not self.denied:
            return np.ones(len(items), bool)
        return np.array([self.admits(item) for item in items.tolist()], bool)

    def first(
        self, ranking: Callable[[int], list[Row]], n: int, wanted: Callable[[Row], bool] = bool
    ) -> list[Row]:
        """The first n rows that are admitted and `wanted`. A row starts with its item.

        `ranking` gives any number of rows, best first.
        """
        count = min(len(self.denied) + n * (1 if self.allowed is None else _FIRST_LOOK), EVERY)
        rows = ranking(count)
        admitted = [row for row in rows if self.admits(row[0]) and wanted(row)]
        if len(admitted) < n and len(rows) == count:
            admitted = [row for row in ranking(EVERY) if self.admits(row[0]) and wanted(row)]
        return admitted[:n]


ANY_UNSEEN = Candidates()
