"""A seeded search for a method's parameters."""

import math
import time
from dataclasses import dataclass
from typing import Any, Unpack

import pandas as pd

from graphrec import progress
from graphrec.core.ratings import Ratings
from graphrec.core.scoring import spec_of, spell
from graphrec.errors import DataError, UsageError, choices_hint, missing_extra
from graphrec.evaluation.metrics import LIST_METRICS, Criteria, judge, summary
from graphrec.evaluation.spaces import Space, scoring_only, search_space
from graphrec.evaluation.splits import Fold, folds_of, later_split
from graphrec.io.reading import ReadOptions, read_ratings
from graphrec.io.table import Source
from graphrec.methods import Method, parse_method
from graphrec.recommend.model import Model
from graphrec.recommend.predictions import check_can_predict

_ERRORS = ("rmse", "mae")


@dataclass(frozen=True)
class Tuning:
    """`best` can be passed to `build`. `trials` has a row per trial, the first for the defaults."""

    best: str
    metric: str
    trials: pd.DataFrame
    split: str

    def __str__(self) -> str:
        return self.best


class _Validator:
    """Judges settings on the folds, keeping the best models so far so as to reuse their edges."""

    def __init__(self, folds: list[Fold], metric: str, criteria: Criteria) -> None:
        self.folds, self.metric, self.criteria = folds, metric, criteria
        self.best_loss, self.best_recipe = math.inf, dict[str, Any]()
        self.best_models: list[Model] = []

    def score(self, method: Method) -> tuple[float, bool]:
        """The metric, and whether edges were reused."""
        recipe = {
            key: value
            for key, value in method.parameters().items()
            if key not in scoring_only(method)
        }
        reused, predicting = (
            recipe == self.best_recipe and bool(self.best_models),
            self.metric in _ERRORS,
        )
        if reused:
            models = [method.rescored(model) for model in self.best_models]
        else:
            models = [method.fit(fold.train) for fold in self.folds]
        outcomes = (
            judge(model, fold, self.criteria, lists=not predicting, ratings=predicting)
            for model, fold in zip(models, self.folds, strict=True)
        )
        value = summary(pd.concat(outcome.users for outcome in outcomes))[self.metric]
        if (loss := value if predicting else -value) < self.best_loss:
            self.best_loss, self.best_recipe, self.best_models = loss, recipe, models
        return value, reused


def tune(
    method: str,
    data: Source | Ratings,
    *,
    metric: str | None = None,
    seconds: float = 60,
    trials: int = 1000,
    split: str | None = None,
    n: int = 10,
    relevant: float | None = None,
    include_seen: bool = False,
    seed: int = 0,
    **options: Unpack[ReadOptions],
) -> Tuning:
    """Search a method's parameters on a validation split of `data`.

    Args:
        method: Its name. Any parameters stated with it stay fixed.
        data: The training data.
        metric: By default rmse for methods made for predictions, and else ndcg.
        seconds, trials: No trial starts after either.
        split: As for `evaluate`. By default lists are judged on the latest tenth, if the data has
            times, and everything else on "holdout:0.1".
        seed: One seed gives one split and one sequence of trials.
        n, relevant, include_seen, options: As for `evaluate`.

    Example:
        >>> graphrec.tune("user-knn:keep=5", "ratings.csv", trials=3).best[:15]
        'user-knn:keep=5'
    """
    try:
        import optuna
    except ImportError:
        raise missing_extra("Tuning", "tune") from None
    deadline = time.monotonic() + seconds
    kind, stated = parse_method(method)
    ratings, start = read_ratings(data, **options), kind.from_parameters(stated)
    metric = metric or ("rmse" if kind.purpose == "ratings" else "ndcg")
    if metric not in (*_ERRORS, *LIST_METRICS):
        raise UsageError(
            f"There is no metric '{metric}'. {choices_hint(metric, (*_ERRORS, *LIST_METRICS))}"
        )
    if metric in _ERRORS:
        check_can_predict(ratings.scale)
    later = None if split or metric in _ERRORS else later_split(ratings, 0.1)
    split = split or later or "holdout:0.1"
    folds = list(folds_of(ratings, split, seed))
    train = folds[0].train
    space = {
        k: v for k, v in search_space(start, train, metric in _ERRORS).items() if k not in stated
    }
    if not space:
        raise UsageError(f"{method} leaves nothing to tune.")
    if "baseline" in kind.declared() and "damping" in space:  # Stating damping would switch it off.
        stated = stated | {"baseline": spell(start.for_data(train).parameters()["baseline"])}
    validator = _Validator(folds, metric, Criteria(n, relevant, include_seen))

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        direction="minimize" if metric in _ERRORS else "maximize",
        sampler=optuna.samplers.TPESampler(seed=seed),
    )
    with progress.task("Tuning", math.ceil(seconds)) as advance, progress.silenced():
        rows = [(method, *validator.score(start))]
        # The search proper starts from the values nearest to the defaults.
        study.enqueue_trial(_nearest(space, start.for_data(train).parameters()))
        shown = 0
        while len(rows) < trials and (left := deadline - time.monotonic()) > 0:
            trial = study.ask()
            chosen = stated | {key: _suggest(trial, key, values) for key, values in space.items()}
            try:
                rows.append(
                    (spec_of(kind.name, chosen), *validator.score(kind.from_parameters(chosen)))
                )
                study.tell(trial, rows[-1][1])
            except (UsageError, DataError):  # It does not go with what was stated.
                study.tell(trial, state=optuna.trial.TrialState.PRUNED)
                continue
            if trial.number % 2 and scoring_only(start) & space.keys():
                study.enqueue_trial(
                    {k: v for k, v in study.best_params.items() if k not in scoring_only(start)}
                )
            advance(int(seconds - left) - shown)
            shown = int(seconds - left)
    optuna.logging.set_verbosity(verbosity)
    frame = pd.DataFrame(rows, columns=["method", metric, "reused_edges"])
    best = frame[metric].argmin() if metric in _ERRORS else frame[metric].argmax()
    return Tuning(rows[int(best)][0], metric, frame, split)


def _is_ordered(values: Any) -> bool:
    return not isinstance(values[0], str | bool)


def _suggest(trial: Any, key: str, values: Any) -> Any:
    if _is_ordered(values):
        return values[trial.suggest_int(key, 0, len(values) - 1)]
    return trial.suggest_categorical(key, values)


def _nearest(space: Space, defaults: dict[str, Any]) -> dict[str, Any]:
    def size(value: Any) -> float:
        return 1e9 if value == "all" else float(value)

    return {
        key: min(
            range(len(values)), key=[abs(size(v) - size(defaults[key])) for v in values].__getitem__
        )
        if _is_ordered(values)
        else defaults[key]
        for key, values in space.items()
        if _is_ordered(values) or defaults[key] in values
    }
