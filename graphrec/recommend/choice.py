"""Choosing the model and the rules for a question. A slot is a stored name for both."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from graphrec.core.scoring import Purpose
from graphrec.errors import ModelError, choices_hint
from graphrec.recommend.filters import ListRules
from graphrec.rules import rule_for
from graphrec.rules.cypher_form import Side
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

DEFAULT_SLOT = "default"
_SUGGESTED = {None: "", "item": " item-ridge", "user": " predictability"}
# A blend holds the evidence of the method that it grew from, and answers to that name too.
_BLENDS = {"item-ridge": "blend", "baseline-knn": "rating-blend"}


class Slot(NamedTuple):
    models: Mapping[str, str]  # A name for "lists", for "ratings", for both or for neither.
    rules: ListRules = ListRules()

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        return cls(stored["models"], ListRules.of(**stored["filters"]))

    def to_stored(self) -> dict[str, Any]:
        return {"models": dict(self.models), "filters": self.rules.to_filters()}

    def pointing_at(self, record: ModelRecord) -> Self:
        """With this model for all that it is made for."""
        purpose = record.scoring.purpose
        purposes = ("lists", "ratings") if purpose == "both" else (purpose,)
        return self._replace(models={**self.models, **dict.fromkeys(purposes, record.name)})


class Choices:
    """A graph's models and slots."""

    def __init__(self, session: Session) -> None:
        stored, self._address = session.require_data().slots, session.address
        self.slots = {name: Slot.from_stored(slot) for name, slot in stored.items()}
        self.records = {record.name: record for record in session.models()}

    def slots_for(self, name: str | None) -> list[Slot]:
        """The slot of this name, if any, and then the default one, whose rules always hold."""
        if name is not None and name != DEFAULT_SLOT and name not in self.slots:
            hint = choices_hint(name, self.slots) if self.slots else "Run graphrec slot set."
            raise ModelError(f"There is no slot '{name}'. {hint}")
        names = dict.fromkeys([name or DEFAULT_SLOT, DEFAULT_SLOT])
        return [self.slots[one] for one in names if one in self.slots]

    def named(self, name: str) -> ModelRecord:
        if name not in self.records:
            hint = choices_hint(name, self.records) if self.records else "Run graphrec build."
            raise ModelError(f"There is no model '{name}'. {hint}")
        return self.records[name]

    def answering(
        self,
        name: str | None = None,
        side: Side | None = None,
        purpose: Purpose = "lists",
        slot: str | None = None,
    ) -> ModelRecord:
        """The model of that name, else that of a slot, else the newest that suits the question.

        `side` asks for a model with edges between items, or between users.
        """

        def suits(record: ModelRecord) -> bool:
            return side is None or side == rule_for(record.scoring).cypher.side

        advice = f"Run graphrec build{_SUGGESTED[side]}."
        if name is not None:
            if name not in self.records and name in _BLENDS:
                blends = (r.name for r in self.records.values() if r.method == _BLENDS[name])
                name = next(blends, name)
            if not suits(record := self.named(name)):
                raise ModelError(
                    f"Model '{name}' has the wrong kind of edges for this question. {advice}"
                )
            return record
        for one in self.slots_for(slot):
            if (pointed := self.records.get(one.models.get(purpose, ""))) and suits(pointed):
                return pointed
        if not (suitable := list(filter(suits, self.records.values()))):
            raise ModelError(f"No model in {self._address} can answer this yet. {advice}")
        return min(suitable, key=lambda record: record.scoring.purpose not in (purpose, "both"))


def choose_model(session: Session, name: str | None) -> ModelRecord:
    """The model of exactly that name or, with none, the one that lists come from."""
    choices = Choices(session)
    return choices.answering() if name is None else choices.named(name)
