"""NAME.journal: the acknowledged live changes that the graph's file may not hold yet.

Each line is a CRC-32 and JSON. The first gives the journal's id and the version of the graph that
it follows, and each other line is one batch of changes. A graph records how much of a journal it
holds in its version, `FILE/ID:OFFSET`, so no change is applied twice or to another version. FILE
is a random name that each load or build renews.

SQLite would not do: it has no page checksums, and it too drops its log after a damaged frame.
"""

import json
import os
import secrets
import zlib
from pathlib import Path
from typing import Any, BinaryIO

from graphrec.errors import StoreError
from graphrec.store.changes import Change
from graphrec.store.embedded.files import beside, create_beside, flush, size_of


def new_version(holding: str = "") -> str:
    """A version for a rewritten file, which holds as much of the journal as this version does."""
    return f"{secrets.token_hex(8)}/{holding.partition('/')[2]}"


def file_of(version: str) -> str:
    return version.partition("/")[0]


class Journal:
    """Every method needs the `files` lock."""

    def __init__(self, graph: Path) -> None:
        self._graph, self.path = graph, beside(graph, ".journal")

    def append(self, version: str, batch: bytes) -> None:
        """Add a line to the journal of the graph with this version. It is on disk on return."""
        if not self.path.exists():
            create_beside(self._graph, ".journal")
        with self.path.open("r+b") as file:
            self._start(file, version)
            end = self._end_of_last_line(file)
            text = batch
            if not end:
                text = as_line({"id": secrets.token_hex(8), "follows": version}) + text
            try:
                file.truncate(end)
                written = 0
                while written < len(text):
                    written += os.pwrite(file.fileno(), text[written:], end + written)
                os.fsync(file.fileno())
                if not end:
                    flush(self.path.parent)
            except OSError:
                file.truncate(end)  # A refused change must not turn up later.
                raise

    def read(self, version: str) -> tuple[list[Change], str]:
        """The changes that a graph of this version lacks, and its version once it has them."""
        changes: list[Change] = []
        if not size_of(self.path):
            return changes, version
        with self.path.open("rb") as file:
            journal_id, position = self._start(file, version)
            file.seek(position)
            for line in file:
                if not line.endswith(b"\n") and not _is_intact(line[:-1]):
                    break  # A write that was cut short, and so never acknowledged.
                changes += (Change(*row) for row in self._parsed(line, position))
                position += len(line)
        return changes, f"{file_of(version)}/{journal_id}:{position}" if journal_id else version

    def unapplied_bytes(self, version: str) -> int:
        if not (size := size_of(self.path)):
            return 0
        with self.path.open("rb") as file:
            return size - self._start(file, version)[1]

    def _start(self, file: BinaryIO, version: str) -> tuple[str, int]:
        """The journal's id, and the offset of the first change that this version lacks."""
        line = file.readline()
        if not line.endswith(b"\n"):
            return "", len(line)
        head = self._parsed(line, 0)
        if not isinstance(head, dict):
            raise self._damaged(0)
        if head["follows"] == version:
            return head["id"], len(line)
        journal_id, _, offset = version.partition("/")[2].partition(":")
        if journal_id != head["id"] or int(offset) > os.fstat(file.fileno()).st_size:
            raise StoreError(
                f"{self.path} holds live changes for another version of {self._graph}. "
                "Put that version back, or delete the journal to go on without its changes."
            )
        return journal_id, int(offset)

    def _end_of_last_line(self, file: BinaryIO) -> int:
        size = file.seek(0, os.SEEK_END)
        if not size or os.pread(file.fileno(), 1, size - 1) == b"\n":
            return size
        file.seek(0)
        whole, newline, rest = file.read().rpartition(b"\n")
        if _is_intact(rest[:-1]):  # Not cut short: its newline is damaged.
            raise self._damaged(size - 1)
        return len(whole + newline)

    def _parsed(self, line: bytes, offset: int) -> Any:
        if not (line.endswith(b"\n") and _is_intact(line[:-1])):
            raise self._damaged(offset)
        return json.loads(line[9:])

    def _damaged(self, offset: int) -> StoreError:
        number = self.path.read_bytes().count(b"\n", 0, offset) + 1
        remedy = "that line" if number > 1 else "the journal"
        return StoreError(
            f"Line {number} of {self.path} is damaged, so live changes cannot be read. "
            f"Note what it holds, and delete {remedy} to go on without those changes."
        )


def as_line(value: object) -> bytes:
    text = json.dumps(value, separators=(",", ":")).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def _is_intact(line: bytes) -> bool:
    return len(line) > 9 and line[:9] == b"%08x " % zlib.crc32(line[9:])
