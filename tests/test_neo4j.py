"""Connecting to Neo4j, and sharing it with data that is not ours."""

import logging
import os
import socket
import subprocess

import numpy as np
import pandas as pd
import pytest
import yaml

import graphrec
from graphrec import DataError, UsageError, sample
from graphrec.core.synthetic import synthetic_ratings
from graphrec.store.neo4j import edges as neo4j_edges
from tests.conftest import ROOT, only_embedded, only_neo4j
from tests.neo4j_server import free_port
from tests.tables import table

SHOP = """
CREATE (ann:Customer {no: 1, mean: 'theirs'}), (bob:Customer {no: 2}), (cy:Customer {no: 3}),
       (tea:Product {sku: 'tea', name: 'Tea', count: 99}), (pot:Product {sku: 'pot', name: 'Pot'}),
       (cup:Product {sku: 'cup', name: 'Cup'}),
       (ann)-[:BOUGHT]->(tea), (ann)-[:BOUGHT]->(tea), (bob)-[:BOUGHT]->(tea), (bob)-[:BOUGHT]->(pot),
       (bob)-[:BOUGHT]->(pot), (cy)-[:BOUGHT]->(pot), (cy)-[:BOUGHT]->(cup),
       (ann)-[:TRUSTS {model: 'user-knn', build: 1}]->(bob),
       (tea)-[:SIMILAR_ITEM {model: 'item-knn', weight: 9.0}]->(cup),
       (:User {id: 'Ann', mean: 'theirs'})-[:RATED {rating: 1}]->(:Item {id: 'cold-orbit'}),
       (:Model {name: 'item-knn', doors: 4})
"""
MAPPING = {"user": "Customer.no", "item": "Product.sku", "rating": "BOUGHT", "title": "name"}


def everything(server):
    return [
        server.run("MATCH (n) RETURN elementId(n) AS id, labels(n), properties(n) ORDER BY id"),
        server.run(
            "MATCH ()-[r]->() RETURN elementId(r) AS id, type(r), properties(r) ORDER BY id"
        ),
    ]


def our_indexes(server):
    return server.run("SHOW INDEXES YIELD name WHERE name STARTS WITH 'graphrec'")


@only_neo4j
def test_an_attached_shop(graph, server, cli):
    server.run(SHOP)
    before = everything(server)
    report = cli(
        "attach", *(part for key, value in MAPPING.items() for part in (f"--{key}", value))
    ).stderr
    assert "5 interactions by 3 users of 3 items" in report
    assert "CREATE INDEX FOR (n:`Customer`) ON (n.`no`)" in report
    graph.build("user-knn", "item-knn:similarity=full-cosine")
    listed = graph.recommend(1, explain=True)
    assert listed[["title", "score", "source"]].to_numpy().tolist() == [
        ["Pot", 0.5, "model"],
        ["Cup", 0, "popular"],
    ]
    assert listed["because"][0] == "you have Tea (similarity 0.5)"
    assert graph.recommend(1, model="user-knn")["item"][0] == "pot"
    assert graph.recommend("01")["source"].eq("popular").all()
    assert graph.query(graph.cypher("why_items", user=1, item="pot"))[
        "title"
    ].unique().tolist() == ["Tea"]

    server.run("MATCH (cup:Product {sku: 'cup'}) CREATE (:Customer {no: 4})-[:BOUGHT]->(cup)")
    assert graph.recommend(4, 1)[["item", "source"]].to_numpy().tolist() == [["pot", "model"]]
    server.run("MATCH (new:Customer {no: 4}) DETACH DELETE new")

    graph.forget(1)
    assert graph.recommend(1, model="user-knn")["source"].eq("popular").all()
    with pytest.raises(DataError, match="attached"):
        graph.load(table("u1: a"))
    with pytest.raises(DataError, match="drop --all"):
        graph.attach(**MAPPING | {"item": "Product.name"})
    graph.drop_all()
    assert (everything(server), our_indexes(server)) == (before, [])


