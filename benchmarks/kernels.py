"""Fitting and scoring in memory, beside similaripy and Surprise: python -m benchmarks.kernels

Compilation is left out. Both sides start from their own indexed form of the ratings, except in
the rows that say DataFrame, and graphrec's is a fresh one with nothing cached on it.
"""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import similaripy
import surprise
from scipy import sparse
from surprise.model_selection import cross_validate

import graphrec
from benchmarks.common import DATA, VERSUS, heading, machine, row, side_by_side, spell_time, versus
from graphrec.data.synthetic import synthetic_ratings
from graphrec.methods import METHODS

COSINE = graphrec.method("item-knn:similarity=full-cosine,keep=100")


def items_by_users(frame):
    items, users = pd.factorize(frame["item"])[0], pd.factorize(frame["user"])[0]
    return sparse.csr_array((frame["rating"].to_numpy(np.float32), (items, users)))


def their_cosine(matrix, k=100):
    return similaripy.cosine(matrix, k=k, verbose=False, format_output="csr")


def cosine(name, frame, target=None, rounds=7):
    ratings = graphrec.read_ratings(frame)
    rows = ratings.seen
    matrix = sparse.csr_array((rows.values.astype(np.float32), rows.indices, rows.starts)).T.tocsr()
    # Ties at the cut fall differently, so compare weights. One of their 101 is the item itself.
    theirs, ours = (
        their_cosine(matrix, 101).data,
        COSINE.fit(ratings).edge_sets["SIMILAR_ITEM"].properties["weight"],
    )
    np.testing.assert_allclose(
        np.sort(theirs)[::-1][matrix.shape[0] :][: len(ours)], np.sort(ours)[::-1], atol=1e-4
    )
    times = side_by_side(
        lambda: their_cosine(matrix), lambda: COSINE.fit(replace(ratings)), rounds=rounds
    )
    versus(f"Item cosine, top 100, {name}", "similaripy", *times, target)


def trainset(frame):
    data = surprise.Dataset.load_from_df(frame[["user", "item", "rating"]], surprise.Reader())
    return data.build_full_trainset()


def fit_and_predict():
    train, test = (
        graphrec.read_ratings(DATA / "ml-100k" / name) for name in ("u1.base", "u1.test")
    )
    their_train, pairs = trainset(train.to_frame()), test.to_frame()
    their_test = list(pairs[["user", "item", "rating"]].itertuples(index=False))
    for name, user_based in (("user-knn", True), ("item-knn", False)):
        theirs = surprise.KNNWithMeans(
            sim_options={"name": "pearson", "user_based": user_based}, verbose=False
        )
        times = side_by_side(
            lambda theirs=theirs: theirs.fit(their_train).test(their_test),
            lambda name=name: graphrec.method(name).fit(replace(train)).predict(pairs),
            rounds=5,
        )
        versus(f"{name}, fit and predict, ml-100k u1", "Surprise KNNWithMeans", *times, 20)


def predictability(frame):
    ratings = graphrec.read_ratings(frame)
    theirs = surprise.KNNBasic(sim_options={"name": "pearson"}, verbose=False)
    their_train = trainset(frame)
    graphrec.Predictability().fit(frame.head(1000))
    times = side_by_side(
        lambda: theirs.fit(their_train),
        lambda: graphrec.Predictability().fit(replace(ratings)),
        rounds=1,
        warm_up=False,
    )
    versus("Predictability edges, ml-1m", "Surprise user Pearson", *times, 1)


def ridge_and_evaluation():
    frame = pd.read_csv(DATA / "gowalla" / "train.csv")
    ratings, matrix = graphrec.read_ratings(frame), items_by_users(frame.assign(rating=1))
    times = side_by_side(
        lambda: their_cosine(matrix), lambda: graphrec.ItemRidge().fit(replace(ratings)), rounds=3
    )
    versus("item-ridge, gowalla", "similaripy cosine", *times, 0.1)

    path = DATA / "ml-100k" / "u.data"
    theirs = surprise.KNNWithMeans(sim_options={"name": "pearson"}, verbose=False)
    times = side_by_side(
        lambda: cross_validate(
            theirs, surprise.Dataset.load_from_file(str(path), surprise.Reader("ml-100k"))
        ),
        lambda: graphrec.evaluate("user-knn", path),
        rounds=2,
    )
    versus("Five-fold evaluation of user-knn, ml-100k", "Surprise `cross_validate`", *times, 20)


def peak_megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak >> 20


def every_method():
    ratings = graphrec.read_ratings(
        DATA / "ml-1m" / "ratings.csv", items=DATA / "ml-1m" / "movies.dat"
    )
    heading("Fit on ml-1m", "Time", "Times item cosine", "Peak allocated")
    for name in METHODS:

        def fit(name=name):
            graphrec.method(name).fit(replace(ratings))

        cosine_time, own = side_by_side(lambda: COSINE.fit(replace(ratings)), fit, rounds=3)
        row(name, spell_time(own), f"{own / cosine_time:.1f}", f"{peak_megabytes(fit)} MB")


def main():
    machine()
    heading(*VERSUS)
    million = pd.read_csv(DATA / "ml-1m" / "ratings.csv")
    cosine("ml-1m", million, target=2, rounds=15)
    times = side_by_side(lambda: their_cosine(items_by_users(million)), lambda: COSINE.fit(million))
    versus("Item cosine, top 100, ml-1m from a DataFrame", "pandas and similaripy", *times)
    cosine("gowalla", pd.read_csv(DATA / "gowalla" / "train.csv"))
    cosine("ciao", pd.read_csv(DATA / "ciao" / "ratings.csv").query("rating > 0"))
    cosine("10 million synthetic", synthetic_ratings(10_000_000), rounds=3)
    fit_and_predict()
    predictability(million)
    ridge_and_evaluation()
    every_method()


if __name__ == "__main__":
    main()
