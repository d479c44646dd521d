"""What an open graph keeps between questions. Ratings are never among it: they are read live."""

from collections import Counter
from collections.abc import Callable, Iterator
from threading import Lock
from typing import Any

import numpy as np

from graphrec.core.edges import SIMILAR_ITEM
from graphrec.core.ratings import Ratings
from graphrec.kernels.arrays import on_score_grid
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

# Reading a model's edges costs about what walking as many does. So they are read once questions
# have walked that many, and at least this many questions have come.
LEAST_QUESTIONS = 10
_EDGES_PER_RATING = 200

Speakers = list[dict[str, Any]]  # A newcomer's edges: each has a `speaker` and its properties.


class HeldEdges:
    """An item model's edges, which do not change until it is built again."""

    def __init__(self, session: Session, record: ModelRecord) -> None:
        from scipy import sparse

        items = session.ids("Item")
        edges = session.edges(record, SIMILAR_ITEM, Ratings.of_items(items))
        self.version, self._items = record.version, items.tolist()
        self._numbers = {item: number for number, item in enumerate(self._items)}
        weights = edges.properties["weight"]
        self._weights = sparse.csr_array(
            (
                np.ones(len(edges)) if record.scoring.rank == "frequency" else weights,
                (edges.sources, edges.targets),
            ),
            (len(items), len(items)),
        )

    def ranking(self, votes: dict[str, float]) -> Iterator[tuple[str, float]]:
        """The items that the votes reach, best first."""
        known = {self._numbers[item]: vote for item, vote in votes.items() if item in self._numbers}
        scores = np.array(list(known.values())) @ self._weights[list(known)]
        reached = np.flatnonzero(scores)
        for number in reached[np.argsort(-on_score_grid(scores[reached]), kind="stable")]:
            yield self._items[number], float(scores[number])


class Memory:
    def __init__(self, newcomer_edges: Callable[[Session, ModelRecord, str], Speakers]) -> None:
        self.newcomer_edges = newcomer_edges
        self._held: dict[str, HeldEdges] = {}
        self._questions, self._walked = Counter[str](), Counter[str]()
        self._reading = Lock()

    def held(self, session: Session, record: ModelRecord, ratings: int) -> HeldEdges | None:
        """The model's edges, if they are worth holding by now, for a user with so many ratings."""
        name = record.name
        if (held := self._held.get(name)) and held.version == record.version:
            session.versions_read.add(record.version)
            return held
        self._questions[name] += 1
        self._walked[name] += ratings * _EDGES_PER_RATING
        worth_it = held or (
            self._questions[name] >= LEAST_QUESTIONS
            and self._walked[name] >= record.edges[SIMILAR_ITEM.name]
        )
        return self.hold(session, record) if worth_it else None

    def hold(self, session: Session, record: ModelRecord) -> HeldEdges | None:
        """None while another thread is reading: the database answers meanwhile."""
        if not self._reading.acquire(blocking=False):
            return None
        try:
            held, names = HeldEdges(session, record), {other.name for other in session.models()}
            self._held = {name: kept for name, kept in self._held.items() if name in names}
            self._held[record.name] = held
            return held
        finally:
            self._reading.release()
