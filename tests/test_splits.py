"""Splits of logs: nothing of the test part may reach the model."""

import numpy as np
import pandas as pd
import pytest

import graphrec
from graphrec import DataError, Ratings
from graphrec.evaluation import sessions
from graphrec.evaluation.compare import suitable_methods
from graphrec.evaluation.splits import folds_of, given_fold, later_split
from tests.conftest import only_embedded

DAY, START = 86_400, 1_700_006_400  # 2023-11-15, midnight
TIMINGS = ["fit_seconds", "score_seconds"]


def log_of(text):
    """Rows of user, item, time and perhaps order, event and count. A dash is a missing cell."""
    names = ["user", "item", "time", "order", "event", "count"]
    cells = [dict(zip(names, row.split(), strict=False)) for row in text.split(";")]
    rows = pd.DataFrame(cells, columns=names).replace("-", None)
    return read(rows.assign(count=rows["count"].astype(float).fillna(1)))


def read(rows):
    return Ratings.from_events(
        rows["user"],
        rows["item"],
        rows["count"].to_numpy(float),
        rows["time"].to_numpy(np.int64),
        rows["order"],
        rows["event"],
        kind="counts",
        goal="buy",
    )


def events(ratings):
    rows = ratings.log.to_frame(ratings.users, ratings.items)
    return " ".join(rows["user"] + rows["item"] + rows["timestamp"].astype(str))


