"""Choosing the model that answers a question."""

from graphrec.core.scoring import Purpose
from graphrec.errors import ModelError, choices_hint
from graphrec.questions import questions_for
from graphrec.questions.base import Questions
from graphrec.questions.items import ItemQuestions
from graphrec.questions.users import UserQuestions
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

_SUGGESTED: dict[type[Questions], str] = {
    ItemQuestions: " item-ridge",
    UserQuestions: " predictability",
}


def choose_model(
    session: Session,
    name: str | None,
    kind: type[Questions] = Questions,
    purpose: Purpose = "lists",
) -> ModelRecord:
    """The model of that name, or else the newest that suits the question."""
    session.require_data()
    records = {record.name: record for record in session.models()}
    suitable = [r for r in records.values() if issubclass(questions_for(r), kind)]
    advice = f"Run graphrec build{_SUGGESTED.get(kind, '')}."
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
