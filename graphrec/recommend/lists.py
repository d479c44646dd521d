"""Answering a question for a list, in the same way from the database and from memory."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from graphrec.core.scoring import EVERY
from graphrec.errors import UnknownIdError
from graphrec.recommend.fallbacks import POPULAR, Pick, complete_list
from graphrec.recommend.filters import ListRules, Selection
from graphrec.rules import rule_for
from graphrec.rules.candidates import Candidates, Row
from graphrec.rules.cypher_form import Direction, Side
from graphrec.store.records import ModelRecord

Subject = str | tuple[str, ...]  # A user, or a basket.


class Question(NamedTuple):
    """The lists of some users, the list for a basket, or the items similar to one."""

    kind: Literal["users", "basket", "similar"]
    ids: Sequence[str]
    n: int = 10
    model: str | None = None
    slot: str | None = None
    rules: ListRules = ListRules()

    @property
    def side(self) -> Side | None:
        return None if self.kind == "users" or not self.ids else "item"


class Rows(list[dict[str, Any]]):
    unknown_items: Sequence[str] = ()  # Those of a basket, which were passed over.


class Lister(ABC):
    """One model's lists. A subclass says where the histories and scores come from."""

    def __init__(self, record: ModelRecord) -> None:
        self.record, self.ranks_strangers = record, rule_for(record.scoring).kernel.ranks_strangers

    @abstractmethod
    def has_user(self, user: str) -> bool: ...

    @abstractmethod
    def known_items(self, items: Sequence[str]) -> list[str]: ...

    @abstractmethod
    def title(self, item: str) -> str | None:
        """Of an item that another method has returned."""

    @abstractmethod
    def best(self, subject: Subject, candidates: Candidates, n: int, shown: int) -> Sequence[Row]:
        """The rule's n best candidates and their scores, for a list that will show `shown`."""

    @abstractmethod
    def popular(self, subject: Subject, candidates: Candidates, n: int) -> list[str]: ...

    @abstractmethod
    def neutral_score(self, user: str) -> float: ...

    @abstractmethod
    def edges_at(self, item: str, direction: Direction, n: int) -> list[Row] | None:
        """The other item, weight and overlap of the n strongest, if the rule is a sum of weights."""

    def answer(self, question: Question, selection: Selection) -> Rows:
        kind, ids, n, rows = question.kind, question.ids, question.n, Rows()
        if kind == "similar":
            if not self.known_items(ids):
                raise unknown_item(ids[0])
            return Rows(self.similar_rows(ids[0], selection, n))
        subjects: Sequence[Subject] = ids
        if kind == "basket":
            subjects = [basket := tuple(self.known_items(ids))]
            rows.unknown_items = sorted(set(ids) - set(basket))
        for subject in subjects:
            user, title = subject if isinstance(subject, str) else None, self.title
            rows += (
                {
                    "user": user,
                    "rank": rank,
                    "item": item,
                    "title": title(item),
                    "score": score,
                    "source": source,
                }
                for rank, (item, score, source) in enumerate(self._varied(subject, selection, n), 1)
            )
        return rows

    def _varied(self, subject: Subject, selection: Selection, n: int) -> list[Pick[str]]:
        candidates, variety = selection
        if variety is None:
            return self.picks(subject, candidates, n)
        return variety.first(lambda count: self.picks(subject, candidates, count), n)

    def picks(self, subject: Subject, candidates: Candidates, n: int) -> list[Pick[str]]:
        """The n best candidates, made up with popular items."""
        neutral = 0.0
        if isinstance(subject, str):
            neutral = self.neutral_score(subject)
            subject = subject if self.has_user(subject) else ()
        elif not candidates.include_seen:
            candidates = candidates._replace(denied=candidates.denied.union(subject))

        def best(count: int) -> Sequence[Row]:
            answers = subject or self.ranks_strangers
            return self.best(subject, candidates, count, n) if answers else []

        picks = complete_list(
            best(n),
            n,
            neutral,
            lambda: best(EVERY),
            lambda count: self.popular(subject, candidates, count),
        )
        return picks if subject else [pick._replace(source=POPULAR) for pick in picks]

    def similar_rows(self, item: str, selection: Selection, n: int) -> list[dict[str, Any]]:
        candidates = selection.candidates._replace(include_seen=False)

        def ranking(count: int) -> list[Row]:
            return candidates.first(lambda more: self._similar(item, more), count)

        rows = selection.variety.first(ranking, n) if selection.variety else ranking(n)
        return [
            {
                "rank": rank,
                "item": other,
                "title": self.title(other),
                "weight": weight,
                "overlap": overlap,
            }
            for rank, (other, weight, overlap) in enumerate(rows, 1)
        ]

    def _similar(self, item: str, n: int) -> list[Row]:
        """As for a basket of this item. If it leads to too few, those that lead to it follow."""
        if (rows := self.edges_at(item, "outgoing", n)) is None:
            best = self.best((item,), Candidates(), n, n)
            return [(other, score, None) for other, score in best if score > 0]
        if len(rows) < n and not self.record.scoring.kept_by_source:
            listed = {row[0] for row in rows}
            rows += [
                row for row in self.edges_at(item, "incoming", n) or () if row[0] not in listed
            ]
        return rows[:n]


def unknown_item(item: str) -> UnknownIdError:
    return UnknownIdError(f"There is no item '{item}'. Give its id, exactly as it was loaded.")
