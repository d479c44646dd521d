"""Choosing the model for a question, and reading an answer that no rebuild has torn."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, Unpack, cast

from graphrec.core.scoring import Purpose
from graphrec.questions import questions_for
from graphrec.questions.base import Questions
from graphrec.questions.memory import Memory
from graphrec.recommend.choice import choose_model
from graphrec.scoring.filters import Candidates, Filters, Properties
from graphrec.store.protocol import Result, Session, Store

if TYPE_CHECKING:
    from graphrec.operations.newcomers import Newcomers

Suitable = TypeVar("Suitable", bound=Questions)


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
            record = choose_model(session, name, kind, purpose)
            candidates = candidates_in(session, **cast(Filters, lasting))
            questions = questions_for(record)(session, record, candidates, self._memory)
            assert isinstance(questions, kind)
            return ask(questions)

        return self.read_consistently(read)

    def read_consistently(self, read: Callable[[Session], Result]) -> Result:
        """Read, and again if a rebuild took the edges that were being read away meanwhile."""
        while True:
            with self._store.reading() as session:
                answer = read(session)
                if not session.versions_read or session.versions_read <= {
                    record.version for record in session.models()
                }:
                    return answer
