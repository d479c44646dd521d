"""On the official u1 split of ml-100k: the papers' formulas give known figures, and defaults are good."""

import pytest

import graphrec
from benchmarks.accuracy import NO_EDGES, errors, ndcg, split

LITERAL = "keep=all,k=all,min_overlap=1,shrink=0,damping=0"
SHIFT = "predictability:transform=shift,hort_fraction=0.2,hort_count=20,beta=1,max_depth=3"


@pytest.fixture(scope="module")
def u1(data):
    return split(data / "ml-100k" / "u1.base", data / "ml-100k" / "u1.test")


@pytest.mark.parametrize(
    ("spec", "rmse", "mae"),
    [
        (f"user-knn:similarity=pearson,{LITERAL}", 0.9569, 0.7496),
        (f"user-knn:similarity=cosine,{LITERAL}", 0.9729, 0.7656),
        (f"user-knn:similarity=constrained-pearson,{LITERAL}", 0.9624, 0.7567),
        (f"user-knn:similarity=msd,{LITERAL}", 0.9678, 0.7613),
        (f"item-knn:similarity=cosine,{LITERAL}", 1.0649, 0.8519),
        (f"item-knn:similarity=pearson,{LITERAL}", 1.0420, 0.8335),
        (f"item-knn:similarity=adjusted-cosine,{LITERAL}", 0.9844, 0.7776),
        (f"item-knn:similarity=conditional,{LITERAL}", 1.0296, 0.8228),
        (f"{SHIFT},{LITERAL}", 0.9530, 0.7378),
        (f"{SHIFT},keep=100,shrink=25,damping=0", 0.9585, 0.7407),
    ],
)
def test_literal_methods_match_a_dense_implementation(u1, spec, rmse, mae):
    assert errors(graphrec.method(spec).fit(u1[0]), u1[1])[:2] == pytest.approx(
        (rmse, mae), abs=2e-4
    )


def test_the_yardsticks(u1):
    model = graphrec.method(NO_EDGES).fit(u1[0])
    assert (errors(model, u1[1])[0], ndcg(model, u1[1])) == pytest.approx((1.063, 0.245), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "rmse"), [("user-knn", 0.950), ("item-knn", 0.965), ("predictability", 0.950)]
)
def test_defaults(u1, name, rmse):
    model = graphrec.method(name).fit(u1[0])
    assert errors(model, u1[1])[0] <= rmse
    assert ndcg(model, u1[1]) >= 0.30
