"""The Cypher files in `cypher/`.

A file is a title comment, further comments, `:param` lines for the demo graph, and one statement
that runs as it stands. These marks adapt it:

- `{model: $model}` and `e.model = $model` are narrowed to the model's current build.
- The lines between `// hop` and `// end hop` are repeated for longer paths.
- `// one r per a, b` is where an attached graph's repeated ratings are merged: see `schema`.
- `// neo4j: TEXT` and `// embedded: TEXT` change no result but speed up the engine that gets them.
- `// sum by node id` keeps the embedded engine from fetching the properties of `i` for each term.
- The line `WHERE NOT EXISTS { ... }` that hides seen items is left out to include them.
- For a user with very many ratings, `(j)` is narrowed to the items in `$counted`.
- For a newcomer, the first match of the asker's edges reads them from `$edges` instead.
- `NAME.embedded.cypher` replaces `NAME.cypher` where the embedded dialect forces a second text.
"""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from graphrec.core.scoring import MAX_DEPTH
from graphrec.errors import UsageError, choices_hint

Dialect = Literal["neo4j", "embedded"]

_PACKAGE = Path(__file__).parents[1]
# In a wheel the folder is inside the package; in a checkout, beside it.
FOLDER = _PACKAGE / "cypher" if (_PACKAGE / "cypher").is_dir() else _PACKAGE.parent / "cypher"

_PARAMETER = re.compile(r"(?m)^:param (\w+) => (.*);\n")
_HOP = re.compile(r"(?ms)^// hop\n(.*?)^// end hop\n")
_UNSEEN = "WHERE NOT EXISTS { MATCH (you:User {id: $user})-[:RATED]->(i) }\n"
_FROM_THE_USER = "[seen:RATED]->(i) HINT (you JOIN seen) JOIN i"
_OWN_EDGES = re.compile(
    r"(OPTIONAL )?MATCH \((?:you:User \{id: \$user\}|near)\)"
    r"<?-\[e?:\w+ \{model: \$model\}\]->?\((\w+)\)(.*)\n"
)
_SUM = re.compile(r"// sum by node id\nWITH i,(.* AS score)\n")
_MODEL_EDGE = re.compile(r":(SIMILAR_USER|PREDICTS)\b")


@dataclass(frozen=True)
class Query:
    """A statement in the library, with the variations that a question needs."""

    name: str
    hops: int = 1
    longest: int = MAX_DEPTH  # Narrows a variable-length pattern.
    edge_type: str | None = None  # Stands in for the file's type of edge.
    include_seen: bool = False
    given_edges: bool = False
    some_ratings: bool = False


@dataclass(frozen=True)
class QueryFile:
    title: str
    examples: dict[str, Any]
    statement: str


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


@cache
def statement(query: Query, dialect: Dialect, to_paste: bool = False) -> str:
    """The text to run. Its only comments are the `// one r per` marks, for `schema` to read."""
    text = _HOP.sub(lambda hop: hop[1] * query.hops, read(query.name, dialect).statement)
    text = text.replace("1..6", f"1..{query.longest}")
    if query.include_seen:
        text = text.replace(_UNSEEN, "").replace("WHERE NOT i.id IN $basket\n", "")
    if query.some_ratings:
        text = "UNWIND $counted AS wanted\n" + text.replace("->(j)-", "->(j:Item {id: wanted})-")
    if query.given_edges:
        text = _with_given_edges(text, dialect)
    if query.edge_type == "TRUSTS" and _MODEL_EDGE.search(read(query.name, dialect).statement):
        # Trust points at the speaker, weighs trust x confidence, and is inferred from direct edges.
        text = re.sub(r"<-(\[\w*:(?:SIMILAR_USER|PREDICTS)[^\]]*\])-", r"-\1->", text)
        text = text.replace("e.weight", "(e.weight * e.confidence)")
        text = text.replace("e.model = $model", "e.model = $model AND e.hops = 1")
    if query.edge_type == "CHOSE":
        text = text.replace(":DEVIATES", ":CHOSE")
    elif query.edge_type:
        text = _MODEL_EDGE.sub(f":{query.edge_type}", text)
    if not to_paste:
        text = text.replace("{model: $model}", "{build: $build}")
        text = text.replace("e.model = $model", "e.build = $build")
    if dialect == "neo4j":
        text = text.replace("// neo4j: ", "")
    elif not to_paste:  # Neo4j Browser would refuse these.
        text = text.replace("// embedded: ", "")
        # Left to itself, this engine reads all the raters of each item.
        text = text.replace(_UNSEEN, _UNSEEN.replace("[:RATED]->(i)", _FROM_THE_USER))
        text = _SUM.sub(
            r"WITH id(i) AS node,\1\nMATCH (i:Item) WHERE id(i) = node WITH i, score\n", text
        )
    return re.sub(r"(?m)^\s*//(?! one r per ).*\n", "", text).strip()


def _with_given_edges(text: str, dialect: Dialect) -> str:
    def unwound(found: re.Match[str]) -> str:
        optional, speaker, rest = found.groups("")
        start = f"UNWIND $edges AS e MATCH ({speaker}:User {{id: e.speaker}})"
        if dialect == "embedded":  # Only in this form does it skip everyone else's ratings.
            start = (
                f"MATCH ({speaker}:User) WHERE {speaker}.id IN $speakers "
                f"UNWIND $edges AS e WITH * WHERE e.speaker = {speaker}.id"
            )
        return f"{start}\n" + f"{optional}MATCH ({speaker}){rest}\n" * bool(rest)

    # A path has the same line for every hop, and only the first is the asker's.
    text = _OWN_EDGES.sub(unwound, text, count=int("(near)" in text))
    return re.sub(r"// neo4j: USING .*\n", "", text)
