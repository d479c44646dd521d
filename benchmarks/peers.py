"""Edges and lists in memory, beside other libraries, with the answers checked to agree.

Compilation is left out. Each side starts from its own indexed form of the ratings, and graphrec's
has nothing cached on it. LensKit takes part where it is installed, which needs Python 3.12.
"""

import os
import warnings
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import similaripy
import surprise
from implicit.nearest_neighbours import CosineRecommender
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn
from surprise.model_selection import cross_validate

import graphrec
from benchmarks.common import (
    DATA,
    VERSUS,
    heading,
    peak_megabytes,
    row,
    side_by_side,
    spell_time,
    versus,
)
from benchmarks.datasets import frame_of

KEEP = 100
COSINE_JOBS = [
    ("ml-1m", "item"),
    ("ml-1m", "user"),
    ("gowalla", "item"),
    ("ciao", "item"),
    ("10M synthetic", "item"),
    ("dense", "item"),
    ("dense", "user"),
]


def cosine_method(side):
    """With no biases, which the peers do not fit either."""
    return graphrec.method(f"{side}-knn:similarity=full-cosine,keep={KEEP},baseline=false")


def matrix_of(ratings, side):
    """A row for each node compared."""
    rows = ratings.by_user
    parts = (
        rows.values.astype(np.float32),
        rows.indices.astype(np.int32),
        rows.starts.astype(np.int32),
    )
    matrix = sparse.csr_matrix(parts, (len(ratings.users), len(ratings.items)))
    return matrix if side == "user" else matrix.T.tocsr()


def cosine_peers(matrix):
    """Each returns a row of weights per node, among which it counts the node itself."""
    by_feature, threads = matrix.T.tocsr().astype(float), os.cpu_count()

    def with_implicit():
        model = CosineRecommender(K=KEEP + 1)
        model.fit(by_feature, show_progress=False)
        return model.similarity

    def with_sparse_dot_topn():
        lengths = np.sqrt(np.add.reduceat(matrix.data**2, matrix.indptr[:-1]))
        unit = matrix.copy()
        unit.data /= np.repeat(lengths, np.diff(matrix.indptr))
        return sp_matmul_topn(unit, unit.T.tocsr(), top_n=KEEP + 1, n_threads=threads)

    return {
        "similaripy": lambda: similaripy.cosine(
            matrix, k=KEEP + 1, verbose=False, format_output="csr"
        ),
        "implicit": with_implicit,
        "sparse_dot_topn": with_sparse_dot_topn,
    }


def lenskit_cosine(matrix):
    """It can only centre ratings or ignore them, so it is timed on the same entries, all 1."""
    from lenskit.data import from_interactions_df
    from lenskit.knn import ItemKNNScorer

    entries = matrix.tocoo()
    data = from_interactions_df(pd.DataFrame({"user_id": entries.col, "item_id": entries.row}))

    def train():
        scorer = ItemKNNScorer(feedback="implicit", save_nbrs=KEEP)
        scorer.train(data)
        return scorer.sim_matrix.values.to_numpy()

    return train


def assert_same_weights(theirs, ours):
    """Ties at the cut fall differently in each library, so the weights are compared in order."""
    assert len(theirs) == len(ours)
    np.testing.assert_allclose(np.sort(theirs), np.sort(ours), atol=1e-4)


def cosine_edges(jobs=COSINE_JOBS):
    names = ["similaripy", "implicit", "sparse_dot_topn", *["LensKit"] * bool(find_spec("lenskit"))]
    heading("Top-100 cosine", *names, "graphrec", "Ratio to the fastest")
    for data, side in jobs:
        ratings, method = graphrec.read_ratings(frame_of(data)), cosine_method(side)
        matrix, ours = matrix_of(ratings, side), method.fit(ratings).edges["weight"]
        peers = cosine_peers(matrix)
        for peer in peers.values():
            weights = peer().data
            assert_same_weights(np.sort(weights[weights > 0])[: -matrix.shape[0]], ours)
        if "LensKit" in names:
            peers["LensKit"] = lenskit_cosine(matrix)
            binary = method.fit(replace(ratings, kind="interactions"))
            assert_same_weights(peers["LensKit"](), binary.edges["weight"])
        sides = [
            *peers.values(),
            lambda method=method, ratings=ratings: method.fit(replace(ratings)),
        ]
        large = len(ratings) > 5e6
        times = side_by_side(*sides, rounds=2 if large else 7, warm_up=False)
        cells = (
            f"{spell_time(t)}, {peak_megabytes(job, 1 if large else 3)} MB"
            for t, job in zip(times, sides, strict=True)
        )
        ratio = min(times[:-1]) / times[-1]
        row(f"{data} {side}s", *cells, f"{ratio:.2f}x")


