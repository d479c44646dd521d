"""From evidence and learned multipliers to a blend's edges."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from graphrec.core.edges import CHOSE, LEADS_TO, Edges
from graphrec.core.events import Mask
from graphrec.kernels.arrays import Floats, row_numbers
from graphrec.methods.blend.activity import Activity
from graphrec.methods.blend.evidence import Evidence
from graphrec.methods.blend.features import FEATURES, available, in_pieces, weighted_sum
from graphrec.rules.blend import BESTSELLERS, DEMAND
from graphrec.rules.blend_votes import SPANS
from graphrec.rules.blend_words import Reason

_MOST_IN_DEMAND, _MOST_BESTSELLERS = 10_000, 500


def multiplier_names(features: list[str]) -> list[str]:
    """Vote by vote, and within each feature by feature."""
    return [f"{vote}: {name}" for vote in SPANS for name in features]


def item_edges(activity: Activity, evidence: Evidence, learned: dict[str, float]) -> Edges:
    """An edge for every pair, in the order of the evidence."""
    names, size = available(evidence), len(evidence.sources)
    multipliers = np.array([learned.get(name, 0.0) for name in multiplier_names(names)], np.float32)
    multipliers = multipliers.reshape(len(SPANS), -1)
    by_reason = np.array([[FEATURES[name].reason == r for name in names] for r in Reason])
    by_reason = (by_reason * multipliers.sum(axis=0)).astype(np.float32)
    weights, reasons = np.empty((len(SPANS), size), np.float32), np.empty(size, np.int8)
    for run, features in in_pieces(activity, evidence):
        # Not a matrix product, whose rounding would depend on how the pairs are shared out.
        weights[:, run] = np.einsum("vf,fe->ve", multipliers, features)
        reasons[run] = np.abs(np.einsum("rf,fe->re", by_reason, features)).argmax(axis=0)
    if "next" in evidence.values:  # Where the order is plain, that is the more telling reason.
        before, after = evidence.values["before"], evidence.values["after"]
        reasons[(reasons == Reason.SAME_USERS) & (before > 2 * after + 2)] = Reason.NEXT
    weight, targets = weights.sum(axis=0), row_numbers(evidence.starts)
    if learned.get("orders"):
        weight = evidence.values.get("one order", 0 * weight)
        reasons[(weight > 0.01) & (reasons == Reason.SAME_USERS)] = Reason.SAME_ORDER
        if "alike" in evidence.values:
            new = (activity.counts[targets] == 0) | (activity.counts[evidence.sources] == 0)
            weight = weight + np.float32(0.03) * evidence.values["alike"] ** 2 * new
    properties = {"weight": weight, **dict(zip(SPANS, weights, strict=True)), "reason": reasons}
    return Edges(LEADS_TO, evidence.sources, targets, properties)


def loops(activity: Activity, learned: dict[str, float], chosen: Mask) -> Edges:
    """From an item to itself: how much likelier than others it is to be chosen again."""
    values = weighted_sum(activity.repeat_features(), learned, "again") - learned.get("again", 0.0)
    weight = (values * (activity.counts > 0) * chosen).astype(np.float32)
    items = np.flatnonzero(weight).astype(np.uint32)
    properties: dict[str, NDArray[Any]] = {
        "weight": weight[items],
        **{vote: np.zeros(len(items), np.float32) for vote in SPANS},
        "reason": np.full(len(items), Reason.AGAIN, np.int8),
    }
    return Edges(LEADS_TO, items, items, properties)


def demand(activity: Activity, learned: dict[str, float]) -> Floats:
    """How far each item's learned demand is above the median's, for the highest only."""
    values = weighted_sum(activity.demand_features(), learned, "demand")
    known = np.sort(values[activity.counts > 0])
    floor = known[max(len(known) // 2, len(known) - _MOST_IN_DEMAND - 1)] if len(known) else 0.0
    return np.maximum(values - floor, 0).round(9) * ((activity.counts > 0) & ~activity.disliked)


def demand_edges(activity: Activity, learned: dict[str, float]) -> Edges:
    """From one cluster to the items in demand, and from another to the bestsellers."""
    values = np.zeros((2, activity.size))
    sales = activity.bestsellers()
    best = np.argsort(-sales, kind="stable")[:_MOST_BESTSELLERS]
    values[DEMAND], values[BESTSELLERS, best] = demand(activity, learned), sales[best].round(9)
    clusters, items = np.nonzero(values)
    properties = {"value": values[clusters, items]}
    return Edges(CHOSE, clusters.astype(np.uint32), items.astype(np.uint32), properties)
