"""Stored models that an open graph keeps in memory, to answer by their kernels."""

from collections import Counter
from collections.abc import Callable
from threading import Lock

from graphrec.core.edges import EDGE_TYPES
from graphrec.core.ratings import Ratings
from graphrec.rules import rule_for
from graphrec.rules.kernel_form import KernelRule
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

# Reading a model's edges costs about as much as this many lists by Cypher.
LISTS_BEFORE_HOLDING = 20


class Memory:
    """`read_whole` reads a model with all the ratings, which only `rank=prediction` needs."""

    def __init__(self, read_whole: Callable[[Session, ModelRecord], KernelRule]) -> None:
        self._read_whole = read_whole
        self._held: dict[str, tuple[object, KernelRule]] = {}
        self._lists, self._reading = Counter[str](), Lock()

    def edges(self, session: Session, record: ModelRecord, now: bool = False) -> KernelRule | None:
        """A model's edges with no ratings, once it is asked often. Until then Cypher answers."""
        self._lists[record.name] += LISTS_BEFORE_HOLDING if now else 1
        suits = rule_for(record.scoring).kernel.ranks_any_history
        if not suits or self._lists[record.name] < LISTS_BEFORE_HOLDING:
            return None
        version = record.version, session.require_data().loads
        if rule := self._current(session, record, version):
            return rule
        if not self._reading.acquire(blocking=False):  # Cypher answers meanwhile.
            return None
        try:
            items = Ratings.of_items(session.ids("Item"))
            edges = {name: session.edges(record, EDGE_TYPES[name], items) for name in record.edges}
            rule = rule_for(record.scoring).kernel(items, edges, record.scoring, record.scale)
            return self._keep(session, record, version, rule)
        finally:
            self._reading.release()

    def whole(self, session: Session, record: ModelRecord) -> KernelRule:
        """A model with today's ratings. An attached graph notes no changes, so it is read anew."""
        header = session.require_data()
        version = object() if header.attachment else (record.version, header.loads, header.revision)
        with self._reading:
            return self._current(session, record, version) or self._keep(
                session, record, version, self._read_whole(session, record)
            )

    def _current(self, session: Session, record: ModelRecord, version: object) -> KernelRule | None:
        held_version, rule = self._held.get(record.name, (None, None))
        session.versions_read.add(record.version)
        return rule if held_version == version else None

    def _keep(
        self, session: Session, record: ModelRecord, version: object, rule: KernelRule
    ) -> KernelRule:
        names = {other.name for other in session.models()}
        kept = {name: held for name, held in self._held.items() if name in names}
        self._held = kept | {record.name: (version, rule)}
        return rule
