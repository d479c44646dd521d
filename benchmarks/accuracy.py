"""The lists of every method, or of some, on every data set: python -m benchmarks.accuracy [METHOD]..."""

import sys

import numpy as np
import pandas as pd

import graphrec
from benchmarks.common import DATA, heading, row
from graphrec.methods import METHODS

NEED_RATINGS = {"predictability", "cluster-smoothing", "baseline-knn", "rating-blend", "bias"}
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


def every_method(wanted):
    results = {}
    for name, files in SETS.items():
        implicit = name in ("lastfm", "ml-1m topn", "gowalla")
        unsuited = NEED_RATINGS if implicit else set()
        unsuited = unsuited | ({"history"} if "items" in files else {"history", "content"})
        results[name] = evaluated([method for method in wanted if method not in unsuited], files)
    columns = pd.DataFrame({name: found["ndcg"] for name, found in results.items()})
    heading("nDCG@10", *columns)
    for method, values in columns.reindex(
        [name for name in METHODS if name in columns.index]
    ).iterrows():
        cells = (
            "" if np.isnan(v) else f"**{v:.3f}**" if v == columns[c].max() else f"{v:.3f}"
            for c, v in values.items()
        )
        row(method, *cells)


if __name__ == "__main__":
    every_method(sys.argv[1:] or list(METHODS))
