"""How well a model did on a test part, user by user and in all."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd

from graphrec.errors import DataError
from graphrec.evaluation.splits import Fold
from graphrec.kernels.arrays import Floats, Indices, row_numbers
from graphrec.methods.model import Model

LIST_METRICS = ("ndcg", "recall", "precision", "map", "hit_rate")
_Z_95 = 1.96


@dataclass(frozen=True)
class Outcome:
    """One model on one fold. `users` has a row per user: sums of errors, and their list's metrics."""

    users: pd.DataFrame
    catalogue: float
    novelty: float
    seconds: float


def least_relevant(fold: Fold, relevant: float | None) -> float:
    """By default the top quarter of the scale: 4 and 5 of five stars. Any interaction is relevant."""
    scale = fold.train.scale
    if relevant is not None:
        return relevant
    return -np.inf if scale.implicit else scale.low + 0.75 * (scale.high - scale.low)


def judge(
    model: Model,
    fold: Fold,
    n: int,
    relevant: float | None,
    lists: bool = True,
    ratings: bool = True,
) -> Outcome:
    """Predict every test rating, and rank all unseen items for each user with a relevant one."""
    start, test, size = time.perf_counter(), fold.test.seen, len(fold.train.users)
    users = row_numbers(test.starts)
    columns = {
        "user": np.arange(size),
        "history": fold.train.user_counts,
        "tested": np.diff(test.starts),
    }
    if ratings and not model.scale.implicit:
        predictions, _, sources = model.predict_numbered(
            users.astype(np.int64), test.indices.astype(np.int64)
        )
        misses = predictions - test.values
        sums = {"squared": misses**2, "absolute": np.abs(misses), "covered": sources == 0}
        columns |= {name: np.bincount(users, values, size) for name, values in sums.items()}
    catalogue = novelty = np.nan
    if lists:
        liked = test.values >= least_relevant(fold, relevant)
        if not liked.any():
            raise DataError(
                "No test rating is high enough to count as a hit. Give a lower --relevant."
            )
        metrics, listed = _list_metrics(
            model, fold.test.pairs[liked], np.bincount(users[liked], minlength=size), n
        )
        columns |= metrics
        counts = fold.train.item_counts
        catalogue = np.count_nonzero(np.bincount(listed)) / np.count_nonzero(counts)
        shares = np.maximum(counts[listed], 1) / np.count_nonzero(fold.train.user_counts)
        novelty = float(-np.log2(shares).mean()) if len(listed) else np.nan
    frame = pd.DataFrame(columns)
    return Outcome(frame[frame["tested"] > 0], catalogue, novelty, time.perf_counter() - start)


def _list_metrics(
    model: Model,
    liked_pairs: np.typing.NDArray[np.int64],
    liked_counts: np.typing.NDArray[np.int64],
    n: int,
) -> tuple[dict[str, Floats], Indices]:
    """Each user's metrics, NaN if nothing is relevant to them; and every item that was listed."""
    asked = np.flatnonzero(liked_counts)
    top, _ = model.recommend_numbered(asked, n)
    filled = np.arange(top.items.shape[1]) < top.sizes[:, None]
    pairs = asked[:, None] << 32 | top.items
    hits = filled & (liked_pairs.take(np.searchsorted(liked_pairs, pairs), mode="clip") == pairs)
    ranks, wanted, found = np.arange(1, hits.shape[1] + 1), liked_counts[asked], hits.sum(1)
    discounts = 1 / np.log2(ranks + 1)
    values = {
        "ndcg": (hits * discounts).sum(1)
        / np.cumsum(discounts)[np.minimum(wanted, len(ranks)) - 1],
        "recall": found / wanted,
        "precision": found / n,
        "map": (hits * hits.cumsum(1) / ranks).sum(1) / np.minimum(wanted, n),
        "hit_rate": found > 0,
    }
    metrics = {name: np.full(len(liked_counts), np.nan) for name in values}
    for name, column in metrics.items():
        column[asked] = values[name]
    return metrics, top.items[filled]


def summary(users: pd.DataFrame) -> dict[str, float]:
    """Errors are means over ratings, and list metrics means over users."""
    totals = {"rmse": np.nan, "mae": np.nan, "coverage": np.nan}
    if "squared" in users and (count := users["tested"].sum()):
        squared, absolute, covered = (
            users[name].sum() / count for name in ("squared", "absolute", "covered")
        )
        totals = {"rmse": np.sqrt(squared), "mae": absolute, "coverage": covered}
    return totals | {name: users[name].mean() if name in users else np.nan for name in LIST_METRICS}


def margins(users: pd.DataFrame) -> dict[str, float]:
    """Half the 95% confidence intervals of RMSE and nDCG, with users as the independent units."""
    overall = summary(users)
    rmse = np.nan
    if "squared" in users:
        excess = (
            (users["squared"] - overall["rmse"] ** 2 * users["tested"]).groupby(users["user"]).sum()
        )
        rmse = np.sqrt((excess**2).sum()) / users["tested"].sum() / (2 * overall["rmse"] or 1)
    spread = (users["ndcg"] - overall["ndcg"]).groupby(users["user"]).sum()
    return {
        "rmse": _Z_95 * rmse,
        "ndcg": _Z_95 * np.sqrt((spread**2).sum()) / users["ndcg"].count(),
    }
