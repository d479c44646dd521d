"""Filters, the bound on a long history, and items by title."""

import json

import pandas as pd
import pytest

from graphrec import DataError, UnknownIdError, UsageError
from graphrec.methods import METHODS
from graphrec.recommend import memory
from graphrec.rules import candidates, votes
from tests.conftest import STORES, empty_graph, only_embedded
from tests.tables import random_ratings, table

FRAME = random_ratings(6, 25, 30, 0.3)
ITEMS = pd.DataFrame(
    {
        "id": [str(n) for n in range(90, 122)],
        "Genres": ["Comedy|Drama", "Crime", "comedy", "Dark Comedy"] * 8,
        "year": range(1980, 2012),
        "price": ["2,55", "2", "1.200,50", "ask"] + ["3"] * 28,
        "cost": ["$8.50", "$25", "30|12"] + ["99"] * 29,
        "tags": ["['easy', 'nuts']", '["Nuts"]'] + ["['doughnuts']"] * 30,
    }
)
COMEDIES = set(ITEMS["id"][::2])
UNRATED = set(ITEMS["id"]) - set(FRAME["item"])
USERS = ["1", "7", "ghost"]
SPECS = [
    *METHODS.keys() - {"predictability"},
    "predictability:keep=2,enough_users=all",
    "predictability:keep=2,rank=prediction",
    "item-knn:rank=prediction",
    "item-knn:rank=frequency,keep=4",
    "baseline-knn:rank=prediction",
    "cluster-smoothing:rank=prediction",
]


@pytest.fixture(scope="module", params=STORES)
def films(request, tmp_path_factory):
    with empty_graph(request, request.param, tmp_path_factory.mktemp("filters")) as graph:
        graph.load(FRAME, items=ITEMS)
        yield graph


def rows(frame):
    return (
        frame.assign(score=frame["score"].round(8))[["user", "item", "score"]].to_numpy().tolist()
    )


@pytest.mark.parametrize("spec", sorted(SPECS))
def test_filters_apply_before_the_cut_in_every_way_of_asking(films, spec, monkeypatch):
    monkeypatch.setattr(candidates, "_FIRST_LOOK", 1)
    monkeypatch.setattr(memory, "LISTS_BEFORE_HOLDING", 10**9)
    films._clear_memory()
    films.build(spec, name="tested")
    model, denied = films.model(), ["90", "91", "92", "zz"]
    unseen, everything = model.recommend(USERS, 100), model.recommend(USERS, 100, include_seen=True)
    assert everything.groupby("user").size().min() >= FRAME["item"].nunique()
    assert rows(everything.merge(unseen[["user", "item"]])) == rows(unseen)
    cases = [
        (
            {"where": "genres=Comedy", "deny": UNRATED},
            unseen[unseen["item"].isin(COMEDIES - UNRATED)],
        ),
        ({"deny": denied}, unseen[~unseen["item"].isin(denied)]),
        ({"include_seen": True, "deny": "93"}, everything[everything["item"] != "93"]),
    ]
    for _ in ("by Cypher", "from memory"):
        for options, full in cases:
            expected = rows(full.groupby("user").head(4))
            assert rows(films.recommend(USERS, 4, **options)) == expected
            assert rows(pd.concat(films.recommend_batches(USERS, 4, **options))) == expected
            assert rows(model.recommend(USERS, 4, **options)) == expected
        films.warm_up()
    for row in everything.query("user == '1'")[::6].itertuples():
        assert films.explain("1", row.item)["contribution"].sum() == pytest.approx(
            row.score, abs=1e-9
        )


@pytest.mark.parametrize(
    ("where", "places"),
    [
        ("GENRES = comedy", range(0, 32, 2)),
        ({"genres": ["Crime", "Drama"], "year": 1981}, [1]),
        (["genres!=Comedy", "year>=2008"], [29, 31]),
        (["year<1981.5"], [0, 1]),
        ("price<3", [0, 1]),
        ("price=2", [1]),
        ("cost<$20", [0, 2]),
        (["tags!=nuts", "year<1985"], [2, 3, 4]),
        ("genres=x' OR true //", []),
    ],
)
def test_conditions_and_that_unrated_items_fill_a_narrow_list(films, where, places):
    films.build("item-knn")
    expected = set(ITEMS["id"][list(places)])
    for listed in (
        films.recommend("1", 100, where=where, include_seen=True),
        films.recommend(basket="90", n=100, where=where, include_seen=True),
        films.recommend(n=100, where=where, include_seen=True).query("user == '1'"),
    ):
        assert set(listed["item"]) == expected


