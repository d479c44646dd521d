"""A graph saved by each released format must keep opening, with the answers that it gave then.

Each `N.db.xz` is the sample with every method built, and `N.csv` its lists and predictions.
`1.graphrec` is the first one, as 0.1.0 exported it.
"""

import lzma
from pathlib import Path

import pandas as pd
import pytest

import graphrec
from graphrec import sample
from graphrec.store.records import FORMAT
from tests.conftest import only_neo4j

FOLDER = Path(__file__).with_name("formats")


def answers(graph):
    frames = []
    for model in sorted(graph.models()["model"]):
        listed = graph.recommend(["Ann", "Zoe"], 2, model=model)
        predicted = graph.predict(pairs=listed, model=model)
        frames.append(listed.assign(model=model, prediction=predicted["prediction"]))
    return pd.concat(frames, ignore_index=True)


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_released_format_opens_answers_and_takes_changes(number, tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(lzma.decompress((FOLDER / f"{number}.db.xz").read_bytes()))
    with graphrec.connect(path) as graph:
        pd.testing.assert_frame_equal(answers(graph), pd.read_csv(FOLDER / f"{number}.csv"))
        assert graph.load(sample.RATINGS).added == 0
        graph.build("item-knn", "trust")


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_released_format_takes_live_changes(number, tmp_path):
    path = tmp_path / "old.db"
    path.write_bytes(lzma.decompress((FOLDER / f"{number}.db.xz").read_bytes()))
    with graphrec.connect(path) as graph:
        before = graph.ratings().to_frame()[["user", "item", "rating"]]
        graph.rate("new", "cold-orbit", 5)
        assert set(graph.recommend("new", 2, model="user-knn")["source"]) == {"model"}
        graph.unrate("new", "cold-orbit")
        pd.testing.assert_frame_equal(graph.ratings().to_frame()[before.columns], before)
        pd.testing.assert_frame_equal(answers(graph), pd.read_csv(FOLDER / f"{number}.csv"))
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
    pd.testing.assert_frame_equal(answers(graph), pd.read_csv(FOLDER / "1.csv"))
