"""One stored model's answers to single questions, from the database."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from graphrec.core.scoring import on_grid
from graphrec.errors import unknown_user
from graphrec.recommend.fallbacks import neutral_scores, popular
from graphrec.recommend.lists import Lister, Subject, unknown_item
from graphrec.recommend.predictions import prediction_terms
from graphrec.rules import rule_for
from graphrec.rules.candidates import Candidates, Row
from graphrec.rules.cypher_form import Direction, titles, with_titles
from graphrec.rules.kernel_form import KernelRule
from graphrec.rules.terms import Term
from graphrec.rules.votes import History, renumbered
from graphrec.store.library import Query
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

NewUserEdges = Callable[[Session, ModelRecord, History], Sequence[Mapping[str, Any]]]
NO_EVIDENCE = Term(0.0, "no edge leads to this; only its popularity can put it in a list")


class Recommender(Lister):
    """It lasts for one session. With the model's edges `held` in memory, only histories are read."""

    def __init__(
        self,
        session: Session,
        record: ModelRecord,
        new_user_edges: NewUserEdges,
        held: KernelRule | None = None,
    ) -> None:
        super().__init__(record)
        self.session, self._new_user_edges, self._held = session, new_user_edges, held
        self.rule = rule_for(record.scoring).cypher(session, record)
        self._histories: dict[Subject, History] = {}
        self._titles: dict[str, str | None] = {}

    def history(self, subject: Subject) -> History:
        if subject not in self._histories:
            is_user = isinstance(subject, str)
            self._histories[subject] = (
                self._read(str(subject)) if is_user else History.of_basket(subject)
            )
        return self._histories[subject]

    def _read(self, user: str) -> History:
        history = self.rule.history(user)
        if not history.ratings.has_data and not self.session.ask(Query("user_profile"), user=user):
            return replace(history, known=False)
        if self.rule.side == "user":
            return replace(history, edges=self._new_user_edges(self.session, self.record, history))
        return history

    def has_user(self, user: str) -> bool:
        return self.history(user).known

    def known_history(self, user: str) -> History:
        if not self.has_user(user):
            raise unknown_user(user)
        return self.history(user)

    def known_items(self, items: Sequence[str]) -> list[str]:
        self._titles |= titles(self.session, items)
        return [item for item in items if item in self._titles]

    def require_item(self, item: str) -> None:
        if not self.known_items([item]):
            raise unknown_item(item)

    def title(self, item: str) -> str | None:
        return self._titles[item]

    def best(self, subject: Subject, candidates: Candidates, n: int, shown: int) -> list[Row]:
        history = self.history(subject)
        if self._held is None or not len(history.ratings.by_user.values):
            rows = self.rule.ranking(history, candidates, n, shown)
        else:
            from graphrec.recommend.batches import Batch  # Loads the compiler.

            items = self._held.ratings.items
            unfiltered = Candidates(include_seen=candidates.include_seen)
            own = renumbered(history.ratings, items)
            batch = Batch(self._held, own, unfiltered, baskets=history.user is None)

            def ranking(count: int) -> list[Row]:
                numbers, scores = batch.ranking(0, count, shown)
                return list(zip(items.take(numbers).tolist(), scores, strict=True))

            rows = with_titles(self.session, candidates.first(ranking, n))
        return [(row[0], row[2]) for row in self._noted(rows)]

    def popular(self, subject: Subject, candidates: Candidates, n: int) -> list[str]:
        rows = popular(self.session, self.record.scale, n, self.history(subject), candidates)
        return [row[0] for row in self._noted(rows)]

    def neutral_score(self, user: str) -> float:
        means = np.array([self.history(user).mean])
        return float(neutral_scores(self.record.scoring, self.record.scale, means)[0])

    def edges_at(self, item: str, direction: Direction, n: int) -> list[Row] | None:
        if (rows := self.rule.edges_at(item, direction, n)) is None:
            return None
        return [(other, weight, overlap) for other, _, weight, overlap in self._noted(rows)]

    def _noted(self, rows: list[Row]) -> list[Row]:
        """Keep the titles that come with rows, so that no query need fetch them again."""
        self._titles.update((row[0], row[1]) for row in rows)
        return rows

    def explain(self, subject: Subject, item: str, of_prediction: bool = False) -> list[Term]:
        """Terms that add up to the item's score in a list, or to its prediction."""
        history = self.history(subject)
        if of_prediction or (self.record.scoring.rank == "prediction" and history.user):
            return prediction_terms(self.rule, history, item, in_list=not of_prediction)
        if not history.known and self.ranks_strangers:
            history = self.history(())
        answers = self.ranks_strangers or (history.known and subject)
        terms = self.rule.score_terms(history, item) if answers else []
        return sorted(terms, key=lambda term: -on_grid(abs(term.contribution))) or [NO_EVIDENCE]
