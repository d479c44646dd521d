"""On the official u1 split of ml-100k: the papers' formulas give known figures, and defaults are good."""

import numpy as np
import pandas as pd
import pytest

import graphrec
from graphrec.evaluation.evaluate import Criteria, differences, read_folds, run_trials
from graphrec.methods import METHODS
from graphrec.recommend.model import Model

pytestmark = pytest.mark.slow

LITERAL = "keep=all,k=all,min_overlap=1,shrink=0,damping=0"
SHIFT = "predictability:transform=shift,hort_fraction=0.2,hort_count=20,beta=1,max_depth=3"


@pytest.fixture(scope="module")
def u1(data):
    train = graphrec.read_ratings(data / "ml-100k" / "u1.base", items=data / "ml-100k" / "u.item")
    test = graphrec.read_ratings(data / "ml-100k" / "u1.test")

    def evaluate(specs, share=1):
        kept = train.only(np.random.default_rng(0).random(len(train)) < share)
        return graphrec.evaluate(specs, train=kept, test=test).set_index("method")

    return evaluate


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
    assert u1(spec).loc[spec, ["rmse", "mae"]].tolist() == pytest.approx([rmse, mae], abs=2e-4)


def test_the_yardsticks(u1):
    assert u1([]).loc["popular", ["rmse", "ndcg"]].tolist() == pytest.approx(
        [1.063, 0.245], abs=1e-3
    )


@pytest.mark.parametrize(
    ("name", "rmse"),
    [
        ("user-knn", 0.950),
        ("item-knn", 0.965),
        ("predictability", 0.950),
        ("trust", 0.949),
        ("cluster-smoothing", 0.958),
    ],
)
def test_defaults(u1, name, rmse):
    result = u1(name).loc[name]
    assert result["rmse"] <= rmse and result["ndcg"] >= 0.30


@pytest.mark.parametrize("share", [1, 0.1])
def test_every_default_beats_the_users_mean(u1, share):
    results = u1(list(METHODS), share)
    assert results["rmse"].max() == pytest.approx(results.loc["popular", "rmse"])
    assert results.loc["trust", "coverage"] >= 0.8


def test_the_blend_is_no_worse_than_item_ridge_within_the_noise(data):
    folder = data / "ml-100k"
    folds = read_folds(
        None, folder / "u1.base", folder / "u1.test", None, 0, {"items": folder / "u.item"}
    )
    fitters = {name: graphrec.method(name).fit for name in ("blend", "item-ridge")}
    blend = differences(run_trials(fitters, folds, Criteria(10, None, False), False))["blend"]
    assert -blend["ndcg_diff"] <= blend["ndcg_diff_ci"], blend


def test_the_blend_knows_what_comes_next(data):
    log = graphrec.read_ratings(data / "ml-100k" / "u.data")
    found = graphrec.evaluate(["blend:horizon=1", "item-ridge"], log, split="last:1", relevant=1)
    assert found["ndcg"][0] > 1.4 * found["ndcg"][1]


def test_todays_ratings_change_a_list_without_erasing_the_rest(data):
    folder = data / "ml-latest-small"
    rows = pd.read_csv(folder / "ratings.csv")
    model = graphrec.Blend().fit(rows, items=folder / "movies.csv")
    assert sum(map(len, model.edge_sets.values())) < 540_000
    films = [79132, 109487, 134130, 122882, 164179]  # Science fiction, after 232 older films.
    today = {"userId": 1, "movieId": films, "rating": 5, "timestamp": 1_600_000_000}
    longer = graphrec.read_ratings(
        pd.concat([rows, pd.DataFrame(today)]), items=folder / "movies.csv"
    )
    live = Model(model.method, model.scoring, model.scale, longer, list(model.edge_sets.values()))
    before, after = (set(each.recommend("1")["item"]) for each in (model, live))
    assert 4 <= len(before & after) <= 8
