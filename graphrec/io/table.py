"""A file or frame as a table whose rows can be named in messages."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from graphrec.core.ids import MAX_ID_LENGTH, as_id_column, as_text, breaks_id_rule
from graphrec.core.properties import BLANK_WORDS, as_numbers, split_list
from graphrec.core.text import TEXT
from graphrec.errors import DataError
from graphrec.files import ESCAPED_FORMULA
from graphrec.io import containers
from graphrec.io.columns import role_of
from graphrec.io.delimited import WIDE_HINT, Delimited, read_delimited

# Arrow tables, scipy matrices and networkx graphs too; they have no type to name here.
Source = str | os.PathLike[str] | pd.DataFrame
Layout = Literal["wide", "lists"]


@dataclass(frozen=True)
class Table:
    """Columns are numbered. The index is each row's number in the source, for `place`."""

    name: str
    cells: pd.DataFrame
    header: list[str] | None
    place: Callable[[int], str] = lambda row: f"row {row + 1}"
    notes: tuple[str, ...] = ()
    delimiter: str = ""  # Empty unless the source was delimited text.

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    @cached_property
    def sample(self) -> list[pd.Series]:
        """The start of each column as trimmed text, without its blanks."""
        start = (cells.astype(TEXT).str.strip() for _, cells in self.cells.head(2000).items())
        return [text[text.notna() & ~text.str.lower().isin(BLANK_WORDS)] for text in start]

    def label(self, column: int) -> str:
        """How to name a column to a person."""
        return f"'{self.header[column]}'" if self.header else f"column {column + 1}"

    def only(self, rows: Any) -> Self:
        return self if rows.all() else replace(self, cells=self.cells[np.asarray(rows)])

    def release(self, column: int) -> None:
        """Give back the memory of a column that has been read."""
        del self.cells[column]
        pa.default_memory_pool().release_unused()

    def refuse(self, bad: Any, column: int, problem: str) -> None:
        """Raise for the first of the `bad` rows, if any. `{}` in `problem` is its value."""
        if bad.any():
            at = int(bad.argmax())
            if "{}" in problem:
                problem = problem.replace("{}", repr(str(self.cells[column].iloc[at]).strip()[:60]))
            others = f" ({bad.sum():,} rows are like this.)" if bad.sum() > 1 else ""
            raise DataError(f"{self.name}, {self.place(self.cells.index[at])}: {problem}{others}")

    def text(self, column: int, missing: Collection[str] = ()) -> pd.Series:
        """A column as categories of trimmed text. Blanks and the `missing` words are NaN."""
        codes, distinct = pd.factorize(self.cells[column])
        text = pd.Series(as_id_column(pd.Series(distinct))).str.strip()
        if self.delimiter:
            text = text.mask(text.str.match(ESCAPED_FORMULA, na=False), text.str[1:])
        merged, names = pd.factorize(text.mask(text.isin(["", *missing])), sort=True)
        numbers = np.append(merged, -1).astype(np.int32)[codes]
        return pd.Series(pd.Categorical.from_codes(numbers, names), self.cells.index)

    def ids(self, column: int, role: str, missing: Collection[str] | None = None) -> pd.Series:
        """A column of ids, by the rule of `as_id`. Blanks are refused unless `missing` is given."""
        ids = self.text(column, missing or ())
        if missing is None:
            self.refuse(ids.isna(), column, f"the {role} is missing. Mend or remove the row.")
        names = pd.Series(ids.cat.categories)
        swallows_rows = names.str.contains(r"\n.*[,;]\S") & bool(self.delimiter)
        for bad, fault in (
            (swallows_rows, "runs into the next rows. Check its quotes"),
            (breaks_id_rule(names), f"is over {MAX_ID_LENGTH:,} characters, or has a zero byte"),
        ):
            if bad.any():
                self.refuse(ids.isin(names[bad]), column, f"the {role} {{}} {fault}.")
        return ids


def is_blank(cells: pd.Series) -> pd.Series:
    return cells.isna() | (cells.str.strip() == "") if cells.dtype == TEXT else cells.isna()


def read_table(
    source: Source,
    encoding: str | None = None,
    names: Collection[str] = (),
    layout: Layout | None = None,
) -> Table:
    """Read a file, or wrap a frame, Arrow table or sparse matrix. `names` may be in the header.

    With a `layout`, the result has a row for each user and item.
    """
    if isinstance(source, str | os.PathLike):
        table = _read_file(Path(source), encoding, names, layout)
    else:
        table = _wrap(source, f"The {type(source).__name__}", layout)
    blank = np.ones(len(table.cells), bool)
    for column in range(table.width):
        if blank.any():
            cells = table.cells[column]
            blank[blank] = is_blank(cells if blank.all() else cells[blank])
    if blank.all():
        raise DataError(f"{table.name} has {'a header but ' if table.header else ''}no rows.")
    return _unpivoted(table.only(~blank)) if layout == "wide" else table.only(~blank)


def _wrap(source: Any, name: str, layout: Layout | None) -> Table:
    if isinstance(source, pa.Table):
        # Arrow's types keep large whole numbers exact beside blanks, and need no copy.
        source = source.to_pandas(types_mapper=pd.ArrowDtype)
    elif hasattr(source, "tocoo"):  # Any of scipy's, without the wait for importing it.
        entries = source.tocsr().tocoo()
        source = pd.DataFrame({"user": entries.row, "item": entries.col, "value": entries.data})
        source = source[entries.data != 0]
    elif isinstance(source, pd.Series):
        source = source.to_frame(source.name or "value")
    if not isinstance(source, pd.DataFrame):
        raise DataError(f"Cannot read a {type(source).__name__}. Give a path or a DataFrame.")
    frame = _with_index_as_columns(source, layout == "wide")
    if frame.shape[1] > containers.MAX_COLUMNS and not layout:
        raise DataError(f"{name} has over {containers.MAX_COLUMNS} columns. {WIDE_HINT}")
    labels = [label[-1] if isinstance(label, tuple) else label for label in frame.columns]
    named = layout == "wide" or not all(isinstance(label, int | np.integer) for label in labels)
    header = [as_text(label) or "" for label in labels] if named else None
    table = Table(name, frame.set_axis(range(len(labels)), axis=1), header)
    for column, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufM" and dtype != TEXT:
            table.cells[column] = _as_text_column(table, column)
    if layout == "lists":
        columns = (table.text(column).astype(TEXT).fillna("") for column in range(table.width))
        return _from_lists(table, list(enumerate(map(list, zip(*columns, strict=True)))))
    return table


