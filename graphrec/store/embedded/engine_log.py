"""NAME.wal: the engine's own log, through which Cypher sees the journal's changes.

It is only a cache. If it is not exactly the log that the file's seal describes, it is deleted and
filled again from the journal. Every function here needs the `files` lock.
"""

import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ladybug

from graphrec.errors import StoreError
from graphrec.store.embedded.files import (
    GB,
    beside,
    check_room,
    create_beside,
    execute,
    open_database,
    size_of,
)
from graphrec.store.embedded.seal import (
    UNKNOWN,
    Seal,
    first_page,
    read_seal,
    seal_file,
    verify,
    write_seal,
)

# A checkpoint renames the log, writes the pages that it will overwrite to the shadow file, commits
# by appending to the renamed log, and then overwrites those pages, the first page last.
_CHECKPOINT_FILES = (".wal.checkpoint", ".shadow")
_ENGINE_LOCKS = (".checkpoint.intent.lock", ".checkpoint.apply.lock")
_LOG_BYTES_PER_JOURNAL_BYTE = 20
_SPARE_BYTES = 64_000
_MOST_CHECKPOINT_BYTES = 256 << 20


def read_log(graph: Path, suffix: str = ".wal") -> bytes:
    path = beside(graph, suffix)
    return path.read_bytes() if path.exists() else b""


def delete_log(graph: Path) -> None:
    for suffix in (".wal", *_CHECKPOINT_FILES, *_ENGINE_LOCKS):
        beside(graph, suffix).unlink(missing_ok=True)


def room_for(journal_bytes: int) -> int:
    """How much the log may grow when so much of the journal is applied."""
    return _SPARE_BYTES + _LOG_BYTES_PER_JOURNAL_BYTE * journal_bytes


def check_room_for(graph: Path, journal_bytes: int) -> None:
    """The engine ends the whole process if it cannot write to its log."""
    check_room(beside(graph, ".wal"), room_for(journal_bytes))


def repair(graph: Path) -> None:
    """Make the file safe to open: settle a checkpoint that was cut short, and drop a wrong log."""
    page = first_page(graph)
    seal = read_seal(page)
    interrupted = any(beside(graph, suffix).exists() for suffix in _CHECKPOINT_FILES)
    if seal is None and not size_of(beside(graph, ".journal")):  # The log is not ours to drop.
        if interrupted:
            _finish_checkpoint(graph)
        elif log := read_log(graph):
            _check_unsealed_log(graph, log)
    elif interrupted:
        log = read_log(graph, ".wal.checkpoint")
        began_here = seal is not None and seal.file_checksum == UNKNOWN
        if not log or (seal and seal.matches(log)):  # It was complete, or it had not committed.
            beside(graph, ".shadow").unlink(missing_ok=True)
            if log:
                beside(graph, ".wal.checkpoint").replace(beside(graph, ".wal"))
            beside(graph, ".wal.checkpoint").unlink(missing_ok=True)
            repair(graph)
        elif began_here or page in read_log(graph, ".shadow"):
            _finish_checkpoint(graph)
        else:
            delete_log(graph)
    elif (log := read_log(graph)) and not (seal and seal.matches(log)):
        delete_log(graph)


@contextmanager
def appending(graph: Path) -> Iterator[ladybug.Connection]:
    """A connection whose changes go to the log alone, so that readers are not disturbed."""
    seal_log(graph)  # Raises OSError if the file is read-only.
    with _changing_in_place(graph) as connection:
        create_beside(graph, ".wal")
        yield connection


def seal_log(graph: Path, *, checkpointing: bool = False) -> None:
    """Record the log as it is now, after a commit."""
    log, seal = read_log(graph), read_seal(first_page(graph)) or Seal()
    file_checksum = UNKNOWN if checkpointing else seal.file_checksum
    write_seal(graph, Seal(file_checksum, len(log), zlib.crc32(log)), durable=checkpointing)


def checkpoint(graph: Path, connection: ladybug.Connection) -> None:
    """Move the log into the file. No session may be reading."""
    if shutil.disk_usage(graph).free < min(size_of(graph), _MOST_CHECKPOINT_BYTES):
        raise OSError("there is too little free space for a checkpoint")
    verify(graph, str(graph))  # Or the new checksum would hide the damage.
    seal_log(graph, checkpointing=True)
    create_beside(graph, ".shadow")
    execute(connection, "CHECKPOINT", {})
    delete_log(graph)
    seal_file(graph)


def _finish_checkpoint(graph: Path) -> None:
    """No session is reading: none was when the checkpoint began, and each one repairs first."""
    with _changing_in_place(graph) as connection:
        if beside(graph, ".wal").exists():
            execute(connection, "CHECKPOINT", {})
    if not any(size_of(beside(graph, suffix)) for suffix in (".wal", *_CHECKPOINT_FILES)):
        delete_log(graph)
        seal_file(graph)


@contextmanager
def _changing_in_place(graph: Path) -> Iterator[ladybug.Connection]:
    # A checkpoint needs more buffer than the tables that have changed take on disk.
    database = open_database(graph, read_only=False, buffer=GB + 4 * size_of(graph))
    with database, ladybug.Connection(database) as opened:
        execute(opened, "CALL force_checkpoint_on_close=false", {})
        yield opened


def _check_unsealed_log(graph: Path, log: bytes) -> None:
    """With no seal and no journal, the log may hold the only copy of acknowledged ratings.

    Each change in it wrote the graph's revision, so the first must follow the file's, and replay
    must reach the last, or the one before if the last was cut short.
    """
    if not (logged := _revisions(log)):
        return
    with tempfile.TemporaryDirectory() as folder:
        alone = Path(folder, "graph")  # The engine looks for the log beside the link.
        alone.symlink_to(graph)
        follows = logged[0] == _revision_of(alone) + 1
    if not follows or _revision_of(graph) < logged[-1] - 1:
        problem = "is damaged" if follows else f"belongs to another version of {graph}"
        raise StoreError(
            f"{beside(graph, '.wal')} {problem}. Delete it to go on without the "
            f"{len(logged):,} live changes that it holds."
        )


def _revisions(text: bytes) -> list[int]:
    return [int(number) for number in re.findall(rb'"revision": (\d+), "attachment"', text)]


def _revision_of(graph: Path) -> int:
    with open_database(graph, read_only=True) as database, ladybug.Connection(database) as opened:
        ((settings,),) = execute(opened, "MATCH (g:Graphrec) RETURN g.settings", {}).get_all()
    return _revisions(settings.encode())[0]
