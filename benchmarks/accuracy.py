"""Every method's defaults on every data set: python -m benchmarks.accuracy

With `targets`, only the default models on the standard benchmarks; with `tuned`, those again
after tuning on a split of their training data.
"""

import sys

import numpy as np
import pandas as pd

import graphrec
from benchmarks.common import DATA, heading, row
from graphrec.evaluation.splits import folds_of
from graphrec.methods import METHODS

HOLDOUT = {"split": "holdout:0.2"}
U1 = {"train": "ml-100k/u1.base", "test": "ml-100k/u1.test"}
TOPN = {"train": "ml-1m/topn/train.csv", "test": "ml-1m/topn/test.csv"}
GOWALLA = {"train": "gowalla/train.csv", "test": "gowalla/test.csv"}
SETS = {
    "ml-100k u1": U1 | {"items": "ml-100k/u.item"},
    "ml-latest-small": {
        "data": "ml-latest-small/ratings.csv",
        "items": "ml-latest-small/movies.csv",
    }
    | HOLDOUT,
    "ml-1m": {"data": "ml-1m/ratings.csv", "items": "ml-1m/movies.dat"} | HOLDOUT,
    "filmtrust": {"data": "filmtrust/ratings.txt", "trust": "filmtrust/trust.txt"} | HOLDOUT,
    "movietweetings": {"data": "movietweetings/ratings.dat", "items": "movietweetings/movies.dat"}
    | HOLDOUT,
    "bookcrossing": {"data": "bookcrossing/book_ratings.dat"} | HOLDOUT,
    "ciao": {"data": "ciao/ratings.csv"} | HOLDOUT,
    "lastfm": {"data": "lastfm/user_artists.dat", "trust": "lastfm/user_friends.dat"} | HOLDOUT,
    "ml-1m topn": TOPN,
    "gowalla": GOWALLA,
}


def evaluated(methods, files, **options):
    paths = {key: value if key == "split" else DATA / value for key, value in files.items()}
    return graphrec.evaluate(methods, **paths, **options).set_index("method")


def every_method():
    results = {}
    for name, files in SETS.items():
        implicit = name in ("lastfm", "ml-1m topn", "gowalla")
        unsuited = (
            {"predictability", "cluster-smoothing", "baseline-knn", "bias"} if implicit else set()
        )
        unsuited |= set() if "items" in files else {"content"}
        results[name] = evaluated([method for method in METHODS if method not in unsuited], files)
    for metric, title in (("rmse", "RMSE"), ("ndcg", "nDCG@10")):
        columns = pd.DataFrame({name: found[metric] for name, found in results.items()}).dropna(
            axis=1, how="all"
        )
        best = columns.min() if metric == "rmse" else columns.max()
        heading(title, *columns)
        for method, values in columns.reindex(list(METHODS)).iterrows():
            cells = (
                "" if np.isnan(v) else f"**{v:.3f}**" if v == best[c] else f"{v:.3f}"
                for c, v in values.items()
            )
            row(method, *cells)


def official_folds(spec):
    files = [{"train": f"ml-100k/u{n}.base", "test": f"ml-100k/u{n}.test"} for n in range(1, 6)]
    return np.mean([evaluated(spec, fold).loc[spec, "rmse"] for fold in files])


def targets(tuned):
    million = {"data": "ml-1m/ratings.csv"}
    first_fold = next(folds_of(graphrec.read_ratings(DATA / million["data"]), "kfold:5")).train
    jobs = [
        (
            "ml-100k, official five folds, RMSE",
            "baseline-knn",
            official_folds,
            DATA / U1["train"],
            {"split": "kfold:5", "trials": 60},
        ),
        (
            "ml-1m, five folds, RMSE",
            "baseline-knn",
            lambda s: evaluated(s, million).loc[s, "rmse"],
            first_fold,
            {"trials": 30},
        ),
        (
            "ml-1m topn, nDCG@10",
            "item-ridge",
            lambda s: evaluated(s, TOPN).loc[s, "ndcg"],
            DATA / TOPN["train"],
            {"trials": 50, "split": "holdout:0.2"},
        ),
        (
            "gowalla, Recall@20",
            "item-ridge",
            lambda s: evaluated(s, GOWALLA, n=20).loc[s, "recall"],
            DATA / GOWALLA["train"],
            {"metric": "recall", "n": 20},
        ),
    ]
    heading("Benchmark", "Result", "Method")
    for name, spec, measure, training, options in jobs:
        chosen = graphrec.tune(spec, training, seconds=60, **options).best if tuned else spec
        row(name, f"{measure(chosen):.4f}", f"`{chosen}`")


if __name__ == "__main__":
    if sys.argv[1:]:
        targets(tuned=sys.argv[1] == "tuned")
    else:
        every_method()
