"""The accuracy of predicted ratings: python -m benchmarks.ratings [folds | methods | chance]..."""

import sys
from dataclasses import replace

import numpy as np

import graphrec
from benchmarks.common import DATA, heading, row
from graphrec.evaluation.splits import folds_of, given_fold

SURVEY = ["predictability", "trust", "user-knn", "item-knn", "cluster-smoothing"]
SPECS = [
    "rating-blend",
    "rating-blend:times=false",
    "baseline-knn",
    *SURVEY,
    "item-to-item",
    "bias",
]
FILES = {
    "ml-latest-small": "ml-latest-small/ratings.csv",
    "ml-1m": "ml-1m/ratings.csv",
    "filmtrust": "filmtrust/ratings.txt",
    "movietweetings": "movietweetings/ratings.dat",
    "bookcrossing": "bookcrossing/book_ratings.dat",
    "ciao": "ciao/ratings.csv",
}


def read(name):
    trust = {"trust": DATA / "filmtrust" / "trust.txt"} if name == "filmtrust" else {}
    return graphrec.read_ratings(DATA / FILES[name], **trust)


def official(number):
    parts = (DATA / "ml-100k" / f"u{number}.{part}" for part in ("base", "test"))
    return given_fold(*map(graphrec.read_ratings, parts))


def holdout(name):
    return next(folds_of(read(name), "holdout:0.2"))


def predicted(model, fold, times=True):
    """The test ratings, with each one's squared error and whether edges gave the prediction."""
    test = fold.test.to_frame().dropna(subset="rating").reset_index(drop=True)
    answers = model.predict(test if times else test[["user", "item"]])
    squared = (answers["prediction"] - test["rating"]) ** 2
    return test.assign(squared=squared, covered=answers["source"] == "model")


def rmse(rows):
    return rows["squared"].mean() ** 0.5


def errors(fold, specs):
    """rating-blend is fitted once: asked about now, years later, it has no recent rating to use."""
    found = {}
    for spec in specs:
        if spec != "rating-blend:times=false":
            model = graphrec.method(spec).fit(fold.train)
        found[spec] = rmse(predicted(model, fold, times=spec == "rating-blend"))
    return found


def table(columns):
    heading("RMSE", *columns)
    for spec in next(iter(columns.values())):
        row(f"`{spec}`", *(f"{found[spec]:.4f}" for found in columns.values()))


def folds():
    sets = {
        "ml-100k, official five folds": map(official, range(1, 6)),
        "ml-1m, five folds": folds_of(read("ml-1m"), "kfold:5"),
    }
    results = {name: [errors(fold, SPECS[:3]) for fold in five] for name, five in sets.items()}
    table(
        {
            name: {spec: np.mean([found[spec] for found in five]) for spec in SPECS[:3]}
            for name, five in results.items()
        }
    )


def methods():
    columns = {"ml-100k u1": errors(official(1), SPECS)}
    table(columns | {name: errors(holdout(name), SPECS) for name in FILES})


def chance():
    real = read("ml-latest-small")
    values = np.random.default_rng(0).permutation(real.seen.values)
    shuffled = replace(real, seen=real.seen._replace(values=values), events=None)
    heading("PREDICTS edges (contrarians)", "Real ratings", "Shuffled")
    for spec in (
        "predictability:transform=signed",
        "predictability:transform=signed,baseline=false",
    ):
        found = (graphrec.method(spec).fit(ratings).edges for ratings in (real, shuffled))
        row(f"`{spec}`", *(f"{len(edges):,} ({(edges['s'] < 0).sum():,})" for edges in found))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("folds", "methods", "chance"):
        {"folds": folds, "methods": methods, "chance": chance}[name]()
