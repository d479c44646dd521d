"""Declaring a method's parameters. Each parser takes a value or its spelling, and checks it."""

import math
import re
from collections.abc import Callable
from dataclasses import field
from typing import Any, Literal, NamedTuple

from graphrec.core.scoring import EVERY

All = Literal["all"]
Auto = Literal["auto"]
Off = Literal["off"]


class Parser(NamedTuple):
    parse: Callable[[Any], Any]  # Raises ValueError or TypeError.
    expects: str

    def or_word(self, word: str) -> "Parser":
        def parse(value: Any) -> Any:
            return word if str(value).lower() == word else self.parse(value)

        return Parser(parse, f"{self.expects}, or {word}")


def parameter(default: Any, parser: Parser, meaning: str) -> Any:
    """A dataclass field that `Method` checks and `graphrec methods` lists."""
    return field(default=default, metadata={"parser": parser, "meaning": meaning})


def _checked(convert: Callable[[Any], Any], fits: Callable[[Any], bool], expects: str) -> Parser:
    def parse(value: Any) -> Any:
        converted = convert(value)
        if not fits(converted):
            raise ValueError(value)
        return converted

    return Parser(parse, expects)


def whole(least: int, most: int = EVERY) -> Parser:
    def convert(value: Any) -> float:
        return int(float(value)) if float(value).is_integer() else math.nan

    limits = f"from {least}" + (f" to {most}" if most < EVERY else " up")
    return _checked(convert, lambda value: least <= value <= most, f"a whole number {limits}")


def choice(*options: str) -> Parser:
    def convert(value: Any) -> str:
        return str(value).lower().replace("_", "-")

    return _checked(convert, lambda value: value in options, f"one of {', '.join(options)}")


_SECONDS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

FLAG = _checked(
    lambda value: _TRUTH.get(str(value).lower()), lambda v: v is not None, "true or false"
)
TEXT = _checked(str, bool, "text")
NUMBER = _checked(float, math.isfinite, "a number")
POSITIVE = _checked(float, lambda value: 0 < value < math.inf, "a number above 0")
NOT_NEGATIVE = _checked(float, lambda value: 0 <= value < math.inf, "a number from 0 up")
FRACTION = _checked(float, lambda value: 0 <= value <= 1, "a number from 0 to 1")
DURATION = _checked(
    lambda value: str(value).lower(),
    lambda value: 0 < seconds_in(value) < math.inf,
    "a time such as 12h, 7d or 2w",
)
COUNT_OR_ALL = whole(1).or_word("all")


def seconds_in(duration: str) -> float:
    """A bare number is in the unit of the data's times."""
    if not (found := re.fullmatch(r"([\d.]+)([smhdw]?)", duration)):
        raise ValueError(duration)
    return float(found[1]) * _SECONDS.get(found[2], 1)


def limit(value: int | All) -> int:
    """A count, with `all` as a number that is never reached."""
    return EVERY if value == "all" else value


def settled(value: Any) -> Any:
    """A parameter that `Method.for_data` has chosen by now."""
    if value == "auto":
        raise AssertionError("Call for_data first.")
    return value
