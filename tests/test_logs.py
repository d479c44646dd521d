"""Logs of events in both stores: loads, catalogues, backups and writing queries."""

import pandas as pd
import pytest

import graphrec
from graphrec import DataError, UsageError, sample
from graphrec.operations import load
from graphrec.store.protocol import Session
from tests.conftest import only_embedded
from tests.tables import table
from tests.test_events import entries, events, plain, random_log

NODES = "MATCH (n:{}) RETURN n.id AS id, n.count AS count, n.mean AS mean ORDER BY id"
TITLES = "MATCH (i:Item) RETURN i.id AS id, i.title AS title"


def contents(graph):
    """All that a load stores."""
    stored = graph.ratings()
    nodes = [plain(graph.query(NODES.format(label)).round(9)) for label in ("User", "Item")]
    return stored.kind, stored.goal, entries(stored), events(stored), nodes, titles(graph)


def contents_after(folder, *files, **options):
    with graphrec.connect(folder / "other.db") as other:
        other.drop_all()
        for file in files:
            other.load(file, **options)
        return contents(other)


def assert_built_from(graph, name, rows):
    expected, found = (
        model.edges.sort_values(["source", "target"], ignore_index=True)
        for model in (graphrec.method(name).fit(rows), graph.model(name))
    )
    pd.testing.assert_frame_equal(found[expected.columns], expected)
    assert not graph.models()["stale"].any()


def titles(graph):
    return dict(plain(graph.query(TITLES)))


def shop(*rows, columns="customer,sku,quantity,date"):
    return pd.DataFrame([row.split(",") for row in rows], columns=columns.split(","))


@pytest.mark.parametrize("share", [0.0, 1.0], ids=["reading all", "reading the touched users"])
def test_overlapping_files_in_any_order_give_the_graph_of_one(graph, tmp_path, monkeypatch, share):
    monkeypatch.setattr(load, "_LARGEST_PART", share)
    log = random_log(1, 90).rename(columns={"type": "event"})
    log["title"] = log["item"] + (log["timestamp"] % 4).astype(str)
    step = log["timestamp"] % 10
    for rows in (log[step >= 3], log[step <= 1], log[step.between(1, 4)]):
        graph.load(rows)
    assert contents(graph) == contents_after(tmp_path, log)
    graph.build("item-to-item")
    again = graph.load(log)
    assert (again.added_events, again.stale_models) == (0, ())
    assert "Stored 0 new events; 90 were known." in str(again)


def test_purchases_add_up_and_returns_offset_them(graph):
    graph.load(shop("c1,mug,5,2026-03-01", "c1,jug,1,2026-03-01"))
    graph.load(shop("c1,mug,2,2026-03-02"))
    assert graph.ratings().to_frame()["rating"].tolist() == [1, 7]
    graph.load(shop("c1,mug,-1,2026-03-03", "c1,jug,-1,2026-03-03"))
    assert [row[1:3] for row in entries(graph.ratings())] == [("jug", None), ("mug", 6)]
    assert plain(graph.query(NODES.format("Item"))) == [("jug", 0, None), ("mug", 1, 6)]


def test_a_repeated_interaction_takes_its_new_time(graph):
    for time in (1_700_000_000, 1_700_000_500_000, 1_700_000_100):
        graph.load(table("u1: a").assign(timestamp=time))
    assert entries(graph.ratings()) == [("u1", "a", 1, 1_700_000_500)]


def test_ratings_in_different_units_of_time_keep_their_order(graph):
    graph.load(table("u1: a=1, b=1").assign(timestamp=1_600_000_000_000))
    graph.load(table("u1: a=2").assign(timestamp="2024-01-01"))
    graph.rate("u1", "b", 3)
    graph.load(table("u1: a=5, b=5").assign(timestamp=1_610_000_000_000))
    assert graph.ratings().to_frame()["rating"].tolist() == [2, 3]


def test_logs_with_and_without_quantities_share_a_graph(graph, tmp_path):
    counted = shop("c1,mug,5,2026-03-01")
    bare = shop("c1,jug,2026-03-02", "c1,jug,2026-03-03", columns="customer,sku,date")
    graph.load(bare)
    graph.load(counted)
    assert graph.ratings().to_frame()["rating"].tolist() == [2, 5]
    assert contents(graph) == contents_after(tmp_path, counted, bare)
    with pytest.raises(DataError, match="holds counts and this file holds ratings"):
        graph.load(table("someone new: mug=4"))


def test_the_goal_is_kept_and_views_are_not_seen(graph):
    columns = "user,item,event"
    graph.load(shop("a,x,like", "a,y,view", "b,x,like", "b,y,like", columns=columns), goal="like")
    graph.build("item-to-item")
    report = graph.load(shop("a,z,view", "a,z,view", columns=columns))
    assert (report.added, report.added_events, report.stale_models) == (0, 1, ("item-to-item",))
    assert graph.recommend("a", 1)["item"].tolist() == ["y"]
    info = graph.info().set_index("name")
    assert info.loc["events", "details"] == "like 3 (the goal), view 2"
    graph.load(shop("a,z,view", columns=columns), goal="view")
    assert [row[:2] for row in entries(graph.ratings())] == [("a", "y"), ("a", "z")]
    assert [row[4] for row in events(graph.ratings()) if row[1] == "z"] == [1]


