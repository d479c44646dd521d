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

import pandas as pd
import pyarrow as pa

from graphrec.core.ids import as_text
from graphrec.errors import DataError, missing_extra

_ZIP, _GZIP, _PARQUET, _OLD_EXCEL = b"PK\x03\x04", b"\x1f\x8b", b"PAR1", b"\xd0\xcf\x11\xe0"


def read_content(path: Path) -> bytes:
    """The bytes of a file, of standard input for `-`, or of `ARCHIVE.zip/MEMBER`, unpacked."""
    path = path.expanduser()
    archive = next((parent for parent in path.parents if parent.is_file()), None)
    try:
        content = sys.stdin.buffer.read() if str(path) == "-" else (archive or path).read_bytes()
        if archive or (content.startswith(_ZIP) and not is_workbook(content)):
            content = _member(content, archive or path, archive and path.relative_to(archive))
        return gzip.decompress(content) if content.startswith(_GZIP) else content
    except (zipfile.BadZipFile, gzip.BadGzipFile, EOFError, zlib.error, RuntimeError) as error:
        raise DataError(
            f"Cannot unpack {path}: {error}. Get a whole copy, or unpack it yourself."
        ) from error
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _member(content: bytes, path: Path, wanted: Path | None) -> bytes:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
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
        return archive.read(fitting[0])


def is_workbook(content: bytes) -> bool:
    return content.startswith(_OLD_EXCEL) or (
        content.startswith(_ZIP) and b"xl/workbook" in content
    )


def workbook_as_text(content: bytes, name: str) -> tuple[bytes, str]:
    """The first sheet that holds anything, with a line per row, and a note that names it."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise missing_extra("Reading Excel", "excel") from None
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        every = (
            workbook.get_sheet_by_name(title, load_merged_cells=False)
            for title in workbook.sheet_names
        )
        sheets = [sheet for sheet in every if sheet.height]
    except CalamineError as error:
        raise DataError(f"Cannot read {name} as a workbook: {error}. Save it as CSV.") from error
    text = io.StringIO()
    for row in sheets[0].to_python(skip_empty_area=False) if sheets else ():
        csv.writer(text, delimiter="\t").writerow(map(as_text, row))
    return text.getvalue().encode(), f"sheet '{sheets[0].name}' of {len(sheets)}" if sheets else ""


def read_partitions(folder: Path) -> pd.DataFrame:
    """A folder of Parquet files, as Spark, Dask and Arrow write them."""
    try:
        return pd.read_parquet(folder.expanduser(), dtype_backend="numpy_nullable")
    except (pa.ArrowException, OSError) as error:
        raise DataError(
            f"{folder} is a folder, and not one of Parquet files alone. Name a file in it."
        ) from error


def as_frame(content: bytes, name: str) -> pd.DataFrame | None:
    """Parquet, JSON Lines or a JSON list of objects. None for anything else."""
    if content.startswith(_PARQUET) and content.endswith(_PARQUET):
        try:
            # Arrow's types keep large whole numbers exact beside blanks.
            return pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
        except (pa.ArrowException, OSError) as error:
            raise DataError(f"Cannot read {name} as Parquet: {error}") from error
    start = re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', content)
    if not start:
        return None
    documents = [content] if start[2] else content.splitlines()
    records = []
    for line, document in enumerate(documents, 1):
        try:
            parsed = json.loads(document) if document.strip() else {}
            records += [dict(record) for record in (parsed if start[2] else [parsed])]
        except (ValueError, TypeError) as error:
            line += getattr(error, "lineno", 1) - 1
            raise DataError(
                f"{name}, line {line}: this is not a JSON object. Mend or remove it."
            ) from error
    return pd.DataFrame(records, dtype=object)
