"""Fitting methods on one part of the ratings and judging them on another."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np
import pandas as pd

from graphrec import progress
from graphrec.core.ratings import Ratings
from graphrec.core.times import is_clock_time
from graphrec.errors import UsageError
from graphrec.evaluation.findings import METRIC_FOR
from graphrec.evaluation.metrics import Criteria, Outcome, judge, margin, summary
from graphrec.evaluation.sessions import judge_sessions
from graphrec.evaluation.splits import Fold, fold_since_build, folds_of, given_fold
from graphrec.io.reading import ReadOptions, read_ratings
from graphrec.io.table import Source
from graphrec.methods import Method, method

if TYPE_CHECKING:
    from graphrec.graph import Graph
    from graphrec.recommend.model import Model

Fitter = Callable[[Ratings], "Model"]

YARDSTICKS = {
    "popular": "The most popular items of all time, for everyone alike",
    "popular:half_life=7d": "Recent bestsellers: an event counts half as much after each week",
    "history": "The user's own items",
    "bias": "The overall mean rating, plus the user's and the item's usual difference from it",
}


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
    methods: str | Method | Sequence[str | Method] = (),
    data: "Source | Ratings | Graph | None" = None,
    *,
    models: str | Sequence[str] = (),
    train: Source | Ratings | None = None,
    test: Source | Ratings | None = None,
    split: str | None = None,
    n: int = 10,
    relevant: float | None = None,
    include_seen: bool = False,
    sessions: bool = False,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """One row of metrics for each method, and for the yardsticks that suit the data.

    Args:
        methods: Methods, or their names with any parameters.
        data: Ratings or events to split. Or give `train` and `test`.
        models: Models stored in `data`, which is then a Graph. They and any `methods` are tested
            on the events after the newest one's build, with the paired differences of `compare`.
        split: "kfold:5" (the default); "holdout:0.2" of each user's ratings or orders; "given:10",
            all but that many, for a fifth of the users; "last:1", each user's latest event or
            order; "time:0.2", the latest fifth of the log; or "until:2020-01-31", all after that
            date or number.
        n: The length of the lists judged.
        relevant: The least rating that counts as a hit. By default the top quarter of the scale.
        include_seen: Let lists hold items that the user had already, and count those as hits.
        sessions: Ask with every prefix of each test session as a basket, which must predict the
            session's next event. Items in the basket may be listed again.
        seed: Seeds a random split.
        options: Those of `read_ratings`.

    Example:
        >>> results = graphrec.evaluate("user-knn", "ratings.csv", split="holdout:0.2")
        >>> results["method"].tolist()
        ['user-knn', 'popular', 'bias']
    """
    specs = [methods] if isinstance(methods, str | Method) else methods
    fitters: dict[str, Fitter] = {str(spec): method(spec).fit for spec in specs}
    if not models:
        folds = read_folds(cast("Source | Ratings | None", data), train, test, split, seed, options)
    elif not hasattr(data, "backtest") or any(
        value is not None and value is not False
        for value in (train, test, split, *options.values())
    ):
        raise UsageError("Stored models are tested on their own graph. Give no data or split.")
    else:
        stored = cast("Graph", data).backtest(*[models] if isinstance(models, str) else models)
        fitters = {f"model {name}": fitter for name, fitter in stored.models.items()} | fitters
        folds = iter([fold_since_build(stored.ratings, stored.cutoff)])
    trials = run_trials(fitters, folds, Criteria(n, relevant, include_seen or sessions), sessions)
    extra = differences(trials) if models else {}
    return pd.DataFrame(
        [{"method": name} | trial.row() | extra.get(name, {}) for name, trial in trials.items()]
    )


def differences(trials: dict[str, Trial]) -> dict[str, dict[str, float]]:
    """Each method's nDCG and RMSE less the best one's, with half the 95% interval of that."""
    users = {name: trial.users for name, trial in trials.items()}
    rows: dict[str, dict[str, float]] = {name: {} for name in trials}
    for metric in METRIC_FOR.values():
        scores = {name: summary(users[name])[metric] for name in trials}
        best = (min if metric == "rmse" else max)(scores, key=scores.__getitem__)
        for name, row in rows.items():
            row[f"{metric}_diff"] = scores[name] - scores[best]
            row[f"{metric}_diff_ci"] = margin(metric, users[name], users[best])
    return rows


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
    known = read_ratings(train, **options)
    for_test = options | {"items": None, "users": None, "trust": None, "goal": None}
    return iter([given_fold(known, read_ratings(test, default_goal=known.goal, **for_test))])


def run_trials(
    fitters: dict[str, Fitter], folds: Iterable[Fold], criteria: Criteria, sessions: bool = False
) -> dict[str, Trial]:
    """Judge the methods, and after them the yardsticks that suit the data."""
    trials = dict[str, Trial]()
    for number, fold in enumerate(folds, 1):
        if number == 1:
            fitters = fitters | {
                name: method(name).fit for name in _yardsticks(fold.train, criteria)
            }
        with progress.task(f"Evaluating fold {number}", len(fitters)) as done, progress.silenced():
            for name, fit in fitters.items():
                trial, start = trials.setdefault(name, Trial()), time.perf_counter()
                model = fit(fold.train)
                trial.fit_seconds += time.perf_counter() - start
                trial.outcomes.append(
                    (judge_sessions if sessions else judge)(model, fold, criteria)
                )
                done(1)
    return trials


def _yardsticks(train: Ratings, criteria: Criteria) -> list[str]:
    suits = {
        "popular:half_life=7d": train.times is not None and is_clock_time(train.times).all(),
        # Otherwise every item of the user's own is seen, and cannot be listed.
        "history": criteria.include_seen or not train.own_events.is_goal(train.goal).all(),
        "bias": not train.scale.implicit,
    }
    return [name for name in YARDSTICKS if suits.get(name, True)]
