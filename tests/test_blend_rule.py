"""The blend's scores: slow twin = kernel = embedded Cypher = Neo4j Cypher = the sum of the terms."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import graphrec
from graphrec.recommend import memory
from tests.blend_twin import BlendTwin
from tests.conftest import STORES, empty_graph

DAY, START = 86_400, 1_700_000_000


def random_log(users=160, items=30, seed=0):
    """Users drift through the catalogue, and often come back to an item."""
    random, rows = np.random.default_rng(seed), []
    for user in range(users):
        item, time, had = random.integers(items), START + random.integers(40) * DAY, []
        for order in range(random.integers(1, 6)):
            time += random.integers(1, 9) * DAY
            for _ in range(random.integers(1, 4)):
                again = had and random.random() < 0.4
                item = random.choice(had) if again else (item + random.integers(1, 4)) % items
                had.append(item)
                rows.append((f"u{user}", f"i{item}", time, f"{user}-{order}"))
    log = pd.DataFrame(rows, columns=["user", "item", "time", "order"])
    return log.assign(
        type=random.choice(["view", "view", "cart", "buy", "buy"], len(log)),
        count=random.choice([1, 1, 1, 1, 2, 6, -1], len(log)),
        rating=random.integers(1, 6, len(log)),
    )


LOG = random_log()
LOGS = {
    "shop": LOG[["user", "item", "time", "order", "count"]],
    "clicks": LOG[["user", "item", "time", "type"]],
    "untimed": LOG[["user", "item", "type"]].drop_duplicates(),
    "ratings": LOG[["user", "item", "rating", "time"]].drop_duplicates(["user", "item"]),
}
ITEMS = pd.DataFrame({"id": [f"i{n}" for n in range(32)], "aisle": list("abcd") * 8})
TRUST = pd.DataFrame({"truster": "zoe", "trustee": ["u1", "u2", "u3"], "weight": [1, 0.5, -1]})
USERS = ["u0", "u5", "u9", "u17", "zoe", "stranger"]
BASKETS = [["i3"], ["i4", "i9", "i4", "i20"], ["i31"]]


@cache
def ratings_of(name):
    frame = LOGS[name].rename(columns={"type": "event", "count": "quantity"})
    return graphrec.read_ratings(frame, items=ITEMS, trust=TRUST)


def history_of(name, user):
    return LOGS[name][LOGS[name].user == user].to_dict("records")


def expected_for(twin, name, user, include_seen):
    def liked(friend):
        events = filter(twin.is_goal, twin.counted(history_of(name, friend)))
        return {event["item"] for event in events if event.get("rating", 9) > twin.scale.pivot}

    friends = [(1, liked("u1")), (0.5, liked("u2"))] * (user == "zoe")
    history = history_of(name, user)
    seen = () if include_seen else {event["item"] for event in history if twin.is_goal(event)}
    return {i: s for i, s in twin.scores(history, friends=friends).items() if i not in seen}


def expected_for_basket(twin, basket, include_seen):
    scores = twin.scores([{"item": item, "time": at} for at, item in enumerate(basket)], True)
    return {item: score for item, score in scores.items() if include_seen or item not in basket}


def assert_list(frame, expected, n):
    listed = frame[frame.score != 0]
    best = sorted(expected, key=lambda item: (-round(expected[item], 9), item))
    assert len(listed) >= min(n, sum(score > 0 for score in expected.values())) > 0
    assert listed["item"].tolist() == best[: len(listed)]
    assert listed["score"].tolist() == pytest.approx(
        [expected[i] for i in listed["item"]], abs=1e-9
    )


@pytest.mark.parametrize("include_seen", [False, True])
@pytest.mark.parametrize("name", LOGS)
def test_the_kernel_matches_the_twin(name, include_seen):
    model = graphrec.Blend().fit(ratings_of(name))
    twin = BlendTwin(model, ratings_of(name).goal)
    for n in (3, 100):
        lists = model.recommend(USERS, n, include_seen=include_seen)
        for user in USERS:
            assert_list(lists[lists.user == user], expected_for(twin, name, user, include_seen), n)
        lists = model.recommend_baskets(BASKETS, n, include_seen=include_seen)
        for place, basket in enumerate(BASKETS):
            expected = expected_for_basket(twin, basket, include_seen)
            assert_list(lists[lists.basket == place], expected, n)


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("store", STORES)
def test_cypher_matches_the_twin(store, name, request, tmp_path, monkeypatch):
    with empty_graph(request, store, tmp_path) as graph:
        graph.load(ratings_of(name))
        graph.build("blend:horizon=1", name="other")
        graph.build("blend")
        twin = BlendTwin(graphrec.Blend().fit(ratings_of(name)), ratings_of(name).goal)
        for lists_before_holding in (10**9, 0):
            monkeypatch.setattr(memory, "LISTS_BEFORE_HOLDING", lists_before_holding)
            for n, seen in ((3, False), (3, True), (100, False)):
                for user in USERS:
                    listed = graph.recommend(user, n, include_seen=seen)
                    assert_list(listed, expected_for(twin, name, user, seen), n)
                for basket in BASKETS:
                    listed = graph.recommend(basket=basket, n=n, include_seen=seen)
                    assert_list(listed, expected_for_basket(twin, basket, seen), n)
        everyone = pd.concat(graph.recommend_batches(n=5))
        for user in USERS[:-1]:
            assert_list(everyone[everyone.user == user], expected_for(twin, name, user, False), 5)
            for item, score in list(expected_for(twin, name, user, True).items())[::4]:
                assert graph.explain(user, item)["contribution"].sum() == pytest.approx(score)
