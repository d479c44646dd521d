"""What the numbers on RATED edges mean."""

from dataclasses import dataclass
from typing import Any, Literal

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
        """A rating above this is evidence for an item's neighbours, and one below it against.

        It is a quarter of the way up the scale. Scales start at 1 or lower, even if nobody has
        given such a rating yet.
        """
        low = self.low if self.stated else min(self.low, 1.0)
        return 0.0 if self.implicit else low + (self.high - low) / 4

    def dislikes(self, mean: Any) -> Any:
        """Whether an item's raters disliked it, given their mean rating or an array of such."""
        return mean <= self.pivot + 1e-9


IMPLICIT = Scale(1.0, 1.0, 1.0, implicit=True)
