"""Small graphs whose answers are known, on both stores."""

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings

import graphrec
from graphrec import DataError, ModelError, UnknownIdError, UsageError, sample
from graphrec.rules import users
from tests.conftest import only_embedded
from tests.tables import random_ratings, table
from tests.test_methods import any_ratings

CHAIN = "Ann: a=1, b=3, c=4; Bob: a=2, b=4, c=5, d=1, e=2, f=5; Cy: d=5, e=4, f=1, far=2"


def test_the_far_transform_is_applied_first(graph):
    graph.load(table(CHAIN))
    graph.build("predictability:transform=signed,damping=0")
    assert graph.predict("Ann", "far")["prediction"].item() == pytest.approx(3)
    (text,) = graph.explain("Ann", "far")["explanation"]
    assert text == "Cy rated it 2 -> Bob (6 - r) = 4 -> you (r - 1) = 3"
    (path,) = graph.path("Ann", "Cy").to_dict("records")
    assert (path["hops"], path["s"], path["t"]) == pytest.approx((2, -1, 5))
    assert path["path"] == "Cy -> Bob (6 - r) -> Ann (r - 1)"
    assert graph.path("Ann", "Ann").empty
    arrows = graph.query(
        "MATCH (a:User)-[e:PREDICTS]->(b:User {id: 'Bob'}) RETURN a.id AS who, e.s AS s ORDER BY who"
    )
    assert arrows.to_numpy().tolist() == [["Ann", 1], ["Cy", -1]]


def test_paths_too_many_to_list_still_add_up(graph, monkeypatch):
    sample.install(graph)
    whole = graph.explain("Ann", "red-horizon")["contribution"].sum()
    monkeypatch.setattr(users, "MAX_PATHS", 1)
    terms = graph.explain("Ann", "red-horizon")
    assert "3 more paths" in terms["explanation"].tolist()
    assert terms["contribution"].sum() == pytest.approx(whole)


def test_ids_are_text_exactly_as_written(graph):
    graph.load(pd.DataFrame({"user": [7, 8, 8, 8, 8], "item": ["x", "x", "007", "07", "7"]}))
    graph.build()
    assert graph.recommend(7).equals(graph.recommend("7"))
    assert graph.recommend(7)["item"].tolist() == ["007", "07", "7"]
    assert set(graph.recommend("07")["source"]) == {"popular"}


def test_zero_is_a_rating_and_is_seen(graph):
    graph.load(table("u1: a=0, b=0; u2: a=3, b=1, c=2"), scale=(0, 5))
    assert graph.build("user-knn:similarity=cosine,baseline=false")["edges"].item() == 0
    assert graph.recommend("u1")[["item", "source"]].to_numpy().tolist() == [["c", "popular"]]
    assert graph.predict("u1", "c")[["prediction", "source"]].to_numpy().tolist() == [
        [0, "user-mean"]
    ]
    assert graph.explain("u1", "c", of="prediction")["explanation"].str.contains("your mean").all()


def test_unary_data_ranks_by_co_occurrence(graph):
    graph.load(table("u1: a; u2: a, b, c; u3: a, b"))
    graph.build()
    assert graph.recommend("u1", 3)["item"].tolist() == ["b", "c"]
    assert graph.recommend("u2").columns.tolist() == [
        "user",
        "rank",
        "item",
        "title",
        "score",
        "source",
    ]
    assert graph.recommend("u2", explain=True).empty
    with pytest.raises(DataError, match="Use recommend"):
        graph.predict("u1", "b")


def test_a_threshold_that_leaves_a_user_nothing(graph):
    graph.load(table("u1: a=1; u2: a=5, b=5; u3: b=4, c=5"), min_rating=4)
    graph.build("item-ridge")
    assert graph.recommend("u1")[["item", "source"]].to_numpy().tolist() == [
        ["b", "popular"],
        ["c", "popular"],
    ]


def test_evidence_against_ranks_below_no_evidence(graph):
    graph.load(table("u1: hated=1; u2: hated=5, sequel=5; u3: other=5"))
    graph.build("item-knn:similarity=full-cosine")
    for lists in (graph.recommend("u1", 1), graph.recommend(n=1).head(1)):
        assert lists["item"].tolist() == ["other"]
    assert graph.recommend("u1")["score"].iloc[1] < 0


def test_questions_that_cannot_be_answered_say_why(graph):
    with pytest.raises(DataError, match="graphrec load"):
        graph.recommend("u1")
    graph.load(table(CHAIN))
    with pytest.raises(ModelError, match="graphrec build"):
        graph.recommend("Ann")
    graph.build("user-knn")
    for ask, error, message in [
        (lambda: graph.recommend("Ann", model="user-kn"), ModelError, "Did you mean user-knn"),
        (lambda: graph.similar(item="a"), ModelError, "build item-ridge"),
        (lambda: graph.recommend(basket="a", model="user-knn"), ModelError, "wrong kind"),
        (lambda: graph.similar(user="ghost"), UnknownIdError, "no user 'ghost'"),
        (lambda: graph.explain("Ann", "zz"), UnknownIdError, "no item 'zz'"),
        (lambda: graph.path("Ann", "ghost"), UnknownIdError, "ghost"),
        (lambda: graph.recommend("Ann", 0), UsageError, "from 1 up"),
        (lambda: graph.recommend(n=-1), UsageError, "from 1 up"),
        (lambda: graph.build("item-knn", "item-knn:keep=3"), UsageError, "--name"),
    ]:
        with pytest.raises(error, match=message):
            ask()


