"""Attaching a shop's graph of orders, which must give what the same rows give from a file."""

import shlex

import numpy as np
import pandas as pd
import pytest

import graphrec
from graphrec import DataError, UsageError
from graphrec.core.times import NO_TIME
from graphrec.methods import METHODS
from graphrec.store.neo4j.attached import seconds_in
from tests.conftest import only_neo4j

NOON = 1_700_049_600
ITEMS = pd.DataFrame(
    {
        "item": [f"p{n:02}" for n in range(20)],
        "title": [f"Product {n}" for n in range(20)],
        "category": [("Tea", "Pots", "Cups|Gifts", None)[n % 4] for n in range(20)],
    }
)
TRUST = pd.DataFrame({"truster": [1, 1, 2, 3], "trustee": [2, 3, 4, 1], "weight": [1, 0.5, 1, 0.8]})
OPTIONS = {
    "user": "Customer.customerID",
    "item": "Product.sku",
    "rating": "PLACED/CONTAINS.quantity",
    "title": "name",
    "time": "orderDate",
    "events": ["VIEWED.at"],
    "properties": ["IN_CATEGORY.name"],
    "trust": "FOLLOWS.weight",
}
SHOP = [
    """UNWIND $items AS row CREATE (p:Product {sku: row.item, name: row.title}) WITH *
    UNWIND split(row.category, '|') AS name MERGE (c:Category {name: name})
    CREATE (p)-[:IN_CATEGORY]->(c)""",
    """UNWIND $bought AS row MATCH (p:Product {sku: row.item})
    MERGE (o:Order {no: row.order}) SET o.orderDate = datetime({epochSeconds: row.timestamp})
    SET o.dispatchedOn = date(o.orderDate) CREATE (o)-[:CONTAINS {quantity: row.quantity}]->(p)
    WITH * WHERE row.user IS NOT NULL
    MERGE (c:Customer {customerID: row.user}) MERGE (c)-[:PLACED]->(o)""",
    """UNWIND $viewed AS row MATCH (p:Product {sku: row.item}) MERGE (c:Customer {customerID: row.user})
    CREATE (c)-[:VIEWED {at: row.timestamp * 1000}]->(p)""",
    """UNWIND $trust AS row MATCH (a:Customer {customerID: row.truster})
    MATCH (b:Customer {customerID: row.trustee})
    CREATE (a)-[:FOLLOWS {weight: row.weight}]->(b)""",
    """CREATE (e:Employee {id: 1, name: 'Eve'}), (list:Wishlist) WITH *
    MATCH (o:Order) CREATE (e)-[:SOLD]->(o)
    WITH DISTINCT list MATCH (p:Product) WHERE p.sku < 'p03' CREATE (list)-[:CONTAINS]->(p)""",
]


def shop_log():
    """Orders with re-buys, returns and guests, and views. User 99 has only looked."""
    random, rows = np.random.default_rng(0), []
    for order in range(70):
        user, moment = int(random.integers(1, 15)) if order % 9 else None, NOON + order * 86_400
        for item in random.choice(
            ITEMS["item"], random.integers(1, 6), p=np.arange(20, 0, -1) / 210
        ):
            quantity = int(random.integers(1, 4)) * (-1 if order % 10 == 5 else 1)
            rows.append((user, item, f"o{order:02}", "buy", quantity, moment))
        rows.append((user or 99, random.choice(ITEMS["item"]), None, "VIEWED", 1, moment - 60))
    columns = ["user", "item", "order", "event", "quantity", "timestamp"]
    return pd.DataFrame(rows, columns=columns).astype({"user": "Int64"})


def create_shop(server, log):
    def records(rows):
        return rows.astype(object).where(rows.notna(), None).to_dict("records")

    bought = log["event"] == "buy"
    tables = {"items": ITEMS, "bought": log[bought], "viewed": log[~bought], "trust": TRUST}
    for statement in SHOP:
        server.run(statement, **{name: records(rows) for name, rows in tables.items()})


