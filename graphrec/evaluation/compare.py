"""Every suitable method on one data set."""

import os
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd

from graphrec.core.ratings import Ratings
from graphrec.errors import DataError
from graphrec.evaluation.evaluate import run_trials
from graphrec.evaluation.metrics import margins, summary
from graphrec.evaluation.splits import folds_of
from graphrec.io.reading import ReadOptions, read_ratings
from graphrec.io.table import Source
from graphrec.kernels.similarities import SIMILARITIES
from graphrec.methods import METHODS, Method, method

ACTIVITY = ("light", "medium", "heavy")
# Up to this many ratings, five folds are quick and narrow the intervals much.
_SMALL = 200_000


@dataclass(frozen=True)
class Comparison:
    """`results` has a row per method, best list first. `ndcg_ci` and `rmse_ci` are the half-widths
    of 95% intervals, and `ndcg_light` and the like are for each third of the users by activity."""

    results: pd.DataFrame
    data: str
    split: str
    n: int
    activity: dict[str, str]  # Each third's range of training ratings.

    @property
    def winners(self) -> dict[str, str]:
        """The best method for "lists" and, on explicit data, for "ratings"."""
        results = self.results.set_index("method")
        best = {"lists": str(results["ndcg"].idxmax())}
        return best | (
            {"ratings": str(results["rmse"].idxmin())} if results["rmse"].notna().any() else {}
        )

    def advice(self) -> list[str]:
        return [
            f"Best for {purpose}: graphrec build {spec}" for purpose, spec in self.winners.items()
        ]

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page with plots."""
        from graphrec.evaluation.report import write_report

        write_report(self, path)


def suitable_methods(ratings: Ratings) -> dict[str, Method]:
    """Every method's defaults, and each other similarity, that can work on such data."""
    specs = [
        *METHODS,
        *(
            f"{name}:similarity={kind}"
            for name in ("user-knn", "item-knn")
            for kind in SIMILARITIES
        ),
    ]
    suitable: dict[str, Method] = {}
    for spec in [*specs, "predictability:transform=signed"]:
        try:
            chosen = method(spec).for_data(ratings)
        except DataError:
            continue
        # Over co-rated items alone, all interactions look the same.
        blind = (
            ratings.scale.implicit
            and chosen.parameters().get("similarity") in ("cosine", "msd")
            and ":" in spec
        )
        if not blind and all(chosen != other.for_data(ratings) for other in suitable.values()):
            suitable[spec] = method(spec)
    return suitable


def compare(
    data: Source | Ratings,
    *,
    split: str | None = None,
    n: int = 10,
    relevant: float | None = None,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> Comparison:
    """Evaluate all that suits the data. By default in five folds, or one hold-out if it is large."""
    ratings = read_ratings(data, **options)
    split = split or ("kfold:5" if len(ratings) <= _SMALL else "holdout:0.2")
    trials = run_trials(suitable_methods(ratings), folds_of(ratings, split, seed), n, relevant)
    histories = next(iter(trials.values())).users["history"]
    thirds = np.searchsorted(histories.quantile([1 / 3, 2 / 3]), histories)
    rows = []
    for name, trial in trials.items():
        users = trial.users
        row = (
            {"method": name}
            | trial.row()
            | {f"{key}_ci": value for key, value in margins(users).items()}
        )
        for third, label in enumerate(ACTIVITY):
            part = summary(users[thirds == third])
            row |= {f"{key}_{label}": part[key] for key in ("ndcg", "rmse")}
        rows.append(row)
    ranges = histories.groupby(thirds).agg(["min", "max"])
    activity = {ACTIVITY[third]: f"{low} to {high}" for third, low, high in ranges.itertuples()}
    results = pd.DataFrame(rows).sort_values(
        "ndcg", ascending=False, kind="stable", ignore_index=True
    )
    return Comparison(results, ratings.describe(), split, n, activity)