def test_with_no_method_each_question_gets_the_model_made_for_it(graph):
    graph.load(random_ratings(0, 12, 12, 0.6))
    assert graph.build()["model"].tolist() == ["rating-blend", "blend"]
    assert graph.recommend("1").equals(graph.recommend("1", model="item-ridge"))
    expected = graph.predict("1", "95", model="baseline-knn")["prediction"].item()
    assert graph.predict("1", "95")["prediction"].item() == pytest.approx(expected)
    assert graph.predict(pairs=[("1", "95")])["prediction"].item() == pytest.approx(expected)
    assert graph.explain("1", "95", of="prediction")["contribution"].sum() == pytest.approx(
        expected
    )


def test_the_newest_suitable_model_answers(graph):
    graph.load(random_ratings(0, 12, 12, 0.6))
    graph.build("user-knn", "item-knn")
    assert graph.recommend("1").equals(graph.recommend("1", model="item-knn"))
    assert graph.similar(user="1").equals(graph.similar(user="1", model="user-knn"))
    graph.build("user-knn")
    assert graph.models()["model"].tolist() == ["user-knn", "item-knn"]


@pytest.mark.parametrize("method", ["item-knn", "user-knn", "predictability"])
def test_ratings_loaded_after_a_build_count_at_once(graph, method):
    frame = random_ratings(0, 14, 14, 0.6)
    graph.load(frame.head(70), scale=(1, 5))
    graph.build(method)
    before = graph.recommend()
    assert graph.load(frame).stale_models == (method,)
    live = graph.recommend(sorted(frame["user"].unique()))
    assert live.merge(frame).empty and not before.merge(frame).empty
    pd.testing.assert_frame_equal(live, graph.recommend())
    assert graph.models()["stale"].all()


def test_allow_and_deny_lists_apply_before_the_cut(graph):
    graph.load(table("u1: a; u2: a, b, c, d; u3: a, b"))
    graph.build()

    def items(n, **options):
        return graph.recommend(n=n, **options)["item"].tolist()

    assert items(100, users="u1") == ["b", "c", "d"]
    assert (
        items(1, users="u1", allow=["a", "d", "zz"])
        == items(100, users="u1", allow=["a", "d"])
        == ["d"]
    )
    assert items(1, users="u1", deny="b") == items(1, basket="a", deny="b") == ["c"]
    assert items(1, users="u1", allow=[]) == []


def test_ties_go_to_the_lower_id_in_lists_and_at_the_last_neighbour(graph):
    graph.load(table("u2: d, c, b, a; u1: a"))
    graph.build("item-knn:keep=2,keep_by=source")
    assert graph.similar(item="a")["item"].tolist() == ["b", "c"]
    assert graph.recommend("u1", 2)["item"].tolist() == ["b", "c"]


def test_an_undefined_weight_is_no_edge(graph):
    graph.load(
        table("u1: a=3, high=3, low=1, zero=0; u2: a=1, high=2, low=5; u3: a=4"), scale=(0, 5)
    )
    graph.build("item-knn:similarity=cosine,shrink=0")
    assert graph.similar(item="a", n=3)["item"].tolist() == ["high", "low"]
    assert graph.recommend("u3", 2)["item"].tolist() == ["high", "low"]


def test_a_forgotten_user_might_never_have_been_loaded(graph):
    frame, specs = random_ratings(0, 14, 14, 0.6), ["item-ridge", "trust"]
    graph.load(frame, trust=table("3: 4; 5: 3"))
    graph.build(*specs)
    graph.forget(3)
    others = frame[frame.user != "3"]
    for model in graph.models().itertuples():
        expected = graphrec.method(model.method).fit(others).recommend()
        pd.testing.assert_frame_equal(
            graph.recommend(model=model.model).drop(columns="title"), expected
        )
    assert graph.query("MATCH (i:Item) RETURN sum(i.count) AS n")["n"].item() == len(others)
    assert graph.models()["model"].tolist() == specs[::-1] and not graph.models()["stale"].any()
    with pytest.raises(UnknownIdError):
        graph.forget(3)


@only_embedded
@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(frame=any_ratings)
def test_explanations_add_up_on_any_ratings(graph, frame):
    graph.drop_all()
    graph.load(frame)
    for model in graph.build("predictability:transform=signed", "baseline-knn", "trust")["model"]:
        for row in graph.recommend(frame.user[0], 2, model=model).itertuples():
            asked = row.user, row.item
            assert graph.explain(*asked, model=model)["contribution"].sum() == pytest.approx(
                row.score, abs=1e-9
            )
            terms = graph.explain(*asked, model=model, of="prediction")["contribution"]
            assert terms.sum() == pytest.approx(
                graph.predict(*asked, model=model)["prediction"].item(), abs=1e-9
            )
