"""Finding users and items by what people call them."""

import re
from difflib import get_close_matches

import pandas as pd

from graphrec.core.events import GUEST_PREFIX
from graphrec.errors import AmbiguousNameError, UnknownIdError
from graphrec.rules.cypher_form import titles
from graphrec.store.protocol import Session

_SUGGESTIONS = 5
# Catalogues write "Matrix, The (1999)" for what people call "the matrix".
_REMARKS, _ARTICLE = r"\s\([^()]*\)", r"^(the|an?) |,\s*(the|an?)\s*$"
_PUNCTUATION = "[\\s!-/:-@\\[-`{-~\u00b7\u2010-\u2027]+"


def _plain(texts: pd.Series) -> pd.Series:
    """Words with one space between, without case, accents or punctuation."""
    texts = (
        texts.str.normalize("NFKD")
        .str.lower()
        .str.replace("[\u0300-\u036f'\u2019]", "", regex=True)
    )
    return texts.str.replace(_PUNCTUATION, " ", regex=True).str.strip()


def _bare(texts: pd.Series) -> pd.Series:
    short = texts.str.lower().str.replace(_REMARKS, "", regex=True)
    return _plain(short.str.replace(_ARTICLE, "", regex=True))


def _with_words(names: pd.Series, text: str, end: str) -> pd.Series:
    """The names that hold each word of the text, followed by `end`. The shortest come first."""
    found = " " + _plain(names) + " "
    for word in set(_plain(pd.Series([text])).item().split()):
        found = found[found.str.contains(f" {word}{end}", regex=False)]
    return names[found.sort_index().str.len().sort_values(kind="stable").index]


def _close(known: pd.Series, name: str) -> pd.Series:
    """The titles of which a name may be a misspelling."""
    bare = _bare(known)
    close = get_close_matches(_bare(pd.Series([name])).item(), bare.tolist(), _SUGGESTIONS, 0.8)
    return known[bare.isin(close)]


def search(session: Session, text: str, n: int) -> pd.DataFrame:
    """A whole title comes first, then a whole id, then other titles, the most rated first."""
    session.require_data()
    users, items, known = session.ids("User"), session.ids("Item"), session.item_values("i.title")
    users = _with_words(users[~users.str.startswith(GUEST_PREFIX)].to_series(), text, "").index
    titled, exact = _with_words(known, text, ""), [text] * (text in items)
    # People do not see a titled item's id, so part of one counts only when no title does.
    by_id = _with_words(
        (items.difference(known.index) if len(titled) else items).to_series(), text, ""
    )
    if titled.empty and by_id.empty and users.empty and not text.isdigit():
        titled = _close(known, text)
    counts = session.item_values("i.count").astype(float).reindex(titled.index)
    titled = titled[counts.sort_values(ascending=False, kind="stable").index]
    whole = titled[_bare(titled) == _bare(pd.Series([text])).item()]
    found = dict.fromkeys([*whole.index, *exact, *titled.index[:n], *by_id.index[:n]])
    rows = [("user", user, None) for user in users[:n]]
    rows += [("item", item, known.get(item)) for item in list(found)[:n]]
    return pd.DataFrame(rows, columns=["kind", "id", "title"], dtype="str")


def find_item(session: Session, name: str, required: bool) -> str | None:
    """The item with this id, or else with this title. If one is `required`, part of a title will do."""
    session.require_data()
    if titles(session, [name]):
        return name
    known, asked = session.item_values("i.title"), pd.Series([name])
    fitting = known[known == name]
    # An unknown number is far more often a wrong id than a title.
    if fitting.empty and (required or not name.isdigit()) and _plain(asked).item():
        fitting = known[_plain(known) == _plain(asked).item()]
        if fitting.empty and not re.search(_REMARKS, name):
            fitting = known[_bare(known) == _bare(asked).item()]
        if fitting.empty and required and not name.isdigit():
            fitting = _with_words(known, name, " ")
    if len(fitting) > 1:
        raise AmbiguousNameError(f"'{name}' could be {_listed(fitting)}. Give its id.")
    if len(fitting):
        return str(fitting.index[0])
    if required:
        hint = suggestions(session, name) or "Give its title, or its id exactly as it was loaded."
        raise UnknownIdError(f"There is no item '{name}'. {hint}")
    return None


def suggestions(session: Session, name: str) -> str:
    """A question that offers the titles like a name, or nothing if there are none."""
    known = session.item_values("i.title")
    fitting = close if len(close := _close(known, name)) else _with_words(known, name, " ")
    return f"Did you mean {_listed(fitting)}?" if len(fitting) and not name.isdigit() else ""


def _listed(fitting: pd.Series) -> str:
    shown = [f"{title} [{id_}]" for id_, title in fitting.head(_SUGGESTIONS).items()]
    others = len(fitting) - len(shown)
    return " or ".join(shown + [f"{others:,} more"] * (others > 0))
