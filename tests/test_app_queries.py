"""One statement in an application gives the CLI's list, on any graph and during a rebuild."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest

import graphrec
from graphrec import DataError, ModelError, UsageError, progress, sample
from graphrec.core.synthetic import synthetic_ratings
from graphrec.store.neo4j import models
from tests.conftest import needs, only_embedded, only_neo4j
from tests.test_attach import ITEMS, OPTIONS, TRUST, create_shop, shop_log

JAVASCRIPT_DRIVER = "neo4j-driver-lite@6.2.0"


def assert_equal(rows, expected, score="score"):
    assert rows["exact"].all()
    assert rows["item"].tolist() == expected["item"].tolist()
    assert rows["title"].fillna("").tolist() == expected["title"].fillna("").tolist()
    # The kernels hold a blend's weights in single precision.
    assert rows["score"].tolist() == pytest.approx(expected[score].tolist(), rel=1e-5, abs=1e-6)
    assert "source" not in expected or rows["source"].tolist() == expected["source"].tolist()


def assert_lists(graph, users, lengths=(3, 100), **choice):
    statement = graph.cypher("app_recommend", **choice)
    for user in users:
        for n in lengths:
            rows = graph.query(statement, {"user": user, "n": n})
            assert_equal(rows, graph.recommend(user, n, **choice))


def assert_item_lists(graph, items, **choice):
    statement = graph.cypher("app_basket", **choice)
    for basket in (items[:1], items, [*items, items[0]]):
        rows = graph.query(statement, {"basket": basket, "n": 100})
        assert_equal(rows, graph.recommend(basket=basket, n=100, **choice))
    rows = graph.query(graph.cypher("app_similar", **choice), {"item": items[0], "n": 5})
    assert_equal(rows, graph.similar(item=items[0], n=5, **choice), "weight")


@only_neo4j
def test_lists_from_ratings(graph):
    graph.load(sample.RATINGS, items=sample.FILMS, trust=sample.TRUST)
    for user in ("Ann", "Bob", "Cy"):
        graph.rate(user, "a flop", 1)  # The fallback lists it last.
    users, films = ["Ann", "Cy", "Fay", "Zoe", "nobody"], ["cold-orbit", "iron-creek"]
    for spec in ("blend", "item-knn:negative=true", "user-knn", "trust", "popular"):
        graph.build(spec, name="tested")
        assert_lists(graph, [u for u in users if u != "Zoe" or spec != "user-knn"], model="tested")
        if spec.startswith(("blend", "item")):
            assert_item_lists(graph, films, model="tested")
    graph.build("predictability", name="tested")
    with pytest.raises(ModelError, match="No single statement"):
        graph.cypher("app_recommend", model="tested")


@only_neo4j
@pytest.mark.parametrize("attached", [False, True])
def test_lists_from_a_shop_with_slots(graph, server, attached):
    if attached:
        create_shop(server, shop_log())
        server.run("MATCH (p:Product) SET p.price = toInteger(right(p.sku, 2)) + 0.5")
        graph.attach(**OPTIONS)
    else:
        prices = [f"${number}.50" for number in range(20)]
        graph.load(shop_log(), items=ITEMS.assign(price=prices), trust=TRUST)
    graph.build()
    users = [1, 2.0, "7", 99, "nobody"]
    assert_lists(graph, users)
    assert_item_lists(graph, ["p01", "p05"])
    graph.set_slot("again", include_seen=True, where=["category!=pots", "price<15"], deny=["p00"])
    graph.set_slot("varied", max_per="category=2", where="category=tea|gifts|pots")
    for slot in ("again", "varied"):
        assert_lists(graph, users[::2], slot=slot)
    if not attached:  # Each statement takes the server about a second to plan.
        assert_item_lists(graph, ["p01", "p05"], slot="again")


@only_neo4j
def test_spread_and_rules_that_cypher_cannot_read(graph):
    graph.load(sample.ORDERS, items=sample.PRODUCTS)
    graph.build("item-to-item")
    graph.query(
        "MATCH (i:Item) SET i.title = 'The café, ' + left(i.title, 1) + ' 2', i.size = '1,5'",
        write=True,
    )
    graph.set_slot("default", spread=True)
    assert_lists(graph, [graph.ratings().users[-1], "nobody"])
    graph.set_slot("default", where="size>=2")
    with pytest.raises(DataError, match="cannot read the size"):
        graph.cypher("app_recommend")


@only_neo4j
def test_a_statement_outlives_rebuilds_and_says_when_it_does_not(graph):
    graph.load(sample.RATINGS)
    graph.build("item-knn")
    statement, asked = graph.cypher("app_recommend"), {"user": "Ann", "n": 3}
    graph.load(pd.DataFrame({"user": ["Bob"], "item": ["cold-orbit"], "rating": [20]}))
    graph.build("item-knn:similarity=cosine")
    assert_equal(graph.query(statement, asked), graph.recommend("Ann", 3))
    graph.set_slot("default", deny=["red-horizon"])
    assert "slot has changed" in graph.query(statement, asked)["problem"][0]
    graph.build("user-knn", name="item-knn")
    assert "another kind" in graph.query(statement, asked)["problem"][0]
    graph.rate("new", "cold-orbit", 5)
    rows = graph.query(graph.cypher("app_recommend"), {"user": "new", "n": 3})
    assert not rows["exact"].any() and "refresh" in rows["problem"][0]


@only_neo4j
def test_printed_queries_follow_one_build_and_are_never_short(graph, server):
    graph.load(sample.RATINGS)
    graph.build("user-knn")
    statement = graph.cypher("user_recommend", user="Ann", n=2)
    before, seen = graph.query(statement), []

    def ask_beside_two_builds(description, _total):
        if description == "Removing old edges":
            seen.append(graph.query(statement))
        return nullcontext(lambda _: None)

    with progress.shown_on(ask_beside_two_builds):
        graph.build("user-knn")
    pd.testing.assert_frame_equal(*seen, before)
    for item in before["item"]:
        graph.rate("Ann", item, 3)
    assert len(graph.query(statement)) == 2
    server.run(models._MARK, name="user-knn", wait=60_000)
    assert not graph.query(statement)["exact"].any()


@only_embedded
def test_they_are_for_neo4j_and_take_the_user_later(graph):
    with pytest.raises(UsageError, match="neo4j://"):
        graph.cypher("app_recommend")
    with pytest.raises(UsageError, match="the application gives user, n"):
        graph.cypher("app_recommend", user="Ann")


@pytest.fixture(scope="module")
def javascript_driver():
    needs(shutil.which("node") and shutil.which("npm"), "the JavaScript driver needs Node.js")
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    folder = cache / "graphrec" / JAVASCRIPT_DRIVER
    if not (folder / "node_modules").is_dir():
        command = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", folder]
        subprocess.run([*command, JAVASCRIPT_DRIVER], check=True)
    return str(folder)


@only_neo4j
def test_a_javascript_application_during_rebuilds(graph, server, javascript_driver):
    frame, users = synthetic_ratings(4000), [1, 2, 3, 10**6]
    graph.load(frame[::2])
    graph.build("blend")

    def lists():
        with graphrec.connect(server.uri, auth=server.auth) as fresh:
            return {user: fresh.recommend(user) for user in users}

    graph.load(frame)  # So the next build learns other weights and edges.
    old = lists()
    app = {"driver": javascript_driver, "uri": server.uri, "auth": server.auth, "users": users}
    environment = os.environ | {
        "APP": json.dumps(app | {"statement": graph.cypher("app_recommend")})
    }
    command = ["node", Path(__file__).with_name("app_client.mjs")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen(command, **pipes, env=environment) as client,
        ThreadPoolExecutor() as pool,
    ):
        lines = [client.stdout.readline()]
        rebuilt = pool.submit(lambda: [graph.build("blend") for _ in range(2)])
        while not rebuilt.done():
            lines.append(client.stdout.readline())
        lines += [client.stdout.readline() for _ in range(2 * len(users))]
        client.stdin.close()
        lines += client.stdout.readlines()
    assert rebuilt.result()
    new, kinds = lists(), set()
    for answer in map(json.loads, lines):
        rows, user = pd.DataFrame(answer["rows"]), answer["user"]
        if not rows["exact"].all():
            assert rows["problem"].str.contains("Run it again").all()
            continue
        is_old = rows["score"].tolist() == pytest.approx(old[user]["score"].tolist(), rel=1e-5)
        assert_equal(rows, (old if is_old else new)[user])
        kinds.add(is_old)
    assert client.returncode == 0 and kinds == {True, False}
