"""The Cypher files in `cypher/`.

A file is a title comment, further comments, `:param` lines for the demo graph, and one statement.
`NAME.embedded.cypher` replaces `NAME.cypher` where the embedded dialect forces a second text.

What may vary is marked `{{name: first, more, arguments}}`, and `placeholders.py` says what each
name stands for. `Query("user_terms", neighbours="TRUSTS")` puts TRUSTS in the place of the first
argument of every `{{neighbours}}` and `{{neighbours.part}}`. The lines between `{{name: 0 times}}`
and `{{end}}` are repeated. A placeholder may follow `// `, so that the file also runs as it stands.
"""

import json
import logging
import re
import reprlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from graphrec.core.scoring import spell
from graphrec.errors import UsageError, choices_hint
from graphrec.store.placeholders import PLACEHOLDERS, Target
from graphrec.store.placeholders import Dialect as Dialect

_PACKAGE = Path(__file__).parents[1]
# In a wheel the folder is inside the package; in a checkout, beside it.
FOLDER = _PACKAGE / "cypher" if (_PACKAGE / "cypher").is_dir() else _PACKAGE.parent / "cypher"

_PARAMETER = re.compile(r"(?m)^:param (\w+) => (.*);\n")
_REPEATED = re.compile(r"(?s)\{\{(\w+): (\d+) times\}\}(.*?)\{\{end\}\}")
_INNERMOST = re.compile(r"(?s)(?:// )?\{\{((\w+)(?:\.\w+)?)(?::((?:(?!\{\{).)*?))?\}\}")
# `schema` reads the marks `// one r per ...`.
_COMMENT_OR_BLANK = re.compile(r"(?m)^\s*(//(?! one \w+ per ).*)?\n")

_log = logging.getLogger("graphrec.cypher")


class Query:
    """A statement in the library, with values for some of its placeholders."""

    def __init__(self, name: str, /, **fills: str | int) -> None:
        self.name, self.fills = name, tuple((key, spell(value)) for key, value in fills.items())

    def filled(self, **fills: str | int) -> "Query":
        """With these values too."""
        return Query(self.name, **dict(self.fills) | fills)


@dataclass(frozen=True)
class QueryFile:
    title: str
    examples: dict[str, Any]
    template: str

    @property
    def placeholders(self) -> set[str]:
        return set(re.findall(r"\{\{(\w+)", self.template))


@cache
def _paths() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.rglob("*.cypher"))}


def names() -> list[str]:
    return [name for name in _paths() if "." not in name]


@cache
def read(name: str, dialect: Dialect) -> QueryFile:
    if name not in names():
        raise UsageError(f"There is no query '{name}'. {choices_hint(name, names())}")
    text = _paths().get(f"{name}.{dialect}", _paths()[name]).read_text(encoding="utf-8")
    examples = {key: json.loads(value) for key, value in _PARAMETER.findall(text)}
    title = text.splitlines()[0].removeprefix("// ")
    return QueryFile(title, examples, _PARAMETER.sub("", text).strip().removesuffix(";"))


def statement(query: Query, dialect: Dialect, printed: bool = False) -> str:
    """The text to run or to print. Filling a placeholder that the file lacks is an error."""
    return _filled(query.name, query.fills, Target(dialect, printed))


@cache
def _filled(name: str, fills: tuple[tuple[str, str], ...], target: Target) -> str:
    file, values = read(name, target.dialect), dict(fills)
    if absent := values.keys() - file.placeholders:
        raise KeyError(f"The query {name} has no placeholder {', '.join(sorted(absent))}.")

    def fill(found: re.Match[str]) -> str:
        arguments = [argument.strip() for argument in found[3].split(",")] if found[3] else []
        if found[2] in values:
            arguments[0] = values[found[2]]
        return PLACEHOLDERS[found[1]](target, *arguments)

    text = _REPEATED.sub(
        lambda block: block[3] * int(values.get(block[1], block[2])), file.template
    )
    while _INNERMOST.search(text):
        text = _INNERMOST.sub(fill, text)
    return _COMMENT_OR_BLANK.sub("", text).strip()


def trace(text: str, parameters: dict[str, Any]) -> None:
    """Tell the logger `graphrec.cypher` of a statement that is about to run."""
    if _log.isEnabledFor(logging.DEBUG):
        used = [name for name in parameters if re.search(rf"\${name}\b", text)]
        values = "".join(f"\n// ${name} = {reprlib.repr(parameters[name])}" for name in used)
        _log.debug("%s;%s\n", text.strip(), values)
