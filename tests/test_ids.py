"""One rule for ids at every door, and one way to read lists and numbers in properties."""

from decimal import Decimal

import pandas as pd
import pytest

import graphrec
from graphrec import GraphrecError
from graphrec.core.ids import as_id, look_alike_note
from graphrec.core.properties import property_numbers, split_list
from graphrec.core.text import TEXT
from graphrec.io.reading import read_pairs
from graphrec.methods.features import feature_matrix, guess_features
from tests.conftest import only_embedded


def doors(value, folder):
    frame = pd.DataFrame({"user": ["u"], "item": [value]}, dtype=object)

    def from_file():
        (folder / "ids").write_bytes(f'user,item\nu,"{value}"\n'.encode(errors="surrogatepass"))
        return graphrec.read_ratings(folder / "ids", encoding="utf-8").items[0]

    yield lambda: as_id(value)
    yield lambda: graphrec.read_ratings(frame).items[0]
    yield lambda: read_pairs([("u", value)])["item"][0]
    if isinstance(value, str):
        yield from_file


@pytest.mark.parametrize(
    ("value", "id_"),
    [
        ("b ", "b"),
        ("\xa0b\t", "b"),
        ("a\rb", "a\rb"),
        ("a\nb", "a\nb"),
        ("007", "007"),
        (7.0, "7"),
        (b"a", "a"),
        (Decimal("10.000"), "10"),
    ],
)
def test_every_door_gives_the_same_id(value, id_, tmp_path):
    assert {door() for door in doors(value, tmp_path)} == {id_}


@pytest.mark.parametrize("value", [" ", "a\0b", "\ud83d", "x" * 1001, None, b"\xff"], ids=ascii)
def test_every_door_refuses_the_same_ids(value, tmp_path):
    for door in doors(value, tmp_path):
        with pytest.raises(GraphrecError):
            door()


@only_embedded
def test_ids_that_look_like_formulas_survive_a_round_trip(graph, cli, tmp_path):
    users = ["'-uA", "-uA", "=1"]
    ratings = {"user": users * 2, "item": [*"aabbcc"], "rating": [1, 2, 3, 4, 5, 5]}
    graph.load(pd.DataFrame(ratings))
    graph.build("item-knn")
    cli("recommend", "--all", "--include-seen", "--output", "lists.csv")
    assert "\n-uA" not in (tmp_path / "lists.csv").read_text()
    assert sorted(set(graph.predict(pairs=tmp_path / "lists.csv")["user"])) == users


@pytest.mark.parametrize(
    ("loaded", "stored", "alike"),
    [
        (["17001"], ["17001.0"], True),
        (["Jose\u0301"], ["Jos\xe9"], True),
        (["Jose\u0301", "Jos\xe9"], [], True),
        (["7"], ["007"], True),
        (["7", "007"], [], False),
        (["17001", "17002"], ["17001", "17001.0"], False),
    ],
)
def test_new_ids_that_look_like_others_are_pointed_out(loaded, stored, alike):
    note = look_alike_note(pd.Index(loaded, dtype=TEXT), pd.Index(stored, dtype=TEXT), "User")
    assert bool(note) == alike


@pytest.mark.parametrize(
    "text",
    [
        "easy|nuts",
        "easy; nuts",
        "easy, nuts",
        "['easy', 'nuts']",
        '["easy","nut\\u0073"]',
        "['easy' 'nuts']",
        "{easy,nuts}",
    ],
)
def test_lists_are_split_alike(text):
    assert split_list(text) == ["easy", "nuts"]
    catalogue = pd.DataFrame({"tags": [text, "Nuts"]})
    matrix = feature_matrix(catalogue, guess_features(catalogue), standardize=False)
    assert matrix.toarray().tolist() == [[1, 1], [0, 1]]


def test_descriptions_with_commas_are_still_text():
    notes = [f"red{n} kite, small{n}, light{n} frame" for n in range(9)]
    assert guess_features(pd.DataFrame({"notes": notes})) == {"notes": "text"}


def test_prices_are_numbers():
    prices = pd.Series(["$8.50", "8,50 €", "$1,200", "USD 3", "ask"])
    assert property_numbers(prices).fillna(-1).tolist() == [8.5, 8.5, 1200, 3, -1]
