"""What all parts of a Graph share: the store, and the reader of consistent answers."""

from collections.abc import Callable
from typing import Self

from graphrec.operations.answering import Answerer
from graphrec.store.protocol import Result, Session, Store


class GraphBase:
    def __init__(self, store: Store) -> None:
        self._store, self._answerer = store, Answerer(store)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Graph {self.address}>"

    @property
    def address(self) -> str:
        return self._store.address

    def close(self) -> None:
        self._store.close()
        self._clear_memory()

    def _clear_memory(self) -> None:
        self._answerer = Answerer(self._store)

    def _read_consistently(self, read: Callable[[Session], Result]) -> Result:
        return self._answerer.read_consistently(read)
