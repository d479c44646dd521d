"""Reading event logs: orders, guests, returns, types of event and times."""

import pandas as pd
import pytest

import graphrec
from graphrec import DataError, UsageError
from graphrec.io.reading import read_pairs
from tests.reading import reader, rows, suggested

SHOP = (
    "InvoiceNo,StockCode,Description,Quantity,InvoiceDate,UnitPrice,CustomerID / "
    "1,mug,Blue mug,12,2024-01-01 09:00,2.5,c1 / 1,jug,Jug,1,2024-01-01 09:00,6,c1 / "
    "2,mug,damaged,-1,2024-01-02 09:00,2.5,c1 / 3,mug,Blue mug,2,2024-01-01 10:00,2.5, / "
    "4,jug,Jug,1,2024-01-01 10:00,6,NULL"
)
NINE, DAY = 1704099600, 86400


@pytest.fixture
def read(tmp_path):
    return reader(tmp_path)


def test_a_shops_export(read):
    log = read(SHOP)
    assert rows(log) == [
        ["(guest) 3", "mug", 2, NINE + 3600],
        ["(guest) 4", "jug", 1, NINE + 3600],
        ["c1", "jug", 1, NINE],
        ["c1", "mug", 11, NINE + DAY],
    ]
    assert (log.kind, log.events.order_ids.tolist()) == ("counts", ["1", "2", "3", "4"])
    assert log.titles["title"].to_dict() == {"jug": "Jug", "mug": "Blue mug"}
    assert "not used: 'UnitPrice'" in log.notes


def test_roles_given_by_name_leave_the_rest_to_be_found(read):
    renamed = SHOP.replace("CustomerID", "Kunde").replace("StockCode", "Nr.")
    assert rows(read(renamed, columns="user=kunde, item=2")) == rows(read(SHOP))
    baskets = read(SHOP, columns="user=-,count=-,timestamp=-")
    assert (baskets.kind, baskets.users.tolist()) == ("interactions", ["1", "2", "3", "4"])


@pytest.mark.parametrize("columns", ["user=Nobody", "usr=CustomerID", "user=1,item", "item=-"])
def test_mistyped_roles(read, columns):
    with pytest.raises(UsageError, match="--columns"):
        read(SHOP, columns=columns)


@pytest.mark.parametrize("columns", [None, "order,sku,Quantity", "order,item,count"])
def test_with_no_user_the_order_stands_for_one(read, columns):
    log = read("order,sku,Quantity / 1,mug,2 / 1,mug,3 / 2,jug,1", columns=columns)
    assert (log.kind, rows(log)) == ("counts", [["1", "mug", 5], ["2", "jug", 1]])


@pytest.mark.parametrize("name", ["price", "UnitPrice", "line_total", "Amount (EUR)"])
def test_a_price_is_never_a_rating(read, name):
    log = f"order_id,product_id,{name} / 1,mug,4 / 1,jug,6 / 2,saw,90 / 3,mug,4"
    model = graphrec.method("item-to-item").fit(read(log))
    assert (model.ratings.kind, model.recommend("3")["item"][0]) == ("interactions", "jug")
    with pytest.raises(UsageError, match="no role"):
        read(log, columns=["order_id", "product_id", name])


@pytest.mark.parametrize("null", ["", "NULL", "\\N", "nan", "#N/A"])
def test_a_missing_user_links_nothing_but_an_item_may_have_any_name(read, null):
    log = read(f"customer_id,product_id / {null},mug / {null},tyre / c1,null / c1,NA")
    assert rows(log) == [["c1", "NA", 1], ["c1", "null", 1]]
    assert "2 rows with no user skipped" in log.notes
    with pytest.raises(DataError, match="line 2: the user is missing"):
        read(f"user,item,rating / {null},mug,5 / c1,mug,4")


@pytest.mark.parametrize(
    ("repeats", "counts"),
    [(None, [5, 1, None]), ("sum", [5, 1, None]), ("count", [2, 1, 2]), ("latest", [3, 1, None])],
)
def test_repeated_counts(read, repeats, counts):
    log = read("user,sku,qty / u,a,2 / u,a,3 / u,b,1 / u,c,1 / u,c,-1", repeats=repeats)
    assert (log.kind, [row[2] for row in rows(log)]) == ("counts", counts)


