"""Every file in cypher/ runs on the demo graph, and says what the kernels say."""

import pytest

import graphrec
from graphrec import sample
from graphrec.core.synthetic import synthetic_ratings
from graphrec.store import library
from graphrec.store.library import Query
from graphrec.store.schema import Attachment, for_neo4j
from tests.conftest import empty_graph, only_embedded, only_neo4j
from tests.tables import table

FILES = [path for path in sorted(library.FOLDER.rglob("*.cypher")) if "." not in path.stem]
QUESTIONS = [path.stem for path in FILES if path.parent.name == "questions"]
AWKWARD = [
    'it\'s "x"',
    "back\\slash\\",
    "\\u0022) DETACH DELETE you //",
    "$item `",
    "a\nb;",
    "茶🍵",
]


def example(name, dialect="neo4j"):
    return library.read(name, dialect).template, library.read(name, dialect).examples


def test_a_second_text_has_a_first():
    for path in library.FOLDER.rglob("*.embedded.cypher"):
        name = path.name.split(".")[0]
        assert library.read(name, "embedded").examples == library.read(name, "neo4j").examples


@only_embedded
def test_questions_run_on_the_embedded_demo(graph):
    sample.install(graph, for_library=True)
    for name in QUESTIONS:
        assert len(graph.query(graph.cypher(name))), name


@pytest.mark.neo4j
def test_lists_printed_without_neo4j_can_be_pasted_into_it(server, tmp_path):
    server.erase()
    with graphrec.connect(tmp_path / "absent.db") as graph:
        for name in ("popular", "user_recommend", "item_recommend", "path_recommend"):
            assert server.run(graph.cypher(name)) == []


@only_neo4j
@pytest.mark.parametrize("user", AWKWARD)
def test_filled_in_text_stays_text(graph, user):
    ratings = table("you: a=1, b=5; other: a=2, b=5").replace({"you": user})
    graph.load(ratings)
    profile = graph.query(graph.cypher("user_profile", user=user))
    assert profile.to_numpy().tolist() == [[user, 3.0, 2]]


def test_filling_an_absent_placeholder_is_an_error():
    assert "*1..2]" in library.statement(Query("shortest_paths", longest=2), "neo4j")
    with pytest.raises(KeyError, match="no placeholder longest"):
        library.statement(Query("user_terms", longest=2), "neo4j")


def test_renaming_variables_does_not_change_what_an_attached_query_means():
    names = Attachment("Customer", "no", "Product", "sku", "GAVE", "stars", "name")
    text = (
        "MATCH (USER:User)-[EDGE:RATED]->(ITEM:Item)\n// one EDGE per USER, ITEM\n"
        "RETURN USER.id, ITEM.id, ITEM.title, EDGE.rating"
    )

    def renamed(text):
        return text.replace("USER", "i").replace("ITEM", "c").replace("EDGE", "u")

    assert "toString(ITEM.`sku`)" in for_neo4j(text, names)
    assert for_neo4j(renamed(text), names) == renamed(for_neo4j(text, names))


@only_embedded
@pytest.mark.parametrize(
    ("name", "spec"),
    [
        ("baseline", "baseline-knn:"),
        *[
            (name, f"{spec}baseline={baseline},")
            for baseline in ("true", "false")
            for name, spec in [
                ("user", "user-knn:"),
                ("item", "item-knn:"),
                ("smoothed", "cluster-smoothing:"),
                ("path", "predictability:max_depth=1,hop_trust=0.5,"),
            ]
        ],
    ],
)
def test_textbook_lists_by_prediction_match_the_kernels(graph, name, spec):
    graph.load(sample.RATINGS)
    graph.build(f"{spec}rank=prediction")
    printed = graph.query(graph.cypher(f"{name}_recommend_by_prediction", user="Fay", n=2))
    assert printed["prediction"].tolist() == pytest.approx(
        graph.recommend("Fay", 2)["score"].tolist()
    )


def operators(plan):
    return [
        # A model has only a few Cluster nodes.
        "" if "GraphrecCluster" in plan["args"].get("Details", "") else plan["operatorType"],
        *(op for child in plan.get("children", []) for op in operators(child)),
    ]