@only_neo4j
@pytest.mark.parametrize(
    "name", ["a b", "tick`s", "a.b", "x\\u0060) DELETE n //", "$user", "i.id :RATED (m:Model"]
)
def test_their_names_stay_names(graph, server, name):
    quoted = "`" + name.replace("\\", "\\u005C").replace("`", "``") + "`"
    server.run(
        f"UNWIND [['u', 'a', 5], ['v', 'a', 4], ['v', 'b', 1]] AS row "
        f"MERGE (u:{quoted} {{{quoted}: row[0]}}) MERGE (i:Thing {{{quoted}: row[1]}}) "
        f"CREATE (u)-[:{quoted} {{{quoted}: row[2]}}]->(i)"
    )
    assert server.run("MATCH ()-[r]->() RETURN DISTINCT type(r) AS type") == [{"type": name}]
    typed = "`" + name.replace("`", "``") + "`"
    graph.attach(
        user=f"{typed}.{typed}",
        item=f"Thing.{typed}",
        rating=f"{typed}.{typed}",
        title=name,
        time=name,
    )
    graph.build("item-knn:similarity=cosine")
    assert graph.recommend("u")[["title", "source"]].to_numpy().tolist() == [["b", "model"]]
    assert graph.query(graph.cypher("item_recommend", user="u"))["item"].tolist() == ["b"]


@only_neo4j
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"user": "Custmer.no"}, "Did you mean Customer"),
        ({"rating": "BOUGHT.stars"}, "no property 'stars'"),
        ({"user": "Product.sku", "item": "Customer.no", "title": None}, "direction"),
        ({"user": "Customer.city"}, "2 nodes have 'Oslo'"),
        ({"user": "Customer.score"}, "text or a whole number"),
    ],
)
def test_a_wrong_mapping_is_refused_and_not_remembered(graph, server, change, message):
    server.run(SHOP)
    server.run("MATCH (c:Customer) WHERE c.no < 3 SET c.city = 'Oslo', c.score = c.no / 4.0")
    before = everything(server)
    with pytest.raises(DataError, match=message):
        graph.attach(**MAPPING | change)
    assert everything(server) == before
    assert {"name": "graphrec_lock"} not in our_indexes(server)


@only_embedded
def test_only_neo4j_can_be_attached(graph):
    with pytest.raises(UsageError, match="neo4j://"):
        graph.attach(**MAPPING)


@only_neo4j
def test_loading_beside_their_users_items_and_models(graph, server):
    server.run(SHOP)
    before = everything(server)
    sample.install(graph)
    assert graph.predict("Ann", "the-long-noon")["prediction"].item() == pytest.approx(3)
    graph.drop_all()
    assert (everything(server), our_indexes(server)) == (before, [])


@only_neo4j
def test_dropping_keeps_a_node_that_their_relationship_holds(graph, server):
    graph.load(table("u1: a=1; u2: a=2"))
    server.run("MATCH (u:User {id: 'u1'}) CREATE (u)-[:LIVES_IN]->(:City)")
    graph.drop_all()
    assert server.run("MATCH (n) RETURN labels(n) AS labels ORDER BY labels") == [
        {"labels": ["City"]},
        {"labels": ["User"]},
    ]


@only_neo4j
def test_a_small_heap_loads_and_drops_a_hub(graph, server):
    server.run("CREATE (:Unrelated)")
    user = np.arange(500_000) // 10
    item = np.where(np.arange(500_000) % 10, np.arange(500_000) % 997 + 1, 0)
    assert graph.load(pd.DataFrame({"user": user, "item": item})).added == 500_000
    assert graph.info()["count"].tolist() == [50_000, 998, 500_000]
    graph.drop_all()
    assert server.run("MATCH (n) RETURN labels(n) AS labels") == [{"labels": ["Unrelated"]}]


def test_threads_that_write_together_share_no_node():
    sources, targets = np.random.default_rng(0).integers(500, size=(2, 9000), dtype=np.uint32)
    rounds = list(neo4j_edges._rounds(sources, targets))
    assert sorted(row for lanes in rounds for lane in lanes for row in lane) == list(range(9000))
    for first, second in rounds:
        assert not {*sources[first], *targets[first]} & {*sources[second], *targets[second]}


@pytest.mark.parametrize("scheme", ["neo4j", "bolt", "neo4j+s"])
def test_a_server_that_is_down(cli, scheme):
    address = f"{scheme}://127.0.0.1:{free_port()}"
    (line,) = cli("--db", address, "info", code=1).stderr.splitlines()
    assert address in line and "docker compose up" in line


