"""Events that count at once: orders, guests, returns, views and retries, on both stores."""

import random
import time
from datetime import date, datetime, timedelta, timezone
from itertools import repeat

import pandas as pd
import pytest

import graphrec
from graphrec import DataError, UnknownIdError, UsageError
from graphrec.store import live
from tests.conftest import only_embedded
from tests.tables import table
from tests.test_live import assert_statistics_are_right, stored

DAY = 1_700_000_000
COLUMNS = ["user", "item", "event", "order", "count", "timestamp"]
SHOP = pd.DataFrame(
    [("ann", "tea", "buy", "o1", 2, DAY), ("ann", "jam", "view", "o1", 1, DAY)], columns=COLUMNS
)


def rows(graph, relationship, wanted):
    found = graph.query(
        f"MATCH (u:User)-[r:{relationship}]->(i:Item) "
        f"RETURN u.id, i.id, {', '.join(f'r.{name}' for name in wanted.split())}"
    )
    return sorted(found.astype(object).where(found.notna(), None).to_numpy().tolist(), key=str)


def events(graph, wanted="type order_id count"):
    return rows(graph, "EVENT", wanted)


def summaries(graph):
    return rows(graph, "RATED", "rating timestamp")


def test_an_interaction_is_an_event_now_and_a_repeat_renews_the_summary(graph):
    graph.load(SHOP)
    before = int(time.time())
    graph.rate("ann", "tea")
    graph.rate("ann", "tea")
    ((*summary, moment),) = summaries(graph)
    assert summary == ["ann", "tea", 4] and before <= moment <= time.time()
    assert events(graph).count(["ann", "tea", "buy", None, 1]) == 2


def test_a_retry_counts_once_and_identical_rows_of_a_batch_all_count(graph):
    graph.load(SHOP)
    line = {"user": "bob", "item": "tea", "timestamp": DAY}
    for attempt in range(2):
        graph.rate("ann", "tea", event="buy", order="o1", count=2, timestamp=DAY * 1000)
        graph.rate("ann", "jam", order="o2", count=3)
        graph.add_events([line, line])
        assert stored(graph) == [["ann", "jam", 3], ["ann", "tea", 2], ["bob", "tea", 2]], attempt
        assert len(events(graph)) == 5


def test_views_returns_guests_and_removal(graph):
    graph.load(SHOP)
    graph.rate("bob", "jam", event="view")
    graph.rate("ann", "tea", count=-1)
    graph.rate("ann", "tea", event="Refund")
    graph.rate(None, "jam", order="o9")
    assert [row[:3] for row in summaries(graph)] == [["(guest) o9", "jam", 1], ["ann", "tea", None]]
    assert_statistics_are_right(graph)
    for user, item in (("bob", "jam"), ("ann", "tea")):
        graph.unrate(user, item)
        with pytest.raises(UnknownIdError):
            graph.unrate(user, item)
    assert events(graph) == [["(guest) o9", "jam", "buy", "o9", 1], ["ann", "jam", "view", "o1", 1]]
    assert len(summaries(graph)) == 1


@only_embedded
def test_a_value_sets_the_total_and_a_later_load_agrees(graph):
    graph.load(SHOP)
    graph.rate("ann", "tea", 7)
    graph.rate("ann", "tea", 7)
    graph.load(SHOP.assign(timestamp=DAY + 1, order="o2"))
    assert stored(graph) == [["ann", "tea", 9]] and len(events(graph)) == 5


def test_a_summary_with_no_events_is_written_out_as_one(graph):
    plays = table("u1: a=5")
    graph.load(plays, repeats="sum")
    graph.rate("u1", "a")
    assert events(graph) == [["u1", "a", None, None, 1], ["u1", "a", None, None, 5]]
    graph.load(plays, repeats="sum")
    assert stored(graph) == [["u1", "a", 6]]


@pytest.mark.parametrize("counted", [False, True])
def test_batches_give_the_graph_that_loading_them_gives(graph, tmp_path, monkeypatch, counted):
    monkeypatch.setattr(live, "_MOST_PAIRS_LOOKED_UP", 30)  # So that both ways are taken.
    chance = random.Random(0)
    log = pd.DataFrame(
        [
            (
                chance.choice([None, *"abcdefgh"]),
                chance.choice("uvwxyz"),
                chance.choice(["buy", "buy", "view"]),
                chance.choice("12"),
                chance.choice([1, 1, 2, -1]),
                DAY + chance.randrange(3),
            )
            for _ in range(400)
        ],
        columns=COLUMNS,
    )
    log = log if counted else log.drop(columns="count")
    with graphrec.connect(tmp_path / "loaded.db") as loaded:
        for target in (graph, loaded):
            target.load(log[:50])
        for part in (log[30:60], log[40:300], log[250:], log[100:130]):
            loaded.load(part, goal="buy")
            graph.add_events(part.astype(object).where(part.notna(), None).to_dict("records"))
            assert summaries(graph) == summaries(loaded)
        wanted = "type order_id count timestamp"
        assert events(graph, wanted) == events(loaded, wanted)
    assert_statistics_are_right(graph)


