"""Sparse ratings, and what longer paths add there: python -m benchmarks.density"""

from functools import cache

import numpy as np

import graphrec
from benchmarks.common import DATA, heading, row
from benchmarks.ratings import SURVEY, holdout, official, predicted, read, rmse
from graphrec.evaluation.metrics import Criteria, judge, margin
from graphrec.evaluation.splits import given_fold

SPECS = [
    "bias",
    *SURVEY,
    "baseline-knn",
    "rating-blend:times=false",
    "predictability:baseline=false",
    "predictability:keep=all,damping=0,hort_fraction=0.2",
]


def thinned(share):
    """A random share of u1.base, against all of u1.test."""
    train, test = official(1)
    kept = (
        graphrec.read_ratings(DATA / "ml-100k" / "u1.base")
        .to_frame()
        .sample(frac=share, random_state=0)
    )
    return given_fold(train if share == 1 else graphrec.read_ratings(kept), test)


def filmtrust_newcomers():
    """One rating is hidden from each user who has at most five."""
    ratings = read("filmtrust").to_frame()
    few = ratings[ratings.groupby("user")["item"].transform("size") <= 5]
    test = few.groupby("user").sample(1, random_state=0)
    train = graphrec.read_ratings(ratings.drop(test.index), trust=DATA / "filmtrust" / "trust.txt")
    return given_fold(train, graphrec.read_ratings(test))


SPARSE = {
    "all of u1.base": lambda: thinned(1),
    "a quarter": lambda: thinned(1 / 4),
    "a tenth": lambda: thinned(1 / 10),
    "a twentieth": lambda: thinned(1 / 20),
    "filmtrust newcomers": filmtrust_newcomers,
}


@cache
def fold_of(name):
    return SPARSE[name]() if name in SPARSE else holdout(name)


@cache
def tested(name, spec):
    """With how many training ratings each pair's user and item have."""
    train = fold_of(name).train
    rows = predicted(graphrec.method(spec).fit(train), fold_of(name), times=False)
    return rows.assign(
        of_user=train.user_counts[train.users.get_indexer(rows["user"])],
        of_item=train.item_counts[train.items.get_indexer(rows["item"])],
    )


def sparse_data():
    heading("Method", *SPARSE)
    for spec in SPECS:
        results = (tested(name, spec) for name in SPARSE)
        row(f"`{spec}`", *(f"{rmse(rows):.3f} ({rows['covered'].mean():.0%})" for rows in results))


def change(near, far):
    """In RMSE, with a 95% interval from resampling the users."""
    sums = near.assign(far=far["squared"], n=1).groupby("user")[["squared", "far", "n"]].sum()
    draws = np.random.default_rng(0).integers(len(sums), size=(1000, len(sums)))
    before, after, counts = sums.to_numpy()[draws].sum(axis=1).T
    low, high = np.percentile(np.sqrt(after / counts) - np.sqrt(before / counts), [2.5, 97.5])
    return f"{rmse(far) - rmse(near):+.4f} ({low:+.4f} to {high:+.4f})"


def at_depth_1(spec):
    return f"{spec}{',' if ':' in spec else ':'}max_depth=1"


def longer_paths():
    everything, both = "of_item >= 0", ("predictability", "trust")
    slices = [
        ("u1", "all of u1.base", everything, both),
        ("u1, users with up to 15 ratings", "all of u1.base", "of_user <= 15", both),
        ("u1, items with 1 to 10 ratings", "all of u1.base", "0 < of_item <= 10", both),
        ("A quarter of u1", "a quarter", everything, both),
        ("A tenth of u1", "a tenth", everything, both),
        ("ml-latest-small", "ml-latest-small", everything, both),
        (
            "ml-latest-small, items with 1 to 10 ratings",
            "ml-latest-small",
            "0 < of_item <= 10",
            both,
        ),
        ("filmtrust", "filmtrust", everything, ("trust:sources=stated",)),
        ("filmtrust newcomers", "filmtrust newcomers", everything, (*both, "trust:sources=stated")),
    ]
    heading("Test ratings", "Method", "Predicted by edges", "RMSE at depth 1", "Change in RMSE")
    for title, name, condition, specs in slices:
        for spec in specs:
            near, far = (tested(name, each).query(condition) for each in (at_depth_1(spec), spec))
            covered = f"{near['covered'].mean():.0%} to {far['covered'].mean():.0%}"
            row(title, f"`{spec}`", covered, f"{rmse(near):.4f}", change(near, far))


def longer_paths_in_lists():
    heading("Lists", "Method", "nDCG@10 at depth 1", "Change in nDCG@10")
    for name, specs in [
        ("a quarter", ("predictability", "trust")),
        ("a tenth", ("predictability", "trust")),
        ("a twentieth", ("predictability", "trust")),
        ("filmtrust", ("trust:sources=stated",)),
        ("filmtrust newcomers", ("predictability", "trust", "trust:sources=stated")),
    ]:
        for spec in specs:
            fold = fold_of(name)
            models = (graphrec.method(each).fit(fold.train) for each in (at_depth_1(spec), spec))
            near, far = (judge(model, fold, Criteria(), ratings=False).users for model in models)
            before, after = near["ndcg"].mean(), far["ndcg"].mean()
            gain = f"{after - before:+.4f} ± {margin('ndcg', far, near):.4f}"
            row(name.capitalize(), f"`{spec}`", f"{before:.4f}", gain)


if __name__ == "__main__":
    sparse_data()
    longer_paths()
    longer_paths_in_lists()
