"""The index of titles and ids."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphrec import sample
from graphrec.core.text import TEXT
from graphrec.recommend import search
from graphrec.recommend.text_index import TextIndex
from tests.conftest import only_neo4j
from tests.tables import table
from tests.test_attach import OPTIONS, create_shop, shop_log

TEXTS = st.text("abÉe茶 -(", max_size=8)


@given(st.lists(TEXTS, max_size=12), TEXTS, st.booleans())
def test_the_index_of_words_equals_a_scan(texts, text, whole):
    index, wanted = TextIndex(pd.Series(texts, dtype=TEXT)), TextIndex.of(text)
    expected = [
        place
        for place, plain in enumerate(index.plain)
        if all(f" {word}{' ' * whole}" in f" {plain} " for word in wanted.plain.item().split())
    ]
    assert index.with_words(wanted, whole).tolist() == expected
    assert set(index.close_to(wanted, 20)) >= set(index.equal(wanted, "bare"))


def test_a_slip_anywhere_in_a_real_title_is_forgiven(data):
    films = pd.read_csv(data / "ml-latest-small" / "movies.csv")["title"]
    index = TextIndex(films)
    for place, bare in index.bare[index.bare.str.len() > 7].sample(100, random_state=0).items():
        at = place % len(bare)
        close = index.close_to(TextIndex.of(bare[:at] + "x" + bare[at + 1 :]), 5)
        assert index.bare[close[0]] == bare


@pytest.mark.parametrize("large", [0, 1000])
def test_search_follows_loads_and_live_changes(graph, monkeypatch, large):
    monkeypatch.setattr(search, "_LARGE", large)

    def found(text):
        return graph.search(text)["id"].tolist()

    graph.load(table("ann: mug, jug"))
    assert found("mu") == ["mug"] and graph.suggest_items("Teapt") == ""
    graph.rate("annette", "mugwort")
    assert found("annette") == ["annette"] and found("mugwort") == ["mugwort"]
    assert found("mu") == ["mug", "mugwort"][: 1 + bool(large)]
    graph.load(items=pd.DataFrame({"id": ["jug"], "title": ["Teapot"]}))
    assert found("teap") == found("teapt") == ["jug"] and found("anne") == ["annette"]
    graph.forget("annette")
    assert found("anne") == []


@only_neo4j
def test_an_attached_graph_is_searched_and_described(graph, server):
    create_shop(server, shop_log())
    graph.attach(**OPTIONS)
    ratings = graph.ratings()
    assert graph.search("prod", 1)["id"].item() == ratings.items[ratings.item_counts.argmax()]
    assert graph.search("Prodct 12")["title"][0] == "Product 12"
    assert "category" in graph.overview()["properties"]
    assert graph.property_values("category", "gfts")["value"][0] == "Gifts"


def test_guests_are_not_offered(graph):
    graph.load(sample.ORDERS)
    assert graph.ratings().guests.any() and graph.search("guest").empty
