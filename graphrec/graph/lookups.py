"""Looking up users, items and histories, which needs no model."""

import pandas as pd

from graphrec.core.ids import Id, as_id
from graphrec.graph.base import GraphBase
from graphrec.recommend.fallbacks import check_length
from graphrec.recommend.frames import history_frame
from graphrec.recommend.search import Finder
from graphrec.store.protocol import Store


class LookupMethods(GraphBase):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._finder = Finder()

    def _clear_memory(self) -> None:
        super()._clear_memory()
        self._finder = Finder()

    def history(self, user: Id, *, events: bool = False) -> pd.DataFrame:
        """List what a user has rated or bought, the latest first.

        Args:
            user: An id.
            events: Give a row per event, with its type, order and count, and not one per item.

        Example:
            >>> graph.history("Ann").columns.tolist()
            ['item', 'title', 'rating', 'timestamp']
        """
        return self._read_consistently(lambda session: history_frame(session, as_id(user), events))

    def search(self, text: str, n: int = 10) -> pd.DataFrame:
        """Find users and items whose words start as these do, the most rated items first.

        If nothing does, it gives titles that the text may be a misspelling of.

        Args:
            text: Words, or their beginnings.
            n: The most users, and the most items.

        Example:
            >>> graph.search("red hor")
               kind           id        title
            0  item  red-horizon  Red Horizon
        """
        return self._read_consistently(lambda s: self._finder.search(s, text, check_length(n)))

    def find_item(self, name: Id, *, required: bool = True) -> str | None:
        """Get an item's id from its id or title. The error for an unclear name suggests some.

        Args:
            name: An id, a title or, if one is `required`, some words of a title.
            required: Raise if there is no such item, rather than return None.

        Example:
            >>> graph.find_item("red horizon")
            'red-horizon'
        """
        return self._read_consistently(lambda s: self._finder.find_item(s, as_id(name), required))

    def suggest_items(self, name: Id) -> str:
        """A sentence that offers the titles like a name, or "" if there are none.

        Example:
            >>> graph.suggest_items("Red Horizn")
            'Did you mean Red Horizon [red-horizon]?'
        """
        return self._read_consistently(lambda s: self._finder.suggestions(s, as_id(name)))
