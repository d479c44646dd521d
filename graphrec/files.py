"""Writing files that people will open."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from graphrec.errors import UsageError

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet would run these as formulas. Plain numbers are safe.
_RISKY_START = r"[=+\-@\t\r]"
_NUMBER = r"[-+]?[\d.]+"


@contextmanager
def replacing(name: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write to. It takes the file's place only when whole, so a failure spoils nothing."""
    path = Path(name).expanduser()
    is_device = path.exists() and not path.is_file()
    draft = path if is_device else path.resolve().with_name(f"{path.resolve().name}.draft")
    try:
        if path.is_file():
            draft.touch()
            shutil.copymode(path, draft)
        yield draft
        if not is_device:
            draft.replace(path.resolve())
    except OSError as error:
        raise UsageError(
            f"Cannot write {name}: {error.strerror or error}. Check the path."
        ) from error
    finally:
        if not is_device:
            draft.unlink(missing_ok=True)


def spreadsheet_safe(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The frame with a `'` before any text that would otherwise be a formula."""
    safe = frame.copy()
    for name in frame.select_dtypes(["object", "str"]).columns:
        text = frame[name].astype("str")
        safe[name] = text.mask(
            text.str.match(_RISKY_START) & ~text.str.fullmatch(_NUMBER), "'" + text
        )
    return safe
