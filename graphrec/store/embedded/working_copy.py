"""The copy of the file that a load, a build or a forget changes, in the folder NAME.work."""

import shutil
from collections.abc import Callable
from pathlib import Path

import ladybug

from graphrec.store.embedded.files import (
    GB,
    beside,
    copy_access,
    execute,
    flush,
    open_database,
    size_of,
    size_with,
)
from graphrec.store.embedded.seal import seal_file


class WorkingCopy:
    """Made when it is first needed. Only the holder of the `writer` lock has one."""

    def __init__(self, original: Path) -> None:
        self._original, self._folder = original, beside(original, ".work")
        self._path = self._folder / "graph"
        self._database: ladybug.Database | None = None
        self._room = 0
        self.log = b""  # The engine's log, as it was when the session began to read.
        self.started = self.remove_original = False

    def with_room(self, rows: int) -> ladybug.Database:
        """The copy, opened or reopened so as to hold about `rows` more nodes or edges."""
        if not self.started:
            self._copy()
        needed = size_with(self._path, rows)
        if self._database is None or needed > self._room:
            self._close()
            self._room = needed + GB // 16
            self._database = self._open(self._path)
        return self._database

    def _open(self, path: Path) -> ladybug.Database:
        # A checkpoint needs about 40 bytes of buffer for each row of a table that has changed.
        buffer = min(GB + 2 * self._room, 3 * GB + 2 * size_of(self._path))
        return open_database(path, False, self._room, buffer)

    def _copy(self) -> None:
        """The session is among the readers, so no checkpoint changes the original meanwhile."""
        self.started = True
        self._folder.mkdir(0o700)  # The engine's own files in it are readable by all.
        if size_of(self._original):
            copy_access(self._original, self._folder)
            shutil.copyfile(self._original, self._path)
            if self.log:
                beside(self._path, ".wal").write_bytes(self.log)

    def rewrite(self, fill: Callable[[ladybug.Connection, ladybug.Connection], None]) -> None:
        """Replace the copy with a new file, which `fill` fills from it."""
        self._close()
        old, self._path = self.with_room(0), self._folder / "rewritten"
        self._database = self._open(self._path)
        with old, ladybug.Connection(old) as source, ladybug.Connection(self._database) as target:
            try:
                fill(source, target)
            except RuntimeError as error:
                raise OSError(str(error)) from error

    def _close(self) -> None:
        if self._database:
            with ladybug.Connection(self._database) as connection:
                execute(connection, "CHECKPOINT", {})
            self._database.close()
            self._database = None

    def save(self) -> None:
        """Close and seal the copy, with all of it on disk."""
        if self._database:
            self._close()
            seal_file(self._path)
            flush(self._path)

    def publish(self) -> None:
        """Put the saved copy in the original's place."""
        if self.remove_original:
            self._original.unlink(missing_ok=True)
        else:
            copy_access(self._original, self._path)
            self._path.replace(self._original)
        flush(self._original.parent)

    def discard(self) -> None:
        """Delete the copy, or one that a killed writer left."""
        if self._database:
            self._database.close()
        if self._folder.exists():
            shutil.rmtree(self._folder)
        for suffix in ("", ".wal", ".wal.checkpoint", ".shadow", ".tmp"):
            beside(self._original, f".draft{suffix}").unlink(missing_ok=True)  # Its former name.
