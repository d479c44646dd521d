"""Slots, limits on items of one kind, and baskets and similar items as a shop needs them."""

import json

import pandas as pd
import pytest

import graphrec
from graphrec import DataError, ModelError
from tests.conftest import only_embedded
from tests.tables import random_ratings, table

PRODUCTS = pd.DataFrame(
    [
        ("tea", "Green tea", "drink", "true"),
        ("post", "Postage", None, "true"),
        ("red", "Lunch bag red", "bag", "true"),
        ("blue", "Blue lunch bag", "bag", "true"),
        ("pink", "Lunch bag, pink", "bag|gift", "true"),
        ("mug", "Mug", "gift", "false"),
        ("saw", "Saw", "tool", "true"),
    ],
    columns=["id", "title", "family", "in_stock"],
)
ORDERED = ["post", "red", "blue", "pink", "mug", "saw"]


@pytest.fixture
def shop(graph):
    """Whoever has tea is offered ORDERED."""
    baskets = (f"u{n}: {', '.join(['tea', *ORDERED[:n]])}" for n in range(len(ORDERED) + 1))
    graph.load(table("; ".join(baskets)), items=PRODUCTS)
    graph.build("item-knn:similarity=co-occurrence")
    return graph


def every_way(graph, n=10, **options):
    """What goes with tea: for a user, everyone, a basket and similar items, cold and warm."""
    found = []
    for _ in ("by Cypher", "from memory"):
        found += [
            graph.recommend("u0", n, **options)["item"],
            graph.recommend(n=n, **options).query("user == 'u0'")["item"],
            graph.recommend(basket="tea", n=n, **options)["item"],
            graph.similar(item="tea", n=n, **options)["item"],
            graph.similar_items(n, **options).query("item == 'tea'")["similar"],
        ]
        graph.warm_up()
    graph._clear_memory()
    assert [items.tolist() for items in found] == [found[0].tolist()] * len(found)
    return found[0].tolist()


def test_the_rules_of_default_hold_everywhere(shop):
    assert every_way(shop) == ORDERED
    shop.set_slot("default", deny="post")
    shop.set_slot("default", where="in_stock=true")
    shop.set_slot("gifts", where="family=gift|tool")
    assert every_way(shop) == every_way(shop, model="item-knn") == ["red", "blue", "pink", "saw"]
    assert every_way(shop, slot="gifts") == ["pink", "saw"]
    assert every_way(shop, slot="gifts", allow=["post", "saw"]) == ["saw"]
    shop.drop_slot("default")
    assert every_way(shop, slot="gifts") == ["pink", "mug", "saw"]
    with pytest.raises(ModelError, match="Did you mean gifts"):
        shop.recommend("u0", slot="gift")


def test_a_slot_refuses_a_typo_and_outlives_its_value(shop):
    with pytest.raises(DataError, match="Did you mean gift"):
        shop.set_slot("default", where="family=gifts")
    shop.set_slot("default", where="family!=gift")
    shop.load(items=PRODUCTS.replace({"gift": "gifts", "bag|gift": "bag"}))
    assert shop.recommend("u0")["item"].tolist() == ORDERED


def test_limits_on_items_of_one_kind(shop):
    assert every_way(shop, 3, max_per="family=1") == ["post", "red", "mug"]
    assert every_way(shop, max_per={"family": 2}) == ["post", "red", "blue", "mug", "saw"]
    assert every_way(shop, 4, spread=True) == ["post", "red", "blue", "mug"]
    assert shop.model().recommend("u0", 3, max_per="family=1")["item"].tolist()[2] == "mug"


def test_a_limit_looks_as_far_down_the_list_as_it_must():
    items = pd.DataFrame({"id": [f"i{n:02}" for n in range(40)], "kind": ["a"] * 39 + ["b"]})
    rows = pd.DataFrame({"user": ["me"] + ["other"] * 40, "item": ["i00", *items["id"]]})
    model = graphrec.method("item-knn").fit(rows, items=items)
    assert model.recommend("me", 2, max_per="kind=1")["item"].tolist() == ["i01", "i39"]


def test_a_basket_passes_over_unknown_items_and_an_empty_one_gets_bestsellers(shop):
    for _ in ("by Cypher", "from memory"):
        listed = shop.recommend(basket=["gone", "tea"])
        assert listed["item"].tolist() == ORDERED and listed.attrs["unknown_items"] == ["gone"]
        for basket in ([], ["gone"]):
            listed = shop.recommend(basket=basket, n=2, explain=False)
            assert listed[["item", "source"]].values.tolist() == [
                ["tea", "popular"],
                ["post", "popular"],
            ]
        shop.warm_up()


def test_similar_and_a_basket_of_one_agree_on_the_default_model(graph):
    graph.load(random_ratings(1, 30, 20, 0.4))
    graph.build()
    for item in ("91", "95", "99"):
        listed = graph.recommend(basket=item, n=4)
        similar = graph.similar(item=item, n=4)
        assert similar["item"].tolist() == listed["item"].tolist()
        assert similar["weight"].tolist() == pytest.approx(listed["score"].tolist())


def test_only_a_slot_or_a_bare_build_moves_the_default(graph, cli):
    def answering():
        asked = graph.recommend("1")
        return [m for m in graph.models()["model"] if graph.recommend("1", model=m).equals(asked)]

    graph.load(random_ratings(1, 30, 20, 0.4))
    for_ratings, for_lists = graph.build()["model"]
    graph.set_slot("default", deny="90")
    assert (
        "slot set default --model candidate"
        in cli("build", "rp3beta", "--name", "candidate").stderr
    )
    assert answering() == [for_lists]
    cli("slot", "set", "default", "--model", "candidate")
    assert answering() == ["candidate"]
    (slot,) = graph.slots().to_dict("records")
    assert (slot["model"], slot["rating_model"], slot["deny"]) == ("candidate", for_ratings, ["90"])
    assert "slot set" not in cli("build", "rp3beta", "--name", "candidate").stderr
    graph.build()
    assert answering() == [for_lists] and graph.slots()["deny"].item() == ["90"]


@only_embedded
def test_slots_on_the_command_line(shop, cli):
    def items(*arguments):
        return [row["item"] for row in json.loads(cli(*arguments, "--format", "json").stdout)]

    cli("slot", "set", "cart", "--deny", "Postage", "--max-per", "family=1")
    assert items("recommend", "--basket", "tea,gone", "--slot", "cart") == ["red", "mug", "saw"]
    assert items("similar", "--item", "tea", "--slot", "cart", "--deny", "mug") == ["red", "saw"]
    assert "no item 'gone'" in cli("recommend", "--basket", "tea,gone").stderr
    assert "family=1" in cli("slot", "list").stdout
    cli("slot", "set", "cart", "--max-per", "")
    assert items("recommend", "u0", "--slot", "cart") == ORDERED[1:]
    cli("slot", "drop", "cart")
    assert "no slot 'cart'" in cli("slot", "drop", "cart", code=1).stderr
