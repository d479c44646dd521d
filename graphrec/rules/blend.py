"""The blend's rule: votes along edges, plus an item's demand or the evidence for a repeat.

For an item outside the history, the score is the sum of vote x weight over its incoming edges, plus
its demand. For one inside, it is a learned share of that sum, plus its own term. With no history
the score is its recent sales, plus the trust in each friend who liked it.
"""

from __future__ import annotations

import time
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from graphrec.core.edges import CHOSE, LEADS_TO, STATES_TRUST, Edges
from graphrec.core.scoring import EVERY, on_grid
from graphrec.kernels.arrays import (
    Floats,
    Integers,
    Sparse,
    only_entries,
    pair_numbers,
    row_numbers,
    starts_of,
)
from graphrec.rules.blend_votes import SPANS, Votes
from graphrec.rules.blend_words import Reason, Wording
from graphrec.rules.candidates import Candidates, Row
from graphrec.rules.cypher_form import CypherRule, with_titles
from graphrec.rules.kernel_form import KernelRule, Ranker, Request
from graphrec.rules.terms import Hop, Term, number
from graphrec.rules.votes import History
from graphrec.store.library import Query

if TYPE_CHECKING:
    from graphrec.kernels.blend_lists import Network
    from graphrec.kernels.ranking import TopLists

DEMAND, BESTSELLERS = 0, 1  # The numbers of the clusters whose CHOSE edges hold these.
_WEIGHTS = ["weight", *SPANS]


def network_of(edges: Edges, demand: Floats, weights: list[str]) -> Network:
    """Edges laid out for the kernel, with these of their weights."""
    from graphrec.kernels.blend_lists import Network
    from graphrec.kernels.sparse import group_order

    starts, order = group_order(edges.sources, len(demand))
    columns = np.zeros((len(order), len(SPANS)), np.float32)
    for column, name in enumerate(weights):
        columns[:, column] = edges.properties[name]
    in_demand = np.argsort(-demand, kind="stable")[: np.count_nonzero(demand)].astype(np.uint32)
    return Network(starts, edges.targets[order], np.take(columns, order, 0), demand, in_demand)


