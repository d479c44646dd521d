"""Delimited text as cells."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from graphrec.errors import DataError
from graphrec.io.columns import names_user_and_item

# In order of preference, where two split the rows equally well.
_SEPARATORS = {
    "\t": "tabs",
    "::": "'::'",
    ";": "semicolons",
    ",": "commas",
    "|": "'|'",
    " ": "spaces",
}
_UNIT = "\x1f"  # Stands in for '::', as parsers take one character.
MAX_LINE_LENGTH = 1_000_000
_SAMPLE = 65_536


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quoted: bool

    def rows(self, text: str, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not an empty line, with the line on which it starts."""
        reader = csv.reader(
            io.StringIO(text),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            strict=strict,
        )
        line = 1
        try:
            for cells in reader:
                if cells:
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise DataError(f"line {line}: {error}. Check its quotes.") from error


@dataclass(frozen=True)
class Delimited:
    """Trimmed cells, header included, from the first line after any title."""

    cells: pd.DataFrame
    notes: tuple[str, ...]
    _text: str
    _dialect: _Dialect
    _first_line: int

    def line_of(self, row: int) -> int:
        width = self.cells.shape[1]
        lines = (line for line, cells in self._dialect.rows(self._text) if len(cells) == width)
        return self._first_line - 1 + next(islice(lines, row, None))


def read_delimited(content: bytes, name: str, encoding: str | None) -> Delimited:
    """Split a file's bytes into cells, or say which line stands in the way."""
    try:
        text, encoding = _decode(content, encoding)
        return _split(text, encoding)
    except DataError as error:
        raise DataError(f"{name}, {error}") from error


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    if encoding is None:
        candidates = ["utf_8", "cp1252", "utf_16"]
        match = charset_normalizer.from_bytes(
            content, cp_isolation=candidates, threshold=100, preemptive_behaviour=False
        )
        readable = {name for found in match for name in found.could_be_from_charset}
        encoding = next((name for name in candidates if name in readable), "latin_1")
    try:
        text = content.decode(encoding)
    except (LookupError, UnicodeError) as error:
        raise DataError(f"read as {encoding}: {error}. Name another with --encoding.") from error
    if "\0" in text:
        raise DataError("at a zero byte: this is not text. Save it as CSV.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.removeprefix("\ufeff"), codecs.lookup(encoding).name


def _one_character(text: str, separator: str) -> tuple[str, str]:
    if separator == "::":
        return text.replace("::", _UNIT), _UNIT
    if separator == " ":
        return re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]{2,}|\t", " ", text)), " "
    return text, separator


def _agreement(sample: str, separator: str) -> tuple[int, int]:
    """How many rows have the commonest width above one, and that width."""
    sample, delimiter = _one_character(sample, separator)
    rows = islice(_Dialect(delimiter, True).rows(sample), 200)
    widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return next(((count, width) for width, count in widths.most_common(1)), (0, 1))


def _check_line_lengths(text: str) -> None:
    start = 0
    while len(text) - start > MAX_LINE_LENGTH:
        end = text.rfind("\n", start, start + MAX_LINE_LENGTH + 1)
        if end < 0:
            line = text.count("\n", 0, start) + 1
            raise DataError(
                f"line {line}: over {MAX_LINE_LENGTH:,} characters. Put each row on a line of its own."
            )
        start = end + 1


def _split(text: str, encoding: str) -> Delimited:
    _check_line_lengths(text)
    sample = text[:_SAMPLE]
    # Sniffers know neither '::' nor title lines, and the standard data sets have both.
    separator = max(_SEPARATORS, key=lambda candidate: _agreement(sample, candidate)[0])
    text, delimiter = _one_character(text, separator)
    dialect = _Dialect(delimiter, _quotes_are_markup(text, delimiter))
    opening = list(islice(dialect.rows(text[:_SAMPLE]), 20))
    starts = [row for row in opening if names_user_and_item(row[1])] or [
        (line, cells)
        for line, cells in opening
        if sum(bool(cell.strip()) for cell in cells) > 1 and not cells[0].startswith("#")
    ]
    if not starts:
        problem = "no row has two columns" if text.strip() else "the file is empty"
        raise DataError(f"line 1: {problem}. Each row needs at least a user and an item.")
    first_line, first_cells = starts[0]
    notes = [f"separated by {_SEPARATORS[separator]}", encoding]
    if first_line > opening[0][0]:
        notes.append(f"title above line {first_line} skipped")
    text = text.split("\n", first_line - 1)[-1]
    cells = _parse(text, dialect, len(first_cells), first_line)
    return Delimited(cells, tuple(notes), text, dialect, first_line)


def _quotes_are_markup(text: str, delimiter: str) -> bool:
    """Programs that write tabs or '::' seldom quote, and leave `"Weird Al" Yankovic` as it is."""
    if '"' not in text:
        return False
    try:
        for _ in _Dialect(delimiter, True).rows(text, strict=True):
            pass
    except DataError:
        if delimiter in ",;":
            raise
        return False
    return True


def _parse(text: str, dialect: _Dialect, width: int, first_line: int) -> pd.DataFrame:
    names = [str(column) for column in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader((text + "\n").encode()),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char='"' if dialect.quoted else False,
                newlines_in_values=dialect.quoted,
                invalid_row_handler=lambda row: "error" if _has_text(row.text, dialect) else "skip",
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        for line, cells in dialect.rows(text):
            if len(cells) != width and _has_text("".join(cells), dialect):
                raise DataError(
                    f"line {first_line - 1 + line}: {len(cells)} columns where line {first_line} "
                    f"has {width}. Mend or remove the row."
                ) from error
        raise DataError(f"while parsing: {error}") from error
    trimmed = (pyarrow.compute.utf8_trim_whitespace(column) for column in table.columns)
    return pd.DataFrame({number: column.to_pandas() for number, column in enumerate(trimmed)})


def _has_text(row: str, dialect: _Dialect) -> bool:
    return bool(row.replace(dialect.delimiter, "").strip())
