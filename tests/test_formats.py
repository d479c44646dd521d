"""A graph saved by each released format must keep opening, with the answers that it gave then.

Each `N.db.xz` is the sample with every method built, and `N.csv` its lists and predictions. To make
them for a new format, run `python -m tests.test_formats`. `1.graphrec` is the first, as 0.1.0
exported it. `2-milliseconds` is a few counts whose times are in three units, and `3-shop` is the
sample shop's log with two views added.
"""

import json
import lzma
import tempfile
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import graphrec
from graphrec import sample
from graphrec.methods import METHODS
from graphrec.store.records import FORMAT
from tests.conftest import only_neo4j
from tests.test_logs import contents, contents_after

FOLDER = Path(__file__).with_name("formats")


RELEASED = sorted(int(path.stem) for path in FOLDER.glob("*.csv"))
IN_SECONDS = [1700000100, 1700000000, 1700000200, 1700092800]


def opened(name, folder):
    path = folder / "old.db"
    path.write_bytes(lzma.decompress((FOLDER / f"{name}.db.xz").read_bytes()))
    return graphrec.connect(path)


def answers(graph):
    frames = []
    for model in sorted(graph.models()["model"]):
        listed = graph.recommend(["Ann", "Zoe"], 2, model=model)
        predicted = graph.predict(pairs=listed, model=model)
        frames.append(listed.assign(model=model, prediction=predicted["prediction"]))
    return from_models(pd.concat(frames))


def from_models(rows):
    """Without the popular items that fill a list up, which no stored model decides."""
    return rows[rows["source"] != "popular"].reset_index(drop=True)


def saved_answers(number):
    return from_models(pd.read_csv(FOLDER / f"{number}.csv"))


@pytest.mark.parametrize("number", RELEASED)
def test_a_released_format_opens_answers_and_takes_changes(number, tmp_path):
    with opened(number, tmp_path) as graph:
        pd.testing.assert_frame_equal(answers(graph), saved_answers(number))
        assert graph.load(sample.RATINGS).added == 0
        graph.build("item-knn", "trust")


@pytest.mark.parametrize("number", RELEASED)
def test_a_released_format_takes_live_changes(number, tmp_path):
    with opened(number, tmp_path) as graph:
        before = graph.ratings().to_frame()[["user", "item", "rating"]]
        graph.rate("new", "cold-orbit", 5)
        assert set(graph.recommend("new", 2, model="user-knn")["source"]) == {"model"}
        graph.unrate("new", "cold-orbit")
        pd.testing.assert_frame_equal(graph.ratings().to_frame()[before.columns], before)
        pd.testing.assert_frame_equal(answers(graph), saved_answers(number))
        assert graph.refresh()["changes"].min() >= 2


@only_neo4j
def test_format_1_on_neo4j(graph, server):
    """Format 2 only adds to it, so taking those additions away gives such a graph."""
    sample.install(graph)
    expected = answers(graph)
    server.run("MATCH (n) REMOVE n._revision, n.stated, n.ratings, n.place")
    server.run("DROP INDEX graphrec_revision")
    settings = '{"kind": "ratings", "stated_scale": null, "revision": 1, "attachment": null}'
    server.run("MATCH (g:Graphrec) SET g.format = 1, g.settings = $settings", settings=settings)
    server.run("MATCH (m:Model) SET m.revision = 1")
    pd.testing.assert_frame_equal(answers(graph), expected)
    graph.rate("new", "cold-orbit", 5)
    assert set(graph.recommend("new", 2)["source"]) == {"model"}
    assert graph.refresh()["changes"].tolist() == [1, 1, 1]


def test_an_export_from_format_1_loads(graph):
    graph.load(FOLDER / "1.graphrec")
    pd.testing.assert_frame_equal(answers(graph), saved_answers(1))


