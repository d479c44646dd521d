"""What the blend learns from each kind of data, and how it reads."""

import time

import numpy as np
import pandas as pd
import pytest

import graphrec
from graphrec import sample
from graphrec.errors import UsageError
from graphrec.kernels import ridge, sequences
from graphrec.kernels.arrays import Sparse, row_numbers
from graphrec.kernels.overlap import vectors_from
from graphrec.methods.blend.activity import Activity
from graphrec.methods.blend.holdout import hold_out
from tests.conftest import only_embedded
from tests.tables import random_ratings, table
from tests.test_blend_rule import DAY, ITEMS, LOG, LOGS, START, ratings_of


def first(model, user, **filters):
    return model.recommend(user, 1, **filters)["item"].item()


def series(users=120, length=12):
    """Everyone watches a few consecutive episodes."""
    starts = np.random.default_rng(0).integers(length - 3, size=users)
    rows = [(u, f"e{start + n}", n) for u, start in enumerate(starts) for n in range(4)]
    return pd.DataFrame(rows, columns=["user", "item", "position"])


def test_the_next_item_is_not_the_one_before():
    model = graphrec.Blend(horizon=1).fit(series())
    lists = model.recommend_baskets([["e5"], ["e4", "e5"], ["e7", "e2"]], 1)
    assert lists["item"].tolist() == ["e6", "e6", "e3"]


def test_the_regression_on_earlier_items_is_the_dense_one():
    activity = Activity(graphrec.read_ratings(LOGS["shop"][["user", "item", "time"]]), True)
    line, size = activity.timeline, activity.size
    windows = sequences.window_sums(line, np.full(size, size))
    weights = sequences.regress_on_earlier(windows, 5.0, np.full(size, size))
    mass, earlier = (line.end - line.first) ** -0.5, np.zeros((len(line.items), size))
    for event, user in enumerate(line.users):
        for other in np.flatnonzero(line.users[: line.first[event]] == user):
            steps = line.first[event] - line.end[other]
            earlier[event, line.items[other]] += mass[other] * np.exp(-steps / sequences.SLOW)
    right = earlier.T @ (np.eye(size)[line.items] * mass[:, None])
    owners = row_numbers(windows.starts)
    assert windows.sums[:, sequences.BEFORE_SLOW] == pytest.approx(
        right[windows.others, owners], abs=1e-4
    )
    # The products count each later event as a step of its own, so they are exact without ties.
    line = Activity(graphrec.read_ratings(series()), True).timeline
    windows = sequences.window_sums(line, np.full(12, 12))
    weights = sequences.regress_on_earlier(windows, 5.0, np.full(12, 12))
    earlier = np.zeros((len(line.items), 12))
    for event in range(len(line.items)):
        for back in range(event % 4):
            earlier[event, line.items[event - 1 - back]] = np.exp(-back / sequences.SLOW)
    for item in range(12):
        row = slice(*windows.starts[item : item + 2])
        chosen = earlier[:, windows.others[row]]
        gram = chosen.T @ chosen
        gram += np.diag(0.1 * np.diag(gram) + 5.0)
        expected = np.linalg.solve(gram, chosen.T @ (line.items == item))
        assert weights[row] == pytest.approx(expected, abs=5e-3)


def test_a_regression_that_does_not_converge_says_so():
    ratings = graphrec.read_ratings(random_ratings(0, 40, 6, 0.7))
    candidates = Sparse(np.array([0, 5]), np.arange(1, 6, dtype=np.uint32), np.zeros(5))
    vectors, items = vectors_from(ratings.by_user, 6, 100), np.array([0])
    ridge.regress_columns(vectors, np.ones(6), items, candidates)
    with pytest.warns(RuntimeWarning, match="1 of 1 items did not converge"):
        ridge.regress_columns(vectors, np.ones(6), items, candidates, tolerance=0.0)


