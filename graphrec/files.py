"""Writing files that people will open."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from graphrec.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd

GRAPH_MAGIC = b"LBUG"  # How an embedded graph's file starts.
# Any other ending after a graph's name is reserved for the store: NAME.wal, NAME.locks and so on.
_OUTPUT_SUFFIXES = {
    *(".csv", ".tsv", ".json", ".jsonl", ".parquet", ".graphml", ".gexf", ".graphrec"),
    *(".txt", ".out", ".md", ".html", ".htm", ".cypher", ".grass"),
}
# A spreadsheet would run these as formulas. Plain numbers are safe. Text that already looks
# escaped is escaped again, so that removing one quote always restores the original.
_FORMULA = r"'*[=+\-@\t\r]"
_NUMBER = r"[-+]?[\d.]+"
ESCAPED_FORMULA = f"^'({_FORMULA})"


@contextmanager
def replacing(name: str | os.PathLike[str]) -> Iterator[Path]:
    """A temporary path to write to. It replaces the file only once it is complete."""
    check_writable(name)
    path = Path(name).expanduser()
    with _cannot_write(name):
        if path.exists() and not path.is_file():  # A device or a pipe.
            yield path
            return
        target = Path(os.path.realpath(path))
        temporary = target.with_name(f".graphrec-{secrets.token_hex(8)}.tmp")
        temporary.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            with temporary.open("ab") as file:
                os.fsync(file.fileno())
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def check_writable(name: str | os.PathLike[str]) -> None:
    """Refuse a path that leads to an embedded graph, or to a file that one keeps beside it."""
    path = Path(os.path.realpath(Path(name).expanduser()))
    with _cannot_write(name):
        owners = _possible_graphs(path) + _possible_graphs(path.parent)[1:]
        if graph := next(filter(_is_graph, owners), None):
            what = "a graph" if graph == path else f"reserved for the graph {graph}"
            raise UsageError(f"Cannot write {name}: it is {what}. Choose another name.")


def _possible_graphs(path: Path) -> list[Path]:
    """The path, then each path whose side file it could be: a.b.c gives a.b.c, a and a.b."""
    if path.suffix.lower() in _OUTPUT_SUFFIXES:
        return [path]
    ends = [end for end, letter in enumerate(path.name) if letter == "." and end]
    return [path, *(path.parent / path.name[:end] for end in ends)]


def _is_graph(path: Path) -> bool:
    """The folder of locks marks a graph whose file is damaged, or is being written."""
    if Path(f"{path}.locks").is_dir():
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(GRAPH_MAGIC)) == GRAPH_MAGIC


@contextmanager
def _cannot_write(name: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"Cannot write {name}: {error.strerror or error}. Check the path."
        ) from error


def spreadsheet_safe(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The frame with a `'` before any text that would otherwise be a formula."""
    safe = frame.copy()
    for name in frame.select_dtypes(["object", "string"]).columns:
        text = frame[name].astype("string")
        risky = text.str.match(_FORMULA, na=False) & ~text.str.fullmatch(_NUMBER, na=False)
        safe[name] = text.mask(risky, "'" + text)
    return safe
