"""The terms that add up to a score, and how they read."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple


class Hop(NamedTuple):
    """A step of a route from the user to the item: an edge, and the node that it reaches."""

    type: str | None  # None where the route starts afresh.
    label: str
    forwards: bool  # Whether the edge points the way that the route goes.
    kind: Literal["user", "item", "cluster"]
    id: str = ""  # The last hop's is the item asked about.
    title: str | None = None


class Term(NamedTuple):
    contribution: float
    explanation: str
    via: str | None = None  # The user who rated the item, or the item that the user rated.
    hops: int = 0
    rating: float = math.nan
    weight: float = math.nan
    value: float = math.nan  # The rating, translated to the user's own way of rating.
    route: tuple[Hop, ...] = ()

    def times(self, factor: float) -> "Term":
        return self._replace(contribution=factor * self.contribution)


def summary(terms: Sequence[Term], shown: int = 2) -> str:
    """The strongest reasons in one line."""
    reasons = sorted((term for term in terms if term.via), key=lambda term: -term.contribution)
    if not reasons:
        return "; ".join(term.explanation for term in terms)
    others = len(reasons) - shown
    more = [f"and {others:,} more"] if others > 0 else []
    return "; ".join([term.explanation for term in reasons[:shown]] + more)


def number(value: float) -> str:
    """At most two decimals, or two digits of a small value."""
    if 1e-9 < abs(value) < 0.1:
        return f"{value:.2g}"
    return f"{round(value, 2) + 0.0:.2f}".rstrip("0").rstrip(".")


def higher_or_lower(difference: float) -> str:
    return f"{number(abs(difference))} {'lower' if difference < 0 else 'higher'}"


def than_expected(residual: float) -> str:
    return f"{number(abs(residual))} {'less' if residual < 0 else 'more'} than expected"


def formula(s: float, t: float) -> str:
    """s * r + t as a person would write it: `r - 1`, `6 - r`, `0.8 r + 0.5`."""
    t = round(t, 2)
    scaled = "r" if number(abs(s)) == "1" else f"{number(abs(s))} r"
    if s < 0:
        return f"{number(t)} - {scaled}" if t else f"-{scaled}"
    return f"{scaled} {'+' if t > 0 else '-'} {number(abs(t))}" if t else scaled
