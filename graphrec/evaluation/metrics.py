"""How well a model did on a test part, user by user and in all."""

import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from graphrec.core.events import among
from graphrec.core.ratings import Ratings
from graphrec.errors import DataError
from graphrec.evaluation.splits import Fold
from graphrec.kernels.arrays import Floats, Indices, Integers, row_numbers
from graphrec.kernels.ranking import TopLists
from graphrec.recommend.fallbacks import check_length
from graphrec.recommend.model import Model

LIST_METRICS = ("ndcg", "recall", "precision", "map", "mrr", "hit_rate")


@dataclass(frozen=True)
class Criteria:
    """What counts as a hit. The fields are the options of `evaluate`."""

    n: int = 10
    relevant: float | None = None
    include_seen: bool = False

    def __post_init__(self) -> None:
        check_length(self.n)

    def least_relevant(self, train: Ratings) -> float:
        """By default the top quarter of the scale, or any interaction."""
        scale = train.scale
        if self.relevant is not None:
            return self.relevant
        return -np.inf if scale.implicit else scale.low + 0.75 * (scale.high - scale.low)


@dataclass(frozen=True)
class Outcome:
    """One model on one fold. `users` has a row per user: sums of errors, and their list's metrics."""

    users: pd.DataFrame
    catalogue: float
    novelty: float
    seconds: float


def judge(
    model: Model, fold: Fold, criteria: Criteria, lists: bool = True, ratings: bool = True
) -> Outcome:
    """Predict every test rating, and rank all candidates for each user with a relevant one."""
    start, size = time.perf_counter(), len(fold.train.users)
    test = fold.targets(criteria.include_seen)
    if not len(test.by_user.values):
        raise DataError(
            "There is nothing to test on: the test part holds only guests' events, or items that "
            "their users had already. Give --include-seen, or another split."
        )
    columns = {
        "user": np.arange(size),
        "history": fold.train.user_counts,
        "tested": np.diff(test.seen.starts),
    }
    if ratings and not model.scale.implicit:
        columns |= _error_sums(model, test)
    catalogue = novelty = np.nan
    if lists:
        liked = test.pairs[test.seen.values >= criteria.least_relevant(fold.train)]
        if not len(liked):
            raise DataError(
                "No test rating is high enough to count as a hit. Give a lower --relevant."
            )
        asked = np.unique(liked >> 32)
        lister = model.filtered(include_seen=True) if criteria.include_seen else model
        top, _ = lister.recommend_numbered(asked, criteria.n)
        metrics, listed = list_metrics(top, asked, liked, criteria.n)
        for name, values in metrics.items():
            columns[name] = np.full(size, np.nan)
            columns[name][asked] = values
        catalogue, novelty = catalogue_and_novelty(listed, fold.train)
    frame = pd.DataFrame(columns)
    return Outcome(frame[frame["tested"] > 0], catalogue, novelty, time.perf_counter() - start)


def _error_sums(model: Model, test: Ratings) -> dict[str, Floats]:
    """Each user's totals over their test ratings. An item marked as unrated has no error."""
    rated = ~np.isnan(test.seen.values)
    users, items = row_numbers(test.seen.starts)[rated], test.seen.indices[rated]
    times = None if test.times is None else test.times[rated]
    pairs = users.astype(np.int64), items.astype(np.int64)
    predictions, _, sources = model.predict_numbered(*pairs, times)
    misses = predictions - test.seen.values[rated]
    sums = {
        "predicted": np.ones(len(users)),
        "squared": misses**2,
        "absolute": np.abs(misses),
        "covered": sources == 0,
    }
    size = len(test.users)
    return {name: np.bincount(users, values, size).astype(float) for name, values in sums.items()}


def list_metrics(
    top: TopLists, asked: Integers, relevant: Integers, n: int
) -> tuple[dict[str, Floats], Indices]:
    """The metrics of each list, and every item that was listed.

    `asked` numbers the lists' users. `relevant` holds their distinct pairs, as in `Ratings.pairs`.
    """
    filled = np.arange(top.items.shape[1]) < top.sizes[:, None]
    pairs = asked[:, None] << 32 | top.items
    hits = filled & among(pairs.ravel(), relevant).reshape(pairs.shape)
    wanted, found = np.bincount(relevant >> 32)[asked], hits.sum(1)
    ranks = np.arange(1, hits.shape[1] + 1)
    discounts = 1 / np.log2(ranks + 1)
    ideal = np.cumsum(discounts)[np.minimum(wanted, len(ranks)) - 1]
    metrics = {
        "ndcg": (hits * discounts).sum(1) / ideal,
        "recall": found / wanted,
        "precision": found / n,
        "map": (hits * hits.cumsum(1) / ranks).sum(1) / np.minimum(wanted, n),
        "mrr": (hits / ranks).max(1),
        "hit_rate": (found > 0).astype(float),
    }
    return metrics, top.items[filled]


def catalogue_and_novelty(listed: Indices, train: Ratings) -> tuple[float, float]:
    """The share of the training items that were listed, and the mean rarity of those listed."""
    counts = train.item_counts
    catalogue = np.count_nonzero(counts[np.unique(listed)]) / np.count_nonzero(counts)
    shares = np.maximum(counts[listed], 1) / np.count_nonzero(train.user_counts)
    return float(catalogue), float(-np.log2(shares).mean()) if len(listed) else np.nan


def summary(users: pd.DataFrame) -> dict[str, float]:
    """Errors are means over ratings, and list metrics means over users."""
    totals = {"rmse": np.nan, "mae": np.nan, "coverage": np.nan}
    if "squared" in users and (count := users["predicted"].sum()):
        squared, absolute, covered = (
            users[name].sum() / count for name in ("squared", "absolute", "covered")
        )
        totals = {"rmse": np.sqrt(squared), "mae": absolute, "coverage": covered}
    return totals | {name: users[name].mean() if name in users else np.nan for name in LIST_METRICS}


def margin(metric: str, users: pd.DataFrame, other: pd.DataFrame | None = None) -> float:
    """Half the 95% confidence interval of "ndcg" or "rmse", with users as the independent units.

    With `other`, it is that of the difference between two methods on the same users.
    """
    parts = _influences(metric, users)
    if other is not None:
        parts = parts - _influences(metric, other)
    if (count := len(parts)) < 2:
        return np.nan
    return float(stdtrit(count - 1, 0.975) * np.sqrt((parts**2).sum() * count / (count - 1)))


def _influences(metric: str, users: pd.DataFrame) -> pd.Series:
    """How far each user moves the metric, to first order."""
    overall = summary(users)[metric]
    if np.isnan(overall):
        return pd.Series(dtype=float)
    if metric == "rmse":
        excess = users["squared"] - overall**2 * users["predicted"]
        parts = excess / users["predicted"].sum() / (2 * overall or 1)
    else:
        parts = (users[metric].dropna() - overall) / users[metric].count()
    return pd.Series(parts.groupby(users["user"]).sum())
