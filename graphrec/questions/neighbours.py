"""Questions over one hop, along user edges or item edges."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any, ClassVar

import pandas as pd

from graphrec.questions.base import NO_EVIDENCE, Asker, Questions, Scored, Sums, popular
from graphrec.questions.terms import Term, number
from graphrec.scoring import answers
from graphrec.scoring.answers import Pick
from graphrec.scoring.settings import EVERY
from graphrec.store.library import Query
from graphrec.store.protocol import Row

MAX_PATHS = 10_000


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
        gain, pivot, frequency = itemgetter("gain", "pivot", "frequency")(self.parameters(asker))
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


class UserQuestions(NeighbourQuestions):
    side = "user"

    def _did(self, rating: float) -> str:
        return "has it" if self.record.scale.implicit else f"rated it {number(rating)}"

    def _speakers(self, asker: Asker, item: str) -> list[tuple[Term, float]]:
        speakers = []
        rows = self._ask(self._query("terms"), user=asker.id, item=item)
        for other, weight, rating, mean in rows:
            text = f"{other} (similarity {number(weight)}) {self._did(rating)}"
            centre = mean if self.record.scoring.center else self._base(asker)
            speakers.append((Term(0.0, text, other, 1, rating, weight, rating), centre))
        return speakers

    def similar(self, node: str, n: int) -> pd.DataFrame:
        self.require_user(node)
        return neighbour_frame(
            self._ask("similar_users", user=node, n=n), ["user", "weight", "overlap"]
        )

    def paths(self, user: str, other: str) -> pd.DataFrame:
        """The shortest paths by which `other` speaks for `user`, strongest first."""
        self.require_user(user)
        self.require_user(other)
        routes = self._routes(user, [other]) if user != other else []
        frame = pd.DataFrame(
            [self._describe_route(*route) for route in routes], columns=self._ROUTE_COLUMNS
        )
        return frame.sort_values(["weight", "path"], ascending=[False, True], ignore_index=True)

    _ROUTE_COLUMNS: ClassVar[list[str]] = ["hops", "weight", "path"]

    def _routes(self, user: str, others: list[str], **narrowing: int) -> list[Row]:
        """Rows of users and edges, both from the asker outwards."""
        query = Query("shortest_paths", edge_type=self.record.scoring.edge_type, **narrowing)
        return self._ask(query, user=user, others=others, n=MAX_PATHS)

    def _describe_route(self, users: list[str], edges: list[Mapping[str, Any]]) -> tuple[Any, ...]:
        steps = [
            f"{near} ({number(edge['weight'])})" for near, edge in zip(users, edges, strict=False)
        ]
        weight = math.prod(edge["weight"] for edge in edges)
        return len(edges), weight, " -> ".join([users[-1], *reversed(steps)])


class ItemQuestions(NeighbourQuestions):
    side = "item"

    def _speakers(self, asker: Asker, item: str) -> list[tuple[Term, float]]:
        speakers = []
        for liked, title, weight, rating in self._ask("item_terms", user=asker.id, item=item):
            name = title or liked
            did = (
                f"you have {name}"
                if self.record.scale.implicit
                else f"you gave {name} a {number(rating)}"
            )
            text = f"{did} (similarity {number(weight)})"
            speakers.append((Term(0.0, text, liked, 1, rating, weight, rating), self._base(asker)))
        return speakers

    def similar(self, node: str, n: int) -> pd.DataFrame:
        self.require_items([node])
        name = "similar_items_by_source" if self.record.scoring.kept_by_source else "similar_items"
        return neighbour_frame(
            self._ask(name, item=node, n=n), ["item", "title", "weight", "overlap"]
        )

    def recommend_for_basket(self, basket: list[str], n: int) -> list[Pick[str]]:
        self.require_items(basket)

        def best(count: int) -> Scored:
            frequency = self.record.scoring.rank == "frequency"
            rows = self._ask("item_basket", basket=basket, frequency=frequency, n=count)
            return [(item, score) for item, _title, score in rows]

        def others(count: int) -> list[str]:
            return [
                item for item in popular(self.session, count + len(basket)) if item not in basket
            ]

        return answers.complete_list(best(n), n, 0.0, lambda: best(EVERY), others)

    def explain_for_basket(self, basket: list[str], item: str) -> list[Term]:
        return [
            Term(weight, f"{title or held} is in the basket (similarity {number(weight)})", held, 1)
            for held, title, weight in self._ask("item_basket_terms", basket=basket, item=item)
        ] or [NO_EVIDENCE]