def test_a_catalogues_title_beats_a_logs_whatever_the_order(graph, tmp_path):
    log = shop("a,x,1,From the log", "a,y,1,Only in the log", columns="user,item,quantity,title")
    items = pd.DataFrame({"id": ["x", "y"], "title": ["From the catalogue", None]})
    expected = {"x": "From the catalogue", "y": "Only in the log"}
    graph.load(items=items)
    graph.load(log)
    assert titles(graph) == expected
    graph.drop_all()
    graph.load(log)
    graph.load(items=items)
    graph.load(log)
    assert titles(graph) == expected


def test_a_catalogue_alone_sets_just_its_columns(graph, cli):
    graph.load(sample.ORDERS, items=sample.PRODUCTS)
    graph.build("item-to-item")
    before = contents(graph)
    pd.DataFrame({"stock": [9], "code": ["honey"]}).to_csv("stock.csv", index=False)
    assert "Read 1 item, with stock." in cli("load", "--items", "stock.csv").output
    items = graph.ratings(described=True).catalogues["Item"]
    assert items.loc["honey", ["title", "price", "stock"]].tolist() == ["Heather honey", "7.0", "9"]
    assert items.loc["teapot", "stock"] == "5"
    assert contents(graph) == before and not graph.models()["stale"].any()
    graph.load(trust=table("c01: c02"), users=pd.DataFrame({"id": ["c01"], "town": ["Ayr"]}))
    described = graph.ratings(described=True)
    assert (len(described.trust), described.catalogues["User"]["town"].count()) == (1, 1)
    for options in ({}, {"items": "stock.csv", "implicit": True}):
        with pytest.raises(UsageError):
            graph.load(**options)


def test_a_new_item_in_the_catalogue_joins_a_blend_with_no_rebuild(graph):
    graph.load(sample.ORDERS, items=sample.PRODUCTS)
    graph.build("blend")
    graph.load(items=pd.DataFrame({"id": ["pot"], "title": ["Iron teapot"], "category": ["tea"]}))
    linked = graph.query("MATCH (:Item {id: 'pot'})-[:LEADS_TO]-(j:Item) RETURN j.id AS item")
    assert "teapot" in linked["item"].tolist()


@only_embedded
def test_a_small_file_reads_only_its_own_users(graph, tmp_path, monkeypatch):
    log = pd.read_csv(sample.ORDERS, dtype=str)
    last = log["order"] == log["order"].max()
    graph.load(log[~last])
    with monkeypatch.context() as patch:
        patch.delattr(Session, "ratings")
        graph.load(log[last])
    assert contents(graph) == contents_after(tmp_path, log)


def test_the_latest_time_is_of_any_rating_or_event(graph):
    def latest():
        with graph._store.reading() as session:
            return session.latest_time()

    graph.load(table("u1: a"))
    assert latest() is None
    graph.load(shop("u1,a,buy,5", "u1,b,view,9", columns="user,item,event,position"))
    assert latest() == 9


def test_info_counts_guests_apart(graph):
    graph.load(sample.ORDERS)
    counts = graph.info().set_index("name")["count"]
    assert counts[["users", "guests", "items", "events"]].tolist() == [14, 7, 12, 94]


def test_a_backup_keeps_events_the_goal_and_the_rank_of_titles(graph, tmp_path):
    log = random_log(2).rename(columns={"type": "event"})
    log["title"] = log["item"] + log["timestamp"].astype(str)
    early = log["timestamp"] < log["timestamp"].median()
    graph.load(log[early])
    graph.build("item-to-item")
    before = contents(graph)
    graph.export(tmp_path / "shop.graphrec")
    graph.drop_all()
    assert graph.load(tmp_path / "shop.graphrec").stale_models == ()
    assert contents(graph) == before
    graph.load(log)
    assert contents(graph) == contents_after(tmp_path, log)


def test_a_query_that_changes_ratings_makes_models_stale(graph, tmp_path):
    graph.load(table("u1: a=1, b=2, c=5; u2: a=4, b=5, c=1; u3: a=2, b=2"))
    graph.build("item-knn")
    graph.query("MATCH (i:Item {id: 'a'}) SET i.title = 'A'", write=True)
    assert not graph.models()["stale"].item()
    graph.query(
        "MATCH (:User {id: 'u1'})-[r:RATED]->(:Item {id: 'a'}) SET r.rating = 3.0", write=True
    )
    graph.query("MATCH (u:User {id: 'u3'}) DETACH DELETE u", write=True)
    assert graph.models()["changes"].item() == 3
    left = table("u1: a=3, b=2, c=5; u2: a=4, b=5, c=1")
    assert contents(graph)[:-1] == contents_after(tmp_path, left)[:-1]
    graph.refresh()
    assert_built_from(graph, "item-knn", left)


def test_a_query_that_deletes_events_changes_their_summaries(graph, tmp_path):
    log = pd.read_csv(sample.ORDERS, dtype=str)
    graph.load(log)
    graph.build("item-to-item")
    graph.query("MATCH ()-[e:EVENT]->() WHERE e.order_id IN ['1001', '1006'] DELETE e", write=True)
    assert graph.models()["stale"].item()
    assert contents(graph) == contents_after(tmp_path, log[~log["order"].isin(["1001", "1006"])])
