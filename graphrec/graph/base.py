"""What all parts of a Graph share: the store, what is held in memory, and consistent reads."""

from collections.abc import Callable
from typing import Self

from graphrec.core.scoring import Purpose
from graphrec.operations.new_users import NewUserEdges
from graphrec.operations.stored_models import stored_rules
from graphrec.recommend.choice import Choices
from graphrec.recommend.memory import Memory
from graphrec.recommend.recommender import Recommender
from graphrec.rules.cypher_form import Side
from graphrec.store.protocol import Result, Session, Store
from graphrec.store.records import ModelRecord


class GraphBase:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.memory, self._new_user_edges = Memory(store, stored_rules), NewUserEdges()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Graph {self.address}>"

    @property
    def address(self) -> str:
        """The file's path or the server's address. It never holds a password."""
        return self._store.address

    def close(self) -> None:
        """Close the database. A `with` block does so at its end."""
        self._clear_memory()
        self._store.close()

    def _clear_memory(self) -> None:
        self.memory.close()
        self.memory, self._new_user_edges = Memory(self._store, stored_rules), NewUserEdges()

    def _read_consistently(self, read: Callable[[Session], Result]) -> Result:
        """Read, and read again if a model that it used was rebuilt meanwhile."""
        while True:
            with self._store.reading() as session:
                answer, used = read(session), session.versions_read
                if not used or used <= {record.version for record in session.models()}:
                    return answer

    def _ask(
        self,
        model: str | None,
        question: Callable[[Recommender], Result],
        side: Side | None = None,
        purpose: Purpose = "lists",
    ) -> Result:
        """Put a question to the model of that name, or else to the default one."""

        def read(session: Session) -> Result:
            record = Choices(session).answering(model, side, purpose)
            return question(self._recommender(session, record))

        return self._read_consistently(read)

    def _recommender(self, session: Session, record: ModelRecord) -> Recommender:
        return Recommender(
            session, record, self._new_user_edges, self.memory.edges(session, record)
        )
