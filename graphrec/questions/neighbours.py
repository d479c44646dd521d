"""What questions over one hop share, along user edges or item edges."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import pandas as pd

from graphrec.questions.base import Asker, Questions, Scored, Sums
from graphrec.questions.terms import Term
from graphrec.store.library import Query
from graphrec.store.protocol import Row


def neighbour_frame(rows: Sequence[Row], columns: list[str]) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=columns).astype({columns[0]: "str", "weight": float})
    frame.insert(0, "rank", range(1, len(frame) + 1))
    return frame


class NeighbourQuestions(Questions):
    side: ClassVar[str]

    @abstractmethod
    def similar(self, node: str, n: int) -> pd.DataFrame: ...

    @abstractmethod
    def _speakers(self, asker: Asker, item: str) -> list[tuple[Term, float]]:
        """Each edge that speaks on the item, strongest first, with the mean its rating deviates from."""

    def _query(self, name: str) -> Query:
        return Query(f"{self.side}_{name}", edge_type=self.record.scoring.edge_type)

    def _best(self, asker: Asker, n: int, shown: int) -> Scored:
        by_prediction = self.record.scoring.rank == "prediction"
        name = "recommend_by_prediction" if by_prediction else "recommend"
        return self._list(self._query(name), asker, n)

    def _sums(self, asker: Asker, item: str) -> Sums:
        rows = self._ask(self._query("predict"), item=item, **self.parameters(asker))
        return Sums(rows[0][1], rows[0][2], int(rows[0][3])) if rows else Sums()

    def _score_terms(self, asker: Asker, item: str) -> list[Term]:
        (gain, pivot), frequency = self._gain_and_pivot, self.record.scoring.rank == "frequency"
        return [
            term._replace(
                contribution=1.0 if frequency else term.weight * (gain * term.rating - pivot)
            )
            for term, _ in self._speakers(asker, item)
        ]

    def _deviation_terms(self, asker: Asker, item: str) -> list[Term]:
        return [
            term._replace(
                contribution=term.weight * (term.rating - mean),
                value=self._base(asker) + term.rating - mean,
            )
            for term, mean in self._speakers(asker, item)[: self.record.scoring.k]
        ]
