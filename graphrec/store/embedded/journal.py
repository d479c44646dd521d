"""NAME.journal: the acknowledged live changes that the graph's file may not hold yet.

Each line is a CRC-32 and JSON. The first is the head, and each other line is one batch of changes.
A graph records how much of a journal it holds in its version, `FILE/ID:OFFSET`, so no change is
applied twice or to another version. FILE is a count of loads and builds and a random name, ID is
the journal's, and OFFSET counts the bytes of its batches, those that have been trimmed off too.

SQLite would not do: it has no page checksums, and it too drops its log after a damaged frame.
"""

import json
import os
import secrets
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from graphrec.errors import StoreError
from graphrec.store.changes import Change
from graphrec.store.embedded.files import beside, create_beside, flush, locked


def new_version(holding: str) -> str:
    """A version for a rewritten file, which holds as much of the journal as this version does."""
    return f"{_rewrites(holding) + 1}.{secrets.token_hex(8)}/{holding.partition('/')[2]}"


def file_of(version: str) -> str:
    return version.partition("/")[0]


def _rewrites(version: str) -> int:
    return int(version.rpartition(".")[0] or 0)


def as_line(value: object) -> bytes:
    text = json.dumps(value, separators=(",", ":")).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


class _Place(NamedTuple):
    """Where the batches begin that a graph lacks."""

    journal_id: str
    offset: int  # As in a version.
    position: int  # In the file.


class Journal:
    """`start`, `trim` and `delete` need the `files` lock. The `journal` lock is taken here."""

    def __init__(self, graph: Path) -> None:
        self._graph, self.path = graph, beside(graph, ".journal")

    def head(self) -> bytes:
        """The first line, if there is a journal. It changes when the journal is trimmed."""
        try:
            with self.path.open("rb") as file:
                return file.readline()
        except FileNotFoundError:
            return b""

    def start(self, version: str) -> bytes:
        """Make sure that the graph of this version has a journal, and return its head."""
        with locked(self._graph, "journal"):
            if not self.path.exists():
                self._write(secrets.token_hex(8), version, 0, b"")
            return self.head()

    def append(self, head: bytes, batch: bytes) -> bool:
        """Add a line, which is on disk on return. False if the journal no longer has this head."""
        with ExitStack() as cleanup:
            with locked(self._graph, "journal"):
                if self.head() != head:
                    return False
                file = cleanup.enter_context(self.path.open("r+b", buffering=0))
                self._add(file, batch)
            # Outside the lock, so that the system can serve many writers with one flush.
            os.fsync(file.fileno())
        return True

    def _add(self, file: BinaryIO, batch: bytes) -> None:
        size = file.seek(0, os.SEEK_END)
        if os.pread(file.fileno(), 1, size - 1) != b"\n":  # The last write was cut short.
            whole, _, rest = self.path.read_bytes().rpartition(b"\n")
            if _is_intact(rest[:-1]):  # Or it was whole, and its newline is damaged.
                raise self._damaged(size - 1)
            file.seek(file.truncate(len(whole) + 1))
        while batch:
            batch = batch[file.write(batch) :]

    def read(self, version: str) -> tuple[list[Change], str]:
        """The changes that a graph of this version lacks, and its version once it has them."""
        place, text = self._rest(version)
        if place is None:
            return [], version
        *lines, unfinished = text.split(b"\n")
        changes: list[Change] = []
        size = 0
        for line in lines + [unfinished] * _is_intact(unfinished[:-1]):
            changes += (Change(*row) for row in self._parsed(line, place.position + size))
            size += len(line) + 1
        return changes, f"{file_of(version)}/{place.journal_id}:{place.offset + size}"

    def unapplied_bytes(self, version: str) -> int:
        return len(self._rest(version)[1])

    def _rest(self, version: str) -> tuple[_Place | None, bytes]:
        if self.path.exists():
            with locked(self._graph, "journal"):
                if self.path.exists():
                    return self._read_from(version)
        return None, b""

    def _read_from(self, version: str) -> tuple[_Place, bytes]:
        with self.path.open("rb") as file:
            line = file.readline()
            head = self._parsed(line[:-1], 0)
            if not isinstance(head, dict) or not line.endswith(b"\n"):
                raise self._damaged(0)
            journal_id, _, offset = version.partition("/")[2].partition(":")
            if head["follows"] == version:
                journal_id, offset = head["id"], head["offset"]
            position = len(line) + int(offset or 0) - head["offset"]
            # The file is newer than the head only if its writer was killed before it could trim.
            suits = journal_id == head["id"] and _rewrites(version) >= _rewrites(head["follows"])
            if not suits or not len(line) <= position <= file.seek(0, os.SEEK_END):
                raise StoreError(
                    f"{self.path} holds live changes for another version of {self._graph}. "
                    "Put that version back, or delete the journal to go on without its changes."
                )
            file.seek(position)
            return _Place(journal_id, int(offset), position), file.read()

    def trim(self, version: str) -> None:
        """Keep only what the graph's file, of this version, lacks. With nothing, delete the journal."""
        with locked(self._graph, "journal"):
            if self.path.exists():
                place, rest = self._read_from(version)
                if b"\n" in rest or _is_intact(rest[:-1]):
                    self._write(place.journal_id, version, place.offset, rest)
                    return
            self._delete()

    def delete(self) -> None:
        with locked(self._graph, "journal"):
            self._delete()

    def _delete(self) -> None:
        self.path.unlink(missing_ok=True)
        beside(self.path, ".new").unlink(missing_ok=True)

    def _write(self, journal_id: str, follows: str, offset: int, batches: bytes) -> None:
        new = create_beside(self._graph, ".journal.new")
        new.write_bytes(as_line({"id": journal_id, "follows": follows, "offset": offset}) + batches)
        flush(new)
        new.replace(self.path)
        flush(self.path.parent)

    def _parsed(self, line: bytes, position: int) -> Any:
        if not _is_intact(line):
            raise self._damaged(position)
        return json.loads(line[9:])

    def _damaged(self, position: int) -> StoreError:
        number = self.path.read_bytes().count(b"\n", 0, position) + 1
        remedy = "that line" if number > 1 else "the journal"
        return StoreError(
            f"Line {number} of {self.path} is damaged, so live changes cannot be read. "
            f"Note what it holds, and delete {remedy} to go on without those changes."
        )


def _is_intact(line: bytes) -> bool:
    return len(line) > 9 and line[:9] == b"%08x " % zlib.crc32(line[9:])
