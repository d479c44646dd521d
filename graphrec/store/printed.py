"""What a printed statement needs to outlive a rebuild on Neo4j, and to have values written in.

Readers there have no snapshot, and the edges of two builds exist side by side for a while. So a
statement reads the Model node first and follows only the edges of that build. At its end it
checks that the model is still the same, as the old edges may have been deleted under it.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

from graphrec.store.records import ModelRecord
from graphrec.store.schema import MARKERS

_MODEL = f"{MARKERS['Model']} {{name: $model}}"
_SETTLED = "coalesce({}.settled_by, 0) <= timestamp()"  # No refresh is committing.
# Binds `_model`, `_build` and `_version`.
READ_MODEL = (
    f"OPTIONAL MATCH (_model:{_MODEL})\n"
    "WITH _model, _model.build AS _build,\n"
    f"     CASE WHEN {_SETTLED.format('_model')} THEN _model.built_at END AS _version"
)
SAME_MODEL = (
    f"EXISTS {{ MATCH (_now:{_MODEL})\n"
    f"  WHERE _now.built_at = _version AND {_SETTLED.format('_now')} }}"
)
# Names in backticks are matched so as to be passed over: they may hold a `$`.
_PARAMETER = re.compile(r"`[^`]*`|\$(\w+)")
_INNERMOST_BRACKETS = re.compile(r"\([^()\[\]{}]*\)|\[[^()\[\]{}]*\]|\{[^()\[\]{}]*\}")


def plain_settings(record: ModelRecord) -> dict[str, Any]:
    """Properties of a Model node for statements to read, as Cypher cannot read JSON.

    A statement suits any model of the same `form`. The numbers may change with each build.
    """
    scoring = record.scoring
    kind = "implicit" if record.scale.implicit else "ratings"
    return {
        "form": " ".join([scoring.rule, scoring.edge_type, scoring.rank, kind]),
        "pivot": record.scale.pivot,
        "high": record.scale.high,
        "learned_names": list(scoring.learned),
        "learned_values": list(map(float, scoring.learned.values())),
    }


def on_current_build(text: str) -> str:
    """A library statement that names edges by `$model`, made to follow one build of it.

    It gains the column `exact`, which is false if the model changed while it ran.
    """
    columns = _columns(text)
    text = text.replace("{model: $model}", "{build: _build}")
    text = re.sub(r"\.model = \$model\b", ".build = _build", text)
    body = "\n".join(f"  {line}" for line in text.splitlines())
    found = f"coalesce({', '.join(columns)}) IS NOT NULL"
    return (
        f"{READ_MODEL}\nOPTIONAL CALL (_build) {{\n{body}\n}}\n"
        f"WITH *, {SAME_MODEL} AS exact\nWHERE {found} OR NOT exact\n"
        f"RETURN {', '.join(columns)}, exact"
    )


def _columns(text: str) -> list[str]:
    while _INNERMOST_BRACKETS.search(text):
        text = _INNERMOST_BRACKETS.sub("", text)
    returned = re.split(r"\b(?:ORDER BY|LIMIT)\b", text.rpartition("RETURN")[2])[0]
    return [column.split()[-1] for column in returned.split(",")]


def with_values(text: str, values: Mapping[str, Any]) -> str:
    """With these parameters written in as literals, and without comment lines."""

    def written(found: re.Match[str]) -> str:
        if found[1] not in values:
            return found[0]
        # JSON's strings, lists and numbers are Cypher's too. Brackets keep a minus sign to itself.
        literal = json.dumps(values[found[1]], ensure_ascii=False)
        return f"({literal})" if literal.startswith("-") else literal

    return _PARAMETER.sub(written, re.sub(r"(?m)^\s*//.*\n", "", text))