class BlendCypher(CypherRule):
    side = "item"
    reads_events = True

    def _votes(self, history: History) -> Votes:
        learned = self.record.scoring.learned
        return Votes(history.ratings, self.record.scale, learned, baskets=history.user is None)

    def _cast(self, votes: Votes) -> Floats:
        """Each item's vote on each of _WEIGHTS."""
        cast = np.zeros((len(votes.items), len(_WEIGHTS)))
        if votes.are_orders:
            cast[:, 0] = votes.as_one_order
        else:
            cast[:, 1:] = votes.values
        return cast

    def _vote_parameters(self, history: History, votes: Votes) -> dict[str, Any]:
        columns = zip(_WEIGHTS, self._cast(votes).T.tolist(), strict=True)
        return {"items": history.ratings.items[votes.items].tolist(), **dict(columns)}

    def parameters(self, history: History, n: int) -> dict[str, Any]:
        votes = self._vote_parameters(history, self._votes(history))
        return super().parameters(history, n) | votes

    def ranking(self, history: History, candidates: Candidates, n: int, shown: int) -> list[Row]:
        votes = self._votes(history)
        hidden = set(() if candidates.include_seen else history.by_item(history.ratings.seen))

        def best(count: int) -> list[Row]:
            if len(votes.items):
                scores = self._scores(history, votes, hidden, count)
            else:
                scores = self._scores_with_no_history(history)
            rows: list[Row] = [row for row in scores.items() if row[0] not in hidden]
            return sorted(rows, key=lambda row: (-on_grid(row[1]), row[0]))[:count]

        return with_titles(self.session, candidates.first(best, n))

    def _demand(self, cluster: int, n: int) -> dict[str, float]:
        return dict(self.ask(Query("blend_demand"), cluster=cluster, n=n))  # type: ignore[arg-type]

    def _scores(self, history: History, votes: Votes, hidden: set[str], n: int) -> dict[str, float]:
        """Scores that include those of the n best items that are not hidden."""
        cast, in_order = self._vote_parameters(history, votes), votes.are_orders
        reach = min(n + len(history.ratings.items), EVERY)
        own = {}
        if not in_order and not hidden.issuperset(cast["items"]):
            pairs = zip(cast["items"], votes.own.tolist(), strict=True)
            own = {item: score for item, score in pairs if item not in hidden}
        with_demand = votes.with_demand[0]
        wanted = self._demand(DEMAND, reach) if with_demand else {}
        # Walking from the user is faster, but misses what they only viewed.
        by_user = history.user and len(history.ratings) == len(history.ratings.items)
        rows = self.ask(
            Query("blend_recommend", voted="by user" if by_user else "in list"),
            user=history.user or "",
            cluster=DEMAND if with_demand else -1,
            also=[item for item in own | wanted if item not in hidden] * (reach < EVERY) or [""],
            n=min(2 * reach + len(own), EVERY),
            **cast,
        )
        for item, loop in self.ask(Query("blend_loops"), items=list(own)) if own else ():
            own[item] += loop
        share, scores = self.record.scoring.learned.get("own share", 0.0), wanted | own
        for item, _title, score, edges, _demand in rows:
            scores[item] = share * edges + own[item] if item in own else score
        if len(wanted) == reach:  # Edges may speak against so many of these that others pass them.
            least = on_grid(min(wanted.values()))
            if sum(on_grid(s) > least for item, s in scores.items() if item not in hidden) < n:
                return self._scores(history, votes, hidden, EVERY)
        return scores

    def _friends(self, history: History) -> list[Row]:
        """Friend, item and trust, for each item that a trusted user liked."""
        if history.user is None:
            return []
        return self.session.ask(
            Query("blend_friends"), user=history.user, pivot=self.record.scale.pivot
        )

    def _scores_with_no_history(self, history: History) -> dict[str, float]:
        scores = self._demand(BESTSELLERS, EVERY)
        for _friend, item, trust in self._friends(history):
            scores[item] = scores.get(item, 0.0) + trust
        return scores

    def score_terms(self, history: History, item: str) -> list[Term]:
        votes = self._votes(history)
        words = Wording(votes, int(time.time()))
        if not len(votes.items):
            friends = [
                Term(
                    trust, words.friend(friend), friend, 1, weight=trust, route=_via(friend, trust)
                )
                for friend, liked, trust in self._friends(history)
                if liked == item
            ]
            return friends + self._demand_terms(BESTSELLERS, item, words)
        ids, cast = history.ratings.items[votes.items].tolist(), self._cast(votes)
        places, in_order = (
            {voter: place for place, voter in enumerate(ids)},
            votes.are_orders,
        )
        ratings, terms, loop = history.by_item(history.ratings.by_user), [], 0.0
        is_own = item in places and not in_order
        share = self.record.scoring.learned.get("own share", 0.0) if is_own else 1.0
        for source, title, reason, *weights in self.ask(Query("blend_terms"), items=ids, item=item):
            if source == item:
                loop = weights[0]
            elif contribution := share * float(cast[places[source]] @ weights):
                weight = float(np.abs(cast[places[source]]) @ weights)
                why = Reason.SAME_ORDER if in_order and reason != Reason.ALIKE else reason
                text = words.edge(why, weight, votes.items[places[source]], title or source)
                rating = ratings.get(source, np.nan)
                had = Hop("EVENT", "looked at", True, "item", source, title)
                first = self.rated_hop(rating, source, title) if source in ratings else had
                route = first, Hop(LEADS_TO.name, number(weight), True, "item")
                terms.append(Term(contribution, text, source, 1, rating, weight, rating, route))
        if not is_own:
            with_demand = votes.with_demand[0]
            return terms + (self._demand_terms(DEMAND, item, words) if with_demand else [])
        if own := float(votes.own[places[item]]) + loop:
            text = words.own(votes.items[places[item]])
            route = (Hop("RATED" if item in ratings else "EVENT", text, True, "item"),)  # type: ignore[assignment]
            terms.append(Term(own, text, item, route=route))
        return terms

    def _demand_terms(self, cluster: int, item: str, words: Wording) -> list[Term]:
        everyone, text = Hop(None, "", True, "cluster", "everyone"), words.demand(cluster != DEMAND)
        return [
            Term(value, text, route=(everyone, Hop(CHOSE.name, number(value), True, "item")))
            for found, value in self.ask(Query("blend_item_demand"), item=item)
            if found == cluster
        ]


def _via(friend: str, trust: float) -> tuple[Hop, ...]:
    trusts = Hop(STATES_TRUST.name, number(trust), True, "user", friend)
    return trusts, Hop("RATED", "liked", True, "item")


