"""Fitting methods on one part of the ratings and judging them on another."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np
import pandas as pd

from graphrec import progress
from graphrec.core.ratings import Ratings
from graphrec.errors import UsageError
from graphrec.evaluation.metrics import Outcome, judge, summary
from graphrec.evaluation.splits import Fold, folds_of, given_fold
from graphrec.io.reading import ReadOptions, read_ratings
from graphrec.io.table import Source
from graphrec.methods import Method, method
from graphrec.scoring.answers import check_length


@dataclass
class Trial:
    """One method's outcomes, a fold each."""

    outcomes: list[Outcome] = field(default_factory=list)
    fit_seconds: float = 0.0

    @property
    def users(self) -> pd.DataFrame:
        return pd.concat([outcome.users for outcome in self.outcomes], ignore_index=True)

    def row(self) -> dict[str, Any]:
        users, folds = self.users, len(self.outcomes)
        return summary(users) | {
            "catalogue": np.mean([outcome.catalogue for outcome in self.outcomes]),
            "novelty": np.mean([outcome.novelty for outcome in self.outcomes]),
            "cold_users": round((users["history"] == 0).sum() / folds),
            "fit_seconds": self.fit_seconds / folds,
            "score_seconds": sum(outcome.seconds for outcome in self.outcomes) / folds,
        }


def evaluate(
    methods: str | Method | Sequence[str | Method],
    data: Source | Ratings | None = None,
    *,
    train: Source | Ratings | None = None,
    test: Source | Ratings | None = None,
    split: str | None = None,
    n: int = 10,
    relevant: float | None = None,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """One row of metrics for each method, and for the yardsticks `popular` and `bias`.

    Args:
        data: Ratings to split. Or give `train` and `test`.
        split: "kfold:5" (the default); "holdout:0.2" of each user's ratings; "given:10", all but
            that many of the ratings of a fifth of the users; "time:0.2", the latest fifth of all
            ratings; or "until:2020-01-31", all after that date or number.
        n: The length of the lists judged.
        relevant: The least rating that counts as a hit. By default the top quarter of the scale.
        options: Those of `read_ratings`.
    """
    specs = [methods] if isinstance(methods, str | Method) else methods
    named = {str(spec): method(spec) for spec in specs}
    trials = run_trials(named, read_folds(data, train, test, split, seed, options), n, relevant)
    return pd.DataFrame([{"method": name} | trial.row() for name, trial in trials.items()])


def read_folds(
    data: Source | Ratings | None,
    train: Source | Ratings | None,
    test: Source | Ratings | None,
    split: str | None,
    seed: int,
    options: ReadOptions,
) -> Iterator[Fold]:
    if data is not None and train is None and test is None:
        return folds_of(read_ratings(data, **options), split or "kfold:5", seed)
    if data is not None or train is None or test is None or split:
        raise UsageError("Give --data with a --split, or else both --train and --test.")
    for_test = options | {"items": None, "users": None, "trust": None}
    return iter([given_fold(read_ratings(train, **options), read_ratings(test, **for_test))])


def run_trials(
    methods: dict[str, Method], folds: Iterable[Fold], n: int, relevant: float | None
) -> dict[str, Trial]:
    """Judge the methods, and after them the yardsticks that suit the data."""
    n, trials = check_length(n), dict[str, Trial]()
    for number, fold in enumerate(folds, 1):
        yardsticks = ["popular"] if fold.train.scale.implicit else ["popular", "bias"]
        entrants = {name: chosen.for_data(fold.train) for name, chosen in methods.items()}
        entrants |= {name: method(name) for name in yardsticks}
        with progress.task(f"Evaluating fold {number}", len(entrants)) as done, progress.silenced():
            for name, chosen in entrants.items():
                trial, start = trials.setdefault(name, Trial()), time.perf_counter()
                model = chosen.fit(fold.train)
                trial.fit_seconds += time.perf_counter() - start
                trial.outcomes.append(judge(model, fold, n, relevant))
                done(1)
    return trials
