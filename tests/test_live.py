"""Ratings that count at once, newcomers, and refresh, on both stores."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pandas as pd
import pytest

import graphrec
from graphrec import DataError, UnknownIdError, UsageError, progress
from graphrec.core.synthetic import synthetic_ratings
from graphrec.methods import METHODS
from tests.conftest import only_embedded, only_neo4j
from tests.tables import random_ratings, table
from tests.test_stores import TEXTS, count

FRAME = random_ratings(5, 30, 24, 0.4)
ITEMS = pd.DataFrame({"id": range(90, 114), "genres": list("abc") * 8})
FIRST = {"90": 5, "93": 1, "97": 4, "101": 2, "104": 5}


def stored(graph):
    return graph.ratings().to_frame()[["user", "item", "rating"]].to_numpy().tolist()


def edges_of(model):
    frames = (model.edges_of(name) for name in sorted(model.edge_sets.keys() - {"HORTS"}))
    return pd.concat(frame.sort_values(["source", "target"], ignore_index=True) for frame in frames)


def assert_statistics_are_right(graph):
    frame = graph.ratings().to_frame()
    for label, column in (("User", "user"), ("Item", "item")):
        nodes = graph.query(
            f"MATCH (n:{label}) WHERE n.count > 0 RETURN n.id AS id, n.mean AS mean, n.count AS count"
        )
        expected = frame.groupby(column)["rating"].agg(["mean", "count"]).query("count > 0")
        pd.testing.assert_frame_equal(
            nodes.set_index("id").sort_index(), expected, check_names=False
        )


def test_a_rating_counts_in_the_next_answer_and_so_does_its_removal(graph):
    graph.load(FRAME)
    graph.build("item-knn")
    before = graph.recommend("1")
    graph.rate(1, before["item"][0], 5)
    after = graph.recommend("1")
    assert before["item"][0] not in after["item"].tolist()
    assert not set(after["score"].round(9)) <= set(before["score"].round(9))
    assert graph.history(1)["item"][0] == before["item"][0]
    graph.unrate(1, before["item"][0])
    pd.testing.assert_frame_equal(graph.recommend("1"), before)
    assert graph.models()[["stale", "changes"]].to_numpy().tolist() == [[True, 2]]
    assert "stale by 2 changes" in graph.info()["details"].iloc[-1]


def test_a_pair_keeps_one_rating_and_nodes_keep_their_means(graph):
    graph.load(table("u1: a=1, b=2; u2: a=4").assign(timestamp=1))
    for rating in (5, 5, 0, -3):
        graph.rate("u1", "a", rating)
    graph.rate("new", "newer", 2.5)
    graph.unrate("u1", "b")
    graph.load(table("u1: a=1").assign(timestamp=1))
    assert stored(graph) == [["new", "newer", 2.5], ["u1", "a", -3], ["u2", "a", 4]]
    assert_statistics_are_right(graph)


def test_text_stays_text(graph):
    graph.load(table("u1: a=1"))
    for text in TEXTS[:-1]:
        graph.rate(text, text, 1)
    assert [row[:2] for row in stored(graph)] == sorted(
        [["u1", "a"], *([t, t] for t in TEXTS[:-1])]
    )


def test_a_rating_that_does_not_fit_changes_nothing(graph):
    with pytest.raises(DataError, match="graphrec load"):
        graph.rate("u1", "a", 1)
    graph.load(FRAME)
    graph.build("popular")
    for arguments, error, message in [
        (("1", "90", 50), DataError, "outside the graph's scale, 1 to 5"),
        (("1", "90"), UsageError, "holds ratings"),
        (("1", "90", float("nan")), UsageError, "finite"),
        (("1", "90", "good"), UsageError, "finite"),
        ((" ", "90", 3), UsageError, "user must be text"),
        (("1", "x" * 1001, 3), UsageError, "item must be text"),
        (("\ud800", "90", 3), UsageError, "user must be text"),
    ]:
        with pytest.raises(error, match=message):
            graph.rate(*arguments)
    with pytest.raises(UnknownIdError, match="has not rated"):
        graph.unrate("1", "zz")
    assert not graph.models()["stale"].item() and len(stored(graph)) == len(FRAME)


@only_embedded
@pytest.mark.parametrize(
    ("options", "given", "kept"),
    [
        ({"implicit": True}, [None, 1, 0], [1, 1, None]),
        ({"min_rating": 4}, [None, 5, 3], [1, 1, None]),
        ({"repeats": "sum"}, [None, None, 7, 0], [1, 2, 7, None]),
    ],
)
def test_implicit_data_takes_what_load_would(graph, options, given, kept):
    graph.load(table("u1: a=5"), **options)
    for value, expected in zip(given, kept, strict=True):
        graph.rate("u2", "a", value)
        assert graph.history("u2")["rating"].fillna(-1).item() == (expected or -1)
    if options.get("implicit"):
        with pytest.raises(DataError, match="interactions"):
            graph.rate("u2", "a", 2)


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"popular", "bias", "history"}))
def test_a_newcomer_is_served_from_their_first_rating(graph, name):
    graph.load(FRAME, items=ITEMS)
    graph.build(name)
    edges = count(graph, "()-[]->()")
    graph.rate("new", "90", 5)
    listed = graph.recommend("new", 3, explain=True)
    assert set(listed["source"]) == {"model"} and "90" not in listed["item"].tolist()
    pd.testing.assert_frame_equal(
        pd.concat(graph.recommend_batches(["new"], 3)), listed.drop(columns="because")
    )
    assert graph.explain("new", listed["item"][0])["contribution"].sum() == pytest.approx(
        listed["score"][0]
    )
    assert count(graph, "()-[]->()") == edges + 1


@pytest.mark.parametrize(
    "spec",
    [
        "user-knn:keep=5,k=2",
        "user-knn:similarity=adjusted-cosine,rank=prediction",
        "trust:min_overlap=4,keep=12",
        "predictability:keep=2,transform=signed",
        "predictability:keep=2,rank=prediction",
        "cluster-smoothing:clusters=1,keep=4,rank=prediction",
    ],
)
def test_a_newcomer_gets_the_edges_of_a_full_build(graph, spec):
    graph.load(FRAME)
    graph.build(spec)
    for item, rating in FIRST.items():
        graph.rate("new", item, rating)
        graph.recommend("new")  # What is remembered must follow their ratings, and others'.
    graph.rate("1", "90", 1)
    built = graphrec.method(spec).fit(graph.ratings()).edges
    own, other = ("source", "target") if spec.startswith("trust") else ("target", "source")
    assert set(graph.similar(user="new", n=100)["user"]) == set(built[built[own] == "new"][other])

    listed, pairs = graph.recommend("new", 100), [("new", item) for item in range(90, 114, 3)]
    pd.testing.assert_frame_equal(pd.concat(graph.recommend_batches(["new"], 100)), listed)
    predicted = pd.concat([graph.predict(*pair) for pair in pairs], ignore_index=True)
    pd.testing.assert_frame_equal(graph.predict(pairs=pairs), predicted)
    longest = 0
    for row in listed.query("source == 'model'").itertuples():
        terms = graph.explain("new", row.item)
        assert terms["contribution"].sum() == pytest.approx(row.score)
        assert not terms["explanation"].str.contains("more paths").any()
        longest = max(longest, terms["hops"].max())
    assert (longest > 1) == spec.startswith(("trust", "predictability"))


@only_neo4j
def test_an_attached_graph_serves_its_owners_newcomers_and_refreshes(graph, server):
    add = (
        "UNWIND $rows AS row MERGE (u:Guest {no: row.user}) MERGE (i:Dish {no: row.item}) "
        "CREATE (u)-[:GAVE {stars: row.rating}]->(i)"
    )
    server.run(add, rows=FRAME.to_dict("records"))
    graph.attach(user="Guest.no", item="Dish.no", rating="GAVE.stars")
    graph.build("user-knn")
    with pytest.raises(DataError, match="attached"):
        graph.rate("1", "90", 5)
    server.run(add, rows=[{"user": "new", "item": i, "rating": r} for i, r in FIRST.items()])
    assert graph.models()["changes"].item() == len(FIRST)
    at_once = graph.recommend("new")
    assert set(at_once["source"]) == {"model"}
    graph.refresh()
    pd.testing.assert_frame_equal(graph.recommend("new"), at_once)
    assert not graph.models()["stale"].item()


def test_refresh_gives_the_edges_of_a_full_build(graph):
    graph.load(FRAME, items=ITEMS)
    graph.build(*METHODS)
    order = graph.models()["model"].tolist()
    for item, rating in FIRST.items():
        graph.rate("new", item, rating)
    graph.rate("2", "new item", 3)
    graph.unrate(*FRAME.iloc[0][["user", "item"]])
    assert graph.refresh("trust")[["model", "changes"]].to_numpy().tolist() == [["trust", 7]]
    assert graph.models()["stale"].sum() == len(METHODS) - 1
    graph.refresh()
    ratings, made = graph.ratings(described=True), 0
    for name in METHODS:
        expected = graphrec.method(name).fit(ratings)
        pd.testing.assert_frame_equal(edges_of(graph.model(name)), edges_of(expected))
        made += sum(map(len, expected.edge_sets.values()))
    assert count(graph, "()-[]->()") == len(ratings) + made
    assert graph.models()["model"].tolist() == order and not graph.models()["stale"].any()
    assert graph.refresh("user-knn")["written"].item() == 0


@only_neo4j
def test_refresh_writes_only_what_changed(graph):
    graph.load(synthetic_ratings(15_000))
    shared = "keep=20,baseline=false"  # One rating moves every bias.
    graph.build(f"predictability:{shared}", f"item-knn:similarity=jaccard,{shared}")
    graph.rate(3, 5, 1)
    refreshed = graph.refresh()
    assert refreshed["written"].between(1, refreshed["edges"] / 10).all()


def test_ratings_given_during_a_build_are_kept_and_do_not_wait_for_it(graph):
    graph.load(FRAME)
    given = []

    def rate_at_each_stage(_description, _total):
        if "Waiting" not in _description:
            given.append([f"new {len(given)}", "90", 4])
            with ThreadPoolExecutor(1) as pool:
                pool.submit(graph.rate, *given[-1]).result(timeout=20)
        return nullcontext(lambda _: None)

    with progress.shown_on(rate_at_each_stage):
        graph.build("user-knn", "item-knn")
    assert len(given) > 3 and [row for row in stored(graph) if row in given] == sorted(given)
    assert graph.models()["changes"].tolist() == [len(given)] * 2
    assert_statistics_are_right(graph)


def test_many_writers_and_readers_at_once(graph):
    graph.load(FRAME)
    graph.build("item-knn")

    def work(thread):
        with graphrec.connect(graph.address) as own:
            for turn in range(8):
                (own if turn % 2 else graph).rate(f"new {turn}", f"{90 + thread % 2}", 3)
                assert (
                    f"{90 + thread % 2}" not in graph.recommend(f"new {turn}", 30)["item"].tolist()
                )
            if thread == 0:
                own.load(table("loaded: 90=1"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert count(graph, "()-[:RATED]->()") == len(FRAME) + 17
    assert graph.models()["changes"].item() == 17
    assert_statistics_are_right(graph)