@only_neo4j
def test_questions_start_from_an_index(graph, server):
    """On a graph big enough for the planner to care."""
    graph.load(synthetic_ratings(60_000))
    graph.build(
        "item-knn:keep=20",
        "user-knn:keep=20",
        "predictability:keep=20",
        "trust:keep=20",
        "cluster-smoothing:keep=20",
        "baseline-knn:keep=20",
    )
    server.run("CALL db.prepareForReplanning()")
    scans = {}
    for name in set(library.names()) - {"counts", "models", "model_statistics"}:
        further = {"further_hops": 1} if name in QUESTIONS and name.startswith("path_") else {}
        with graph._store.reading() as session:
            text = session.adapted(library.statement(Query(name, **further), "neo4j"))
        plan = server.driver.execute_query(
            f"EXPLAIN {text}", example(name)[1] | {"build": 1}
        ).summary.plan
        scans[name] = [operator for operator in operators(plan) if "Scan" in operator]
    assert {name: found for name, found in scans.items() if found} == {}


@pytest.mark.neo4j
class TestOnTheNeo4jDemo:
    @pytest.fixture(scope="class")
    @staticmethod
    def demo(request):
        with empty_graph(request, "neo4j", None) as graph:
            sample.install(graph, for_library=True)
            yield graph

    @pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
    def test_file_runs_as_it_stands_and_filled_in(self, demo, path):
        assert path.read_text().startswith("// ")
        assert path.stem in QUESTIONS or len(demo.query(*example(path.stem)))
        assert len(demo.query(demo.cypher(path.stem)))

    def test_filled_in_parameters_follow_the_model_and_user(self, demo):
        for name, model in [
            ("user_recommend", "user-knn"),
            ("user_recommend", "trust"),
            ("item_recommend", "item-knn"),
            ("path_recommend", "predictability"),
        ]:
            pasted = demo.query(demo.cypher(name, user="Fay", n="2", model=model))
            asked = demo.recommend("Fay", 2, model=model)
            assert pasted["item"].tolist() == asked["item"].tolist()
            assert pasted["evidence"].tolist() == pytest.approx(asked["score"].tolist())

    def test_why_composes_the_far_transform_first(self, demo):
        (row,) = demo.query(demo.cypher("why")).to_dict("records")
        assert (row["rater"], row["s"], row["t"], row["steps"]) == ("Cy", -1, 5, [2, 4, 3])

    def test_why_shows_the_paths_of_explain(self, demo):
        for item in ("red-horizon", "iron-creek", "dust-and-silver"):
            shown = demo.query(demo.cypher("why", item=item))
            terms = demo.explain("Ann", item)
            assert sorted(steps[-1] for steps in shown["steps"]) == pytest.approx(
                sorted(terms["value"])
            )

    @pytest.mark.parametrize(
        ("name", "spec", "node"),
        [
            ("textbook_pearson", "user-knn:similarity=pearson", "user"),
            ("textbook_adjusted_cosine", "item-knn:similarity=adjusted-cosine", "item"),
        ],
    )
    def test_textbook_similarities_match_the_kernels(self, demo, name, spec, node):
        edges = graphrec.method(f"{spec},keep=all,shrink=0,negative=true").fit(sample.RATINGS).edges
        for target, expected in edges.groupby("target"):
            rows = demo.query(demo.cypher(name, n=100, **{node: target})).query(
                "abs(weight) > 1e-12"
            )
            for column in ("weight", "overlap"):
                got = rows.set_index("neighbour")[column].to_dict()
                assert got == pytest.approx(expected.set_index("source")[column].to_dict())

    def test_textbook_horting_matches_the_kernels(self, demo):
        model = graphrec.Predictability(transform="signed", keep="all", beta=0.5, damping=0).fit(
            sample.RATINGS
        )
        for user, expected in model.edges_of("HORTS").groupby("source"):
            rows = demo.query(demo.cypher("textbook_horting", user=user)).set_index("horted")
            for column in ("overlap", "s", "t", "error"):
                assert rows[column].to_dict() == pytest.approx(
                    expected.set_index("target")[column].to_dict()
                )
            assert set(rows.index[rows["predicts"]]) == set(
                model.edges.query("target == @user")["source"]
            )