@pytest.fixture(scope="module")
def both(server, tmp_path_factory):
    """The attached graph, and an embedded one that was loaded with the same rows."""
    server.erase()
    create_shop(server, shop_log())
    with (
        graphrec.connect(server.uri, auth=server.auth) as attached,
        graphrec.connect(tmp_path_factory.mktemp("attach") / "graph.db") as loaded,
    ):
        attached.attach(**OPTIONS)
        loaded.load(shop_log(), items=ITEMS, trust=TRUST)
        yield attached, loaded


def assert_same(both, ask):
    pd.testing.assert_frame_equal(*(ask(graph) for graph in both))


@pytest.mark.neo4j
class TestAnOrderGraph:
    @pytest.mark.parametrize(
        "spec",
        [
            "item-to-item",
            "item-ridge",
            "content",
            "popular",
            "user-knn:keep=all",
            "trust:sources=stated",
            *sorted(METHODS.keys() & {"blend", "history"}),
        ],
    )
    def test_lists_are_those_of_the_file(self, both, spec):
        for graph in both:
            graph.build(spec, name="tested")
        users = ["1", "2", "7", "99", "nobody"]
        assert_same(both, lambda graph: graph.recommend(users, 20, model="tested"))
        assert_same(both, lambda graph: graph.recommend("1", 2, model="tested"))
        assert_same(both, lambda graph: pd.concat(graph.recommend_batches(model="tested")))

    def test_so_are_other_answers(self, both):
        for graph in both:
            graph.build("item-to-item")
        assert_same(both, lambda graph: graph.similar(item="p00"))
        assert_same(both, lambda graph: graph.recommend("3", where="category=gifts", explain=True))
        assert_same(both, lambda graph: graph.recommend("nobody", 3))
        assert_same(
            both, lambda graph: graph.history("3")[["item", "title", "rating", "timestamp"]]
        )
        assert_same(both, lambda graph: graph.info().query("kind == 'data'")[["name", "count"]])

    def test_a_new_order_counts_in_the_next_answer(self, both, server):
        attached, loaded = both
        for graph in both:
            graph.build("item-to-item", "user-knn:keep=all")
        server.run(
            "MATCH (p:Product {sku: 'p01'}) CREATE (:Customer {customerID: 50})-[:PLACED]->"
            "(:Order {orderDate: '2024-02-01 12:00:00.000'})-[:CONTAINS {quantity: 2}]->(p)"
        )
        loaded.rate(50, "p01", order="new", count=2, timestamp="2024-02-01 12:00:00")
        for model in ("item-to-item", "user-knn"):
            assert attached.recommend(50, model=model)["source"][0] == "model"
            assert_same(both, lambda graph, model=model: graph.recommend(50, model=model))
        assert attached.models()["stale"].all()

    def test_an_export_restores_as_a_loaded_graph(self, both, tmp_path):
        attached, _ = both
        attached.build("item-to-item")
        attached.export(tmp_path / "shop.graphrec")
        with graphrec.connect(tmp_path / "copy.db") as copy:
            copy.load(tmp_path / "shop.graphrec")
            assert_same((attached, copy), lambda g: g.recommend("1", model="item-to-item"))
            assert len(copy.ratings().log) == len(attached.ratings().log)


@only_neo4j
def test_with_no_options_it_suggests_the_command(graph, server, cli):
    assert "Found no relationships" in cli("attach", code=1).stderr
    create_shop(server, shop_log())
    assert graph.suggest_attach().options == OPTIONS
    command = shlex.split(cli("attach").stdout)
    assert graph.ratings() is None
    report = cli(*command[1:]).stderr
    for part in ("read as a count", "placed 8 orders", "category", "4 trust statements"):
        assert part in report
    graph.build("user-knn")
    assert graph.suggest_attach().options == OPTIONS
    assert "needs --item and --rating" in cli("attach", "--user", "Customer.no", code=2).stderr


