"""What a column's name says about its role, and whether a row holds names at all."""

import re
from collections.abc import Collection, Sequence
from functools import cache

from graphrec.core.properties import BLANK_WORDS

# A pattern for each usual name. Where a header has several for a role, the first listed wins.
_NAMES = {
    "user": "user uid customer member visitor reader listener shopper buyer client person reviewer "
    "account cust customerunique (customer|user)?email",
    "item": "item iid movie film product .*sku stockcode (parent)?asin isbn book artist track "
    "song article game anime business venue place joke video recipe course page lineitem",
    "order": "order invoice basket transaction (user)?session receipt",
    "event": "event(type|name)? action(type)? behaviou?r(type)? interactiontype",
    "rating": "rating stars? score overall (book|user|star|my|your)rating rate vote grade",
    "count": "count plays playcount listens .*quantity qty units clicks views purchases visits weight",
    "timestamp": "timestamp datetime date time ts unixreviewtime (rated|created)at "
    "(order|invoice|event|purchase|review|transaction)(date|time|timestamp) position",
    "title": "title (item|lineitem|product|movie|book)(title|name) (item|product)?description name",
}
ROLES = tuple(_NAMES)
_ID_SUFFIX = "(id|no|number|code|key)"
_PRICES = "price|cost|amount|total|revenue|discount|tax"
# Words in the names of columns that describe a user, an item or a sale, and have no role.
_DETAILS = (
    f"{_PRICES}|currency|stock|year|age|gender|country|city|zip|category|categories|genres?|tags?|"
    "brand|url|release|birth|signup"
)
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*")


def plain(name: str) -> str:
    """A name without its case, its punctuation or a type such as `:token`."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.casefold())


def split_names(names: str | Sequence[str] | None) -> list[str]:
    """Column names given as a list or as "a,b,c"."""
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names or ())]


@cache
def _usual_names(role: str) -> re.Pattern[str]:
    stems = (f"(?P<rank{rank:02}>{stem})" for rank, stem in enumerate(_NAMES[role].split()))
    return re.compile("|".join(stems))


def _rank(name: str, role: str) -> tuple[int, str] | None:
    """How well a name fits a role, the least being best: `user_id`, then `user`, then `username`."""
    suffixes = (_ID_SUFFIX, "", "name") if role in ("user", "item", "order") else ("",)
    for tier, suffix in enumerate(suffixes):
        stem, count = re.subn(f"{suffix}$", "", plain(name))
        if count and (found := _usual_names(role).fullmatch(stem)):
            return tier, str(found.lastgroup)
    return None


def named_roles(names: Sequence[str]) -> dict[str, int]:
    """The position of each role that one of the names stands for."""
    roles: dict[str, int] = {}
    for role in ROLES:
        free = (at for at in range(len(names)) if at not in roles.values())
        if ranks := [(rank, at) for at in free if (rank := _rank(names[at], role))]:
            roles[role] = min(ranks)[1]
    return roles


def role_of(name: str) -> str | None:
    return next(iter(named_roles([name])), None)


def _has_word(name: str, words: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).casefold()
    return bool(re.search(rf"\b({words})\b", spaced))


def is_price(name: str) -> bool:
    return _has_word(name, f"(unit)?({_PRICES})")


def is_detail(name: str) -> bool:
    return _has_word(name, f"(unit)?({_DETAILS})")


def is_id(name: str) -> bool:
    return _has_word(name, "id|ids|code|key|uuid")


def has_usual_names(row: Sequence[str], expected: Collection[str] = ()) -> bool:
    """Whether a row holds two names that columns often have, or one that is clearly a name."""
    known = {"id", *map(plain, expected)} - {""}
    usual = [
        name
        for name in row[:50]
        if role_of(name) or plain(name) in known or re.fullmatch(_DETAILS, plain(name))
    ]
    if any(map(NUMBER.fullmatch, row)):
        return sum(not is_detail(name) and not name.isdigit() for name in usual) >= 2
    clear = any(is_id(name) or plain(name) == "title" for name in usual)
    return len(usual) >= 2 or clear or role_of(row[0]) in ("user", "order")


def has_words_above_numbers(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    if any(map(NUMBER.fullmatch, row)):
        return False
    for name, *cells in zip(
        row, *(other for other in below if len(other) == len(row)), strict=True
    ):
        filled = [cell for cell in cells if cell.lower() not in BLANK_WORDS]
        numbers = sum(bool(NUMBER.fullmatch(cell)) for cell in filled)
        if numbers > 0.9 * len(filled) and name.lower() not in BLANK_WORDS:
            return True
    return False
