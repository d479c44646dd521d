"""Finding users and items by what people call them."""

import re
import time
from threading import Lock

import pandas as pd

from graphrec.core.events import GUEST_PREFIX
from graphrec.core.text import TEXT
from graphrec.errors import AmbiguousNameError, UnknownIdError
from graphrec.kernels.arrays import Integers
from graphrec.recommend.text_index import REMARKS, TextIndex
from graphrec.rules.cypher_form import titles
from graphrec.store.library import Query
from graphrec.store.protocol import Session

_SUGGESTIONS = 5
_PARTS = ("titles", "items", "users")
# Live changes add no titles, so a large index outlasts them. An id that is too new for it is
# found only when it is typed in full.
_LARGE, _LEAST_KEPT_SECONDS, _LONGEST_KEPT_SECONDS = 20_000, 30, 600


class Finder:
    """An open graph's indexes of titles and ids. Its calls take turns, which bounds the memory."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._indexes: dict[str, TextIndex] = {}
        self._loads, self._revision, self._since = -1, -1, 0.0

    def search(self, session: Session, text: str, n: int) -> pd.DataFrame:
        """A whole title comes first, then a whole id, then other titles, the most rated first."""
        with self._lock:
            behind, wanted = self._drop_if_outdated(session), TextIndex.of(text)
            named, items, users = (self._index(session, part) for part in _PARTS)
            titled = named.with_words(wanted)
            user_ids = users.texts.index[users.with_words(wanted)[:n]].tolist()
            # People do not see a titled item's id, so part of one counts only when no title does.
            by_id = items.with_words(wanted)
            by_id = by_id[by_id >= len(named.texts)] if len(titled) else by_id
            if not (len(titled) or len(by_id) or user_ids or text.isdigit()):
                titled = named.close_to(wanted, _SUGGESTIONS)
            exact = items.equal(wanted, "texts")
            places = [*named.equal(wanted, "bare")[:n], *exact, *titled[:n], *by_id[:n]]
            found = {
                items.texts.index[at]: named.texts.iloc[at] if at < len(named.texts) else None
                for at in places
            }
        if behind and text:
            found |= {} if len(exact) else titles(session, [text])
            if text not in user_ids and session.ask(Query("user_profile"), user=text):
                user_ids.insert(0, text)
        rows = [("user", user, None) for user in user_ids[:n]]
        rows += [("item", *each) for each in found.items()][:n]
        return pd.DataFrame(rows, columns=["kind", "id", "title"], dtype=TEXT)

    def find_item(self, session: Session, name: str, required: bool) -> str | None:
        """The item with this id or title. If one is `required`, part of a title will do."""
        session.require_data()
        if titles(session, [name]):
            return name
        with self._lock:
            self._drop_if_outdated(session)
            named = self._index(session, "titles")
            fitting = named.texts.iloc[_fitting(named, name, required)]
        if len(fitting) > 1:
            raise AmbiguousNameError(f"'{name}' could be {_listed(fitting)}. Give its id.")
        if len(fitting):
            return str(fitting.index[0])
        if required:
            hint = self.suggestions(session, name)
            hint = hint or "Give its title, or its id exactly as it was loaded."
            raise UnknownIdError(f"There is no item '{name}'. {hint}")
        return None

    def suggestions(self, session: Session, name: str) -> str:
        """A question that offers the titles like a name, or nothing if there are none."""
        if name.isdigit():
            return ""
        with self._lock:
            self._drop_if_outdated(session)
            named, wanted = self._index(session, "titles"), TextIndex.of(name)
            close = named.close_to(wanted, _SUGGESTIONS)
            fitting = named.texts.iloc[close if len(close) else named.with_words(wanted, True)]
        return f"Did you mean {_listed(fitting)}?" if len(fitting) else ""

    def _drop_if_outdated(self, session: Session) -> bool:
        """Returns whether the indexes that stay may lack some users and items."""
        header = session.require_data()
        age, attached = time.monotonic() - self._since, header.attachment is not None
        behind = header.revision != self._revision or attached
        small = sum(len(index.texts) for index in self._indexes.values()) < _LARGE
        # An attached graph notes no changes, and counting its ratings for each key typed is slow.
        due = behind and small and (not attached or age > _LEAST_KEPT_SECONDS)
        if not (header.loads != self._loads or age > _LONGEST_KEPT_SECONDS or due):
            return behind
        self._indexes, self._since = {}, time.monotonic()
        self._loads = -1 if session.partly_loaded else header.loads
        self._revision = header.revision
        return False

    def _index(self, session: Session, part: str) -> TextIndex:
        if part not in self._indexes:
            self._indexes[part] = TextIndex(self._texts(session, part))
        return self._indexes[part]

    def _texts(self, session: Session, part: str) -> pd.Series:
        """In the order in which they are offered. The items start with those of "titles"."""
        if part == "titles":
            known = _shortest_first(session.item_values("i.title"))
            ((ids, numbers),) = session.run(
                "MATCH (i:Item) WITH i.id AS item, i.count AS ratings "
                "RETURN collect(item), collect(coalesce(ratings, 0))"
            )
            counts = pd.Series(numbers or (), ids or (), float).reindex(known.index)
            return known.iloc[(-counts.to_numpy()).argsort(kind="stable")]
        if part == "users":
            users = session.ids("User")
            return _shortest_first(users[~users.str.startswith(GUEST_PREFIX)].to_series())
        titled = self._index(session, "titles").texts.index
        others = _shortest_first(session.ids("Item").difference(titled).to_series())
        return titled.append(others.index).to_series()


def _shortest_first(texts: pd.Series) -> pd.Series:
    texts = texts.sort_index()
    return texts.iloc[texts.str.len().to_numpy().argsort(kind="stable")]


def _fitting(named: TextIndex, name: str, required: bool) -> Integers:
    """The titles that fit a name by the strictest rule that any does."""
    wanted = TextIndex.of(name)
    fitting = named.equal(wanted, "texts")
    # An unknown number is far more often a wrong id than a title.
    if len(fitting) or (name.isdigit() and not required) or not wanted.plain.item():
        return fitting
    fitting = named.equal(wanted, "plain")
    if not len(fitting) and not re.search(REMARKS, name):
        fitting = named.equal(wanted, "bare")
    if not len(fitting) and required and not name.isdigit():
        fitting = named.with_words(wanted, whole=True)
    return fitting


def _listed(fitting: pd.Series) -> str:
    shown = [f"{title} [{id_}]" for id_, title in fitting.head(_SUGGESTIONS).items()]
    others = len(fitting) - len(shown)
    return " or ".join(shown + [f"{others:,} more"] * (others > 0))
