"""One stored model's answers to single questions, from the live histories."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from graphrec.core.scoring import EVERY, on_grid
from graphrec.errors import UnknownIdError, unknown_user
from graphrec.recommend.fallbacks import Pick, complete_list, neutral_scores, popular
from graphrec.recommend.memory import Memory
from graphrec.recommend.predictions import prediction_terms
from graphrec.rules import rule_for
from graphrec.rules.candidates import Candidates, Row
from graphrec.rules.cypher_form import CypherRule, titles, with_titles
from graphrec.rules.terms import Term
from graphrec.rules.votes import History
from graphrec.store.library import Query
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord

NewUserEdges = Callable[[Session, ModelRecord, History], Sequence[Mapping[str, Any]]]
NO_EVIDENCE = Term(0.0, "no edge leads to this; only its popularity can put it in a list")


@dataclass(frozen=True)
class Recommender:
    """It lasts for one session."""

    session: Session
    record: ModelRecord
    memory: Memory
    new_user_edges: NewUserEdges
    titles: dict[str, str | None] = field(default_factory=dict)  # Of the items met so far.

    @cached_property
    def rule(self) -> CypherRule:
        return rule_for(self.record.scoring).cypher(self.session, self.record)

    def history(self, user: str) -> History:
        history = self.rule.history(user)
        if not history.ratings.has_data and not self.has_user(user):
            return replace(history, known=False)
        if self.rule.side == "user":
            return replace(history, edges=self.new_user_edges(self.session, self.record, history))
        return history

    def has_user(self, user: str) -> bool:
        return bool(self.session.ask(Query("user_profile"), user=user))

    def known_history(self, user: str) -> History:
        if not (history := self.history(user)).known:
            raise unknown_user(user)
        return history

    def basket(self, items: Sequence[str]) -> History:
        self.require_items(items)
        return History.of_basket(items)

    def require_items(self, items: Sequence[str]) -> None:
        self.titles.update(titles(self.session, items))
        for item in items:
            if item not in self.titles:
                raise UnknownIdError(
                    f"There is no item '{item}'. Give its id, exactly as it was loaded."
                )

    def recommend(self, history: History, candidates: Candidates, n: int) -> list[Pick[str]]:
        """The n best candidates, made up with popular items."""
        if history.user is None and not candidates.include_seen:
            candidates = candidates._replace(denied=candidates.denied | set(history.ratings.items))
        ranking, scale = self._ranking(history, candidates, n), self.record.scale

        def noted(rows: list[Row]) -> list[Row]:
            self.titles.update((row[0], row[1]) for row in rows)
            return rows

        def best(count: int) -> list[tuple[str, float]]:
            return [(row[0], row[2]) for row in noted(ranking(count))] if history.known else []

        def others(count: int) -> list[str]:
            rows = popular(self.session, scale, count, history, candidates)
            return [row[0] for row in noted(rows)]

        means = np.array([history.mean])
        neutral = neutral_scores(self.record.scoring, scale, means).item() if history.user else 0.0
        return complete_list(best(n), n, neutral, lambda: best(EVERY), others)

    def _ranking(
        self, history: History, candidates: Candidates, shown: int
    ) -> Callable[[int], list[Row]]:
        """By the kernel form if the model is in memory, and otherwise by Cypher."""
        if self.record.scoring.rank != "prediction":
            held = self.memory.edges(self.session, self.record)
        else:  # It takes the k strongest neighbours of every item, at which Cypher is slow.
            held = self.memory.whole(self.session, self.record) if history.user else None
        if held is None:
            return lambda count: self.rule.ranking(history, candidates, count, shown)
        from graphrec.recommend.batches import Batch  # Loads the compiler.

        items, users = held.ratings.items, held.ratings.users
        histories = held.ratings if len(users) else history.among(items)
        row = int(users.get_indexer(history.ratings.users)[0]) if len(users) else 0
        unfiltered = Candidates(include_seen=candidates.include_seen)
        batch = Batch(held, histories, unfiltered, baskets=history.user is None)

        def ranking(count: int) -> list[Row]:
            ranked = batch.ranking(row, count, shown) if row >= 0 else []
            ids = items.take([item for item, _ in ranked]).tolist()
            return [(item, score) for item, (_, score) in zip(ids, ranked, strict=True)]

        return lambda count: with_titles(self.session, candidates.first(ranking, count))

    def explain(self, history: History, item: str, of_prediction: bool = False) -> list[Term]:
        """Terms that add up to the item's score in a list, or to its prediction."""
        if of_prediction or (self.record.scoring.rank == "prediction" and history.user):
            return prediction_terms(self.rule, history, item)
        terms = self.rule.score_terms(history, item) if history.known else []
        return sorted(terms, key=lambda term: -on_grid(abs(term.contribution))) or [NO_EVIDENCE]