def test_a_bad_filter_says_why(films):
    films.build("item-knn")
    for options, error, message in [
        ({"where": "genre=Comedy"}, DataError, "Did you mean genres"),
        ({"where": "Comedy"}, UsageError, "like genres=Comedy"),
        ({"where": "year>soon"}, UsageError, "needs a number"),
        ({"where": "genres>3"}, DataError, "holds text such as"),
        ({"where": "genres=Comdy"}, DataError, "Did you mean comedy"),
        ({"where": "tags!=nutts"}, DataError, "Did you mean nuts"),
        ({"max_per": "genres"}, UsageError, "like brand=2"),
        ({"spread": True}, DataError, "titles"),
        ({"alow": ["90"]}, UsageError, "Did you mean allow"),
    ]:
        with pytest.raises(error, match=message):
            films.recommend("1", **options)


def test_a_path_search_goes_on_until_the_filtered_list_is_full(films):
    films.build("predictability:keep=2,enough_users=1")
    listed = films.recommend(["1", "7"], 6, where="genres=Comedy")
    assert max(films.explain(*pair)["hops"].max() for pair in listed[["user", "item"]].values) > 1
    assert rows(listed) == rows(films.model().recommend(["1", "7"], 6, where="genres=Comedy"))


def test_only_the_highest_ratings_of_a_very_long_history_vote(graph, monkeypatch):
    graph.load(table("u1: a=3, b=5, c=4, d=4; u2: a=5, b=5, c=5, d=5, x=5"), scale=(1, 5))
    graph.build("item-knn:similarity=jaccard")
    monkeypatch.setattr(votes, "MAX_VOTES", 2)
    assert graph.explain("u1", "x")["via"].tolist() == ["b", "c"]
    expected = [["u1", "x", 0.5 * (3 + 2)]]
    assert rows(graph.recommend("u1")) == rows(graph.recommend()) == expected
    graph.warm_up()
    assert rows(graph.recommend("u1")) == expected


TITLES = {
    "1": "Matrix, The (1999)",
    "2": "Matrix Reloaded, The (2003)",
    "3": "Amélie (Fabuleux destin d'Amélie Poulain, Le) (2001)",
    "4": "Hamlet (1948)",
    "5": "Hamlet (1996)",
    "6": "2001: A Space Odyssey (1968)",
    "7": "1",
}


@pytest.fixture
def titled(graph):
    items = pd.DataFrame({"id": list(TITLES), "title": list(TITLES.values())})
    graph.load(table("u1: 1=5, 2=4, 3=1; u2: 1=4, 2=5, 4=2, 5=1, 6=3, 7=3"), items=items)
    graph.build("item-knn:similarity=jaccard")
    return graph


def test_items_by_title(titled):
    for name, item in {
        "the matrix": "1",
        "AMELIE": "3",
        "hamlet 1996": "5",
        "odyssey": "6",
        1: "1",
    }.items():
        assert titled.find_item(name) == item
    assert titled.find_item("odyssey", required=False) is None
    for name, message in {
        "hamlet": r"could be Hamlet \(1948\) \[4\] or Hamlet \(1996\) \[5\]",
        "matrx": r"Did you mean Matrix, The \(1999\) \[1\]",
        "2001": "no item '2001'",
        "(.*": "no item",
    }.items():
        with pytest.raises(UnknownIdError, match=message):
            titled.find_item(name)
    assert titled.search("matr")["id"].tolist() == ["1", "2"]
    assert titled.search("U2")[["kind", "id"]].to_numpy().tolist() == [["user", "u2"]]


@only_embedded
def test_the_cli_takes_titles_and_changes_ratings(titled, cli):
    def items(*arguments):
        return [row["item"] for row in json.loads(cli(*arguments, "--format", "json").stdout)]

    assert items("similar", "--item", "the matrix") == items("similar", "--item", "1")
    assert items("recommend", "--basket", "amelie", "--deny", "The Matrix", "-n", "1") == ["2"]
    assert items("recommend", "--all", "--where", "title=Hamlet (1996)") == ["5"]
    assert "could be" in cli("rate", "u1", "hamlet", "3", code=1).stderr
    assert "--new" in cli("rate", "u1", "matrx", "3", code=1).stderr
    cli("rate", "u1", "--remvoe", code=2)
    assert "new item matrx" in cli("rate", "u1", "matrx", "-3", "--new").stderr
    cli("rate", "u1", "Hamlet (1948)", "4")
    cli("rate", "u1", "amelie", "--remove")
    assert titled.history("u1").set_index("item")["rating"].to_dict() == {
        "1": 5,
        "2": 4,
        "4": 4,
        "matrx": -3,
    }
    assert "item-knn,3," in cli("refresh", "--format", "csv").stdout


@only_embedded
def test_a_filter_given_as_an_iterator_survives_a_second_reading(graph, monkeypatch):
    graph.load(table("u1: a; u2: a, b, c"))
    graph.build()
    whole = graph._read_consistently
    # As when a rebuild overtakes the first.
    monkeypatch.setattr(graph, "_read_consistently", lambda read: [whole(read), whole(read)][1])
    assert graph.recommend("u1", deny=iter(["b"]))["item"].tolist() == ["c"]
