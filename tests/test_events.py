"""Events in memory: summaries, merging and times."""

import itertools

import numpy as np
import pandas as pd
import pytest

from graphrec.core.merging import merge
from graphrec.core.ratings import Ratings
from graphrec.core.times import NO_TIME, as_seconds, time_array
from graphrec.errors import DataError

COLUMNS = ["user", "item", "count", "timestamp", "order_id", "type"]


def log_of(rows, kind="counts", goal=None, **options):
    if isinstance(rows, list):
        rows = [dict(zip(COLUMNS, row, strict=False)) for row in rows]
    frame = pd.DataFrame(rows, columns=COLUMNS)
    user, item, count, time, order, type_ = (frame[column] for column in frame)
    values, times = count.to_numpy(float), time_array(time)
    return Ratings.from_events(
        user, item, values, times, order, type_, kind=kind, goal=goal, **options
    )


def entries(ratings):
    frame = ratings.to_frame().reindex(columns=["user", "item", "rating", "timestamp"])
    return plain(frame)


def plain(frame):
    return [tuple(row) for row in frame.astype(object).where(frame.notna(), None).to_numpy()]


def events(ratings):
    return plain(ratings.own_events.to_frame(ratings.users, ratings.items))


def random_log(seed, rows=60):
    """Few ids and times, so that identical rows, returns and guests all occur."""
    random = np.random.default_rng(seed)
    log = pd.DataFrame(
        {
            "user": random.choice(np.array(["a", "b", "c", None]), rows),
            "item": random.choice(["x", "y", "z"], rows),
            "count": random.choice([1.0, 1.0, 1.0, 2.0, -1.0], rows),
            "timestamp": 1_700_000_000 + random.integers(0, 6, rows),
            "type": random.choice(np.array(["view", "buy", "buy", None]), rows),
        }
    )
    return log.assign(order_id="o" + (log["timestamp"] % 10).astype(str))


@pytest.mark.parametrize(
    "number",
    [1700006400, 1700006400999, 1700006400 * 10**6, 1700006400 * 10**9, 20231115, 20231115000000],
)
def test_every_unit_becomes_seconds(number):
    assert as_seconds([number, 7, NO_TIME]).tolist() == [1700006400, 7, NO_TIME]
    assert as_seconds([float(number), np.nan]).tolist() == [1700006400, NO_TIME]


def test_positions_that_look_like_dates_keep_their_order():
    assert as_seconds([20231115, 20231199]).tolist() == [20231115, 20231199]


def test_returns_offset_purchases_and_views_are_not_seen():
    read = log_of(
        [
            ("a", "mug", 12, 1, "o1", "buy"),
            ("a", "jug", 1, 1, "o1", "buy"),
            ("a", "mug", -1, 2, "r1", "buy"),
            ("a", "jug", -1, 2, "r1", "buy"),
            ("a", "saw", 1, 3, None, "view"),
            (None, "mug", 2, 4, "o2", None),
        ],
        goal="buy",
    )
    assert entries(read) == [
        ("(guest) o2", "mug", 2, 4),
        ("a", "jug", None, 2),
        ("a", "mug", 11, 2),
    ]
    assert read.guests.tolist() == [True, False]
    assert len(read.log) == 6
    assert entries(read.with_log(read.log.only(read.log.times < 2)))[0] == ("a", "jug", 1, 1)
    assert read.by_order().user_counts.tolist() == [1, 0, 2, 0]


def test_superseded_ratings_stay_in_the_log():
    read = log_of(
        [("a", "x", 5, 9), ("a", "y", 3, 5), ("a", "x", 1, 2), ("a", "x", 4, 9)], "ratings"
    )
    assert entries(read) == [("a", "x", 4, 9), ("a", "y", 3, 5)]
    assert read.log.values.tolist() == [1, 3, 5, 4]
    assert entries(read.with_log(read.log)) == entries(read)
    assert entries(read.with_log(read.log.only(read.log.times < 3))) == [("a", "x", 1, 2)]
    assert merge(read.emptied(), read).events is None


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_files_in_any_order_give_the_whole_log(seed):
    log = random_log(seed)
    whole, step = log_of(log, goal="buy"), log["timestamp"] % 10
    files = [log[step <= 2], log[step.between(2, 4)], log[step >= 3]]
    for order in itertools.permutations(files):
        stored, written = whole.emptied(), 0
        for rows in order:
            update = merge(stored, log_of(rows.sample(frac=1, random_state=seed), goal="buy"))
            stored, written = update.ratings, written + len(update.events.added)
        assert (entries(stored), events(stored)) == (entries(whole), events(whole))
        assert written == len(log)
    assert not merge(whole, whole).touched.any()


def test_rows_with_no_time_or_order_are_summed_and_then_replaced():
    stored = log_of([("a", "x", 2), ("a", "x", 3), ("a", "y", 1)])
    assert stored.events is None
    stored = merge(stored, log_of([("a", "x", 1, 50)])).ratings
    assert entries(stored) == [("a", "x", 6, 50), ("a", "y", 1, None)]
    update = merge(stored, log_of([("a", "x", 4), ("a", "y", 9)]))
    assert entries(update.ratings) == [("a", "x", 5, 50), ("a", "y", 9, None)]
    assert plain(update.events.removed) == [("a", "x", None, None, 5, None)]
    assert not len(merge(update.ratings, log_of([("a", "x", 4)])).events.added)


def test_a_summary_with_no_events_gives_way_to_its_own_event():
    rows = [("a", "x", 5, 1, "o1"), ("a", "x", 2, 2, "o2")]
    summary = log_of(rows).summarising(log_of(rows).log)
    assert entries(merge(summary, log_of(rows)).ratings) == [("a", "x", 7, 2)]
    assert entries(merge(summary, log_of([("a", "x", 1, 3)])).ratings) == [("a", "x", 8, 3)]


def test_a_new_goal_or_kind_summarises_every_pair_again():
    views = log_of(
        [("a", "x", 1, 1, None, "view"), ("a", "y", 1, 1), ("a", "y", 1, 2)], "interactions"
    )
    update = merge(views, log_of([("b", "x", 3, 2, None, "buy")], goal="buy"))
    assert entries(update.ratings) == [("a", "y", 2, 2), ("b", "x", 3, 2)]
    assert plain(update.removed) == [("a", "x")]
    with pytest.raises(DataError, match="holds interactions and this file holds ratings"):
        merge(views, log_of([("a", "x", 4)], "ratings"))
    with pytest.raises(DataError, match="--min-rating cannot join"):
        merge(views, log_of([("a", "x", 4)], "interactions", min_rating=4))


def test_a_customers_latest_purchase_titles_an_item():
    rows = [("a", "x", 1, 1, "1"), ("a", "x", 1, 2, "2"), (None, "x", 1, 3, "3"), ("a", "y", 1, 3)]
    read = log_of(rows, titles=pd.Series(["Old mug", "Mug", "found", None]))
    assert read.titles["title"].to_dict() == {"x": "Mug"}