@pytest.fixture(scope="module")
def shop():
    """Orders of four lines, with re-buys, views, returns and guests. New items keep arriving."""
    random, orders = np.random.default_rng(0), np.arange(1600) // 4
    users = pd.Series(random.integers(0, 45, 400)[orders])
    return pd.DataFrame(
        {
            "user": ("u" + users.astype(str)).mask(users >= 40),
            "item": (random.random(1600) ** 2 * (20 + orders // 10)).astype(int).astype(str),
            "time": START + orders * DAY // 4 + random.integers(1, 60, 1600),
            "order": orders.astype(str),
            "event": random.choice(["buy", "view"], 1600, p=[0.8, 0.2]),
            "count": random.choice([1, 3], 1600),
        }
    )


@pytest.mark.parametrize("include_seen", [False, True])
def test_a_cut_in_time_equals_the_same_rows_split_by_hand(shop, include_seen):
    cut = START + 80 * DAY
    before, after = read(shop[shop.time <= cut]), read(shop[shop.time > cut])
    by_hand = graphrec.evaluate("item-knn", train=before, test=after, include_seen=include_seen)
    for time in ("2024-02-03", "2024-02-03T01:00+01:00", 20240203, cut, cut * 1000, cut * 1e9):
        split = graphrec.evaluate(
            "item-knn", read(shop), split=f"until:{time}", include_seen=include_seen
        )
        pd.testing.assert_frame_equal(split.drop(columns=TIMINGS), by_hand.drop(columns=TIMINGS))


def test_no_method_learns_from_users_or_items_that_come_later(shop):
    early = shop[shop.time <= START + 20 * DAY]
    fold = next(folds_of(read(shop), f"until:{START + 20 * DAY}"))
    users = early["user"].dropna().unique()
    for name, method in suitable_methods(fold.train).items():
        if ":" not in name:
            lists = (method.fit(train).recommend(users) for train in (fold.train, read(early)))
            pd.testing.assert_frame_equal(*lists, obj=name)


@only_embedded
def test_titles_of_later_items_stay_out_of_training(graph):
    rows = {"user": "u", "item": ["a", "b"], "time": [1, 2], "description": ["Mug", "Jug"]}
    graph.load(pd.DataFrame(rows))
    train = next(folds_of(graph.ratings(described=True), "until:1")).train
    assert train.titles["title"].tolist() == ["Mug"]
    assert train.catalogues["Item"]["title"].dropna().tolist() == ["Mug"]


def test_a_test_file_takes_its_goal_from_the_training_file():
    train = pd.DataFrame({"user": [*"uvv"], "item": [*"aab"], "event": ["like", "like", "like"]})
    for test in (train[:1].assign(item="b"), pd.DataFrame({"user": ["u"], "item": ["b"]})):
        assert graphrec.evaluate([], train=train, test=test, goal="like")["hit_rate"][0] == 1


def test_a_rating_given_again_is_trained_on_as_it_was():
    rows = [("u", "a", 1, 10), ("u", "b", 3, 11), ("u", "a", 5, 20), ("u", "c", 4, 21)]
    ratings = graphrec.read_ratings(pd.DataFrame(rows, columns=["user", "item", "rating", "time"]))
    fold = next(folds_of(ratings, "until:15"))
    assert fold.train.seen.values.tolist() == [1, 3] and fold.train.scale.high == 3
    assert events(fold.targets()) == "uc21"


@pytest.mark.parametrize(
    "split",
    ["kfold:3", "holdout:0.3", "given:2", "last:2", "time:0.201", f"until:{START + 50 * DAY + 30}"],
)
def test_an_order_is_never_divided_and_guests_are_not_tested_on(shop, split):
    for fold in folds_of(read(shop), split):
        assert not set(fold.train.log.orders) & set(fold.test.log.orders)
        assert len(fold.train.log) + len(fold.test.log) > 0.95 * len(shop)
        assert fold.train.user_counts[fold.train.guests].any()
        assert not fold.targets(True).user_counts[fold.test.guests].any()


def test_last_holds_out_simultaneous_events_together_and_leaves_a_history():
    log = log_of(
        "u a 1; u b 2; u c 3; u d 3; u e 4 - view; v a 1; v b 1; w a 1 - view; w a 2; w a 3 - - -1"
    )
    assert events(next(folds_of(log, "last:1")).test) == "uc3 ud3 ue4 wa2 wa3"
    assert events(next(folds_of(log, "last:5")).train) == "ua1 va1 vb1 wa1"


def test_a_late_return_does_not_move_its_order_in_time():
    fold = next(folds_of(log_of("u a 1 x; u b 1 x; u a 9 x - -1; u c 9 y"), "until:5"))
    assert events(fold.train) == "ua1 ub1" and fold.train.user_counts.tolist() == [2]


def test_a_random_split_hides_what_followed_from_a_purchase():
    log = log_of(
        ";".join(f"u {i} 1 - view; u {i} 2; u {i} 3 - view; u {i} 4 - - -.5" for i in "ab")
    )
    trained = {events(fold.train) for fold in folds_of(log, "kfold:2")}
    assert trained == {"ua1 ub1 ua2 ua3 ua4", "ua1 ub1 ub2 ub3 ub4"}


def test_only_goal_events_are_hits_and_re_buys_only_on_request():
    train = log_of("u a 1 y; u b 1 - view; v a 1; v b 1; v c 1")
    test = log_of("u a 1 y; u b 2; u c 2 - view; v a 2; - a 2 x")
    fold = given_fold(train, test)
    assert fold.targets().to_frame()[["user", "item"]].sum(axis=1).tolist() == ["ub"]
    assert fold.targets(True).to_frame()[["user", "item"]].sum(axis=1).tolist() == ["ub", "va"]
    results = graphrec.evaluate([], train=train, test=test, n=1, include_seen=True)
    assert results["hit_rate"][0] == 0.5
    with pytest.raises(DataError, match="--include-seen"):
        graphrec.evaluate([], train=train, test=log_of("v a 2"))


def test_the_default_split_follows_time_as_far_as_the_data_allows(shop):
    assert later_split(read(shop), 0.2) == "time:0.2"
    assert later_split(read(shop.assign(time=shop.time - START)), 0.3) == "last:2"
    assert later_split(read(shop.assign(user=shop.order, order=None)), 0.2) == "last:1"
    assert later_split(read(shop.assign(time=START)), 0.2) is None
    assert later_split(graphrec.read_ratings(shop[["order", "item"]]), 0.2) is None
    assert graphrec.tune("item-knn", read(shop), trials=1).split == "time:0.1"
    assert "half_life" in graphrec.tune("popular", read(shop), trials=2).trials["method"][1]
    comparison = graphrec.compare(read(shop))
    assert comparison.split == "time:0.2" and "--include-seen" in comparison.notes[1]


def test_stored_models_are_tested_on_what_came_after_their_build(graph, cli, shop):
    rows, cut, specs = shop.dropna(), START + 80 * DAY, ["item-knn", "user-knn"]
    graph.load(rows[rows.time <= cut])
    graph.build(*specs)
    assert "Load newer" in cli("evaluate", "--model", "item-knn", code=1).stderr
    graph.load(rows[rows.time > cut].replace({"user": {"u1": "newcomer"}}))
    stored = graphrec.evaluate(data=graph, models=specs).drop(columns=TIMINGS)
    fitted = graphrec.evaluate(specs, graph.ratings(), split=f"until:{cut}").drop(columns=TIMINGS)
    assert stored["method"].tolist()[:3] == ["model item-knn", "model user-knn", "popular"]
    pd.testing.assert_frame_equal(stored[fitted.columns[1:]], fitted[fitted.columns[1:]])
    assert "ndcg_diff_ci" in cli("evaluate", "--model", "item-knn", "--model", "user-knn").stdout
    assert "no data or split" in cli("evaluate", "--model", "a", "--split", "last", code=2).stderr


def test_yardsticks_suit_the_data(shop):
    def shown(rows, **options):
        return graphrec.evaluate([], read(rows), split="last:1", **options).set_index("method")

    bought = shop.assign(event="buy")
    assert shown(bought).index.tolist() == ["popular", "popular:half_life=7d"]
    assert shown(shop.assign(time=shop.time - START)).index.tolist() == ["popular", "history"]
    loyal = bought.assign(item=bought.user.fillna("gift"))
    assert shown(loyal, include_seen=True, n=1)["hit_rate"]["history"] == 1


def test_a_prefix_holds_only_its_own_sessions_earlier_events(monkeypatch):
    monkeypatch.setattr(sessions, "_BASKETS_AT_ONCE", 2)
    log = log_of("u a 1 x; u d 2 y; u b 3 x view; u c 4 x; u d 4 x; u a 5 x; - b 1 z; - c 2 z")
    asked = [
        (events(baskets.with_log(baskets.log.only(baskets.log.users == row))), *log.items[nexts])
        for _, baskets, relevant in sessions.prefixes(log, -np.inf)
        for row in range(len(baskets.users))
        for nexts in [relevant[relevant >> 32 == row] % (1 << 32)]
    ]
    assert asked == [("0b1", "c"), ("1a1 1b3", "c", "d"), ("0a1 0b3 0c4 0d4", "a")]


def test_sessions_score_as_baskets_asked_one_by_one(shop):
    rows = shop.assign(position=np.arange(len(shop)))[["order", "item", "position"]]
    train, test = rows[:1400], rows[1400:]
    model, reciprocals = graphrec.method("item-knn").fit(train), []
    for _, items in test.groupby("order")["item"].agg(list).items():
        for end in range(1, len(items)):
            listed = model.recommend_baskets([items[:end]], 5, include_seen=True)
            reciprocals.append((listed["item"].eq(items[end]) / listed["rank"]).sum())
    result = graphrec.evaluate("item-knn", train=train, test=test, sessions=True, n=5).iloc[0]
    assert result["mrr"] == pytest.approx(np.mean(reciprocals)) and result["mrr"] > 0
    assert result["hit_rate"] == pytest.approx(np.mean(np.array(reciprocals) > 0))


def test_online_retail_cut_by_date_equals_its_rows_split_by_hand(data):
    rows = pd.read_csv(data / "online-retail" / "orders.csv.gz", dtype=str, nrows=100_000)
    early = rows["InvoiceDate"] < "2011-02-01"
    by_hand = graphrec.evaluate("item-to-item", train=rows[early], test=rows[~early])
    split = graphrec.evaluate("item-to-item", rows, split="until:2011-02-01")
    pd.testing.assert_frame_equal(split.drop(columns=TIMINGS), by_hand.drop(columns=TIMINGS))
