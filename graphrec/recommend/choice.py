"""Choosing the model that answers a question."""

from graphrec.core.scoring import Purpose
from graphrec.errors import ModelError, choices_hint
from graphrec.rules import rule_for
from graphrec.rules.cypher_form import Side
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

_SUGGESTED = {None: "", "item": " item-ridge", "user": " predictability"}
# A blend holds the evidence of the method that it grew from, and answers to that name too.
_BLENDS = {"item-ridge": "blend", "baseline-knn": "rating-blend"}


def choose_model(
    session: Session, name: str | None, side: Side | None = None, purpose: Purpose = "lists"
) -> ModelRecord:
    """The model of that name, or else the newest that suits the question.

    `side` asks for a model with edges between items, or between users.
    """
    session.require_data()
    records = {record.name: record for record in session.models()}
    suitable = [r for r in records.values() if side in (None, rule_for(r.scoring).cypher.side)]
    advice = f"Run graphrec build{_SUGGESTED[side]}."
    if name is None:
        if not suitable:
            raise ModelError(f"No model in {session.address} can answer this yet. {advice}")
        return min(suitable, key=lambda record: record.scoring.purpose not in (purpose, "both"))
    if name not in records:
        raise ModelError(
            f"There is no model '{name}'. {choices_hint(name, records) if records else advice}"
        )
    if records[name] not in suitable:
        raise ModelError(f"Model '{name}' has the wrong kind of edges for this question. {advice}")
    return records[name]


def answering_name(session: Session, name: str | None) -> str | None:
    """The name of the model that takes the questions put to `name`."""
    if name not in _BLENDS:
        return name
    records = session.models()
    named = [r for r in records if r.name == name] or [
        r for r in records if r.method == _BLENDS[name]
    ]
    return named[0].name if named else name
