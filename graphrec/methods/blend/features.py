"""The features of an edge. Each of its four weights is a sum of these, with learned multipliers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from graphrec.kernels.arrays import Floats, Indices, row_numbers
from graphrec.kernels.sequences import Singles
from graphrec.methods.blend.activity import Activity
from graphrec.methods.blend.evidence import Evidence
from graphrec.rules.blend_words import Reason

_PIECE = 1 << 16  # Edges at a time, so that the temporary arrays stay in the cache.


@dataclass(frozen=True, eq=False)
class Pairs:
    """Some edges, with what their features are made of."""

    activity: Activity
    sources: Indices
    targets: Indices
    values: dict[str, Singles]
    usual_count: float

    def __getitem__(self, name: str) -> Singles:
        return self.values[name]

    def root(self, name: str) -> Singles:
        """Many weak edges say more than their sum suggests."""
        return np.asarray(np.copysign(np.sqrt(np.abs(self[name])), self[name]))

    def share(self, name: str) -> Singles:
        """The root of a sum over nearby events, as a share of the source's events."""
        return np.asarray(np.sqrt(self[name] / (self.source_count + 10)))

    @cached_property
    def source_count(self) -> Singles:
        return self.activity.counts[self.sources].astype(np.float32)

    @cached_property
    def target_count(self) -> Singles:
        return self.activity.counts[self.targets].astype(np.float32)

    def _rarity(self, counts: Singles) -> Singles:
        return np.asarray(np.sqrt((self.usual_count + 10) / (counts + 10)))

    @cached_property
    def rare_source(self) -> Singles:
        return self._rarity(self.source_count)

    @cached_property
    def rare_target(self) -> Singles:
        return self._rarity(self.target_count)

    @cached_property
    def later_stage(self) -> Singles:
        stage = self.activity.stage
        return (stage[self.targets] - stage[self.sources]).astype(np.float32)

    @cached_property
    def same_stage(self) -> Singles:
        return np.asarray(np.exp(-4 * np.abs(self.later_stage)))

    @property
    def by_chance(self) -> Singles:
        """What the sum `before` would be if events came in any order."""
        return self.source_count * self.target_count * (3.5 / len(self.activity.log))


class Feature(NamedTuple):
    reason: Reason
    needs: tuple[str, ...]  # The kinds of evidence that it is made from.
    of: Callable[[Pairs], Singles]
    prior: tuple[float, float, float, float] = (0, 0, 0, 0)  # Its multiplier for each vote.


def _feature(reason: Reason, needs: str, of: Callable[[Pairs], Singles], **prior: float) -> Feature:
    latest, recent, lasting, overall = (
        prior.get(vote, 0.0) for vote in ("latest", "recent", "lasting", "overall")
    )
    return Feature(reason, tuple(needs.split(", ")), of, (latest, recent, lasting, overall))


