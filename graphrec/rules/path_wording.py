"""How a predictability path reads: in words, or as the paper's arithmetic.

A line can carry a rating past the end of the scale. The sums use that value, but nobody is told
that they would give six stars out of five.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from graphrec.core.scale import Scale
from graphrec.rules.terms import formula, higher_or_lower, number

_YOU = "you"
_ALIKE = 0.01  # Of the scale's range: a smaller difference is not worth a mention.


class Step(NamedTuple):
    """A user on a path, the line that leads to them, and the rating as they would give it."""

    user: str
    s: float
    t: float
    value: float


def steps_along(
    users: Sequence[str], edges: Sequence[Mapping[str, Any]], rating: float
) -> list[Step]:
    """From the rater to the user, given a path from the user outwards."""
    steps = [Step(users[-1], 1.0, 0.0, rating)]
    for near, edge in reversed(list(zip([_YOU, *users[1:]], edges, strict=False))):
        steps.append(Step(near, edge["s"], edge["t"], edge["s"] * steps[-1].value + edge["t"]))
    return steps


def as_arithmetic(steps: Sequence[Step], scale: Scale) -> str:
    """`Cy rated it 2 -> Bob (6 - r) = 4 -> you (r - 1) = 3`"""
    told = [f"{steps[0].user} rated it {number(steps[0].value)}"]
    for user, s, t, value in steps[1:]:
        shown = min(max(value, scale.low), scale.high)
        beyond = "" if number(shown) == number(value) else "over " if value > shown else "under "
        told.append(f"{user} ({formula(s, t)}) = {beyond}{number(shown)}")
    return " -> ".join(told)


def in_words(steps: Sequence[Step], scale: Scale) -> str:
    """`Cy rated it 2, Bob likes what Cy dislikes, and you rate 1 lower than Bob: 3 for you`"""
    told = [f"{steps[0].user} rated it {number(steps[0].value)}"]
    for place, (far, near) in enumerate(pairwise(steps), 2):
        ending, difference = "s" * (place < len(steps)), near.value - far.value
        if near.s < 0:
            told.append(f"{near.user} like{ending} what {far.user} dislikes")
        elif abs(difference) < _ALIKE * (scale.high - scale.low):
            told.append(f"{near.user} rate{ending} like {far.user}")
        else:
            told.append(f"{near.user} rate{ending} {higher_or_lower(difference)} than {far.user}")
    value = steps[-1].value
    verdict = number(value)
    if not scale.low < value < scale.high:
        verdict = "the top rating" if value >= scale.high else "the lowest rating"
    return f"{', '.join(told[:-1])}, and {told[-1]}: {verdict} for you"
