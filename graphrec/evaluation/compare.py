"""Every suitable method on one data set."""

import os
from itertools import chain
from typing import Unpack

import numpy as np
import pandas as pd

from graphrec.core.ratings import Ratings
from graphrec.errors import DataError
from graphrec.evaluation.evaluate import YARDSTICKS, Fitter, Trial, differences, run_trials
from graphrec.evaluation.findings import ACTIVITY, METRIC_FOR, Findings
from graphrec.evaluation.metrics import Criteria, margin, summary
from graphrec.evaluation.splits import Fold, folds_of, later_split
from graphrec.io.reading import ReadOptions, read_ratings
from graphrec.io.table import Source
from graphrec.kernels.arrays import Integers
from graphrec.kernels.similarities import SIMILARITIES
from graphrec.methods import METHODS, Method, method

# Up to this many ratings, five folds are quick and narrow the intervals much.
_SMALL = 200_000
# From this share of repeats among the test pairs, leaving them out deserves a note.
_MANY_REPEATS = 0.1


class Comparison(Findings):
    """What `compare` returns. `results` has a row per method, the best list first.

    Beside the columns of `evaluate`, `ndcg_diff` and `rmse_diff` are the differences from the best
    method on the same users. A column ending in `_ci` is half of a 95% confidence interval, and
    `_light`, `_medium` and `_heavy` are for each third of the users by activity.
    """

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page with plots."""
        from graphrec.evaluation.report import write_report

        write_report(self, path)


def suitable_methods(ratings: Ratings) -> dict[str, Method]:
    """Every method's defaults, and each other similarity, that can work on such data."""
    specs = [
        *(name for name in METHODS if name not in YARDSTICKS),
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
    include_seen: bool = False,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> Comparison:
    """Evaluate every method and similarity that suits the data.

    Args:
        data: The ratings or events to split.
        split: As for `evaluate`. By default the latest fifth, if the data has times. Otherwise five
            folds, or one hold-out if it is large.
        n, relevant, include_seen, seed, options: As for `evaluate`.

    Example:
        >>> comparison = graphrec.compare("ratings.csv", split="holdout:0.3")
        >>> comparison.results["ndcg_diff"][0].item()
        0.0
        >>> list(comparison.leaders)
        ['lists', 'ratings']
    """
    ratings, criteria = read_ratings(data, **options), Criteria(n, relevant, include_seen)
    random_split = "kfold:5" if len(ratings) <= _SMALL else "holdout:0.2"
    split = split or later_split(ratings, 0.2) or random_split
    first = next(folds := folds_of(ratings, split, seed))
    fitters: dict[str, Fitter] = {
        name: each.fit for name, each in suitable_methods(first.train).items()
    }
    trials = run_trials(fitters, chain([first], folds), criteria)
    users = next(iter(trials.values())).users
    thirds = np.searchsorted(users["history"].quantile([1 / 3, 2 / 3]), users["history"])
    ranges = users["history"].groupby(thirds).agg(["min", "max"])
    return Comparison(
        _results(trials, thirds),
        ratings.describe(),
        split,
        n,
        {ACTIVITY[third]: f"{low} to {high}" for third, low, high in ranges.itertuples()},
        {name: meaning for name, meaning in YARDSTICKS.items() if name in trials},
        _notes(split, users, first, include_seen),
    )


def _results(trials: dict[str, Trial], thirds: Integers) -> pd.DataFrame:
    rows = differences(trials)
    for name, trial in trials.items():
        users, rows[name] = trial.users, trial.row() | rows[name]
        for metric in METRIC_FOR.values():
            rows[name][f"{metric}_ci"] = margin(metric, users)
            for third, label in enumerate(ACTIVITY):
                rows[name][f"{metric}_{label}"] = summary(users[thirds == third])[metric]
    results = pd.DataFrame([{"method": name} | row for name, row in rows.items()])
    return results.sort_values("ndcg", ascending=False, kind="stable", ignore_index=True)


def _notes(split: str, users: pd.DataFrame, fold: Fold, include_seen: bool) -> tuple[str, ...]:
    judged = users.dropna(subset="ndcg")["user"].nunique()
    notes = [f"The split is {split}, and the lists of {judged:,} users were judged."]
    new, every = (len(fold.targets(seen).by_user.values) for seen in (False, True))
    if not include_seen and (repeats := 1 - new / every) >= _MANY_REPEATS:
        notes.append(
            f"{repeats:.0%} of the held-out items were ones that their user had already. "
            "They were left out: --include-seen counts them."
        )
    return tuple(notes)
