"""Outside libraries, where they compute the same thing."""

import numpy as np
import pandas as pd
import pytest
import similaripy
import surprise
from scipy import sparse

import graphrec

SIZE = 60


@pytest.fixture(scope="module")
def frame():
    """Continuous ratings, so that no tie falls differently."""
    random = np.random.default_rng(0)
    user, item = np.nonzero(random.random((SIZE, SIZE)) < 0.4)
    return pd.DataFrame({"user": user, "item": item, "rating": random.uniform(1, 5, len(user))})


def matrix_of(edges):
    pairs = edges["target"].astype(int), edges["source"].astype(int)
    return sparse.coo_array((edges["weight"], pairs), (SIZE, SIZE)).toarray()


@pytest.mark.parametrize("similarity", ["cosine", "msd"])
@pytest.mark.parametrize(
    ("spec", "algorithm", "user_based"),
    [
        ("user-knn:", surprise.KNNWithMeans, True),
        ("user-knn:center=false,", surprise.KNNBasic, True),
        ("item-knn:", surprise.KNNBasic, False),
    ],
)
def test_predictions_match_surprise(frame, similarity, spec, algorithm, user_based):
    options = {"name": similarity, "user_based": user_based, "min_support": 3}
    theirs = algorithm(k=7, sim_options=options, verbose=False)
    train = surprise.Dataset.load_from_df(frame, surprise.Reader()).build_full_trainset()
    expected = theirs.fit(train).test(train.build_anti_testset())
    method = graphrec.method(
        f"{spec}similarity={similarity},keep=all,k=7,min_overlap=3,shrink=0,damping=0"
    )
    ours = method.fit(graphrec.read_ratings(frame, scale=(1, 5))).predict(
        [(e.uid, e.iid) for e in expected]
    )
    np.testing.assert_allclose(ours["prediction"], [e.est for e in expected], atol=1e-9)
    assert ours["support"].tolist() == [e.details["actual_k"] for e in expected]


@pytest.mark.parametrize("side", ["user", "item"])
@pytest.mark.parametrize("keep", [5, SIZE])
def test_cosine_edges_match_similaripy(frame, side, keep):
    rows = sparse.csr_array((frame["rating"], (frame["user"], frame["item"])))
    rows = rows if side == "user" else rows.T.tocsr()
    diagonal = sparse.identity(SIZE, format="csr")
    theirs = similaripy.cosine(
        rows, k=keep, filter_cols=diagonal, verbose=False, format_output="csr"
    )
    ours = graphrec.method(f"{side}-knn:similarity=full-cosine,keep={keep}").fit(frame).edges
    np.testing.assert_allclose(matrix_of(ours), theirs.toarray(), atol=1e-5)


def test_jaccard_edges_match_similaripy(frame):
    rows = sparse.csr_array((np.ones(len(frame)), (frame["item"], frame["user"])))
    theirs = similaripy.jaccard(rows, k=SIZE, verbose=False, format_output="csr").toarray()
    np.fill_diagonal(theirs, 0)
    ours = graphrec.ItemKNN(similarity="jaccard", keep="all").fit(frame[["user", "item"]]).edges
    np.testing.assert_allclose(matrix_of(ours), theirs, atol=1e-5)


def test_rp3beta_edges_match_similaripy(frame):
    rows = sparse.csr_array((np.ones(len(frame)), (frame["item"], frame["user"])))
    theirs = similaripy.rp3beta(
        rows, alpha=0.8, beta=0.6, k=SIZE, verbose=False, format_output="csr"
    ).toarray()
    np.fill_diagonal(theirs, 0)
    ours = graphrec.RP3beta(alpha=0.8, beta=0.6, keep="all").fit(frame).edges
    np.testing.assert_allclose(matrix_of(ours).T, theirs, atol=1e-6)


def test_biases_match_surprise(frame):
    train = surprise.Dataset.load_from_df(frame, surprise.Reader()).build_full_trainset()
    expected = surprise.BaselineOnly(verbose=False).fit(train).test(train.build_anti_testset())
    ours = (
        graphrec.Bias(item_ridge=10, user_ridge=15)
        .fit(frame)
        .predict([(e.uid, e.iid) for e in expected])
    )
    np.testing.assert_allclose(ours["prediction"], [e.est for e in expected], atol=1e-9)
