"""A copy in memory of what lists need: some models' edges, the histories and the catalogue."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice

import numpy as np

from graphrec.core.ratings import Ratings
from graphrec.errors import GraphrecError
from graphrec.kernels.arrays import Integers
from graphrec.recommend.batches import Batch
from graphrec.recommend.catalogue import Catalogue
from graphrec.recommend.choice import Choices
from graphrec.recommend.fallbacks import neutral_scores, popular_order
from graphrec.recommend.filters import ListRules, Selection, select
from graphrec.recommend.lists import Lister, Question, Rows, Subject
from graphrec.recommend.live_histories import LiveHistories
from graphrec.rules import rule_for
from graphrec.rules.candidates import Candidates, Row
from graphrec.rules.cypher_form import Direction
from graphrec.rules.kernel_form import KernelRule
from graphrec.rules.votes import basket_rows, on_scale
from graphrec.store.records import ModelRecord

_MOST_FILTERED_BATCHES = 8


class NotInMemoryError(Exception):
    """The copy cannot give the answer that the database would."""


class Replica:
    """`Memory` keeps it level with the database. With no `histories` it only holds edges."""

    def __init__(
        self,
        choices: Choices,
        catalogue: Catalogue,
        rules: dict[str, KernelRule],
        histories: LiveHistories | None,
        asked: set[str],
    ) -> None:
        self.choices, self.catalogue, self.rules, self.histories = (
            choices,
            catalogue,
            rules,
            histories,
        )
        self.versions = {name: choices.records[name].version for name in rules}
        self.asked = asked  # The models that it was to hold, including any that it cannot.
        self.missed = False  # Whether a newer copy could have answered some question.
        self._listers = {name: self.lister(name) for name in rules if histories}

    def lister(self, name: str) -> "HeldLister":
        """With no histories it is good only for similar items."""
        rule, catalogue = self.rules[name], self.catalogue
        histories = self.histories or LiveHistories(rule.ratings, catalogue.numbers)
        return HeldLister(self.choices.records[name], rule, catalogue, histories)

    def answer(self, question: Question, patient: bool = True) -> Rows | None:
        """None if the database must answer or, unless `patient`, if an index must be made first."""
        choices = self.choices
        record = choices.answering(question.model, question.side, "lists", question.slot)
        lasting = [slot.rules for slot in choices.slots_for(question.slot)]
        if (lister := self._listers.get(record.name)) is None:
            return None
        if not patient:
            for rules in (question.rules, *lasting):
                if (
                    rules.where or rules.max_per or rules.spread
                ) and rules.needs() - self.catalogue.used:
                    return None
        try:
            return lister.answer(question, select(self.catalogue, question.rules, lasting))
        except NotInMemoryError:
            self.missed = True
            return None

    def warm_up(self) -> None:
        """Lay out the edges and load the kernels, so that no question waits for that."""
        for lister in self._listers.values():
            lister.warm_up()
        for slot in self.choices.slots.values():
            with suppress(GraphrecError):  # The question that needs it will say what is wrong.
                select(self.catalogue, ListRules(), [slot.rules])


class HeldLister(Lister):
    """One model's lists, by its kernel."""

    def __init__(
        self, record: ModelRecord, rule: KernelRule, catalogue: Catalogue, histories: LiveHistories
    ) -> None:
        super().__init__(record)
        self._rule, self._histories = rule, histories
        self._items, self._numbers = catalogue.items.tolist(), catalogue.numbers
        self._titles = catalogue.property("title")
        self._batch_of_everyone = lru_cache(_MOST_FILTERED_BATCHES)(self._new_batch)
        self._batches_of_changed: dict[tuple[str, bool], tuple[Ratings, Batch]] = {}
        self._popular: tuple[int, Integers] = (-1, np.zeros(0, np.int64))
        self._stands_alone = rule.ranks_any_history and record.scoring.rank != "prediction"

    def warm_up(self) -> None:
        for user in islice(self._histories.rows, 1):
            self.picks(user, Candidates(), 1)
        if rule_for(self.record.scoring).cypher.side == "item":
            self.similar_rows(self._items[0], Selection(), 1)
            self.picks((self._items[0],), Candidates(), 1)

    def has_user(self, user: str) -> bool:
        return user in self._histories.rows or user in self._histories.changed

    def known_items(self, items: Sequence[str]) -> list[str]:
        known = [item for item in items if item in self._numbers]
        if len(known) < len(items) and self._histories.has_new_items:
            raise NotInMemoryError
        return known

    def title(self, item: str) -> str | None:
        return self._titles.text_of(self._numbers[item]) or None

    def best(self, subject: Subject, candidates: Candidates, n: int, shown: int) -> list[Row]:
        batch, row = self._batch_for(subject, candidates)
        name = self._items.__getitem__

        def ranking(count: int) -> list[Row]:
            numbers, scores = batch.ranking(row, count, shown)
            return list(zip(map(name, numbers), scores, strict=True))

        return candidates.first(ranking, n)

    def _batch_for(self, subject: Subject, candidates: Candidates) -> tuple[Batch, int]:
        rule, histories, seen_too = self._rule, self._histories, candidates.include_seen
        if not isinstance(subject, str):
            items = np.array([self._numbers[item] for item in subject], np.uint32)
            basket = basket_rows(np.array([0, len(items)]), items, rule.ratings.items)
            return Batch(rule, basket, Candidates(include_seen=seen_too), baskets=True), 0
        if histories.changed and not self._stands_alone:
            raise NotInMemoryError  # Anyone's new rating may be a neighbour's vote.
        if subject not in histories.changed:
            steering = candidates if rule.searches_until_full else Candidates(include_seen=seen_too)
            return self._batch_of_everyone(steering), histories.rows[subject]
        own, known = self._own(subject), self._batches_of_changed.get((subject, seen_too))
        if histories.ratings.trust and not len(own.by_user.values):
            raise NotInMemoryError  # Their list may come from their friends.
        if known is None or known[0] is not own:
            batch = Batch(rule, on_scale(own, self.record.scale), Candidates(include_seen=seen_too))
            known = self._batches_of_changed[subject, seen_too] = own, batch
        return known[1], 0

    def _new_batch(self, candidates: Candidates) -> Batch:
        return Batch(self._rule, self._rule.ratings, candidates)

    def _own(self, user: str) -> Ratings:
        if (own := self._histories.of(user)) is None:
            raise NotInMemoryError
        return own

    def popular(self, subject: Subject, candidates: Candidates, n: int) -> list[str]:
        histories = self._histories
        if histories.has_new_items:
            raise NotInMemoryError
        version, order = self._popular
        if version != histories.version:
            version, counts = histories.version, histories.counts.copy()
            means = np.divide(
                histories.sums, counts, out=np.full(len(counts), np.nan), where=counts > 0
            )
            order = popular_order(counts, means, self.record.scale)
            self._popular = version, order
        wanted = np.ones(len(order), bool) if candidates.are_chosen else histories.counts > 0
        if candidates.passing:
            wanted &= candidates.passing.mask[:-1]
        if candidates.allowed is not None:
            listed = [self._numbers.get(item, -1) for item in candidates.allowed]
            wanted &= np.isin(np.arange(len(wanted)), listed)
        if isinstance(subject, str) and not candidates.include_seen:
            wanted[self._own(subject).seen.indices] = False
        items = map(self._items.__getitem__, order[wanted[order]][: n + len(candidates.denied)])
        return list(islice(filter(candidates.admits, items), n))

    def neutral_score(self, user: str) -> float:
        if self.record.scoring.rank != "prediction":
            return 0.0
        means = self._own(user).user_means
        return float(neutral_scores(self.record.scoring, self.record.scale, means)[0])

    def edges_at(self, item: str, direction: Direction, n: int) -> list[Row] | None:
        if (rows := self._rule.edges_at(self._numbers[item], direction, n)) is None:
            return None
        return [(self._items[other], weight, overlap) for other, weight, overlap in rows]