def trainset(ratings):
    frame = ratings.to_frame()[["user", "item", "rating"]]
    return surprise.Dataset.load_from_df(frame, surprise.Reader()).build_full_trainset()


def co_rated():
    """Surprise has no adjusted cosine. Its cosine of ratings less their users' means is that."""
    ratings = graphrec.read_ratings(frame_of("ml-1m"))
    centred = ratings.seen.values - np.repeat(ratings.user_means, ratings.user_counts)
    adjusted = replace(ratings, seen=ratings.seen._replace(values=centred + 1e-12))
    for name, their_name, data in (
        ("pearson", "pearson", trainset(ratings)),
        ("adjusted-cosine", "cosine", trainset(adjusted)),
        ("msd", "msd", trainset(ratings)),
    ):
        theirs = surprise.KNNBasic(
            sim_options={"name": their_name, "user_based": False}, verbose=False
        )
        method = graphrec.ItemKNN(
            similarity=name, keep=KEEP, shrink=0, min_overlap=5, baseline=False
        )
        edges, own = method.fit(ratings).edges[::97], cosine_method("item")
        (their_time,) = side_by_side(lambda t=theirs, d=data: t.fit(d), rounds=1, warm_up=False)
        if name != "pearson":  # It centres on the co-rated mean, and graphrec on the overall one.
            ends = (edges[end].map(data.to_inner_iid) for end in ("source", "target"))
            np.testing.assert_allclose(theirs.sim[*ends], edges["weight"], atol=1e-6)
        ours, cosine = side_by_side(
            lambda m=method: m.fit(replace(ratings)), lambda m=own: m.fit(replace(ratings))
        )
        versus(
            f"{name}, ml-1m items ({ours / cosine:.1f} times our cosine)",
            "Surprise",
            their_time,
            ours,
        )


def lists_for_everyone():
    for data in ("ml-1m", "gowalla", "10M synthetic"):
        ratings = replace(graphrec.read_ratings(frame_of(data)), kind="interactions")
        matrix = matrix_of(ratings, "user").astype(float)
        theirs, users = CosineRecommender(K=KEEP + 1), np.arange(matrix.shape[0])
        theirs.fit(matrix, show_progress=False)
        method = graphrec.ItemKNN(similarity="full-cosine", keep=KEEP, keep_by="source")
        model = method.fit(ratings)
        scores = model.recommend().query("rank == 1")["score"]
        # Ties at the cut give the two slightly different edges.
        assert (
            np.isclose(theirs.recommend(users, matrix, N=10)[1][:, 0], scores, rtol=0.05).mean()
            > 0.95
        )
        times = side_by_side(
            lambda t=theirs, u=users, m=matrix: t.recommend(u, m, N=10),
            lambda m=method, fitted=model: m.rescored(fitted).recommend(),
            rounds=3,
            warm_up=False,
        )
        versus(f"Top 10 for every user, {data}", "implicit", *times)


def predictions():
    train, test = (
        graphrec.read_ratings(DATA / "ml-100k" / name) for name in ("u1.base", "u1.test")
    )
    their_train, pairs = trainset(train), test.to_frame()
    their_test = list(pairs[["user", "item", "rating"]].itertuples(index=False))
    for name, user_based in (("user-knn", True), ("item-knn", False)):
        options = {"name": "pearson", "user_based": user_based}
        theirs = surprise.KNNWithMeans(sim_options=options, verbose=False)
        times = side_by_side(
            lambda theirs=theirs: theirs.fit(their_train).test(their_test),
            lambda name=name: graphrec.method(name).fit(replace(train)).predict(pairs),
            rounds=3,
        )
        versus(f"{name}, fit and predict, ml-100k", "Surprise KNNWithMeans", *times)
    path, reader = DATA / "ml-100k" / "u.data", surprise.Reader("ml-100k")
    theirs = surprise.KNNWithMeans(sim_options={"name": "pearson"}, verbose=False)
    graphrec.evaluate("user-knn", path)
    times = side_by_side(
        lambda: cross_validate(theirs, surprise.Dataset.load_from_file(str(path), reader)),
        lambda: graphrec.evaluate("user-knn", path),
        rounds=1,
        warm_up=False,
    )
    versus("Five-fold evaluation of user-knn, ml-100k", "Surprise `cross_validate`", *times)


def main():
    warnings.filterwarnings("ignore", module="implicit|lenskit|torch")
    cosine_edges()
    heading(*VERSUS)
    co_rated()
    lists_for_everyone()
    predictions()
