"""What a column's name says about its role."""

import re
from collections.abc import Sequence

import pandas as pd

# Where a header has several names for a role, the one listed first wins.
_NAMES = {
    "user": "user uid customer member visitor reader listener shopper buyer client person reviewer",
    "item": "item iid movie film product sku stockcode asin isbn book artist track song article "
    "game anime business venue place joke title",
    "rating": "rating stars score overall bookrating rate vote grade",
    "count": "count weight plays playcount listens quantity qty clicks views purchases visits",
    "time": "timestamp time datetime date ts unixreviewtime ratedat createdat orderdate invoicedate",
}
_RANKED = {role: names.split() for role, names in _NAMES.items()}
_CATALOGUE_NAMES = {"id", "name", "genres"}


def plain(name: str) -> str:
    """A name without its case and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def _rank(name: str, role: str) -> int | None:
    """How well a name fits a role, 0 being best. `user_id` fits better than `user`."""
    bare = plain(name)
    stem = re.sub("(id|no|code|key)$", "", bare) if role in ("user", "item") else bare
    for rank, known in enumerate(_RANKED[role]):
        if known in (stem, bare):
            return rank + (0 if stem != bare else len(_RANKED[role]))
    return None


def role_of(name: str) -> str | None:
    """user, item, rating, count, time or None."""
    return next((role for role in _RANKED if _rank(name, role) is not None), None)


def named_roles(names: Sequence[str]) -> dict[str, int]:
    """The position of each role that one of the names stands for."""
    roles = {}
    for role in _RANKED:
        ranks = [
            (rank, at) for at, name in enumerate(names) if (rank := _rank(name, role)) is not None
        ]
        if ranks:
            roles[role] = min(ranks)[1]
    return roles


def names_user_and_item(names: Sequence[str]) -> bool:
    return {"user", "item"} <= named_roles(names).keys()


def looks_like_header(opening: pd.DataFrame, expected: Sequence[str]) -> bool:
    """Whether the first row holds names: known ones, or words above a column of numbers."""
    first, body = opening.iloc[0].tolist(), opening.iloc[1:]
    known = _CATALOGUE_NAMES | {plain(name) for name in expected} - {""}
    if sum(bool(role_of(name)) or plain(name) in known for name in first) >= 2:
        return True
    if any(re.fullmatch(r"[-+]?[\d.,]+", name) for name in first):
        return False
    numbers = body.apply(lambda cells: cells.str.fullmatch(r"[-+]?[\d.,]+").mean() > 0.9)
    return bool(len(body) and numbers.any())