def check_upgrade_of_times(graph):
    """The graph holds the rows of `2-milliseconds`, as format 2 stored them."""
    assert graph.ratings().times.tolist() == IN_SECONDS
    graph.load(items=pd.DataFrame({"id": ["mug"], "title": ["Mug"]}))
    stored = graph.query("MATCH ()-[r:RATED]->() RETURN r.timestamp AS time")
    assert sorted(stored["time"]) == sorted(IN_SECONDS)
    assert graph.query("MATCH (g:Graphrec) RETURN g.format AS f")["f"].tolist() == [FORMAT]
    assert not graph.models()["stale"].any()
    # The first row is one that the graph was loaded from, and the second is new.
    rows = {"quantity": [5, 2], "timestamp": [1700000000123, 1700090000000]}
    graph.load(pd.DataFrame({"user": "a", "item": "mug", **rows}))
    assert graph.ratings().to_frame().to_numpy().tolist()[1] == ["a", "mug", 7, 1700090000]


def test_times_in_any_unit_become_seconds(tmp_path):
    with opened("2-milliseconds", tmp_path) as graph:
        check_upgrade_of_times(graph)


def test_times_in_an_old_backup_become_seconds(graph):
    graph.load(FOLDER / "2-milliseconds.graphrec")
    check_upgrade_of_times(graph)


@only_neo4j
def test_format_2_on_neo4j(graph, server):
    graph.load(FOLDER / "2-milliseconds.graphrec")
    server.run("MATCH ()-[r:RATED]->() SET r.timestamp = r.timestamp * 1000 + 123")
    with zipfile.ZipFile(FOLDER / "2-milliseconds.graphrec") as archive:
        old = json.loads(archive.read("graph.json"))
    server.run("MATCH (g:Graphrec) SET g.format = 2, g.settings = $old", old=old["settings"])
    (model,) = old["models"]
    server.run(
        "MATCH (m:Model) SET m += $old", old={key: model[key] for key in ("scale", "scoring")}
    )
    check_upgrade_of_times(graph)


def test_a_live_change_upgrades_the_times_first(tmp_path):
    with opened("2-milliseconds", tmp_path) as graph:
        graph.rate("b", "jug")
        times = graph.ratings().times.tolist()
        assert times[:2] + times[3:] == IN_SECONDS


@pytest.mark.parametrize("number", RELEASED)
def test_reading_leaves_an_old_graph_as_it_is(number, tmp_path):
    with opened(number, tmp_path) as graph:
        before = (tmp_path / "old.db").read_bytes()
        graph.info()
        graph.history("Ann")
        graph.export(tmp_path / "old.graphrec")
    assert (tmp_path / "old.db").read_bytes() == before
    with graphrec.connect(tmp_path / "new.db") as graph:
        graph.load(tmp_path / "old.graphrec")
        pd.testing.assert_frame_equal(answers(graph), saved_answers(number))


def shop_log():
    log = pd.read_csv(sample.ORDERS, dtype=str).assign(event="buy")
    return pd.concat([log, log.head(2).assign(event="view", customer="c01", order=None)])


def check_shop(graph, folder):
    assert contents(graph) == contents_after(folder, shop_log())
    assert graph.similar(item="teapot", n=1)["title"].item() == "Tea strainer"
    again = graph.load(shop_log())
    assert (again.added_events, again.stale_models) == (0, ())


def test_format_3_keeps_its_events(tmp_path):
    with opened("3-shop", tmp_path) as graph:
        check_shop(graph, tmp_path)


def test_a_backup_of_format_3_keeps_its_events(graph, tmp_path):
    graph.load(FOLDER / "3-shop.graphrec")
    check_shop(graph, tmp_path)


def save_todays_format():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "graph.db"
        with graphrec.connect(path) as graph:
            graph.load(sample.RATINGS, items=sample.FILMS, trust=sample.TRUST)
            graph.build(*METHODS)
            answers(graph).to_csv(FOLDER / f"{FORMAT}.csv", index=False)
        (FOLDER / f"{FORMAT}.db.xz").write_bytes(lzma.compress(path.read_bytes()))


if __name__ == "__main__":
    save_todays_format()
