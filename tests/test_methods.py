"""Parameters, values worked out by hand, and properties that any ratings must have."""

import json
import tracemalloc

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import graphrec
from graphrec import DataError, UsageError
from graphrec.core.merging import merge
from graphrec.core.synthetic import synthetic_ratings
from graphrec.kernels import selection, threads
from graphrec.methods import METHODS
from tests.tables import random_ratings, table

WITH_EDGES = [
    name for name in METHODS if name not in ("content", "popular", "bias", "history", "blend")
]
every_method = pytest.mark.parametrize("name", WITH_EDGES)


def weights(spec, text):
    edges = graphrec.method(spec).fit(table(text)).edges
    return edges.set_index(["source", "target"])["weight"].to_dict()


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("item-kn", "Did you mean item-knn"),
        ("item-knn:kep=3", "Did you mean keep"),
        ("item-knn:keep", "keep=VALUE"),
        ("item-knn:keep=1,keep=2", "once"),
        ("item-knn:keep=0", "whole number from 1"),
        ("item-knn:k=2.5", "whole number"),
        ("item-knn:shrink=nan", "from 0 up"),
        ("item-knn:similarity=cosin", "one of pearson"),
        ("item-knn:negative=maybe", "true or false"),
        ("user-knn:similarity=cosine,max_msd=2", "needs similarity=msd"),
        ("user-knn:extra_items=2", "needs a default_vote"),
        ("user-knn:center=false,negative=true", "center=true"),
        ("predictability:hort_fraction=1.5", "from 0 to 1"),
        ("predictability:beta=0", "above 0"),
        ("predictability:max_depth=7", "from 1 to 6"),
    ],
)
def test_mistakes_name_the_cure(spec, message):
    with pytest.raises(UsageError, match=message):
        graphrec.method(spec)


@every_method
def test_parameters_round_trip(name):
    for method in (
        graphrec.method(name),
        graphrec.method(name).for_data(graphrec.read_ratings(table("u: a=1, b=2"))),
    ):
        assert graphrec.method(str(method)) == method
        assert json.loads(json.dumps(method.parameters())) == method.parameters()


@pytest.mark.parametrize(
    "spec", ["predictability", "user-knn:similarity=pearson", "item-knn:rank=prediction"]
)
def test_implicit_data_refuses_what_needs_ratings(spec):
    with pytest.raises(DataError, match="only interactions"):
        graphrec.method(spec).fit(table("u1: a, b; u2: a"))


def test_cosine_covers_shared_items_and_full_cosine_all():
    text = "u1: a=1, b=5; u2: a=5, c=1"
    assert weights("user-knn:similarity=cosine,shrink=0", text)["u1", "u2"] == 1
    assert weights("user-knn:similarity=full-cosine", text)["u1", "u2"] == pytest.approx(5 / 26)
    assert weights("user-knn:similarity=cosine,min_overlap=2", text) == {}


def test_by_default_one_shared_rating_loses_to_many():
    found = weights("user-knn", "u1: a=1, b=5, c=4, d=2; thin: a=1, z=5; solid: a=2, b=5, c=3, d=1")
    assert found["solid", "u1"] > found["thin", "u1"]


def test_pearson_centres_on_each_users_overall_mean():
    found = weights("user-knn:negative=true,shrink=0", "u1: a=1, b=2, c=5; u2: a=4, b=5, d=3")
    assert found["u1", "u2"] == pytest.approx(-0.371, abs=5e-4)


def test_item_ridge_by_hand():
    found = weights("item-ridge:ridge=1,dropout=0,user_discount=0", "u1: a, b; u2: a")
    assert found == pytest.approx({("a", "b"): 1 / 3, ("b", "a"): 1 / 2})


def test_a_rating_equal_to_its_mean_has_no_direction():
    assert weights("user-knn:negative=true", "u1: a=0.1, b=0.1, c=0.1; u2: a=0.3, b=0.9, d=0") == {}


def test_a_user_who_is_not_stored_gets_the_edges_they_would_have():
    frame, method = random_ratings(5, 20, 15, 0.5), graphrec.Predictability(keep=4)
    stored, visitor = (
        graphrec.read_ratings(frame[mask]) for mask in (frame.user != "3", frame.user == "3")
    )
    ratings = merge(stored, visitor).ratings
    expected = method.fit(frame).edges.query("target == '3'").reset_index(drop=True)
    pd.testing.assert_frame_equal(method.edges(ratings, ["3"])[0].to_frame(ratings), expected)


