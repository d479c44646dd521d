"""Rows to standard output or a file; notes and progress to standard error."""

import io
import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from graphrec.files import replacing, spreadsheet_safe
from graphrec.progress import Advance

if TYPE_CHECKING:
    import pandas as pd

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Laying out a table reads every cell first, which is too slow for long output.
_MOST_TABLE_ROWS = 2000


def visible(text: str) -> str:
    """Text with its control characters spelled out, so that it cannot drive the terminal."""
    return _CONTROLS.sub(lambda control: control[0].encode("unicode_escape").decode(), text)


def note(text: str, one_line: bool = False) -> None:
    for line in [text] if one_line else text.splitlines():
        click.echo(visible(line), err=True)


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(f"{record.getMessage()}\n")


@contextmanager
def log_shown(name: str) -> Iterator[None]:
    """Print all of a logger's messages to standard error."""
    logger, handler = logging.getLogger(name), _NoteHandler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.setLevel(level)
        logger.removeHandler(handler)


@contextmanager
def progress_bar(description: str, total: int | None) -> Iterator[Advance]:
    """A bar that disappears when done, and only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task(description, total=total)
        yield lambda finished: bars.advance(bar, finished)


def show(
    frames: "pd.DataFrame | Iterable[pd.DataFrame]",
    format: str | None = None,
    output: str | None = None,
) -> None:
    """Print a frame, or the pieces of one as they come."""
    import pandas as pd

    pieces = [frames] if isinstance(frames, pd.DataFrame) else frames
    suffix = Path(output or "").suffix.lower().removeprefix(".")
    write = {"csv": _write_csv, "json": _write_json}.get(format or suffix, _write_table)
    with _destination(output) as stream:
        write(pieces, stream)


def show_text(text: str, output: str | None = None) -> None:
    with _destination(output) as stream:
        stream.write(f"{text}\n")


@contextmanager
def _destination(output: str | None) -> Iterator[IO[str]]:
    if output is None or output == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        sys.stdout.flush()  # Or a note that follows would overtake it.
        return
    with replacing(output) as path, path.open("w", encoding="utf-8", newline="") as stream:
        yield stream


def _write_csv(frames: "Iterable[pd.DataFrame]", stream: IO[str]) -> None:
    for number, frame in enumerate(frames):
        spreadsheet_safe(frame).to_csv(stream, index=False, header=number == 0, lineterminator="\n")


def _write_json(frames: "Iterable[pd.DataFrame]", stream: IO[str]) -> None:
    separator = "\n"
    stream.write("[")
    for frame in frames:
        for record in frame.astype(object).where(frame.notna(), None).to_dict("records"):
            stream.write(separator + json.dumps(record, ensure_ascii=False, default=str))
            separator = ",\n"
    stream.write("\n]\n")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3f}" if abs(value) >= 0.01 or value == 0 else f"{value:.2g}"
    return "" if value is None else visible(str(value))


def _write_table(frames: "Iterable[pd.DataFrame]", stream: IO[str]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    # A pipe or file gets whole lines, however long.
    console = Console(file=stream, width=None if stream.isatty() else 100_000, highlight=False)
    for number, frame in enumerate(frames):
        rows = frame.astype(object).where(frame.notna(), None).to_numpy()
        names = [visible(str(name)) for name in frame.columns]
        if len(rows) > _MOST_TABLE_ROWS or number:
            lines = ([] if number else [names]) + [list(map(_cell, row)) for row in rows]
            stream.writelines("\t".join(line) + "\n" for line in lines)
            continue
        columns = (
            Column(Text(name), justify="right" if kind.kind in "iuf" else "left", overflow="fold")
            for name, kind in zip(names, frame.dtypes, strict=True)
        )
        table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in rows:
            table.add_row(*(Text(_cell(value)) for value in row))
        with console.capture() as laid_out:
            console.print(table)
        stream.writelines(f"{line.rstrip()}\n" for line in laid_out.get().splitlines())
