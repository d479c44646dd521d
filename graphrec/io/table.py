"""A file or frame as a table whose rows can be named in messages."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from graphrec.core.ids import MAX_ID_LENGTH, as_text
from graphrec.errors import DataError
from graphrec.io.columns import looks_like_header
from graphrec.io.containers import (
    as_frame,
    is_workbook,
    read_content,
    read_partitions,
    workbook_as_text,
)
from graphrec.io.delimited import read_delimited

# Arrow tables, scipy matrices and networkx graphs too; they have no type to name here.
Source = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True)
class Table:
    """Columns are numbered. The index is each row's number in the source, for `place`."""

    name: str
    cells: pd.DataFrame
    header: list[str] | None
    place: Callable[[int], str]
    notes: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    def label(self, column: int) -> str:
        """How to name a column to a person."""
        return f"'{self.header[column]}'" if self.header else f"column {column + 1}"

    def only(self, rows: pd.Series) -> Self:
        return self if rows.all() else replace(self, cells=self.cells[rows])

    def refuse(self, bad: pd.Series, column: int, problem: str) -> None:
        """Raise for the first of the `bad` rows, if any. `{}` in `problem` is its value."""
        if bad.any():
            row = int(bad.index[int(bad.argmax())])
            value = repr(str(self.cells[column].loc[row])[:60])
            others = f" ({bad.sum():,} rows are like this.)" if bad.sum() > 1 else ""
            raise DataError(
                f"{self.name}, {self.place(row)}: {problem.replace('{}', value)}{others}"
            )

    def ids(self, column: int, role: str, or_else: str = "") -> pd.Series:
        """A column in which every cell must be an id. `or_else` is further advice on a blank."""
        cells = self.cells[column]
        missing = f"the {role} is missing. Mend or remove the row{or_else}."
        self.refuse(is_blank(cells), column, missing)
        if isinstance(cells.dtype, pd.StringDtype):
            too_long = f"the {role} {{}} is over {MAX_ID_LENGTH:,} characters. Check the separator."
            self.refuse(cells.str.len() > MAX_ID_LENGTH, column, too_long)
        return cells


def is_blank(cells: pd.Series) -> pd.Series:
    return cells.isna() if cells.dtype.kind in "biufM" else cells.isna() | (cells == "")


def read_table(
    source: Source, encoding: str | None = None, names: list[str] | None = None
) -> Table:
    """Read a file, or wrap a frame, Arrow table or sparse matrix. `names` may be in the header."""
    if isinstance(source, str | os.PathLike):
        table = _read_file(Path(source), encoding, names or [])
    else:
        table = _wrap(_frame_of(source), f"The {type(source).__name__}")
    filled = pd.Series(False, index=table.cells.index)
    for column in range(table.width):
        if not filled.all():
            filled |= ~is_blank(table.cells[column])
    if not filled.any():
        raise DataError(f"{table.name} has {'a header but ' if table.header else ''}no rows.")
    return table.only(filled)


def _frame_of(source: Any) -> pd.DataFrame:
    if isinstance(source, pa.Table):
        source = source.to_pandas(integer_object_nulls=True)
    elif hasattr(source, "tocoo"):  # Any of scipy's, without the wait for importing it.
        entries = source.tocoo()
        source = pd.DataFrame({"user": entries.row, "item": entries.col, "rating": entries.data})
    if not isinstance(source, pd.DataFrame):
        raise DataError(f"Cannot read a {type(source).__name__}. Give a path or a DataFrame.")
    return source


def _wrap(frame: pd.DataFrame, name: str) -> Table:
    named = not all(isinstance(column, int | np.integer) for column in frame.columns)
    cells = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    for column in np.flatnonzero(cells.dtypes == np.dtype(object)).tolist():
        cells[column] = cells[column].map(as_text, na_action="ignore").astype("str")
    header = [str(column) for column in frame.columns] if named else None
    return Table(name, cells, header, lambda row: f"row {row + 1}")


def _read_file(path: Path, encoding: str | None, names: list[str]) -> Table:
    if path.expanduser().is_dir():
        return _wrap(read_partitions(path), str(path))
    content, name = read_content(path), "Standard input" if str(path) == "-" else str(path)
    if (frame := as_frame(content, name)) is not None:
        return _wrap(frame, name)
    sheet = None
    if is_workbook(content):
        (content, sheet), encoding = workbook_as_text(content, name), "utf-8"
    text = read_delimited(content, name, encoding)
    cells = text.cells
    # Spreadsheets pad rows with empty cells.
    while cells.shape[1] > 2 and is_blank(cells.iloc[:, -1]).all():
        cells = cells.iloc[:, :-1]
    header = None
    if len(cells) and looks_like_header(cells.head(200), names):
        header, cells = cells.iloc[0].tolist(), cells.iloc[1:]
    return Table(
        name,
        cells,
        header,
        lambda row: f"line {text.line_of(row)}",
        (sheet,) if sheet else text.notes,
    )
