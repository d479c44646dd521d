"""Every error graphrec raises on purpose. A message names the cause and the next step."""

import json
import re
import shlex
from collections.abc import Iterable
from difflib import get_close_matches
from urllib.parse import unquote, urlsplit


class GraphrecError(Exception):
    """The root of all graphrec errors."""


class DataError(GraphrecError):
    """A file or frame cannot be read, or does not suit what was asked of it."""


class UsageError(GraphrecError):
    """A method, parameter or argument is mistyped, out of range or has no meaning here."""


class UnknownIdError(GraphrecError):
    """A user or item is not in the graph, and the question has no sensible fallback."""


class AmbiguousNameError(UnknownIdError):
    """A title fits several items."""


class ModelError(GraphrecError):
    """No stored model can answer the question."""


class StoreError(GraphrecError):
    """The database cannot be reached or opened, or refused a statement."""


class HubWarning(UserWarning):
    """A build bounded its work, so some weights are lower than they would be."""


def choices_hint(mistyped: str, choices: Iterable[str]) -> str:
    """The end of a message about a name that is not among `choices`."""
    known = list(choices)
    close = get_close_matches(mistyped.lower(), known, n=1)
    guess = f"Did you mean {close[0]}? " if close else ""
    return f"{guess}Choose from: {', '.join(known)}."


def unknown_user(user: object) -> UnknownIdError:
    return UnknownIdError(f"There is no user '{user}'. Ids are exactly as they were loaded.")


def missing_extra(need: str, extra: str) -> UsageError:
    """The error for an optional part that is not installed."""
    from importlib.metadata import distribution

    # graphrec is not on PyPI, so the command must name the place that it came from.
    origin = json.loads(distribution("graphrec").read_text("direct_url.json") or "{}")
    command = f'pip install ".[{extra}]", in a clone of graphrec'
    if url := re.sub(r"//[^/]*:[^/]*@", "//", origin.get("url", "")):
        editable = "-e " * origin.get("dir_info", {}).get("editable", False)
        revision = origin.get("vcs_info", {}).get("requested_revision")
        source = "git+" * ("vcs_info" in origin) + url + (f"@{revision}" if revision else "")
        wanted = (
            f"{unquote(urlsplit(url).path)}[{extra}]"
            if editable
            else f"graphrec[{extra}] @ {source}"
        )
        command = f"pip install {editable}{shlex.quote(wanted)}"
    return UsageError(f"{need} needs an extra. Run: {command}")