class BlendKernel(KernelRule):
    reads = frozenset({"trust"})
    ranks_any_history = True
    ranks_strangers = True

    def _cluster_values(self, cluster: int) -> Floats:
        edges, values = self.edge_sets[CHOSE.name], np.zeros(len(self.ratings.items))
        edges = edges.only(edges.sources == cluster)
        values[edges.targets] = edges.properties["value"]
        return values

    @cached_property
    def _network(self) -> Network:
        """A loop adds nothing here, as only its `weight` is not 0."""
        return network_of(self.edges, self._cluster_values(DEMAND), list(SPANS))

    @cached_property
    def _order_network(self) -> Network:
        between = self.edges.only(self.edges.sources != self.edges.targets)
        return network_of(between, np.zeros(len(self.ratings.items)), ["weight"])

    @cached_property
    def _loops(self) -> Floats:
        loops = self.edges.only(self.edges.sources == self.edges.targets)
        values = np.zeros(len(self.ratings.items))
        values[loops.targets] = loops.properties["weight"]
        return values

    @cached_property
    def _bestsellers(self) -> Network:
        return network_of(self.edges.only(np.zeros(0, int)), self._cluster_values(BESTSELLERS), [])

    def ranker(self, request: Request) -> Ranker:
        from graphrec.kernels.blend_lists import Ballots, blend_lists

        learned, hidden = self.scoring.learned, request.hidden
        votes = Votes(request.histories, self.scale, learned, request.baskets)
        own, share = np.zeros(len(votes.items)), 1.0
        if votes.are_orders:
            network, cast = self._order_network, np.outer(votes.as_one_order, [1.0, 0, 0, 0])
        else:
            network, cast, share = self._network, votes.values, learned.get("own share", 0.0)
            if request.include_seen or request.histories.goal is not None:
                own = votes.own + self._loops[votes.items]
        ballots = Ballots(votes.starts, votes.items, cast, own, share, votes.with_demand)
        has_votes = np.append(votes.sizes > 0, False)  # A stranger's row is -1.

        def rank(rows: Integers, n: int, _shown: int) -> TopLists:
            if (known := has_votes[rows]).all():
                return blend_lists(network, ballots, hidden, request.admitted, rows, n)
            lists = self._with_no_history(request, np.where(known, -1, rows), n)
            lists.sizes[known], lists.items[known], lists.scores[known] = rank(rows[known], n, n)
            return lists

        return rank

    def _with_no_history(self, request: Request, rows: Integers, n: int) -> TopLists:
        """Ranks the bestsellers, with what friends liked in the place of a history's own items."""
        from graphrec.kernels.blend_lists import Ballots, blend_lists

        pairs, trust = self._liked_by_friends(request, rows)
        starts, items = np.searchsorted(pairs >> 32, np.arange(len(rows) + 1)), pairs.astype("u4")
        own, no_votes = trust + self._bestsellers.demand[items], np.zeros((len(items), len(SPANS)))
        ballots = Ballots(starts, items, no_votes, own, 0.0, np.ones(len(rows), bool))
        hidden, places = _take_rows(request.hidden, rows), np.arange(len(rows))
        return blend_lists(self._bestsellers, ballots, hidden, request.admitted, places, n)

    def _liked_by_friends(self, request: Request, rows: Integers) -> tuple[Integers, Floats]:
        """Pairs of a place in `rows` and an item, with the trust in the friends who liked it."""
        histories, trust = request.histories, request.histories.trust
        if trust is None or request.baskets or rows.max() < 0:
            return np.zeros(0, np.int64), np.zeros(0)
        trusting = np.where(rows < 0, -1, trust.users.get_indexer(histories.users[rows]))
        stated = _take_rows(trust.seen, trusting)
        stated = only_entries(stated, stated.values > 0)
        friends = histories.users.get_indexer(trust.items[stated.indices])
        rated = _take_rows(histories.by_user, friends)
        liked = only_entries(rated, rated.values > self.scale.pivot)
        friend = row_numbers(liked.starts)
        pairs = pair_numbers(row_numbers(stated.starts)[friend], liked.indices)
        pairs, entry = np.unique(pairs, return_inverse=True)
        return pairs, np.bincount(entry, stated.values[friend], len(pairs)).astype(float)


def _take_rows(rows: Sparse, chosen: Integers) -> Sparse:
    """Some rows, in the order given. Row -1 is empty."""
    sizes = (rows.starts[chosen + 1] - rows.starts[chosen]) * (chosen >= 0)
    starts = starts_of(sizes)
    entries = np.repeat(rows.starts[chosen] - starts[:-1], sizes) + np.arange(starts[-1])
    return Sparse(starts, rows.indices[entries], rows.values[entries])
