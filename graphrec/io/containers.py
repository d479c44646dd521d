"""Files that are not plain delimited text: compressed, Excel, Parquet and JSON."""

import csv
import gzip
import io
import json
import re
import sys
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd
import pyarrow as pa

from graphrec.core.ids import as_text
from graphrec.errors import DataError, missing_extra

MAX_LINE_LENGTH = 1_000_000
MAX_COLUMNS = 500
_ZIP, _GZIP, _PARQUET, _OLD_EXCEL = b"PK\x03\x04", b"\x1f\x8b", b"PAR1", b"\xd0\xcf\x11\xe0"
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')
_BLOCK = 1 << 18
# Real tables shrink to a thirtieth at best. A packed file may pass this ratio only while small.
_MAX_RATIO, _SMALL = 200, 1 << 26


def read_content(path: Path) -> bytes:
    """The bytes of a file, of standard input for `-`, or of `ARCHIVE.zip/MEMBER`, unpacked."""
    path = path.expanduser()
    archive = next((parent for parent in path.parents if parent.is_file()), None)
    try:
        if str(path) == "-":
            content = _drain(sys.stdin.buffer, path)
        else:
            with (archive or path).open("rb") as stream:
                content = _drain(stream, path)
        if archive or (content.startswith(_ZIP) and not is_workbook(content)):
            content = _member(content, archive or path, archive and path.relative_to(archive))
        if content.startswith(_GZIP):
            packed = io.BytesIO(content)
            content = _drain(gzip.GzipFile(fileobj=packed), path, packed)
        return content
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, RuntimeError) as error:
        raise DataError(
            f"Cannot unpack {path}: {error}. Get a whole copy, or unpack it yourself."
        ) from error
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _drain(stream: Any, path: Path, packed: io.BytesIO | None = None) -> bytes:
    """Read to the end, but stop early at an endless line or a compression bomb."""
    content, block, line_length = io.BytesIO(), stream.read(_BLOCK), 0
    has_lines = not block.lstrip(b"\xef\xbb\xbf \r\n").startswith(
        (_ZIP, _GZIP, _PARQUET, _OLD_EXCEL, b"[")
    )
    while block:
        content.write(block)
        end = max(block.rfind(b"\n"), block.rfind(b"\r"))
        line_length = line_length + len(block) if end < 0 else len(block) - end
        if has_lines and line_length > MAX_LINE_LENGTH:
            line = content.getvalue().count(b"\n") + 1
            raise DataError(
                f"{path}, line {line}: over {MAX_LINE_LENGTH:,} characters. "
                "Put each row on a line of its own."
            )
        if packed and content.tell() > max(_SMALL, _MAX_RATIO * packed.tell()):
            raise RuntimeError(f"it grows to over {_MAX_RATIO} times its size")
        block = stream.read(_BLOCK)
    return content.getvalue()


def _member(content: bytes, path: Path, wanted: Path | None) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(content)) as archive:
        names = [
            name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX)", name)
        ]
        fitting = [
            name for name in names if wanted is None or PurePosixPath(name).match(wanted.as_posix())
        ]
        if len(fitting) != 1:
            raise DataError(
                f"Name one file in {path}, as {path}/NAME. It holds: {', '.join(names[:20])}."
            )
        return _drain(archive.open(fitting[0]), path, packed)


def is_workbook(content: bytes) -> bool:
    return content.startswith(_OLD_EXCEL) or (
        content.startswith(_ZIP) and b"xl/workbook" in content
    )


def workbook_as_text(content: bytes, name: str) -> tuple[bytes, str]:
    """The first visible sheet that holds anything, with a line per row, and a note that names it."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
    except ImportError:
        raise missing_extra("Reading Excel", "excel") from None
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        shown = [
            tab.name for tab in book.sheets_metadata if tab.visible == SheetVisibleEnum.Visible
        ]
        sheets = (book.get_sheet_by_name(title, load_merged_cells=False) for title in shown)
        sheet = next((sheet for sheet in sheets if sheet.height), None)
    except CalamineError as error:
        raise DataError(f"Cannot read {name} as a workbook: {error}. Save it as CSV.") from error
    text = io.StringIO()
    for row in sheet.to_python(skip_empty_area=False) if sheet else ():
        csv.writer(text, delimiter="\t").writerow(map(as_text, row))
    return text.getvalue().encode(), f"sheet '{sheet.name}' of {len(shown)}" if sheet else ""


def read_partitions(folder: Path) -> pa.Table:
    """A folder of Parquet files, as Spark, Dask and Arrow write them."""
    from pyarrow import dataset

    if any((folder / log).is_dir() for log in ("_delta_log", ".hoodie", "metadata")):
        raise DataError(
            f"{folder} is a Delta, Hudi or Iceberg table, whose files also hold deleted rows. "
            "Export it to plain Parquet."
        )
    try:
        files = dataset.dataset(folder)
        # Partition values are read as text, or `sku=007` would become 7.
        paths = (Path(file).parent.relative_to(folder).as_posix() for file in files.files)
        names = sorted({name for path in paths for name in re.findall(r"([^/=]+)=", path)})
        keys = pa.schema([(name, pa.string()) for name in names])
        schemas = [part.physical_schema for part in files.get_fragments()]
        schema = pa.unify_schemas([*schemas, keys], promote_options="permissive")
        hive = dataset.partitioning(keys, flavor="hive")
        return dataset.dataset(folder, schema, partitioning=hive).to_table()
    except (pa.ArrowException, OSError) as error:
        raise DataError(
            f"Cannot read the folder {folder} as Parquet: {error} Name one file in it."
        ) from error


def as_frame(content: bytes, name: str) -> pd.DataFrame | pa.Table | None:
    """Parquet, JSON Lines or a JSON list of objects. None for anything else."""
    if content.startswith(_PARQUET) and content.endswith(_PARQUET):
        from pyarrow import parquet

        try:
            return parquet.ParquetFile(pa.BufferReader(content)).read()
        except (pa.ArrowException, OSError) as error:
            raise DataError(f"Cannot read {name} as Parquet: {error}") from error
    if not (start := _JSON.match(content)):
        return None
    records = []
    for line, document in enumerate([content] if start[2] else content.splitlines(), 1):
        try:
            parsed = json.loads(document) if document.strip() else {}
            records += [dict(record) for record in (parsed if start[2] else [parsed])]
        except (ValueError, TypeError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1
            fault = "nested too deeply" if type(error) is RecursionError else "not a JSON object"
            raise DataError(f"{name}, line {line}: this is {fault}. Mend or remove it.") from error
    if len({key for record in records for key in record}) > MAX_COLUMNS:
        raise DataError(f"{name} has over {MAX_COLUMNS} keys. Give every row the same few.")
    return pd.DataFrame(records, dtype=object)