@pytest.mark.parametrize("name", ["shop", "clicks"])
@pytest.mark.parametrize("horizon", [1, 20])
def test_nothing_at_or_after_a_held_out_event_is_in_its_users_past(name, horizon):
    activity = Activity(ratings_of(name), horizon == 1)
    past, targets = hold_out(activity, horizon, described=False, turn=0)
    log, latest = activity.log, np.zeros(len(activity.ratings.users), np.int64)
    np.maximum.at(latest, past.log.users, past.log.times)
    later = log.pairs[activity.wanted & (log.times > latest[log.users])]
    several_times = (
        pd.Series(log.times[activity.wanted]).groupby(log.users[activity.wanted]).nunique()
    )
    ordered = targets[np.isin(targets >> 32, several_times.index[several_times > 1])]
    assert len(ordered) > 50
    assert np.isin(ordered, later).all()


def test_it_learns_whether_people_buy_again():
    random = np.random.default_rng(0)
    loyal = [(u, f"i{(u + n % 2) % 20}", n) for u in range(200) for n in range(6)]
    rows = pd.DataFrame(loyal, columns=["user", "item", "position"])
    assert first(graphrec.Blend().fit(rows), "7", include_seen=True) in ("i7", "i8")
    # Here a view is followed by a purchase, and a cart is abandoned.
    viewed, carted = random.integers(40, size=(2, 300))
    events = [(viewed, "view"), (carted + 40, "cart"), (viewed, "buy")]
    rows = [
        (u, f"i{items[u]}", kind, n) for u in range(300) for n, (items, kind) in enumerate(events)
    ]
    rows += [("me", "i3", "view", 0), ("me", "i43", "cart", 1)]
    model = graphrec.Blend().fit(pd.DataFrame(rows, columns=["user", "item", "event", "position"]))
    assert first(model, "me") == "i3"


def test_strangers_get_what_sells_now():
    old = [(f"a{n}", "fan", START + n) for n in range(300)]
    new = [(f"b{n}", "heater", START + 200 * DAY + n) for n in range(100)]
    model = graphrec.Blend().fit(pd.DataFrame(old + new, columns=["user", "item", "time"]))
    assert first(model, "stranger") == "heater"


def test_what_its_raters_hated_is_not_recommended(graph):
    graph.load(table("a: kite=5, dud=1; b: kite=5, dud=1, gem=5; me: kite=5"))
    graph.build()
    for user in ("me", "stranger"):
        scores = graph.recommend(user).set_index("item")["score"]
        assert scores["gem"] > 0 == scores["dud"]


def test_row_order_does_not_matter():
    shuffled = LOGS["shop"].sample(frac=1, random_state=0)
    one, other = (graphrec.Blend().fit(rows, items=ITEMS) for rows in (LOGS["shop"], shuffled))
    assert one.scoring.learned == other.scoring.learned
    pd.testing.assert_frame_equal(one.edges, other.edges)


@pytest.mark.parametrize("name", LOGS)
def test_blocks_of_items_get_the_edges_of_a_whole_build(name):
    """This is how Dask shares out the work."""
    ratings = ratings_of(name)
    blend = graphrec.Blend().learned_from(ratings)
    blocks = [blend.edges(ratings, ratings.items[start::3])[0] for start in range(3)]
    whole, shared = (
        pd.concat(edges.to_frame(ratings) for edges in pieces).set_index(["source", "target"])
        for pieces in (blend.edges(ratings)[:1], blocks)
    )
    pd.testing.assert_frame_equal(whole.sort_index(), shared.sort_index(), rtol=1e-4)


def test_evidence_is_never_counted_against_itself():
    for name in LOGS:
        learned = graphrec.Blend().learned_from(ratings_of(name)).learned
        assert all(
            value > 0 for key, value in learned.items() if not key.startswith(("own", "again"))
        )


def test_a_new_item_is_linked_by_the_load_that_adds_it(graph):
    graph.load(sample.ORDERS, items=sample.PRODUCTS)
    graph.build()
    before = graph.model().edges
    graph.load(items=pd.DataFrame([{"id": "white", "title": "White tea 100 g", "category": "tea"}]))
    after = graph.model().edges
    kept = after[(after.source != "white") & (after.target != "white")]
    ends = ["source", "target"]
    assert kept.set_index(ends).sort_index().equals(before.set_index(ends).sort_index())
    assert set(graph.similar(item="white", n=2)["item"]) == {"green-tea", "black-tea"}
    graph.rate("tea drinker", "green-tea")
    assert graph.recommend("tea drinker", 20).set_index("item")["score"]["white"] > 0
    assert graph.explain("tea drinker", "white")["explanation"][0].startswith(
        "similar to Green tea"
    )


