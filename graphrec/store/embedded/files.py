"""The files of an embedded graph: the database, the copy that a writer works on, and the locks."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import ladybug

from graphrec.errors import StoreError

# writer:  one load, build or drop at a time.
# ratings: one live change at a time, and none during a load.
# gate:    held while the file is opened or changed, which is never for long.
# readers: shared by every session, and exclusive while the log is folded into the file.
Lock = Literal["writer", "ratings", "gate", "readers"]

_MAGIC = b"LBUG"
_GB = 1 << 30
_BYTES_PER_ROW = 200
SCANNING_BUFFER = _GB // 2  # A writer reads the graph through once, so caching it is a waste.


def size_of(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def check_is_graph(path: Path, address: str) -> None:
    """Before any lock is made beside what may be somebody's ratings file or folder."""
    if beside(path, ".locks").exists() or not size_of(path):
        return
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) == _MAGIC:
                return
    raise StoreError(f"Cannot open {address} as a graph: it is something else. Check --db.")


@contextmanager
def locked(
    path: Path, name: Lock, *, shared: bool = False, seconds: float | None = None
) -> Iterator[bool]:
    """Hold a lock against other threads and processes. With `seconds`, say whether it was had."""
    folder = beside(path, ".locks")
    with ExitStack() as cleanup:
        try:
            folder.mkdir(exist_ok=True)
            descriptor = os.open(folder / name, os.O_RDONLY | os.O_CREAT, 0o666)
        except OSError:
            if os.access(path.parent, os.W_OK) or name in ("writer", "ratings"):
                raise
            yield True  # Nobody has written here, and we cannot.
            return
        cleanup.callback(os.close, descriptor)
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        if seconds is None:
            fcntl.flock(descriptor, mode)
        yield seconds is None or _locked_within(descriptor, mode, seconds)


def _locked_within(descriptor: int, mode: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.002)


def open_database(
    path: Path, read_only: bool, size: int | None = None, buffer: int | None = None
) -> ladybug.Database:
    """Left to itself the engine reserves terabytes of address space and most of the memory."""
    size = size_of(path) if size is None else size
    return ladybug.Database(
        str(path),
        read_only=read_only,
        max_db_size=1 << (2 * size + _GB // 4).bit_length(),
        buffer_pool_size=buffer or _GB + 2 * size,
        auto_checkpoint=False,
        throw_on_wal_replay_failure=False,  # A kill can leave half of an unacknowledged change.
    )


def execute(connection: ladybug.Connection, text: str, parameters: dict[str, Any]) -> Any:
    try:
        result = connection.execute(text, parameters)
    except RuntimeError as error:
        advice = " Give --write to change the graph." if "read-only" in str(error) else ""
        raise StoreError(f"{' '.join(str(error).split())}{advice}") from error
    return result[-1] if isinstance(result, list) else result


@contextmanager
def changing_in_place(path: Path) -> Iterator[ladybug.Connection]:
    """A connection that only appends to the log, until it is told to CHECKPOINT. Hold the gate."""
    try:
        database = open_database(path, read_only=False)
    except RuntimeError as error:
        raise OSError(str(error)) from error
    with database, ladybug.Connection(database) as connection:
        execute(connection, "CALL force_checkpoint_on_close=false", {})
        yield connection


class Draft:
    """The copy that a load or a build changes."""

    def __init__(self, original: Path) -> None:
        self._original, self._path = original, beside(original, ".draft")
        self._database: ladybug.Database | None = None
        self._room = 0
        self.started = self.remove_original = False

    def with_room(self, rows: int) -> ladybug.Database:
        """The copy, opened or reopened so as to hold about `rows` more nodes or edges."""
        if not self.started:
            self._copy()
        needed = size_of(self._path) + _BYTES_PER_ROW * rows
        if self._database is None or needed > self._room:
            self.save()
            self._room = needed + _GB // 16
            try:
                self._database = open_database(self._path, False, self._room)
            except RuntimeError as error:
                raise OSError(str(error)) from error
        return self._database

    def _copy(self) -> None:
        """The caller is among the readers, so the file stands still and its log can only grow."""
        self.discard()
        self.started = True
        if size_of(self._original):
            shutil.copy(self._original, self._path)
            with suppress(FileNotFoundError):
                shutil.copy(beside(self._original, ".wal"), beside(self._path, ".wal"))

    def save(self) -> None:
        """Close the copy, with all of it on disk."""
        if self._database:
            with ladybug.Connection(self._database) as connection:
                execute(connection, "CHECKPOINT", {})
            self._database.close()
            self._database = None
            _flush(self._path)

    def publish(self) -> None:
        if self.remove_original:
            self._original.unlink(missing_ok=True)
        else:
            self.save()
            self._path.replace(self._original)
        _flush(self._original.parent)

    def discard(self) -> None:
        if self._database:
            self._database.close()
        for suffix in ("", ".wal", ".wal.checkpoint", ".shadow", ".tmp"):
            beside(self._path, suffix).unlink(missing_ok=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
