"""What the numbers on RATED edges mean."""

from dataclasses import dataclass
from typing import Literal

# Counts (plays, purchases) are stored, but methods read them as plain interactions.
Kind = Literal["ratings", "counts", "interactions"]


@dataclass(frozen=True)
class Scale:
    """The range and overall mean of the ratings. On implicit data every rating reads as 1."""

    low: float
    high: float
    mean: float
    implicit: bool
    stated: bool = False  # Whether the range was given, and not just observed.

    @property
    def pivot(self) -> float:
        """A rating above this is evidence for an item's neighbours, and one below it against."""
        return 0.0 if self.implicit else self.low + (self.high - self.low) / 4


IMPLICIT = Scale(1.0, 1.0, 1.0, implicit=True)
