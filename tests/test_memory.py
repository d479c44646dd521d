"""A warm graph answers from its copy in memory, and is never behind the database."""

import logging
import random
import time

import pandas as pd
import pytest

import graphrec
from graphrec.recommend import memory
from tests.conftest import only_embedded
from tests.tables import random_ratings

pytestmark = pytest.mark.slow

FILMS = random_ratings(3, 20, 24, 0.35)
ITEMS = pd.DataFrame({"id": sorted(set(FILMS["item"]))}).assign(
    title=lambda rows: "Film " + rows["id"], odd=lambda rows: rows["id"].astype(int) % 2
)
SHOP = FILMS.drop(columns="rating").assign(
    event=["buy", "view", "buy"] * (len(FILMS) // 3) + ["buy"] * (len(FILMS) % 3),
    quantity=2,
    order=lambda rows: rows["user"] + "-" + (rows.index % 3).astype(str),
    time=lambda rows: 1_700_000_000 + 86_400 * (rows.index % 3),
)


@pytest.fixture
def cold(graph, monkeypatch):
    """The same database from a second Graph, which makes the changes and answers by Cypher."""
    monkeypatch.setattr(memory, "LISTS_BEFORE_HOLDING", 10**9)
    with graphrec.connect(graph.address) as other:
        yield other


def answers(graph, users, baskets=True):
    asked = [
        graph.recommend_rows(users, 4),
        graph.recommend_rows(users, 30, include_seen=True),
        graph.recommend_rows(users, 3, where="odd=1", deny="91"),
    ]
    if baskets:
        asked += [graph.recommend_rows(basket=["92", "zz", "95"]), graph.similar_rows("93")]
    return [
        {key: round(value, 8) if isinstance(value, float) else value for key, value in row.items()}
        for rows in asked
        for row in rows
    ]


def change(graph, chance, log):
    """One live change at random, which is perhaps by a new user. Returns the user."""
    user, item = chance.choice(["1", "2", "3", "new"]), chance.choice(ITEMS["id"].tolist()[:6])
    if chance.random() < 0.25 and item in graph.history(user)["item"].tolist():
        graph.unrate(user, item)
    elif log:
        kind, count = chance.choice([("buy", 1), ("buy", -2), ("view", 1)])
        graph.rate(user, item, event=kind, count=count, order=chance.choice([None, "1-0", "x"]))
    else:
        graph.rate(user, item, chance.randint(1, 5))
    return user


@pytest.mark.parametrize(
    ("rows", "spec"),
    [
        (FILMS, None),
        (FILMS, "item-knn"),
        (FILMS, "predictability"),
        (SHOP, None),
        (SHOP, "history"),
    ],
    ids=["default", "item-knn", "predictability", "shop-default", "shop-history"],
)
def test_the_copy_follows_changes_made_elsewhere(graph, cold, rows, spec):
    cold.load(rows, items=ITEMS)
    cold.build(*filter(None, [spec]))
    graph.warm_up()
    chance, baskets = random.Random(0), spec in (None, "item-knn")
    for step in range(12):
        users = [change(cold, chance, rows is SHOP) for _ in range(step % 3 + 1)] + ["7", "ghost"]
        if step == 5:
            time.sleep(0.5)  # The embedded store checkpoints, and deletes its journal.
        if step == 9:
            cold.rate("1", "unheard-of", *([] if rows is SHOP else [5]))
        assert answers(graph, users, baskets) == answers(cold, users, baskets)
        assert graph.memory.is_holding and not cold.memory.is_holding


def test_the_copy_follows_loads_rebuilds_slots_and_forget(graph, cold):
    cold.load(FILMS, items=ITEMS)
    cold.build("item-knn:keep=3")
    for step in (
        lambda: cold.build("item-knn:keep=9"),
        lambda: cold.build("rp3beta"),
        lambda: cold.set_slot("default", model="item-knn", deny=["94", "97"]),
        lambda: cold.load(items=ITEMS.assign(odd=1 - ITEMS["odd"], title="Renamed")),
        lambda: cold.forget("1"),
        lambda: cold.query(
            "MATCH (:User)-[r:RATED]->(:Item) SET r.rating = 6 - r.rating", write=True
        ),
    ):
        graph.warm_up()
        before = answers(graph, ["1", "7"])
        step()
        assert answers(graph, ["1", "7"]) == answers(cold, ["1", "7"]) != before


@only_embedded
def test_a_graph_that_is_asked_often_stops_running_cypher(graph, caplog):
    graph.load(FILMS, items=ITEMS)
    graph.build()
    deadline = time.monotonic() + 120
    while not graph.memory.is_holding and time.monotonic() < deadline:
        graph.recommend("1")
        time.sleep(0.02)
    answers(graph, ["1"])
    with caplog.at_level(logging.DEBUG, "graphrec.cypher"):
        assert answers(graph, ["1", "2", "ghost"])
    assert caplog.messages == []


def test_a_graph_too_large_to_hold_keeps_only_edges(graph, cold, monkeypatch):
    monkeypatch.setattr(memory, "MOST_HELD_RATINGS", 10)
    cold.load(FILMS, items=ITEMS)
    cold.build()
    graph.warm_up()
    cold.rate("1", "92", 5)
    assert graph.memory.synced().histories is None
    assert answers(graph, ["1", "ghost"]) == answers(cold, ["1", "ghost"])