@only_embedded
def test_explanations_are_in_a_shoppers_words(graph):
    now, steps = int(time.time()), ["kettle", "teapot", "cosy"]
    rows = [
        (f"u{user}", item, now - (30 - 9 * step) * DAY, f"{user}-{step}")
        for user in range(20)
        for step, item in enumerate(steps)
    ]
    rows += [("me", "teapot", now - days * DAY, f"me-{days}") for days in (40, 30, 20, 9)]
    graph.load(pd.DataFrame(rows, columns=["user", "item", "time", "order"]))
    graph.build()
    assert set(graph.explain("me", "cosy")["explanation"]) == {
        "often bought next after teapot, which you bought last week",
        "selling fast",
    }
    assert graph.explain("me", "teapot")["explanation"].tolist() == [
        "you bought it 4 times, most recently last week"
    ]


@only_embedded
def test_a_basket_asks_what_is_bought_in_the_same_order(graph):
    orders = [["torch", "battery"], ["tent", "pegs"]]
    rows = [(u, i, f"{u}-{n}") for u in range(9) for n, order in enumerate(orders) for i in order]
    graph.load(pd.DataFrame(rows, columns=["user", "item", "order"]))
    graph.build()
    listed = graph.recommend(basket=["torch"], explain=True).query("source == 'model'")
    assert listed[["item", "because"]].to_numpy().tolist() == [
        ["battery", "often bought together with torch, which is in the basket"]
    ]


def test_a_new_event_counts_in_the_next_answer(graph):
    graph.load(series())
    graph.build("blend:horizon=1")
    for episode in (2, 7):
        graph.rate("me", f"e{episode}", timestamp=episode)
        assert graph.recommend("me", 1)["item"].item() == f"e{episode + 1}"


@only_embedded
@pytest.mark.parametrize("method", ["blend", "item-ridge", "baseline-knn", "trust"])
def test_a_budget_is_kept_also_by_a_refresh(graph, method):
    graph.load(LOGS["ratings"])

    def stored():
        return graph.query("MATCH ()-[e]->() WHERE e.build IS NOT NULL RETURN count(e)").iloc[0, 0]

    graph.build(method)
    budget, full = int(stored()) * 3 // 4, graph.model().edges
    graph.build(method, max_edges=budget)
    assert budget - 2 <= stored() <= budget
    assert graph.model().edges["weight"].abs().mean() > full["weight"].abs().mean()
    graph.rate("u0", LOG.item.iloc[-1], 3)
    graph.refresh()
    assert stored() <= budget


@only_embedded
def test_a_budget_that_cannot_be_met_is_refused(graph):
    graph.load(LOGS["ratings"])
    for budget, message in ((0, "from 1 up"), (2.5, "whole number"), (3, "needs at least")):
        with pytest.raises(UsageError, match=message):
            graph.build("bias", max_edges=budget)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(24))
def test_any_small_log_gives_finite_lists(seed):
    random = np.random.default_rng(seed)
    rows = LOGS[list(LOGS)[seed % 4]].sample([1, 2, 5, 12, 60, 400][seed // 4], random_state=seed)
    if "time" in rows and random.random() < 0.5:  # Some or all at one time, or with none.
        rows = rows.assign(
            time=rows.time.mask(random.random(len(rows)) < 0.7, random.choice([5, None]))
        )
    goal = {"goal": rows["type"].iloc[0]} if "type" in rows else {}
    rows = rows.rename(columns={"type": "event"})
    model = graphrec.Blend(horizon=1 + seed % 3).fit(rows, items=ITEMS, **goal)
    assert np.isfinite(model.edges[["weight", "latest", "overall"]]).all(axis=None)
    assert np.isfinite(model.recommend(include_seen=True)["score"]).all()