@only_embedded
def test_every_way_to_write_a_time_means_the_same(graph):
    graph.load(SHOP)
    midnight, east = 1_699_920_000, timezone(timedelta(hours=1))
    spellings = [midnight, midnight * 1000, str(midnight), midnight + 0.5, 20231114, "2023-11-14"]
    spellings += [
        "2023-11-14T00:00:00Z",
        date(2023, 11, 14),
        datetime(2023, 11, 14, 1, tzinfo=east),
    ]
    for timestamp in [*spellings, pd.Timestamp("2023-11-14"), pd.Timestamp("2023-11-14").asm8]:
        graph.rate("bob", "tea", timestamp=timestamp)
    assert summaries(graph)[-1] == ["bob", "tea", 1, midnight]


def test_the_later_rating_wins_and_a_repeat_renews_its_time(graph):
    graph.load(table("u1: a=1, b=2").assign(timestamp=DAY))
    graph.rate("u1", "a", 5, timestamp=DAY - 1)
    graph.rate("u1", "b", 2)
    graph.load(table("u1: b=4").assign(timestamp=DAY + 5))
    assert stored(graph) == [["u1", "a", 1], ["u1", "b", 2]]
    graph.rate("u1", "a", 5, timestamp=DAY + 1)
    assert summaries(graph)[0] == ["u1", "a", 5, DAY + 1]
    with pytest.raises(DataError, match="no event type, order or count"):
        graph.rate("u1", "a", 5, order="o1")


@only_embedded
@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"user": None}, "user must be text"),
        ({"quantity": 2}, "no field 'quantity'"),
        ({"count": float("inf")}, "count must be a finite number"),
        ({"timestamp": "last week"}, "timestamp must be"),
        ({"timestamp": float("nan")}, "timestamp must be"),
        ({"timestamp": 10**30}, "timestamp must be"),
        ({"rating": 2, "count": 2}, "whole count"),
        ({"rating": 1, "event": "view"}, "whole count"),
    ],
)
def test_one_wrong_event_refuses_its_whole_batch(graph, wrong, message):
    graph.load(SHOP)
    right = {"user": "bob", "item": "tea"}
    with pytest.raises(UsageError, match=f"Event 2 of 3 .*{message}"):
        graph.add_events([right, right | wrong, right])
    assert len(events(graph)) == 2


@only_embedded
def test_what_is_no_batch_is_refused(graph):
    graph.load(SHOP)
    event = {"user": "bob", "item": "tea"}
    for wrong, message in [(event, "a list"), (SHOP, "must be a dict"), (repeat(event), "at most")]:
        with pytest.raises(UsageError, match=message):
            graph.add_events(wrong)


@only_embedded
def test_a_view_is_never_taken_for_a_purchase(graph):
    purchases = SHOP.drop(columns="event")
    graph.load(purchases)
    graph.rate("bob", "tea", event="purchase")
    with pytest.raises(DataError, match="--goal purchase"):
        graph.rate("bob", "jam", event="view")
    graph.load(purchases, goal="purchase")
    graph.rate("bob", "jam", event="view")
    assert [row[:2] for row in stored(graph)] == [["ann", "jam"], ["ann", "tea"], ["bob", "tea"]]


@only_embedded
def test_the_command_takes_events(graph, cli):
    graph.load(SHOP)
    assert "a view event by bob" in cli("rate", "bob", "tea", "--event", "view").stderr
    assert "ann returned 1" in cli("rate", "ann", "tea", "--count", -1).stderr
    cli("rate", "", "jam", "--order", "o2", "--count", 4, "--timestamp", "2023-11-14")
    cli("rate", "ann", "tea", "--remove", "--order", "o1", code=2)
    assert summaries(graph)[0] == ["(guest) o2", "jam", 4, 1_699_920_000]
    assert stored(graph)[1:] == [["ann", "tea", 1]]