def _with_index_as_columns(frame: pd.DataFrame, wide: bool) -> pd.DataFrame:
    """An index counts if it has a name, holds text, or is all that could be a matrix's users."""
    if names := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(names)
    elif frame.index.name is None and frame.shape[1]:
        numeric = all(dtype.kind in "biuf" for dtype in frame.dtypes)
        is_matrix = wide and numeric and role_of(str(frame.columns[0])) != "user"
        if is_matrix or frame.index.inferred_type == frame.columns.inferred_type == "string":
            frame = frame.reset_index(names="", allow_duplicates=True)
    return frame.reset_index(drop=True)


def _as_text_column(table: Table, column: int) -> pd.Series:
    cells = table.cells[column]
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.type is str:
        return cells.astype(TEXT)
    texts = []
    for row, (value, missing) in enumerate(zip(cells.tolist(), cells.isna(), strict=True)):
        try:
            texts.append(None if missing else (as_text(value) or "").encode())
        except (UnicodeError, RecursionError) as error:
            raise DataError(
                f"{table.name}, {table.place(row)}: {table.label(column)} is not valid text "
                "(binary data, half a Unicode character, or nested too deeply). Mend or remove it."
            ) from error
    return pd.Series(pa.array(texts, pa.large_string()), dtype=TEXT)


def _read_file(
    path: Path, encoding: str | None, names: Collection[str], layout: Layout | None
) -> Table:
    if path.expanduser().is_dir():
        return _wrap(containers.read_partitions(path.expanduser()), str(path), layout)
    content = containers.read_content(path)
    name, sheet = "Standard input" if str(path) == "-" else str(path), None
    if (frame := containers.as_frame(content, name)) is not None:
        return _wrap(frame, name, layout)
    if containers.is_workbook(content):
        (content, sheet), encoding = containers.workbook_as_text(content, name), "utf-8"
    try:
        text = read_delimited(content, encoding, names, ragged=layout == "lists")
        del content
        table = Table(
            name,
            pd.DataFrame(),
            None,
            "line {}".format,
            (sheet,) if sheet else text.notes,
            text.delimiter,
        )
        if layout == "lists":
            return _from_lists(table, list(text.rows())[text.has_header :])
        return _with_cells(table, text, layout == "wide")
    except DataError as error:
        raise DataError(f"{name}, {error}") from error


def _with_cells(table: Table, text: Delimited, wide: bool) -> Table:
    cells, header = text.cells(wide), None
    # Spreadsheets pad rows with empty cells.
    while cells.shape[1] > 2 and not cells.iat[0, -1] and is_blank(cells.iloc[:, -1]).all():
        cells = cells.iloc[:, :-1]
    if text.has_header or wide:
        names, cells = cells.iloc[0], cells.iloc[1:]
        header = [name.strip() for name in names]
        # Files that were joined end to end repeat their header.
        again = (cells[cells[1] == names[1]].iloc[:, 1:] == names[1:]).all(axis=1)
        again &= cells[0][again.index].str.lstrip("\ufeff") == names[0]
        cells = cells.drop(again.index[again]) if again.any() else cells
    return replace(table, cells=cells, header=header, place=lambda row: f"line {text.line_of(row)}")


def _from_lists(table: Table, rows: list[tuple[int, list[str]]]) -> Table:
    """Each row is a user and then items, in further cells or as a list in one."""
    in_one_cell = all(len(cells) <= 2 for _, cells in rows)
    pairs = [
        (row, cells[0], item)
        for row, cells in rows
        for cell in filter(None, cells[1:])
        for item in (
            cell.split()
            if cell.replace(" ", "").isdigit()
            else split_list(cell)
            if in_one_cell
            else [cell]
        )
    ]
    cells = pd.DataFrame(pairs, columns=["row", 0, 1]).set_index("row").astype(TEXT)
    return replace(table, cells=cells, header=["user", "item"])


def _unpivoted(table: Table) -> Table:
    """Each row is a user and each column an item. Where no cell is blank, 0 stands for blank."""
    rows, items, values = [], [], []
    for column in range(1, table.width):
        numbers, bad = as_numbers(table.cells[column])
        table.refuse(
            bad, column, f"{{}} under {table.label(column)} is not a plain number. Mend it."
        )
        rows.append(np.flatnonzero(numbers.notna()))
        items.append(np.full(len(rows[-1]), column))
        values.append(numbers.dropna().to_numpy())
    users = table.cells[0].iloc[np.concatenate(rows)]
    names = pd.array(table.header or [], TEXT).take(np.concatenate(items))
    cells = (
        users.to_frame(0)
        .assign(item=names, value=np.concatenate(values))
        .set_axis(range(3), axis=1)
    )
    if len(cells) == len(table.cells) * (table.width - 1) and (cells[2] == 0).any():
        cells, table = (
            cells[cells[2] != 0],
            replace(table, notes=(*table.notes, "0 means no entry")),
        )
    return replace(table, cells=cells, header=["user", "item", "value"])