@only_neo4j
def test_ratings_are_suggested_over_other_relationships(graph, server):
    server.run(
        "UNWIND range(1, 6) AS n MERGE (m:Movie {movieId: n % 3, title: 'Film ' + n % 3, year: 1999}) "
        "MERGE (u:User {userId: toString(n % 2), name: 'Same'}) MERGE (g:Genre {name: 'Drama'}) "
        "CREATE (u)-[:RATED {rating: n, timestamp: 1700000000 + n}]->(m) MERGE (m)-[:IN_GENRE]->(g) "
        "CREATE (:Person {name: 'Actor ' + n})-[:ACTED_IN]->(m), (:Person {name: 'Extra'})-[:ACTED_IN]->(m)"
    )
    assert str(graph.suggest_attach()) == (
        "graphrec attach --user User.userId --item Movie.movieId --rating RATED.rating --title title "
        "--time timestamp --property ACTED_IN.name --property IN_GENRE.name"
    )
    graph.attach(**graph.suggest_attach().options)
    assert graph.ratings().times.min() == 1_700_000_001


@only_neo4j
@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("p", "localdatetime('2023-11-15T12:00')"),
        ("r", f"{NOON}000"),
        ("o", "'2023-11-15T13:00+01:00'"),
    ],
)
def test_the_time_may_be_on_the_order_or_on_either_relationship(graph, server, place, value):
    server.run(
        f"CREATE (:C {{id: 1}})-[p:PLACED]->(o:O)-[r:HAS]->(:P {{id: 1}}) SET {place}.at = {value}"
    )
    graph.attach(user="C.id", item="P.id", rating="PLACED/HAS", time="at")
    assert graph.ratings().log.times.tolist() == [NOON]


def test_times_of_every_kind():
    times = [NOON, NOON * 1e3, str(NOON), "2023-11-15 12:00:00.000", "2023-11-15", "", "soon", 3]
    assert seconds_in(times).tolist() == [*[NOON] * 4, NOON - 43_200, NO_TIME, NO_TIME, 3]
    assert seconds_in([]).tolist() == []


@only_neo4j
def test_a_quantity_is_a_count_unless_a_scale_is_given(graph, server):
    server.run(
        "CREATE (c:C {id: 1})-[:BOUGHT {quantity: 80995}]->(p:P {id: 1}), "
        "(c)-[:BOUGHT {quantity: -80990}]->(p), (c)-[:BOUGHT {quantity: 1}]->(:P {id: 2})"
    )
    names = {"user": "C.id", "item": "P.id", "rating": "BOUGHT.quantity"}
    assert "2 counts" in str(graph.attach(**names))
    assert graph.history(1)["rating"].tolist() == [5, 1]
    assert "2 ratings" in str(graph.attach(**names, scale=(-1e5, 1e5)))


@only_neo4j
def test_wrong_options_are_refused_and_not_remembered(graph, server):
    create_shop(server, shop_log())
    for change, error, message in [
        ({"rating": "CONTAINS/PLACED"}, DataError, "direction"),
        ({"rating": "PLACED/CONTAINS/IN_CATEGORY"}, UsageError, "--rating takes"),
        ({"time": "ordered"}, DataError, "orderDate"),
        ({"events": "VIEWD"}, DataError, "VIEWED"),
        ({"events": "VIEWED.when"}, DataError, "no property 'when'"),
        ({"events": "PLACED/CONTAINS"}, UsageError, "must differ"),
        ({"properties": "IN_CATEGORY.title"}, DataError, "name"),
        ({"properties": ["IN_CATEGORY.name"] * 2}, UsageError, "name of its own"),
        ({"trust": "VIEWED"}, DataError, "Nothing matches"),
        ({"scale": (1, 5)}, UsageError, "--scale is for ratings"),
    ]:
        with pytest.raises(error, match=message):
            graph.attach(**OPTIONS | change)
    assert graph.ratings() is None
