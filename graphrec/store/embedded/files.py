"""The files of an embedded graph: their names, owners and locks, and opening the database."""

import errno
import fcntl
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import ladybug

from graphrec.errors import StoreError
from graphrec.files import GRAPH_MAGIC
from graphrec.store.library import trace

# writer:  one load, build or forget at a time. Nothing else waits for it.
# files:   held while the graph's file and the engine's log are opened or changed.
# journal: held for a moment, to append to the journal, read it or trim it. Taken last.
# readers: shared by every session. A checkpoint is made only when nobody holds it.
Lock = Literal["writer", "files", "journal", "readers"]

GB = 1 << 30
_BYTES_PER_ROW = 200
_MOST_TRIAL_BYTES = 1 << 20


def size_of(path: Path) -> int:
    """In bytes, and 0 for a file that does not exist."""
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def size_with(path: Path, rows: int) -> int:
    """About how large a graph's file becomes with so many more nodes or edges."""
    return size_of(path) + _BYTES_PER_ROW * rows


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def check_is_graph(path: Path, address: str) -> None:
    """Called before any lock is made beside what may be somebody's ratings file or folder."""
    if beside(path, ".locks").exists() or not size_of(path):
        return
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(GRAPH_MAGIC)) == GRAPH_MAGIC:
                return
    raise StoreError(f"Cannot open {address} as a graph: it is something else. Check --db.")


def copy_access(graph: Path, path: Path, at_least: int = 0) -> None:
    """Give a file the graph's permissions and, as far as this process may, its group and owner."""
    with suppress(FileNotFoundError):
        status = graph.stat()
        mode = stat.S_IMODE(status.st_mode) | at_least
        if path.is_dir():  # Whoever may read the graph may enter.
            mode |= (mode & 0o444) >> 2 | 0o700
        with suppress(PermissionError):
            os.chown(path, -1, status.st_gid)
            os.chown(path, status.st_uid, -1)
        with suppress(PermissionError):
            path.chmod(mode)


def create_beside(graph: Path, suffix: str) -> Path:
    """A side file that is never open to more users than the graph is. It may exist already."""
    path = beside(graph, suffix)
    path.touch(0o600)
    copy_access(graph, path)
    return path


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of files, is on disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def check_room(path: Path, growth: int) -> None:
    """Raise OSError unless a file could grow by this much. A trial write finds quotas and limits."""
    if shutil.disk_usage(path.parent).free < growth:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    with tempfile.TemporaryFile(dir=path.parent) as probe:
        tried = min(growth, _MOST_TRIAL_BYTES)
        probe.seek(size_of(path) + growth - tried)
        probe.write(bytes(tried))
        probe.flush()


@contextmanager
def locked(
    path: Path, name: Lock, *, shared: bool = False, seconds: float | None = None
) -> Iterator[bool]:
    """Hold a lock against other threads and processes. With `seconds`, say whether it was had."""
    with ExitStack() as cleanup:
        try:
            descriptor = _open_lock(path, name)
        except OSError:
            if os.access(path.parent, os.W_OK) or name == "writer":
                raise
            yield True  # A read-only folder, in which nobody has written.
            return
        cleanup.callback(os.close, descriptor)
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        if seconds is None:
            fcntl.flock(descriptor, mode)
        yield seconds is None or _locked_within(descriptor, mode, seconds)


def renew_readers_lock(path: Path) -> None:
    """Once the file is replaced, readers of the old one need not hold up a checkpoint."""
    with suppress(OSError):
        (beside(path, ".locks") / "readers").unlink(missing_ok=True)
        os.close(_open_lock(path, "readers"))


def _open_lock(path: Path, name: Lock) -> int:
    lock = beside(path, ".locks") / name
    with suppress(FileNotFoundError):
        return os.open(lock, os.O_RDONLY)
    with suppress(FileExistsError):
        lock.parent.mkdir()
        copy_access(path, lock.parent, 0o444)
    descriptor = os.open(lock, os.O_RDONLY | os.O_CREAT, 0o666)
    copy_access(path, lock, 0o444)  # It is empty, and the graph's own mode may be widened later.
    return descriptor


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
    try:
        return ladybug.Database(
            str(path),
            read_only=read_only,
            max_db_size=1 << (2 * size + GB // 4).bit_length(),
            buffer_pool_size=buffer or GB + 2 * size,
            auto_checkpoint=False,
            throw_on_wal_replay_failure=False,  # The log has been checked: see engine_log.py.
        )
    except (RuntimeError, UnicodeDecodeError, MemoryError) as error:
        raise StoreError(f"Cannot open {path} as a graph: {error} Check --db.") from error


def execute(connection: ladybug.Connection, text: str, parameters: dict[str, Any]) -> Any:
    trace(text, parameters)
    try:
        result = connection.execute(text, parameters)
    except RuntimeError as error:
        advice = " Give --write to change the graph." if "read-only" in str(error) else ""
        raise StoreError(f"{' '.join(str(error).split())}{advice}") from error
    return result[-1] if isinstance(result, list) else result