def test_thousands_in_a_count(read):
    assert rows(read('user,sku,qty / u,a,"1,200"')) == [["u", "a", 1200]]
    with pytest.raises(DataError, match=r"line 2: the count '1\.200' may be thousands"):
        read("user;sku;qty / u;a;1.200 / u;b;3")


def test_loads_on_different_days_add_up(graph):
    for day, mugs in (("2024-01-01", 5), ("2024-01-02", 2), ("2024-01-02", 2)):
        graph.load(pd.DataFrame([{"customer": "c", "sku": "mug", "quantity": mugs, "date": day}]))
    assert graph.ratings().seen.values.tolist() == [7]


@pytest.mark.parametrize("header", ["user,item,event / ", "user,item,type / ", ""])
@pytest.mark.parametrize("buy", ["buy", "Purchase", "transaction"])
def test_the_goal_is_found_by_its_name(read, header, buy):
    log = read(f"{header}u,a,view / u,b,view / u,b,{buy} / v,a,{buy.upper()}")
    assert (log.goal.lower(), rows(log)) == (buy.lower(), [["u", "b", 1], ["v", "a", 1]])
    assert len(log.events) == 4


def test_an_unusual_goal_is_asked_for(read):
    log = "user,item,action / u,a,skim / u,b,skim / u,b,sign up"
    (option,) = suggested(read, log, "which event")[-1:]
    assert rows(read(log, **option)) == [["u", "b", 1]]
    with pytest.raises(UsageError, match="Did you mean skim"):
        read(log, goal="skin")
    views = read("user,item,action / u,a,skim", default_goal="sign up")
    assert (views.goal, rows(views)) == ("sign up", [])
    assert read("user,item / u,a", goal="buy").goal == "buy"


def test_refunds_searches_and_views_with_no_quantity(read):
    log = read("user,item,event,qty / u,a,buy,3 / u,a,refund,1 / u,b,view, / u,,search,")
    assert (rows(log), len(log.events)) == ([["u", "a", 2]], 2)


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("time", "1704099600"),
        ("ts", "1704099600123"),
        ("when", "1704099600123456"),
        ("event_time", "2024-01-01 09:00:00 UTC"),
        ("date", "45292.375"),
        ("date", "1-Jan-24 9:00"),
        ("Date,Time", "2024-01-01,9:00"),
    ],
)
def test_times_have_one_unit(read, header, cells):
    assert rows(read(f"user,item,{header} / u,a,{cells}")) == [["u", "a", 1, NINE]]


@pytest.mark.parametrize(
    ("late", "early"),
    [
        ("1700000000.7", "1700000000.2"),
        ("1700000000700", "1700000000200"),
        ("0.7", "0.2"),
        ("2024-01-01 09:00:00.7", "2024-01-01 09:00:00.2"),
    ],
)
def test_part_of_a_second_decides_the_latest_rating(read, late, early):
    assert rows(read(f"user,item,rating,time / u,a,5,{late} / u,a,1,{early}"))[0][2] == 5


def test_a_reviews_title_does_not_title_the_item(read):
    assert read("user,asin,rating,title / u,a,5,Great / v,a,1,Awful").titles is None


def test_pairs_may_have_a_time(tmp_path):
    (tmp_path / "pairs").write_text("item,user,date\na,u,2024-01-01 09:00\n")
    for pairs in (tmp_path / "pairs", [(" u", "a", NINE * 1000)]):
        assert read_pairs(pairs).to_dict("records") == [
            {"user": "u", "item": "a", "timestamp": NINE}
        ]


@pytest.mark.parametrize(
    ("name", "events", "kind", "goal"),
    [
        ("online-retail/orders.csv.gz", 541_909, "counts", None),
        ("taobao/train.csv.gz", 1_161_610, "interactions", "buy"),
        ("retailrocket/events.csv.gz", 97_381, "interactions", "buy"),
        ("diginetica/test.csv.gz", 76_821, "interactions", None),
        ("beauty/events.csv.gz", 198_502, "interactions", None),
        ("sports/events.csv.gz", 296_337, "interactions", None),
        ("ml-1m/ordered.csv.gz", 1_000_209, "ratings", None),
    ],
)
def test_public_logs_read_with_no_option(data, name, events, kind, goal):
    log = graphrec.read_ratings(data / name)
    assert (len(log.events or log), log.kind, log.goal) == (events, kind, goal)
    assert (log.times is None) == name.startswith("taobao")