def test_a_server_that_never_answers(cli, monkeypatch):
    monkeypatch.setattr("graphrec.store.neo4j.server.GREETING_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = cli("--db", f"bolt://127.0.0.1:{silent.getsockname()[1]}", "info", code=1)
    assert "Cannot reach" in result.stderr


@pytest.mark.parametrize(
    "address", ["neo4j://neo4j:hunter22@127.0.0.1", "http://127.0.0.1:7474", "bolt://127.0.0.1:x"]
)
def test_addresses_that_are_not(cli, address):
    (line,) = cli("--db", address, "info", code=2).stderr.splitlines()
    assert "hunter22" not in line


@only_neo4j
def test_the_variables_of_an_aura_credentials_file(graph, server, cli, monkeypatch):
    graph.load(table("u1: a=1"))
    monkeypatch.delenv("GRAPHREC_DB")
    monkeypatch.setenv("NEO4J_URI", server.uri.replace("bolt", "neo4j"))
    monkeypatch.setenv("NEO4J_DATABASE", "neo4j")
    assert "ratings" in cli("info").stdout
    for name, value, advice in [
        ("NEO4J_DATABASE", "absent", "no database 'absent'"),
        ("NEO4J_PASSWORD", "wrong-password", "volume keeps the password"),
        ("NEO4J_PASSWORD", "", "Set NEO4J_PASSWORD"),
    ]:
        monkeypatch.setenv(name, value)
        (line,) = cli("info", code=1).stderr.splitlines()
        assert advice in line and "wrong-password" not in line


@pytest.mark.neo4j
def test_tls_needs_a_trusted_certificate(own_server, monkeypatch):
    address = own_server.uri.replace("bolt", "neo4j+s")
    with (
        graphrec.connect(address, auth=own_server.auth) as graph,
        pytest.raises(graphrec.StoreError, match="certificate"),
    ):
        graph.models()
    monkeypatch.setenv("SSL_CERT_FILE", str(own_server.certificate))
    with graphrec.connect(address, auth=own_server.auth) as graph:
        assert graph.query("RETURN 1 AS one")["one"].item() == 1


@pytest.mark.parametrize(
    ("password", "code"),
    [("s3cret $pa*ss-", 0), ("seven77", 1), ("long/enough", 1), ("password/", 1), ("-password", 1)],
)
def test_the_compose_file_refuses_a_password_that_the_image_cannot_take(password, code):
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    (check,) = services["neo4j"]["depends_on"]
    command = [part.replace("$$", "$") for part in services[check]["entrypoint"]]
    assert subprocess.run(command, env=os.environ | {"PASSWORD": password}).returncode == code


@only_neo4j
def test_a_question_learns_of_the_header_and_the_models_in_one_trip(graph, caplog):
    graph.load(table("u1: a=1, b=2; u2: a=2, b=3"))
    graph.build("user-knn")
    with caplog.at_level(logging.DEBUG, "graphrec.cypher"), graph._store.reading() as session:
        assert [record.name for record in session.models()] == ["user-knn"]
    assert [record.name for record in caplog.records].count("graphrec.cypher") == 1


@only_neo4j
def test_a_large_blend_is_refreshed_where_it_matters_and_exactly_after_a_forget(graph, monkeypatch):
    monkeypatch.setattr("graphrec.store.neo4j.models._MOST_EXACT_EDGES", 100)
    frame = synthetic_ratings(6000)
    graph.load(frame[3:])
    graph.build("blend")
    graph.load(frame)
    ((written, edges),) = graph.refresh()[["written", "edges"]].to_numpy()
    assert 0 < written < edges / 3

    def stored_and_rebuilt():
        return graph.model(), graphrec.method("blend").fit(graph.ratings(described=True))

    stored, rebuilt = (model.recommend(n=10)[["user", "item"]] for model in stored_and_rebuilt())
    assert len(stored.merge(rebuilt)) > 0.95 * len(rebuilt)
    graph.forget(frame["user"][0])
    stored, rebuilt = (
        model.edges.sort_values(["source", "target"], ignore_index=True)
        for model in stored_and_rebuilt()
    )
    pd.testing.assert_frame_equal(stored, rebuilt)
