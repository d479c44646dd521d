"""Lists that once came out wrong, the yardsticks on logs, and what a question costs."""

import logging
import subprocess
import sys

import pandas as pd
import pytest

import graphrec
from graphrec import DataError, sample
from tests.conftest import only_embedded
from tests.tables import table

DAY = 86_400
LOG = pd.DataFrame(
    [
        ("ann", "tea", "buy", 0),
        ("ann", "mug", "buy", 0),
        ("ann", "tea", "buy", 14),
        ("ann", "jug", "view", 14),
        ("bob", "mug", "buy", 0),
        ("cy", "saw", "buy", 7),
    ],
    columns=["user", "item", "event", "time"],
).assign(time=lambda rows: 1_700_000_000 + DAY * rows["time"])


def every_way(graph, user, **options):
    """A user's items and scores by Cypher, among everyone's, and from a warm graph."""
    lists = [graph.recommend(user, **options), graph.recommend(**options).query("user == @user")]
    graph.warm_up()
    found = [
        list(zip(frame["item"], frame["score"].round(9), strict=True))
        for frame in (*lists, graph.recommend(user, **options))
    ]
    assert found[0] == found[1] == found[2]
    return dict(found[0])


@pytest.mark.parametrize("methods", [(), ("item-ridge",)])
def test_what_everyone_hated_comes_last(graph, methods):
    graph.load(table("a: kite=5, dud=1; b: kite=5, dud=1, gem=5; me: kite=5"))
    graph.build(*methods)
    scores = every_way(graph, "me")
    assert list(scores) == ["gem", "dud"] and scores["dud"] <= 0
    assert graph.recommend("stranger")["item"].tolist() == ["kite", "gem", "dud"]
    assert graph.model().recommend("stranger")["item"].tolist() == ["kite", "gem", "dud"]


@pytest.mark.parametrize("methods", [(), ("item-knn:similarity=jaccard",)])
def test_four_stars_are_a_like_even_if_nobody_gave_fewer(graph, methods):
    graph.load(table("a: x=5, y=4; b: x=4, y=5; c: far=5, other=4; d: far=4"))
    graph.build(*methods)
    graph.rate("new", "x", 4)
    assert next(iter(every_way(graph, "new"))) == "y"


def test_a_stated_scale_sets_the_pivot():
    ratings = table("a: x=70, y=100")
    assert graphrec.read_ratings(ratings, scale=(60, 100)).scale.pivot == 70


@pytest.mark.parametrize("methods", [(), ("item-ridge",), ("user-knn",)])
def test_a_first_different_rating_is_read_on_the_models_scale(graph, methods):
    graph.load(table("a: x=5, y=5; b: x=5, y=5, z=5; c: x=5"))
    graph.build(*methods)
    before = every_way(graph, "a")
    graph.rate("b", "y", 3)
    graph.rate("a", "y", 3)
    assert list(every_way(graph, "a")) == list(before) == ["z"]


def test_history_ranks_a_users_own_items(graph):
    graph.load(LOG)
    graph.build("history:half_life=2w")
    assert every_way(graph, "ann", include_seen=True) == {
        "tea": 1.5,
        "jug": 1,
        "mug": 0.5,
        "saw": 0,
    }
    assert every_way(graph, "ann") == {"jug": 1, "saw": 0}
    assert graph.explain("ann", "tea")["explanation"].item() == "you chose it 2 times"


def test_recent_bestsellers(graph):
    graph.load(LOG)
    graph.build("popular:half_life=7d")
    assert every_way(graph, "cy", include_seen=True) == {"tea": 1, "mug": 0.5, "saw": 0.5}
    with pytest.raises(DataError, match="needs times"):
        graphrec.method("popular:half_life=7d").fit(sample.RATINGS)


def test_a_history_by_item_or_by_event(graph):
    graph.load(LOG)
    assert graph.history("ann")["item"].tolist() == ["tea", "mug"]
    events = graph.history("ann", events=True)
    assert events.columns.tolist() == ["item", "title", "event", "order", "count", "timestamp"]
    assert events["item"].tolist() == ["jug", "tea", "mug", "tea"]
    assert events["event"].tolist() == ["view", "buy", "buy", "buy"]
    assert graph.history("ghost", events=True).empty and graph.history("ghost").empty


@only_embedded
def test_guests_teach_the_edges_and_get_no_list(graph):
    rows = [(1, None, "tea"), (1, None, "mug"), (2, "ann", "tea")]
    graph.load(pd.DataFrame(rows, columns=["order", "user", "item"]))
    graph.build("item-knn")
    assert graph.recommend()[["user", "item", "source"]].values.tolist() == [
        ["ann", "mug", "model"]
    ]


@only_embedded
def test_repeated_item_options_add_up(graph, cli):
    graph.load(table("u1: a; u2: a, b, c, d"))
    graph.build("item-knn")
    for options in (["u1", "--deny", "b", "--deny", "c"], ["--basket", "a,b", "--basket", "c"]):
        (row,) = cli("recommend", *options, "--format", "csv").stdout.splitlines()[1:]
        assert row.split(",")[2] == "d"


@only_embedded
def test_a_list_reads_the_history_once_and_two_pairs_read_no_whole_table(graph, caplog):
    sample.install(graph)
    graph.recommend("Bob", 1)
    with caplog.at_level(logging.DEBUG, "graphrec.cypher"):
        graph.recommend("Ann", 1, model="item-knn")
        assert len(caplog.messages) == 2
        graph.predict(pairs=[("Ann", "red-horizon"), ("Bob", "iron-creek")], model="item-knn")
    assert len(caplog.messages) == 2 + 2 * 4  # A history, two biases and the edges.
    assert all("$user" in text or "$item" in text for text in caplog.messages)


@only_embedded
def test_single_questions_load_no_compiler(graph):
    sample.install(graph)
    graph.build()
    script = (
        "import sys, graphrec; graph = graphrec.connect()\n"
        "for model in graph.models()['model']:\n"
        "    graph.recommend('Ann', model=model, explain=True)\n"
        "    graph.predict(pairs=[('Ann', 'red-horizon')], model=model)\n"
        "sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
