"""Library queries with their parameters written in, ready to paste into Neo4j Browser."""

import json
import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from graphrec.core.ids import as_id
from graphrec.core.scoring import EVERY
from graphrec.errors import UsageError, choices_hint
from graphrec.rules import rule_for
from graphrec.store import library
from graphrec.store.library import Query
from graphrec.store.printed import on_current_build, with_values
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

# The statements for applications, with the parameters that these give, and their titles.
APP_QUERIES = {
    "app_recommend": ("user, n", "For an application: a user's list"),
    "app_basket": ("basket, n", "For an application: the list for a basket, the latest item last"),
    "app_similar": ("item, n", "For an application: the items that go with one"),
}


def describe_queries() -> pd.DataFrame:
    """The name, parameters and title of every query in the library."""
    files = {name: library.read(name, "neo4j") for name in library.names()}
    rows = [(name, ", ".join(file.examples), file.title) for name, file in files.items()]
    rows = [(name, *described) for name, described in APP_QUERIES.items()] + rows
    return pd.DataFrame(rows, columns=["query", "parameters", "title"])


def browser_style() -> str:
    """The Browser command that shows titles, (s, t) and weights."""
    return (
        f":style {' '.join((library.FOLDER / 'style.grass').read_text(encoding='utf-8').split())}"
    )


def filled_in(session: Session, name: str, given: Mapping[str, Any]) -> str:
    """A parameter that is not given comes from the model if it can, or else from the file."""
    if name in APP_QUERIES:
        from graphrec.app_queries import app_query

        for key in given.keys() - {"model", "slot"}:
            raise UsageError(
                f"{name} is printed with a model or a slot, and no '{key}': "
                f"the application gives {APP_QUERIES[name][0]} as parameters."
            )
        return f"// {APP_QUERIES[name][1]}\n{app_query(session, name, **given)}"
    file = library.read(name, session.dialect)
    values = dict(file.examples)
    for key, value in given.items():
        if key not in values:
            raise UsageError(f"{name} has no parameter '{key}'. {choices_hint(key, values)}")
        values[key] = _like(values[key], value, key)
    query = Query(name)
    text = library.statement(query, session.dialect, printed=True)
    if record := _model(session, text, values.get("model"), "model" in given):
        rule, user = rule_for(record.scoring).cypher(session, record), values.get("user", "")
        derived = rule.parameters(rule.history(user), values.get("n", 1)) if user else {}
        derived["model"] = record.name
        values |= {key: derived[key] for key in values.keys() & derived.keys() - given.keys()}
        if name.startswith("user_") and "neighbours" in file.placeholders and rule.side == "user":
            query = query.filled(neighbours=record.scoring.edge_type)
            text = library.statement(query, session.dialect, printed=True)
    if "reach" in values.keys() - given.keys():
        values["reach"] = EVERY  # Any less would cut the list short once the history has grown.
    if session.dialect == "neo4j" and "$model" in text:
        text = on_current_build(text)
    if session.header and session.header.attachment:
        text = session.adapted(text)
    return f"// {file.title}\n{with_values(text, values)}"


def _model(session: Session, text: str, name: str | None, named: bool) -> ModelRecord | None:
    """The model of that name or, if the name is only the file's example, the newest that fits."""
    records = session.models() if name else []
    fitting = [] if named else [r for r in records if any(kind in text for kind in r.edges)]
    return next((record for record in records if record.name == name), next(iter(fitting), None))


def _like(example: Any, value: Any, key: str) -> Any:
    """The value, or its spelling, as the example's type."""
    if isinstance(example, str):
        return as_id(value)
    if isinstance(example, list):
        entries = value.split(",") if isinstance(value, str) else value
        return [_like(example[0], entry, key) for entry in entries]
    try:
        if isinstance(example, bool):
            return {"true": True, "false": False}[str(value).lower()]
        if math.isfinite(number := type(example)(value)):
            return number
    except (KeyError, TypeError, ValueError):
        pass
    raise UsageError(f"{key} takes a value like {json.dumps(example)}, not {value!r}.")
