"""Choosing the model for a question, and reading an answer that no rebuild has torn."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, Unpack, cast

from graphrec.core.scoring import Purpose
from graphrec.errors import ModelError, choices_hint
from graphrec.questions import questions_for
from graphrec.questions.base import Questions
from graphrec.questions.items import ItemQuestions
from graphrec.questions.memory import Memory
from graphrec.questions.users import UserQuestions
from graphrec.scoring.filters import Candidates, Filters, Properties
from graphrec.store.protocol import Result, Session, Store
from graphrec.store.records import ModelRecord

if TYPE_CHECKING:
    from graphrec.operations.newcomers import Newcomers

Suitable = TypeVar("Suitable", bound=Questions)

_SUGGESTED: dict[type[Questions], str] = {
    ItemQuestions: " item-ridge",
    UserQuestions: " predictability",
}


def choose(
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


def candidates_in(session: Session, **filters: Unpack[Filters]) -> Candidates:
    stored = session.item_properties() if filters.get("where") else {}
    properties = Properties(stored, lambda name: session.item_values(stored[name]))
    return Candidates.of(properties, **filters)


class Answerer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._memory = Memory(lambda *asked: self._newcomers.speakers(*asked))

    @cached_property
    def _newcomers(self) -> "Newcomers":
        from graphrec.operations.newcomers import Newcomers  # Loads the compiler.

        return Newcomers()

    def ask(
        self,
        kind: type[Suitable],
        name: str | None,
        ask: Callable[[Suitable], Result],
        purpose: Purpose = "lists",
        **filters: Unpack[Filters],
    ) -> Result:
        # `read` may run twice, and an iterator would be empty the second time.
        lasting = {key: list(v) if isinstance(v, Iterator) else v for key, v in filters.items()}

        def read(session: Session) -> Result:
            record = choose(session, name, kind, purpose)
            candidates = candidates_in(session, **cast(Filters, lasting))
            questions = questions_for(record)(session, record, candidates, self._memory)
            assert isinstance(questions, kind)
            return ask(questions)

        return self.whole(read)

    def whole(self, read: Callable[[Session], Result]) -> Result:
        """Read, and again if a rebuild took the edges that were being read away meanwhile."""
        while True:
            with self._store.reading() as session:
                answer = read(session)
                if not session.versions_read or session.versions_read <= {
                    record.version for record in session.models()
                }:
                    return answer