def test_too_many_edges_are_refused_before_they_are_allocated(monkeypatch):
    monkeypatch.setattr(selection, "MAX_EDGES", 100)
    with pytest.raises(UsageError, match=r"up to [\d,]+ edges.*lower keep"):
        graphrec.ItemKNN(keep="all").fit(random_ratings(0, 30, 30, 0.5))


@every_method
@pytest.mark.slow
def test_memory_does_not_follow_users_times_items(name):
    size = 20_000
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"user": np.arange(3 * size) // 3, "item": random.integers(size, size=3 * size)}
    )
    frame["rating"] = random.integers(1, 6, len(frame))
    graphrec.method(name).fit(frame.head(50)).recommend()
    tracemalloc.start()
    rows = sum(map(len, graphrec.method(name).fit(frame).recommend_batches(n=5)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == 5 * size
    assert peak < size * size


@every_method
def test_thread_count_and_block_size_change_nothing(name, monkeypatch):
    ratings, results = graphrec.read_ratings(synthetic_ratings(40_000)), []
    for count, steps in ((1, 10**12), (5, 1)):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", count)
        monkeypatch.setattr(threads, "BLOCK_STEPS", steps)
        model = graphrec.method(f"{name}:keep=7").fit(ratings)
        results.append((model.edges, model.recommend()))
    for one, many in zip(*results, strict=True):
        pd.testing.assert_frame_equal(one, many, check_exact=True)


any_ratings = (
    st.dictionaries(
        st.tuples(st.sampled_from("abcdef"), st.sampled_from("uvwxyz")),
        st.sampled_from([-9.5, 0, 0.2, 1, 7.25]),
        min_size=4,
    )
    .filter(lambda cells: len(set(cells.values())) > 1)
    .map(
        lambda cells: pd.DataFrame(
            [(*pair, value) for pair, value in cells.items()], columns=["user", "item", "rating"]
        )
    )
)
EVERY_PAIR = [(user, item) for user in "abcdef" for item in "uvwxyz"]


@every_method
@given(frame=any_ratings, seed=st.integers(0, 99))
def test_row_order_changes_nothing(name, frame, seed):
    method = graphrec.method(f"{name}:keep=2")
    shuffled = frame.sample(frac=1, random_state=seed)
    pd.testing.assert_frame_equal(
        method.fit(frame).recommend(), method.fit(shuffled).recommend(), check_exact=True
    )


@pytest.mark.parametrize("name", [name for name in WITH_EDGES if name != "rating-blend"])
@given(frame=any_ratings)
def test_renaming_ids_changes_no_prediction(name, frame):
    """With nothing cut, as ties at a cut go by id; and in one cluster, as the seed deals by id.

    rating-blend always cuts a rare item's edges.
    """
    uncut = "clusters=1" if name == "cluster-smoothing" else "k=all"
    method, rename = (
        graphrec.method(f"{name}:keep=all,{uncut}"),
        dict(zip("abcdefuvwxyz", "fedcbazyxwvu", strict=True)),
    )
    renamed = method.fit(frame.replace(rename)).predict(
        [(rename[u], rename[i]) for u, i in EVERY_PAIR]
    )
    assert renamed["prediction"].tolist() == pytest.approx(
        method.fit(frame).predict(EVERY_PAIR)["prediction"].tolist()
    )


@every_method
@given(frame=any_ratings)
def test_predictions_stay_on_the_scale_and_lists_hold_each_unseen_item_once(name, frame):
    model = graphrec.method(f"{name}:damping=0").fit(frame)
    assert (
        model.predict(EVERY_PAIR)["prediction"]
        .between(frame.rating.min(), frame.rating.max())
        .all()
    )
    listed = model.recommend(n=100)
    together = pd.concat([listed, frame])[["user", "item"]]
    assert not together.duplicated().any()
    assert len(together) == frame.user.nunique() * frame.item.nunique()
    assert np.isfinite(listed["score"]).all()
