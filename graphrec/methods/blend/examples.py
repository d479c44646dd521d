"""Held-out items among their rivals, with the features that a blend would rank them by."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from graphrec.core.events import Mask, among
from graphrec.kernels.arrays import Floats, Indices, Integers, Sparse
from graphrec.kernels.blend_learning import Singles, Table, summed_features
from graphrec.kernels.blend_lists import Ballots, blend_lists
from graphrec.kernels.threads import over_blocks
from graphrec.methods.blend import weights
from graphrec.methods.blend.activity import Activity
from graphrec.methods.blend.evidence import Evidence
from graphrec.methods.blend.features import available, in_pieces
from graphrec.methods.blend.optimiser import Examples
from graphrec.rules.blend import network_of
from graphrec.rules.blend_votes import SPANS, Votes

_DEPTH, _HEAD, _TAIL = (
    800,
    40,
    40,
)  # Candidates: the first of a deep list, and a sample of the rest.
_NEW_RIVALS = 30

Named = tuple[tuple[str, ...], Examples]  # With the multiplier of each feature.


@dataclass(frozen=True, eq=False)
class Trial:
    """A model of the past, and the pairs that it should have predicted."""

    past: Activity
    evidence: Evidence
    targets: Integers
    prior: dict[str, float]
    own_places: int  # The most items of a history that compete.

    @cached_property
    def votes(self) -> Votes:
        """Of the users who have targets."""
        ratings, log = self.past.ratings, self.past.log
        asked = ratings.with_log(log.only(among(log.users.astype(np.int64), self.targets >> 32)))
        learned = self.prior | {"now": self.past.now}
        return Votes(replace(asked, stated_scale=ratings.stated_scale), ratings.scale, learned)

    @cached_property
    def _vote_table(self) -> Table:
        return Table(self.votes.starts, self.votes.items, self.votes.values.astype(np.float32))

    def _users(self, targets: Integers) -> Integers:
        return np.intersect1d(targets >> 32, self.votes.rows)

    def _credits(self, users: Integers, items: Indices, targets: Integers) -> Singles:
        """A user's targets share the root of their number."""
        hit = among((users[:, None] << 32 | items).ravel(), targets).reshape(items.shape)
        return (hit / np.sqrt(np.bincount(targets >> 32)[users, None])).astype(np.float32)

    def _new_lists(
        self, learned: dict[str, float], users: Integers, n: int
    ) -> tuple[Indices, Floats, Singles]:
        """The best items outside each history, with their scores; and the weights of the edges."""
        votes, edges = self.votes, weights.item_edges(self.past, self.evidence, learned)
        # The least demand for all items makes every list full.
        network = network_of(edges, weights.demand(self.past, learned) + 1e-6, list(SPANS))
        own, everyone = np.zeros(len(votes.items)), np.ones(len(votes.starts), bool)
        ballots = Ballots(votes.starts, votes.items, votes.values, own, 0.0, everyone)
        hidden, admitted = Sparse(votes.starts, votes.items, ballots.own), network.demand > 0

        def ranked(first: int, last: int) -> tuple[Indices, Floats]:
            sizes, items, scores = blend_lists(
                network, ballots, hidden, admitted, users[first:last], n
            )
            scores[np.arange(n) >= sizes[:, None]] = -np.inf
            order = np.argsort(-scores, axis=1)
            return np.take_along_axis(items, order, 1), np.take_along_axis(scores, order, 1)

        steps = 50 * n + 1000 * np.diff(votes.starts)[users]
        blocks = over_blocks(ranked, steps, self.past.size, "Learning")
        items, scores = map(np.concatenate, zip(*blocks, strict=True))
        return items, scores, np.stack([edges.properties[vote] for vote in SPANS], axis=1)

    def for_new_items(self) -> Named | None:
        """Items outside the histories, with the features of their edges and of their demand."""
        targets = self.targets[~among(self.targets, self.votes.pairs)]
        if not len(users := self._users(targets)):
            return None
        items, scores, _ = self._new_lists(self.prior, users, _DEPTH)
        credits = self._credits(users, items, targets) * np.isfinite(scores)
        if not (reached := credits.any(axis=1)).any():
            return None
        places, widths = _sampled(credits[reached])
        sample = np.flatnonzero(reached)[:, None], places
        items, scores, credits = items[sample], scores[sample], credits[sample]
        names, of_items = available(self.evidence), self.past.demand_features()
        values = np.empty((len(self.evidence.sources), len(names)), np.float32)
        for run, piece in in_pieces(self.past, self.evidence):
            values[run] = piece.T
        votes = self._vote_table
        multipliers = weights.multiplier_names(names)
        if not self.past.timeline:
            votes = votes._replace(values=votes.values[:, -1:].copy())
            multipliers = multipliers[-len(names) :]
        edges = Table(self.evidence.starts, self.evidence.sources, values)
        features = summed_features(votes, edges, users[reached], items, len(of_items))
        features[:, :, len(multipliers) :] = np.stack(list(of_items.values()), axis=1)[items]
        stands_for = (widths * (credits == 0) * np.isfinite(scores)).astype(np.float32)
        multipliers += [f"demand: {name}" for name in of_items]
        return tuple(multipliers), Examples(features, credits, stands_for, np.zeros_like(credits))

    def for_own_items(self, learned: dict[str, float]) -> Named | None:
        """The histories' own items, against the best new ones under the `learned` multipliers."""
        votes, users = self.votes, self._users(self.targets)
        if not among(self.targets, votes.pairs).any():
            return None
        rivals, scores, edge_weights = self._new_lists(learned, users, _NEW_RIVALS)
        # Where nothing is chosen twice, chosen items are no rivals to the others.
        chosen = among(votes.pairs, votes.histories.pairs)
        competing = ~chosen | among(votes.pairs[chosen], self.targets).any()
        entries, present = _likeliest_own(votes, competing, users, self.own_places)
        own = votes.items[entries]
        edges = Table(self.evidence.starts, self.evidence.sources, edge_weights)
        sums = summed_features(self._vote_table, edges, users, own, 0)
        of_items = self.past.repeat_features()
        columns = {
            "own share": sums[:, :, :: len(SPANS) + 1].sum(axis=2),
            **{f"own: {name}": values[entries] for name, values in votes.own_features().items()},
            **{f"again: {name}": values[own] for name, values in of_items.items()},
        }
        present = np.hstack([present, np.isfinite(scores)])
        features = np.zeros((*present.shape, len(columns)), np.float32)
        for place, values in enumerate(columns.values()):
            features[:, : own.shape[1], place] = values
        credits = self._credits(users, np.hstack([own, rivals]), self.targets) * present
        offsets = np.hstack([np.zeros(own.shape), np.maximum(scores, 0)]).astype(np.float32)
        stands_for, reached = (present & (credits == 0)).astype(np.float32), credits.any(axis=1)
        examples = Examples(*(part[reached] for part in (features, credits, stands_for, offsets)))
        return tuple(columns), examples


def _sampled(credits: Singles) -> tuple[Integers, Integers]:
    """Places in each deep list, one from each of ever wider runs; and the runs' widths.

    A run that holds a target is represented by it.
    """
    bounds = np.append(np.arange(_HEAD), np.geomspace(_HEAD, _DEPTH, _TAIL + 1).round()).astype(int)
    widths = np.diff(bounds)
    places = np.random.default_rng(0).integers(bounds[:-1], bounds[1:], (len(credits), len(widths)))
    rows, hits = np.nonzero(credits)
    places[rows, np.searchsorted(bounds, hits, "right") - 1] = hits
    return places, widths


def _likeliest_own(
    votes: Votes, competing: Mask, users: Integers, count: int
) -> tuple[Integers, Mask]:
    """Each user's entries with the highest own scores, padded; and which are not padding."""
    order, sizes = np.lexsort((-votes.own, ~competing, votes.rows)), votes.sizes[users, None]
    places = np.arange(count)
    entries = order[votes.starts[users, None] + np.minimum(places, sizes - 1)]
    return entries, (places < sizes) & competing[entries]
