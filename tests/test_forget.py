"""Deleting users and items."""

import pandas as pd
import pytest

from graphrec import UnknownIdError, sample
from graphrec.operations import forget
from tests.conftest import only_embedded
from tests.tables import table
from tests.test_logs import assert_built_from, contents, contents_after


def without(users, items):
    log = pd.read_csv(sample.ORDERS, dtype=str)
    return log[~log["customer"].isin(users) & ~log["product"].isin(items)]


def test_every_named_user_and_item_goes_in_one_rebuild(graph, cli, tmp_path, monkeypatch):
    graph.load(sample.ORDERS)
    graph.build("item-to-item", "rp3beta")
    rebuilds, refresh = [], forget.refresh
    monkeypatch.setattr(forget, "refresh", lambda *given: rebuilds.append(refresh(*given)))
    said = cli("forget", "--user", "c01", "--user", "c07", "--item", "filters", "--yes").output
    assert "Forgot users 'c01', 'c07' and item 'filters'." in said
    assert len(rebuilds) == 1
    left = without(["c01", "c07"], ["filters"])
    assert contents(graph) == contents_after(tmp_path, left)
    assert_built_from(graph, "item-to-item", left)


def test_one_refresh_can_serve_many_forgets(graph, cli):
    graph.load(sample.ORDERS)
    graph.build("item-to-item")
    assert graph.forget("c07", rebuild=False).stale_models == ("item-to-item",)
    assert (
        "run graphrec refresh" in cli("forget", "--item=strainer", "--no-rebuild", "--yes").output
    )
    assert graph.models()["stale"].item()
    assert graph.similar(item="teapot")["item"].tolist()[0] == "green-tea"
    graph.refresh()
    assert_built_from(graph, "item-to-item", without(["c07"], ["strainer"]))


def test_one_unknown_id_stops_it_before_anything_is_deleted(graph, cli):
    graph.load(table("u1: a=1; u2: a=2"))
    with pytest.raises(UnknownIdError, match="no item 'b'"):
        graph.forget("u1", item="b")
    assert "at least one" in cli("forget", code=2).output
    assert len(graph.ratings()) == 2


def test_a_model_that_cannot_be_rebuilt_is_dropped_aloud(graph, cli):
    graph.load(table("u1: a=1, b=5; u2: a=3, b=3; u3: a=3, b=3"))
    graph.build("baseline-knn", "rp3beta")
    said = cli("forget", "--user", "u1", "--yes").output
    assert "Dropped the model baseline-knn" in said and "Rebuilt rp3beta." in said
    assert graph.models()[["model", "stale"]].to_numpy().tolist() == [["rp3beta", False]]


@pytest.mark.parametrize("step", ["_rebuild", "corrections"])
def test_a_forget_that_was_cut_short_can_be_run_again(graph, tmp_path, monkeypatch, step):
    def interrupted(*_):
        raise KeyboardInterrupt

    graph.load(sample.ORDERS)
    graph.build("item-to-item")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(forget, step, interrupted)
        graph.forget("c07")
    graph.forget("c07")
    assert contents(graph) == contents_after(tmp_path, without(["c07"], []))
    assert_built_from(graph, "item-to-item", without(["c07"], []))
    assert "c07" not in graph.query("MATCH (g:Graphrec) RETURN g.settings AS s")["s"].item()


@only_embedded
def test_what_is_forgotten_is_gone_from_the_files_bytes(graph, tmp_path):
    log = pd.read_csv(sample.ORDERS, dtype=str).replace(
        {"c01": "SECRET-user", "honey": "SECRET-sku"}
    )
    log.loc[log["customer"] == "SECRET-user", "order"] += "SECRET-order"
    log.loc[log["product"] == "SECRET-sku", "description"] = "SECRET-title"
    graph.load(
        log, users=pd.DataFrame({"id": ["SECRET-user", "c02"], "mail": ["SECRET-mail", "b"]})
    )
    graph.build("item-to-item", "user-knn")
    graph.query("CREATE NODE TABLE Note(id INT64 PRIMARY KEY, tags STRING[])", write=True)
    graph.query("CREATE REL TABLE NOTED(FROM User TO Note, FROM Item TO Note)", write=True)
    graph.query(
        "MATCH (u:User {id: 'c02'}) CREATE (u)-[:NOTED]->(:Note {id: 1, tags: ['t']})", write=True
    )
    graph.rate("SECRET-user", "teapot")
    graph.forget("SECRET-user", item="SECRET-sku")
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path.name for path in files if b"SECRET" in path.read_bytes()] == []
    kept = graph.query("MATCH (u:User)-[:NOTED]->(n:Note) RETURN u.mail, n.tags")
    assert kept.to_numpy().tolist() == [["b", ["t"]]]


@only_embedded
def test_a_large_graph_is_rewritten_in_parts(graph, tmp_path, monkeypatch):
    monkeypatch.setattr("graphrec.store.embedded.compaction._ROWS_PER_COPY", 20)
    graph.load(sample.ORDERS)
    graph.forget("c03")
    assert contents(graph) == contents_after(tmp_path, without(["c03"], []))
