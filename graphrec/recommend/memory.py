"""Keeping a graph's copy in memory level with the database.

A model that is asked often is read in the background, and Cypher answers meanwhile. Before each
answer from the copy it takes in whatever has changed, so it is never behind.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from threading import Lock, Thread
from typing import TYPE_CHECKING

import pandas as pd

from graphrec.core.ratings import Ratings
from graphrec.errors import GraphrecError
from graphrec.recommend.catalogue import Catalogue, stored_values
from graphrec.recommend.choice import Choices
from graphrec.recommend.lists import Lister
from graphrec.recommend.live_histories import LiveHistories
from graphrec.rules import rule_for
from graphrec.rules.kernel_form import KernelRule
from graphrec.store.live import users_changed_since
from graphrec.store.protocol import Session, Store
from graphrec.store.records import Header, ModelRecord

if TYPE_CHECKING:
    from graphrec.recommend.replica import Replica

LISTS_BEFORE_HOLDING = 20  # Reading a model costs about as much as this many lists by Cypher.
MOST_HELD_RATINGS = 20_000_000  # With more, only edges are held and each history is read.
_MOST_CHANGED_AT_ONCE = 2000  # Users. With more, reading everything again is quicker.
_MOST_CHANGED = 20_000  # Their rows cost more memory than those that were read together.
_REST = 10  # Between copies that only save time, in units of the time that the last one took.

# Reads the ratings that these models need, unless told not to, and then each one's edges.
ReadRules = Callable[[Session, Sequence[ModelRecord], bool], tuple[Ratings, dict[str, KernelRule]]]

_log = logging.getLogger("graphrec")


@dataclass
class _Held:
    replica: "Replica"
    header: Header  # Its `revision` is one that the histories are sure to have reached.
    version: str  # The store's, for `changes_since`.
    stamp: object = None


class Memory:
    def __init__(self, store: Store, read_rules: ReadRules) -> None:
        self._store, self._read_rules = store, read_rules
        self._held: _Held | None = None
        self._lists, self._wanted = Counter[str](), set[str]()
        self._syncing, self._reading = Lock(), Lock()
        self._syncs_begun = self._last_sync = 0
        self._reader: Thread | None = None
        self._rested_at = 0.0

    @property
    def is_holding(self) -> bool:
        return self._held is not None

    def current(self) -> "Replica | None":
        """The copy, if it is level with the database. This waits for nothing."""
        held = self._held
        level = held is not None and held.stamp is not None and held.stamp == self._store.stamp()
        return held.replica if held and level else None

    def synced(self) -> "Replica | None":
        """The copy with every change made before this call, if there is one."""
        if self._held is None:
            return None
        if replica := self.current():
            return replica
        earlier = self._syncs_begun
        with self._syncing:
            if self._last_sync <= earlier and self._held:  # A later one serves all who waited.
                self._syncs_begun += 1
                if not self._catch_up(self._held):
                    self._held = None
                self._last_sync = self._syncs_begun
            return self._held.replica if self._held else None

    def _catch_up(self, held: _Held) -> bool:
        """Take in the changes, or say that the copy is of no more use."""
        stamp, histories = self._store.stamp(), held.replica.histories
        found = self._store.changes_since(held.version)
        if found is None:
            with self._store.reading() as session:
                if not self._catch_up_from(session, held):
                    return False
        else:
            changes, held.version = found
            if histories and changes:
                if len({change.user for change in changes}) > _MOST_CHANGED_AT_ONCE:
                    return False
                made = histories.apply(changes, held.header) or 0
                held.header = replace(held.header, revision=held.header.revision + made)
        held.stamp = stamp
        if histories and len(histories.changed) > _MOST_CHANGED:
            self._read_later()
        return True

    def _catch_up_from(self, session: Session, held: _Held) -> bool:
        header, replica = session.header, held.replica
        if (
            header is None
            or header.loads != held.header.loads
            or header.revision < held.header.revision
        ):
            return False
        records = {record.name: record for record in session.models()}
        if any(
            name not in records or records[name].version != v
            for name, v in replica.versions.items()
        ):
            return False
        if (header.slots, records) != (held.header.slots, replica.choices.records):
            replica.choices = Choices(session)
        if replica.histories and (users := users_changed_since(session, held.header.revision)):
            if len(users) > _MOST_CHANGED_AT_ONCE:
                return False
            replica.histories.replace(users, session.ratings_of(users))
        held.header, held.version = header, session.version
        return True

    def note_list(self, record: ModelRecord) -> None:
        """Count a list that the database had to give, and start on a copy that could give more."""
        self._lists[record.name] += 1
        if self._lists[record.name] >= LISTS_BEFORE_HOLDING:
            self._wanted.add(record.name)
        held = self._held
        lacking = held is None or record.name not in held.replica.asked
        outgrown = held and held.replica.missed and time.monotonic() > self._rested_at
        if record.name in self._wanted and (lacking or outgrown):
            self._read_later()

    def edges(self, session: Session, record: ModelRecord) -> KernelRule | None:
        """A model's held edges, if they are this session's and can rank a history that it reads."""
        if held := self._held_for(session):
            rule = held.replica.rules.get(record.name)
            if (
                rule
                and rule.ranks_any_history
                and held.replica.versions[record.name] == record.version
            ):
                session.versions_read.add(record.version)
                return rule
        return None

    def catalogue(self, session: Session) -> Catalogue:
        """An attached graph's properties may change at any time, so they are read anew."""
        held = self._held_for(session)
        return (
            held.replica.catalogue
            if held and not held.header.attachment
            else Catalogue.stored(session)
        )

    def _held_for(self, session: Session) -> _Held | None:
        held = self._held
        return held if held and held.header.loads == session.require_data().loads else None

    def hold(self, names: Collection[str]) -> None:
        """Read these models now, with those that are held already."""
        self._wanted.update(names)
        with self._reading:
            self._read()

    def _read_later(self) -> None:
        def read() -> None:
            try:
                self._read()
            except GraphrecError as error:  # The database answers, or says what is wrong.
                _log.info("Could not read the graph into memory: %s", error)
            finally:
                self._reading.release()

        if self._reading.acquire(blocking=False):
            self._reader = Thread(target=read, name="graphrec-memory")
            self._reader.start()

    def _read(self) -> None:
        start = time.monotonic()
        with self._store.reading() as session:
            header = session.require_data()
            whole = not header.attachment and session.rating_count() <= MOST_HELD_RATINGS
            replica, version = self.read_replica(session, set(self._wanted), whole), session.version
        replica.warm_up()
        self._keep(_Held(replica, header, version))
        self._rested_at = time.monotonic() + _REST * (time.monotonic() - start)

    def _keep(self, held: _Held) -> None:
        with self._syncing:
            self._held, self._last_sync = held, 0

    def whole_lister(self, session: Session, record: ModelRecord) -> Lister:
        """A model's kernel with this session's ratings, however large. It serves later lists too."""
        self._wanted.add(record.name)
        header, names = session.require_data(), set(self._wanted)
        replica = self.read_replica(session, {record.name} if header.attachment else names, True)
        lister = replica.lister(record.name)
        if not header.attachment:  # Those note no changes, so a copy could not be kept level.
            self._keep(_Held(replica, header, session.version))
        return lister

    def read_replica(self, session: Session, names: set[str], whole: bool) -> "Replica":
        """Only a `whole` one has the histories, and the models that need other users' ratings."""
        from graphrec.recommend.replica import Replica  # Loads the compiler.

        choices = Choices(session)
        records = [
            record
            for name, record in choices.records.items()
            if name in names and (whole or rule_for(record.scoring).kernel.ranks_any_history)
        ]
        ratings, rules = self._read_rules(session, records, whole)
        properties, titles = list(session.item_properties()), session.item_values("i.title")
        catalogue = Catalogue(
            lambda: ratings.items,
            lambda: properties,
            lambda name: titles if name == "title" else self._values(name),
        )
        histories = LiveHistories(ratings, catalogue.numbers) if whole else None
        return Replica(choices, catalogue, rules, histories, names)

    def _values(self, name: str) -> pd.Series:
        with self._store.reading() as session:
            return stored_values(session, name)

    def close(self) -> None:
        if self._reader:
            self._reader.join()
        self._held = None