_USERS, _ORDER, _NEXT, _ALIKE, _HOP = (
    Reason.SAME_USERS,
    Reason.SAME_ORDER,
    Reason.NEXT,
    Reason.ALIKE,
    Reason.SECOND_HOP,
)
FEATURES = {
    "together": _feature(_USERS, "together", lambda e: e["together"], lasting=15, overall=50),
    "together, root": _feature(
        _USERS, "together", lambda e: e.root("together"), lasting=1, overall=3
    ),
    "together, rare source": _feature(_USERS, "together", lambda e: e["together"] * e.rare_source),
    "together, rare target": _feature(_USERS, "together", lambda e: e["together"] * e.rare_target),
    "together, later stage": _feature(
        _USERS, "together, next", lambda e: e.root("together") * (1 + np.tanh(4 * e.later_stage))
    ),
    "wanted together": _feature(
        _USERS, "wanted together", lambda e: e["wanted together"], overall=30
    ),
    "wanted together, root": _feature(
        _USERS, "wanted together", lambda e: e.root("wanted together"), overall=2
    ),
    "one order": _feature(_ORDER, "one order", lambda e: e["one order"], recent=20, overall=20),
    "one order, root": _feature(_ORDER, "one order", lambda e: e.root("one order"), overall=1),
    "second hop": _feature(_HOP, "second hop", lambda e: e.root("second hop")),
    "second hop, rare target": _feature(
        _HOP, "second hop", lambda e: e.root("second hop") * e.rare_target, recent=1, overall=0.5
    ),
    "second hop, same stage": _feature(
        _HOP, "second hop, next", lambda e: e.root("second hop") * e.same_stage
    ),
    "taste": _feature(_HOP, "taste", lambda e: e["taste"] ** 2),
    "taste, rare source": _feature(_HOP, "taste", lambda e: e["taste"] * e.rare_source),
    "taste and together": _feature(_USERS, "taste", lambda e: e["taste"] * e["together"]),
    "next": _feature(_NEXT, "next", lambda e: e.root("next"), recent=10, lasting=5),
    "next, rare source": _feature(_NEXT, "next", lambda e: e.root("next") * e.rare_source),
    "next, rare target": _feature(_NEXT, "next", lambda e: e["next"] * e.rare_target),
    "not next": _feature(_NEXT, "next", lambda e: np.minimum(e.root("next"), 0) * e.rare_target),
    "before, not long before": _feature(
        _NEXT, "next", lambda e: np.log((e["before"] + 1) / (0.35 * e["long before"] + 1))
    ),
    "before, not after": _feature(
        _NEXT, "next", lambda e: np.log((e["before"] + 1) / (e["after"] + 1))
    ),
    "before": _feature(_NEXT, "next", lambda e: e.share("before"), recent=3),
    "before, beyond chance": _feature(
        _NEXT, "next", lambda e: np.log1p(e["before"] / (e.by_chance + 1))
    ),
    "just before": _feature(_NEXT, "next", lambda e: e.share("just before"), latest=3),
    "after": _feature(_USERS, "next", lambda e: e.share("after")),
    "just after": _feature(_USERS, "next", lambda e: e.share("just after")),
    "alike": _feature(_ALIKE, "alike", lambda e: e["alike"], recent=0.5, overall=0.3),
    "very alike": _feature(_ALIKE, "alike", lambda e: e["alike"] ** 3, overall=0.5),
    "alike, rare source": _feature(_ALIKE, "alike", lambda e: e["alike"] * e.rare_source),
    "alike, same stage": _feature(_ALIKE, "alike, next", lambda e: e["alike"] * e.same_stage),
    "alike and together": _feature(
        _USERS, "alike, together", lambda e: e["alike"] * e.root("together")
    ),
    "alike and before": _feature(_NEXT, "alike, next", lambda e: e["alike"] * e.share("before")),
    "alike, new target": _feature(
        _ALIKE, "alike", lambda e: e["alike"] ** 2 * (e.target_count == 0), recent=2, overall=2
    ),
    "alike, new source": _feature(
        _ALIKE, "alike", lambda e: e["alike"] ** 2 * (e.source_count == 0), recent=4, overall=4
    ),
}


def available(evidence: Evidence) -> list[str]:
    """The names of the features that can be made from it."""
    return [name for name, of in FEATURES.items() if evidence.values.keys() >= set(of.needs)]


def in_pieces(activity: Activity, evidence: Evidence) -> Iterator[tuple[slice, Singles]]:
    """Runs of the pairs, each with a row per available feature."""
    targets, names = row_numbers(evidence.starts), available(evidence)
    usual = len(activity.log) / max(int(np.count_nonzero(activity.counts)), 1)
    for first in range(0, len(targets), _PIECE):
        run = slice(first, first + _PIECE)
        values = {name: column[run] for name, column in evidence.values.items()}
        pairs = Pairs(activity, evidence.sources[run], targets[run], values, usual)
        yield run, np.array([FEATURES[name].of(pairs) for name in names], np.float32)


def weighted_sum(features: dict[str, Floats], multipliers: dict[str, float], kind: str) -> Floats:
    """Of features of items, under the multipliers whose names start with `kind`."""
    return np.asarray(sum(multipliers.get(f"{kind}: {n}", 0.0) * v for n, v in features.items()))
