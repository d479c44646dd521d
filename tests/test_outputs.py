"""Files that commands write."""

import re
import shutil
import stat
from pathlib import Path

import networkx as nx
import pandas as pd
import pytest

import graphrec
from graphrec import UsageError, sample
from graphrec.files import ESCAPED_FORMULA, replacing, spreadsheet_safe


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with graphrec.connect(tmp_path_factory.mktemp("demo") / "demo.db") as graph:
        graph.load(sample.RATINGS)
        graph.build("item-knn", "predictability")
        yield graph


def test_no_output_replaces_a_graph_or_its_side_files(demo, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with graphrec.connect("shop.csv") as graph:
        graph.load(sample.RATINGS)
    shutil.copy(demo.address, "other.graphrec")
    Path("link.csv").symlink_to("shop.csv")
    Path("log.csv").symlink_to("shop.csv.wal")
    Path("folder").symlink_to(tmp_path)
    Path("hard.csv").hardlink_to("shop.csv")
    before = {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    sides = [str(path) for path in tmp_path.glob("shop.csv.*")]
    for name in [
        *("shop.csv", "~/shop.csv", "folder/./shop.csv", "link.csv", "hard.csv", "other.graphrec"),
        *("shop.csv.wal", "log.csv", "shop.csv.locks/a.csv", "other.graphrec.wal", *sides),
    ]:
        for command in ("info --output", "export", "compare --report"):
            result = cli("--db", "shop.csv", *command.split(), name, code=2)
            assert "Choose another name" in result.stderr
    for name in ("shop.csv", "other.graphrec"):
        with pytest.raises(UsageError, match="it is a graph"):
            demo.export(name)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}
    cli("--db", "shop.csv", "export", "shop.csv.parquet")


def test_two_writers_of_one_name_each_leave_a_whole_file(tmp_path):
    path = tmp_path / "rows.csv"
    path.touch(0o600)
    with replacing(path) as first:
        first.write_text("the first")
        with replacing(path) as second:
            second.write_text("the second")
        assert path.read_text() == "the second"
    assert path.read_text() == "the first" and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("name", ["graph.graphml", "graph.gexf"])
def test_exported_edges_have_distinct_ids(demo, tmp_path, name):
    demo.export(tmp_path / name)
    ids = re.findall(r'<edge [^>]*\bid="([^"]*)"', (tmp_path / name).read_text())
    assert len(set(ids)) == demo.to_networkx().number_of_edges()


def test_exports_hold_events(tmp_path):
    rows = [("u", "a", 5, "x", "buy"), ("u", "a", 6, "y", "buy"), ("u", "b", 7, None, "view")]
    log = pd.DataFrame(
        [*rows, ("v", "b", 8, "z", "buy")], columns=["user", "item", "time", "order", "event"]
    )
    with graphrec.connect(tmp_path / "shop.db") as graph:
        graph.load(log)
        for name in ("shop.parquet", "shop.graphml", "shop.gexf"):
            graph.export(tmp_path / name, user="u")
    edges = pd.read_parquet(tmp_path / "shop.parquet").query("type == 'EVENT'")
    events = edges[["source", "target", "timestamp", "order_id", "event"]].astype(object)
    assert list(events.where(events.notna(), None).itertuples(index=False, name=None)) == rows
    for network in (
        nx.read_graphml(tmp_path / "shop.graphml"),
        nx.read_gexf(tmp_path / "shop.gexf"),
    ):
        assert [edge["event"] for edge in network["user:u"]["item:b"].values()] == ["view"]
        assert network.number_of_edges() == 4


def test_hops_end_when_nothing_more_is_reached(demo):
    far, farther = (demo.to_networkx(user="Ann", hops=hops) for hops in (30, 10**9))
    assert list(far.edges) == list(farther.edges)


def test_escaping_a_formula_can_be_undone():
    texts = ["-uA", "'-uA", "''=1", "-1", "'-1", "'tis", "a'=b", "@b"]
    escaped = spreadsheet_safe(pd.DataFrame({"id": texts}))["id"]
    assert escaped[escaped.str.match("[-=@]")].tolist() == ["-1"]
    assert escaped.str.replace(ESCAPED_FORMULA, r"\1", regex=True).tolist() == texts
