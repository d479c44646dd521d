"""Splits, metrics, compare and tune."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import graphrec
from graphrec import DataError, UsageError, sample
from graphrec.core.synthetic import synthetic_ratings
from graphrec.evaluation.findings import Findings
from graphrec.evaluation.metrics import Criteria, judge, margin, summary
from graphrec.evaluation.splits import folds_of, given_fold
from graphrec.methods import METHODS
from tests.chromium import chromium_page
from tests.conftest import only_embedded
from tests.tables import table


@pytest.fixture(scope="module")
def frame():
    rows = synthetic_ratings(9000)
    return rows.assign(timestamp=np.random.default_rng(0).permutation(len(rows)))


def pairs(ratings):
    return set(ratings.pairs.tolist())


@pytest.mark.parametrize("split", ["kfold:3", "holdout:0.25", "given:5", "time:0.3", "until:4000"])
def test_a_split_is_a_seeded_partition_of_merged_ratings(frame, split):
    ratings = graphrec.read_ratings(pd.concat([frame, frame]))
    folds, again = (list(folds_of(ratings, split, seed=1)) for _ in range(2))
    for fold, same in zip(folds, again, strict=True):
        assert not pairs(fold.train) & pairs(fold.test)
        assert len(fold.train) + len(fold.test) == len(frame)
        assert pairs(fold.test) == pairs(same.test)
    train, test = folds[0]
    if split == "kfold:3":
        assert set().union(*(pairs(fold.test) for fold in folds)) == pairs(ratings)
    elif split == "holdout:0.25":
        assert abs(test.user_counts - ratings.user_counts / 4).max() <= 0.5
    elif split == "given:5":
        assert set(train.user_counts[test.user_counts > 0]) == {5}
    else:
        assert train.times.max() < test.times.min()


def test_a_cut_in_time_counts_cold_users():
    log = table("u1: a=1, b=2, c=3, d=4; u2: a=5, b=4, c=5, d=1").assign(
        timestamp=[1, 2, 3, 4, 10, 11, 12, 13]
    )
    assert set(graphrec.evaluate([], log, split="until:4")["cold_users"]) == {1}


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"split": "kfold:1"}, UsageError, "kfold:5"),
        ({"split": "random"}, UsageError, "holdout:0.2"),
        ({"split": "time"}, DataError, "needs a time"),
        ({"split": "given:500"}, DataError, "nothing to test"),
        ({"relevant": 6}, DataError, "--relevant"),
        ({"train": sample.RATINGS}, UsageError, "--train and --test"),
    ],
)
def test_mistakes(options, error, message):
    with pytest.raises(error, match=message):
        graphrec.evaluate("user-knn", sample.RATINGS, **options)


def test_the_test_part_never_reaches_the_model():
    train, test = table("u1: a=2, b=3; u2: a=3"), table("u1: a=2, c=100; u2: b=100")
    fold = given_fold(graphrec.read_ratings(train), graphrec.read_ratings(test))
    assert (len(fold.targets()), fold.train.scale.high) == (2, 3)
    results = graphrec.evaluate([], train=train, test=test).set_index("method")
    assert results.loc["popular", "mae"] == (97.5 + 97) / 2


def test_metrics_match_scikit_learn(frame):
    fold = next(folds_of(graphrec.read_ratings(frame), "holdout:0.1"))
    model, test = graphrec.ItemKNN().fit(fold.train), fold.test.to_frame()
    size = len(fold.train.items)
    predicted = model.predict(test)
    ours, whole = (summary(judge(model, fold, Criteria(n, 4)).users) for n in (10, size))
    assert ours["rmse"] == pytest.approx(
        metrics.root_mean_squared_error(test.rating, predicted.prediction)
    )
    assert ours["mae"] == pytest.approx(
        metrics.mean_absolute_error(test.rating, predicted.prediction)
    )
    assert ours["coverage"] == pytest.approx(predicted.source.eq("model").mean())

    liked = test[test.rating >= 4]
    truth = pd.crosstab(liked.user, liked.item).reindex(columns=fold.train.items, fill_value=0)
    ranks = model.recommend(truth.index, size).pivot(index="user", columns="item", values="rank")
    ranks = ranks.reindex(index=truth.index, columns=truth.columns).fillna(size + 1)
    listed = ranks <= 10
    assert ours["ndcg"] == pytest.approx(metrics.ndcg_score(truth, -ranks, k=10))
    assert ours["precision"] == pytest.approx(
        metrics.precision_score(truth, listed, average="samples")
    )
    assert ours["recall"] == pytest.approx(metrics.recall_score(truth, listed, average="samples"))
    assert ours["hit_rate"] == pytest.approx((truth * listed).any(axis=1).mean())
    assert ours["mrr"] == pytest.approx((truth * listed / ranks).max(axis=1).mean())
    assert whole["map"] == pytest.approx(
        metrics.average_precision_score(truth, -ranks, average="samples")
    )
    outcome, shares = (
        judge(model, fold, Criteria(10, 4)),
        fold.train.item_counts / len(fold.train.users),
    )
    assert outcome.catalogue == pytest.approx(listed.any().sum() / np.count_nonzero(shares))
    assert outcome.novelty == pytest.approx(
        np.average(-np.log2(shares.clip(1e-9)), weights=listed.sum())
    )


def test_all_unseen_items_are_ranked():
    """One relevant item among 100 unseen, and no signal: precision at 5 is 1 in 100."""
    items = np.random.default_rng(0).random((8000, 102)).argsort(axis=1)[:, :3]
    log = pd.DataFrame({"user": np.arange(24000) // 3, "item": items.ravel()})
    results = graphrec.evaluate("item-knn", log, split="holdout:0.33", n=5)
    assert results["precision"].tolist() == pytest.approx([0.01, 0.01], abs=0.002)


def test_intervals_match_a_bootstrap_over_users():
    fold = next(folds_of(graphrec.read_ratings(synthetic_ratings(40_000)), "holdout:0.2"))
    ours, theirs = (
        judge(graphrec.ItemKNN(keep=keep).fit(fold.train), fold, Criteria()).users
        for keep in (20, 30)
    )
    draws, others = (
        pd.DataFrame(
            summary(users.sample(frac=1, replace=True, random_state=n)) for n in range(300)
        )
        for users in (ours, theirs)
    )
    for metric in ("rmse", "ndcg"):
        assert margin(metric, ours) == pytest.approx(1.96 * draws[metric].std(), rel=0.15)
        paired = 1.96 * (draws - others)[metric].std()
        assert margin(metric, ours, theirs) == pytest.approx(paired, rel=0.15)


def test_evaluate_shows_the_yardsticks_and_needs_no_database(cli, tmp_path):
    arguments = ["evaluate", "user-knn", "--data", sample.RATINGS, "--split", "kfold:2"]
    rows = json.loads(cli(*arguments, "--format", "json").stdout)
    assert [row["method"] for row in rows] == ["user-knn", "popular", "bias"]
    assert "rmse" in cli(*arguments).stdout and "rmse" not in cli(*arguments, "--implicit").stdout
    assert list(tmp_path.iterdir()) == []


@only_embedded
def test_compare_gives_paired_differences_and_a_report_that_explains_itself(graph, cli, tmp_path):
    graph.load(sample.RATINGS, items=sample.FILMS)
    result = cli("compare", "--split", "kfold:2", "--format", "json", "--report", "report.html")
    results = pd.DataFrame(json.loads(result.stdout)).set_index("method")
    assert {*METHODS, "user-knn:similarity=msd"} - {"history"} <= set(results.index)
    assert "user-knn:similarity=pearson" not in results.index
    lists, ratings = result.stderr.splitlines()[-2:]
    assert results.ndcg.idxmax() in lists and results.rmse.idxmin() in ratings
    assert results.ndcg_diff.tolist() == pytest.approx(results.ndcg - results.ndcg.max())
    assert results.rmse_diff.tolist() == pytest.approx(results.rmse - results.rmse.min())

    with chromium_page(tmp_path.as_uri()) as page:
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator("svg").count() == 2 and page.locator("tbody tr").count() == len(results)
        assert lists in page.locator("li").first.inner_text()
        defined = set(page.locator("dt").all_inner_texts())
        assert {"popular", "bias", *page.locator("th").all_inner_texts()[1:]} == defined
        assert page.refused == []


def test_a_winner_beats_every_other_method_beyond_the_noise():
    def findings(margins):
        rows = {"method": ["a", "b", "c"], "ndcg": [0.3, 0.29, 0.1], "ndcg_diff": [0, -0.01, -0.2]}
        results = pd.DataFrame(rows).assign(ndcg_diff_ci=margins)
        blanks = dict.fromkeys(["rmse", "rmse_diff", "rmse_diff_ci"], np.nan)
        return Findings(results.assign(**blanks), "", "", 10, {}, {}, ())

    assert findings([0, 0.005, 0.1]).advice() == ["Best for lists: graphrec build a"]
    assert findings([0, 0.005, 0.3]).leaders == {"lists": ["a", "c"]}
    assert findings([0, 0.02, 0.1]).winners == findings([np.nan] * 3).winners == {}


def test_compare_leaves_out_what_implicit_data_cannot_use():
    comparison = graphrec.compare(sample.RATINGS, implicit=True, split="holdout:0.3")
    assert list(comparison.leaders) == ["lists"]
    assert not {"predictability", "bias", "content", "item-knn:similarity=cosine"} & set(
        comparison.results.method
    )


def test_tune_is_seeded_keeps_what_is_stated_and_reuses_edges(frame):
    first, second = (
        graphrec.tune("user-knn:keep=20", frame, metric="rmse", trials=12, seed=3) for _ in range(2)
    )
    pd.testing.assert_frame_equal(first.trials, second.trials)
    assert graphrec.method(first.best).keep == 20 and len(first.trials) == 12
    assert first.trials.rmse.min() < first.trials.rmse[0]
    for row in first.trials[
        first.trials.reused_edges | (first.trials.method == first.best)
    ].itertuples():
        afresh = graphrec.evaluate(row.method, frame, split="holdout:0.1", seed=3)
        assert afresh.rmse[0] == pytest.approx(row.rmse)
    assert first.trials.reused_edges.any()


@only_embedded
@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"popular", "history"}))
def test_what_tune_prints_can_be_built(graph, cli, name):
    graph.load(sample.RATINGS, items=sample.FILMS)
    cli("build", cli("tune", name, "--trials", 4, "--split", "holdout:0.3").stdout.strip())


def test_tune_stops_at_its_budget(frame):
    assert len(graphrec.tune("item-ridge", frame, seconds=0).trials) == 1
