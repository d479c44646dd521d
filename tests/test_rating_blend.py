"""What rating-blend learns, and how it uses time. test_contract holds the rest to its twin."""

import numpy as np
import pandas as pd
import pytest

import graphrec
from graphrec.core.edges import joined
from tests.test_paths import shuffled, two_camps
from tests.twins import TWINS

START = 1_700_000_000


def in_sittings(users=30, items=30):
    """Each user rates on three days, a minute or so apart, and each day has its own mood."""
    frame, random = two_camps(users, items, 0.7), np.random.default_rng(0)
    day = random.integers(0, 3, len(frame))
    mood = random.normal(0, 1, (users, 3))[frame["user"], day]
    return frame.assign(
        rating=(frame["rating"] + mood).round().clip(1, 5),
        timestamp=START + 86_000 * day + random.integers(0, 200, len(frame)),
    ).astype({"user": str, "item": str})


def test_pairs_with_times_match_the_twin(graph):
    frame = in_sittings()
    graph.load(frame)
    graph.build("rating-blend:keep=8,keep_users=5")
    model = graph.model()
    assert model.scoring.learned["within ten minutes"] > 0.1
    rated = {
        user: dict(rows[["item", "rating"]].to_numpy()) for user, rows in frame.groupby("user")
    }
    times = frame.set_index(["user", "item"])["timestamp"].to_dict()
    context = {"weights": model.scoring.learned, "times": times, "trust": {}}
    twin = TWINS["rating-blend"](
        graphrec.method(model.method).parameters(), rated, None, False, context
    )
    pairs = frame[["user", "timestamp"]][::37].assign(item="7").reset_index(drop=True)
    pairs["timestamp"] += np.resize([0, 1, 61, 700, 86_400, 10**6], len(pairs))
    expected = [twin.predict(row.user, row.item, row.timestamp)[0] for row in pairs.itertuples()]
    singly = pd.concat(graph.predict(pairs=pairs[n : n + 1]) for n in pairs.index)
    for answers in (singly, model.predict(pairs)):
        assert answers["prediction"].tolist() == pytest.approx(expected, abs=1e-9)


def test_a_live_question_is_asked_now(graph):
    graph.load(in_sittings())
    graph.build("rating-blend")
    for item in "1234":
        graph.rate("new", item, 1)
    now = graph.predict("new", "7")["prediction"].item()
    long_ago = pd.DataFrame({"user": ["new"], "item": "7", "timestamp": START})
    assert now < graph.predict(pairs=long_ago)["prediction"].item() - 0.1
    terms = graph.explain("new", "7", of="prediction")
    assert terms["contribution"].sum() == pytest.approx(now, abs=0.1)  # A second may have passed.
    assert terms["explanation"].str.contains("about the same time are lower").any()


@pytest.mark.parametrize("case", ["times=false", "positions"])
def test_times_that_are_off_or_only_give_an_order_change_nothing(case):
    frame = in_sittings()
    if case == "positions":
        frame["timestamp"] -= START
    model = graphrec.RatingBlend(times=case != "times=false").fit(frame)
    untimed = frame.drop(columns="timestamp")
    assert model.predict(frame).equals(graphrec.RatingBlend().fit(untimed).predict(untimed))


def test_edges_between_users_are_built_only_if_they_help():
    real, chance = (
        graphrec.RatingBlend().fit(rows) for rows in (two_camps(), shuffled(two_camps()))
    )
    assert len(real.edges_of("TRUSTS")) and "hop 2" not in real.scoring.learned
    assert chance.edges_of("TRUSTS").empty


def test_blocks_of_items_make_the_whole_model():
    ratings = graphrec.read_ratings(two_camps())
    method = graphrec.RatingBlend().learned_from(ratings)
    blocks = [method.edges(ratings, items) for items in (ratings.items[:17], ratings.items[17:])]
    for whole, *parts in zip(method.edges(ratings)[:2], *blocks, strict=False):
        frames = (
            e.to_frame(ratings).set_index(["source", "target"]) for e in (whole, joined(parts))
        )
        pd.testing.assert_frame_equal(*(frame.sort_index() for frame in frames))
