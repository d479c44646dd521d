"""Delimited text as cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from graphrec.core.text import TEXT
from graphrec.errors import DataError
from graphrec.io.columns import NUMBER, has_usual_names, has_words_above_numbers
from graphrec.io.containers import MAX_COLUMNS, MAX_LINE_LENGTH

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
_SAMPLE = 65_536
LISTS_HINT = "If each row is a user and then their items, give --layout lists."
WIDE_HINT = "If each row is a user and each column an item, give --layout wide."

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Delimited:
    """Text with a known delimiter. Messages count its first line as `first_line`."""

    text: str
    delimiter: str
    quoted: bool = True
    first_line: int = 1
    has_header: bool = False
    notes: tuple[str, ...] = ()

    def rows(self, characters: int | None = None, strict: bool = False) -> Iterator[Row]:
        """Each row that is not an empty line, with the line on which it starts."""
        reader = csv.reader(
            io.StringIO(self.text[:characters], newline=""),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            strict=strict,
        )
        line = self.first_line
        try:
            for cells in reader:
                if cells:
                    yield line, [cell.strip() for cell in cells]
                line = self.first_line + reader.line_num
        except csv.Error as error:
            raise DataError(f"line {line}: {error}. Check its quotes.") from error

    def opening(self, characters: int = 2 * MAX_LINE_LENGTH) -> list[Row]:
        return [row for row in islice(self.rows(characters), 200) if any(row[1])]

    def line_of(self, row: int) -> int:
        """The line on which a row of `cells` starts."""
        width = len(self.opening()[0][1])
        return next(islice((line for line, cells in self.rows() if len(cells) == width), row, None))

    def cells(self, wide: bool) -> pd.DataFrame:
        """Every row, the header included, as untrimmed text."""
        opening = self.opening()
        names = [str(column) for column in range(len(opening[0][1]))]
        if len(names) > MAX_COLUMNS and not wide:
            hint = WIDE_HINT if self.has_header else LISTS_HINT
            raise DataError(f"line {self.first_line}: over {MAX_COLUMNS} columns. {hint}")
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(self.text.encode()),
                pyarrow.csv.ReadOptions(column_names=names, block_size=4 * MAX_LINE_LENGTH),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char='"' if self.quoted else False,
                    newlines_in_values=self.quoted,
                    invalid_row_handler=lambda row: (
                        "error" if row.text.replace(self.delimiter, "").strip() else "skip"
                    ),
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid as error:
            one_each = len({cells[0] for _, cells in opening}) == len(opening)
            one_each &= not self.has_header or len(names) == 2
            for line, cells in self.rows():
                if len(cells) != len(names) and any(cells):
                    raise DataError(
                        f"line {line}: {len(cells)} columns where line {self.first_line} has "
                        f"{len(names)}. {LISTS_HINT + ' Otherwise mend' if one_each else 'Mend'} "
                        "or remove the row."
                    ) from error
            raise DataError(f"while parsing: {error}") from error
        frame: pd.DataFrame = table.to_pandas(types_mapper=lambda _: TEXT)
        return frame.set_axis(range(len(names)), axis=1)


def read_delimited(
    content: bytes, encoding: str | None, expected: Collection[str], ragged: bool
) -> Delimited:
    """Find the dialect and the header. `expected` names may be in it; `ragged` rows vary in width."""
    text, encoding = _decode(content, encoding)

    def agreement(separator: str) -> int:
        sample = _with_delimiter(text[:_SAMPLE], separator)
        return max(_agreeing_rows(replace(sample, quoted=way), ragged) for way in (True, False))

    # Sniffers know neither '::' nor title lines, and the standard data sets have both.
    separator = max(_SEPARATORS, key=agreement)
    source = _with_quoting(_with_delimiter(text, separator))
    opening = source.opening()
    if not any(len(cells) > 1 for _, cells in opening):
        problem = "no row has two columns" if opening else "the file is empty"
        raise DataError(f"line 1: {problem}. Each row needs at least a user and an item.")
    start, has_header = _table_start(opening, expected)
    line, cells = opening[start]
    if len(cells) < 2 and not ragged:
        raise DataError(
            f"line {line}: {cells[0][:60]!r} is neither a row nor a title above a header. "
            "Give every row its own user and item, and start any comment with #."
        )
    notes = [f"separated by {_SEPARATORS[separator]}", encoding]
    notes += [f"title above line {line} skipped"] if start else []
    text = source.text
    if line > 1:
        text = re.sub(r"[^\r\n]*(\r\n?|\n)", "", text, count=line - 1)
    text = text if text.endswith("\n") else text + "\n"
    return replace(source, text=text, first_line=line, has_header=has_header, notes=tuple(notes))


def _decode(content: bytes, stated: str | None) -> tuple[str, str]:
    encoding = stated or _encoding_of(content)
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise DataError(f"{error}. Name another with --encoding.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DataError(
            f"line {line}: a byte is not text in {encoding}. Mend it or, if the whole file has "
            "another encoding, name it, as in --encoding cp1252."
        ) from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise DataError(f"line {line}: a zero byte, so this is not text. Save it as UTF-8 CSV.")
    return text, encoding


def _encoding_of(content: bytes) -> str:
    # With a sample of one character the library chooses by validity alone, UTF-8 first.
    match = charset_normalizer.from_bytes(
        content,
        steps=1,
        chunk_size=1,
        threshold=100,
        cp_isolation=["utf_8", "cp1252", "utf_16"],
        preemptive_behaviour=False,
    ).best()
    # Any UTF-8 character would be garbled by Windows-1252: such a file is UTF-8 with a fault.
    if not match or (match.encoding == "cp1252" and not content.decode(errors="ignore").isascii()):
        return "utf-8"
    return match.encoding.replace("_", "-")


def _with_delimiter(text: str, separator: str) -> Delimited:
    if separator == "::":
        return Delimited(text.replace("::", _UNIT), _UNIT)
    if separator == " ":
        text = re.sub(r"(?<![^\r\n]) | (?![^\r\n])", "", re.sub(r"[ \t]{2,}|\t", " ", text))
        if text.startswith("# ") and has_usual_names(re.split("[\r\n]", text[2:999])[0].split(" ")):
            text = text[2:]
    elif f'{separator} "' in text[:_SAMPLE] and f'{separator}"' not in text:
        text = text.replace(f'{separator} "', f'{separator}"')
    return Delimited(text, separator)


def _agreeing_rows(sample: Delimited, ragged: bool) -> int:
    """How many rows have the commonest width above one or, if ragged, any such width."""
    widths = Counter(len(cells) for _, cells in sample.opening() if len(cells) > 1)
    return widths.total() if ragged else max(widths.values(), default=0)


def _with_quoting(source: Delimited) -> Delimited:
    """Programs that write tabs or '::' seldom quote, and leave `"Weird Al" Yankovic` as it is."""
    if '"' not in source.text:
        return replace(source, quoted=False)
    mark, is_csv = rf"\x{ord(source.delimiter):02x}", source.delimiter in ",;"
    # Outside CSV, quotes around both a delimiter and a line break belong to different rows.
    inside = '([^"]|"")*' if is_csv else rf'(([^"\r\n]|"")*|([^"{mark}]|"")*)'
    cell = rf'("{inside}"|[^"{mark}\r\n][^{mark}\r\n]*|)'
    text = source.text
    lines = "\n".join(  # Only those with a quote, as most files have few.
        text[text.rfind("\n", 0, found.start()) + 1 : found.end()]
        for found in re.finditer('"[^\n]*', text)
    )
    for quote in ('""', '\\"'):  # How a quote is written within quotes.
        whole = pa.scalar(lines.replace(quote, '""'), pa.large_string())
        if pyarrow.compute.match_substring_regex(whole, rf"^({cell}[{mark}\r\n])*{cell}$").as_py():
            return source if quote == '""' else replace(source, text=text.replace(quote, '""'))
    if is_csv:
        for _ in source.rows(strict=True):  # Raises at the first fault.
            pass
    return replace(source, quoted=False)


def _table_start(opening: list[Row], expected: Collection[str]) -> tuple[int, bool]:
    """The first row of the table, and whether it is a header.

    Only comments, and rows above a header that are not shaped like its data, are passed over.
    """
    lines, rows = [line for line, _ in opening], [cells for _, cells in opening]
    filled, first = [sum(map(bool, row)) for row in rows], 0
    while first + 1 < len(rows) and re.match("#|sep=", (row := rows[first])[0]):
        shaped = filled[first] > 1 and len(row) == len(rows[-1])
        if shaped and (not row[0].startswith("# ") or has_usual_names(row, expected)):
            break
        first += 1
    candidates = [at for at in range(first, min(len(rows), first + 20)) if filled[at] > 1]
    for at in candidates:
        titles = (
            len(rows[above]) != len(rows[at]) or filled[above] < filled[at]
            for above in range(first, at)
        )
        may_be_data = at > first and any(map(NUMBER.fullmatch, rows[at]))
        if not may_be_data and has_usual_names(rows[at], expected):
            if all(titles):
                return at, True
            if lines[at] > lines[at - 1] + 1:
                raise DataError(
                    f"line {lines[at]}: this looks like a header, but a row above it looks like "
                    "data. Remove one of them, or start each title with '# '."
                )
    if candidates and has_words_above_numbers(rows[candidates[0]], rows[candidates[0] + 1 :]):
        return candidates[0], True
    return first, False
