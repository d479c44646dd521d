"""Questions along edges between items."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from graphrec.core.edges import SIMILAR_ITEM
from graphrec.core.scoring import EVERY
from graphrec.questions.base import NO_EVIDENCE, Asker, Scored, popular
from graphrec.questions.memory import HeldEdges
from graphrec.questions.neighbours import NeighbourQuestions, neighbour_frame
from graphrec.questions.terms import Hop, Term, number
from graphrec.scoring import answers
from graphrec.scoring.answers import Pick
from graphrec.store.library import Query
from graphrec.store.live import ratings_of
from graphrec.store.protocol import Row


class ItemQuestions(NeighbourQuestions):
    side = "item"

    def warm_up(self) -> None:
        if self.memory and self.record.scoring.rank != "prediction":
            self.memory.hold(self.session, self.record)

    def _best(self, asker: Asker, n: int, shown: int) -> Scored:
        if self.record.scoring.rank == "prediction":
            return super()._best(asker, n, shown)
        held = self.memory and self.memory.held(self.session, self.record, asker.seen)
        if not held and asker.seen <= answers.MAX_VOTES:
            return super()._best(asker, n, shown)
        seen, votes = self._seen_and_votes(asker)
        if not held and self.session.dialect == "embedded":
            # This engine cannot follow only some of the ratings, but reads whole tables quickly.
            held = self.memory and self.memory.hold(self.session, self.record)
            held = held or HeldEdges(self.session, self.record)
        if not held:
            query = replace(self._query("recommend"), some_ratings=True)
            return self._list(query, asker, n, counted=list(votes)) if votes else []
        hidden, admits = () if self.candidates.include_seen else seen, self.candidates.admits
        ranking = (row for row in held.ranking(votes) if row[0] not in hidden and admits(row[0]))
        return list(islice(ranking, n))

    @cached_property
    def _known_votes(self) -> dict[str, tuple[Collection[str], dict[str, float]]]:
        return {}

    def _seen_and_votes(self, asker: Asker) -> tuple[Collection[str], dict[str, float]]:
        if asker.id not in self._known_votes:
            seen, (gain, pivot) = ratings_of(self.session, asker.id), self._gain_and_pivot
            rated = sorted(item for item, rating in seen.items() if rating is not None)
            votes = gain * np.array([seen[item] for item in rated], float) - pivot
            counted = answers.votes_that_count(votes).tolist()
            self._known_votes[asker.id] = seen, {rated[place]: votes[place] for place in counted}
        return self._known_votes[asker.id]

    def _score_terms(self, asker: Asker, item: str) -> list[Term]:
        terms = super()._score_terms(asker, item)
        if asker.seen <= answers.MAX_VOTES:
            return terms
        _, votes = self._seen_and_votes(asker)
        return [term for term in terms if term.via in votes]

    def _route(
        self, liked: str, title: str | None, rating: float, weight: float
    ) -> tuple[Hop, ...]:
        similar = Hop(SIMILAR_ITEM.name, number(weight), True, "item")
        return self._rated(rating, liked, title), similar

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
            route = self._route(liked, title, rating, weight)
            term = Term(0.0, text, liked, 1, rating, weight, rating, route)
            speakers.append((term, self._base(asker)))
        return speakers

    def similar(self, node: str, n: int) -> pd.DataFrame:
        self.require_items([node])
        name = "similar_items_by_source" if self.record.scoring.kept_by_source else "similar_items"
        return neighbour_frame(
            self._ask(name, item=node, n=n), ["item", "title", "weight", "overlap"]
        )

    def recommend_for_basket(self, basket: list[str], n: int) -> list[Pick[str]]:
        self.require_items(basket)

        frequency, candidates = self.record.scoring.rank == "frequency", self.candidates
        query = Query("item_basket", include_seen=candidates.include_seen)
        if not candidates.include_seen:
            candidates = candidates._replace(denied=candidates.denied | set(basket))

        def ranking(count: int) -> list[Row]:
            return self._ask(query, basket=basket, frequency=frequency, n=count)

        def best(count: int) -> Scored:
            return [(item, score) for item, _title, score in candidates.first(ranking, count)]

        def others(count: int) -> list[str]:
            return popular(self.session, count, None, candidates)

        return answers.complete_list(best(n), n, 0.0, lambda: best(EVERY), others)

    def explain_for_basket(self, basket: list[str], item: str) -> list[Term]:
        return [
            Term(weight, f"{title or held} is in the basket (similarity {number(weight)})", held, 1)
            for held, title, weight in self._ask("item_basket_terms", basket=basket, item=item)
        ] or [NO_EVIDENCE]
