"""Every method, every way of asking: literal twin = kernels = embedded Cypher = Neo4j Cypher.

A method joins by adding its twin to `twins.py` and lines to CASES.
"""

import re
from functools import cache, partial
from itertools import product

import numpy as np
import pandas as pd
import pytest

import graphrec
from graphrec.kernels import ridge, threads
from graphrec.kernels.similarities import SIMILARITIES
from graphrec.methods import METHODS
from graphrec.recommend import memory
from tests.conftest import STORES, empty_graph
from tests.tables import random_ratings
from tests.twins import TWINS

LITERAL = "keep=all,k=all,shrink=0,damping=0"
DATA = {
    "dense": (random_ratings(1, 24, 20, 0.55), {}),
    "sparse": (random_ratings(2, 45, 40, 0.11), {}),
    "wide scale": (random_ratings(3, 20, 18, 0.4, levels=np.arange(-10, 10.1, 2.5)), {}),
    "implicit": (random_ratings(4, 24, 20, 0.35), {"min_rating": 2}),
}
BY_SIMILARITY = [
    ("dense", f"{m}-knn:similarity={s},keep=5,k=3") for m in ("user", "item") for s in SIMILARITIES
]
CASES = [
    *BY_SIMILARITY,
    *[
        (data, f"{m}-knn:{settings}")
        for m in ("user", "item")
        for data, settings in [
            ("sparse", ""),
            ("sparse", f"similarity=cosine,{LITERAL}"),
            ("sparse", "similarity=conditional,keep=2"),
            ("dense", "negative=true,keep=6,k=2,min_overlap=3,shrink=2"),
            ("dense", f"negative=true,rank=prediction,{LITERAL}"),
            ("dense", "rank=prediction,keep=7,k=2,amplify=2.5"),
            ("dense", "rank=frequency,keep=4"),
            ("dense", "similarity=msd,max_msd=2"),
            ("dense", "iuf=true,negative=true,keep=8"),
            ("dense", "similarity=cosine,iuf=true,keep=8"),
            ("sparse", "default_vote=2.5,extra_items=3,negative=true"),
            ("wide scale", "negative=true"),
            ("implicit", "keep=4"),
            ("implicit", "similarity=jaccard,rank=frequency,keep=3"),
            ("implicit", "iuf=true"),
        ]
    ],
    ("dense", "user-knn:similarity=msd,center=false,k=4"),
    ("dense", "item-knn:similarity=conditional,keep_by=target,keep=4"),
    ("dense", "item-knn:similarity=jaccard,keep_by=source,keep=4"),
    *[
        (data, f"predictability:transform={transform},{settings}")
        for transform in ("shift", "signed", "integer", "linear")
        for data, settings in [
            ("sparse", "keep=3,hort_fraction=0.3"),
            ("wide scale", "keep=2,damping=0"),
        ]
    ],
    ("sparse", f"predictability:transform=signed,min_overlap=2,max_depth=6,{LITERAL}"),
    ("sparse", "predictability:transform=signed,keep=4,k=2,rank=prediction"),
    ("sparse", "predictability:keep=4,k=2,rank=prediction,damping=2"),
    ("sparse", "predictability:keep=4,rank=frequency"),
    ("sparse", "predictability:keep=3,enough_users=5"),
    ("dense", "predictability:transform=linear,ridge=0,hort_count=3,beta=0.5,max_depth=1"),
    ("dense", "predictability:keep=5,min_evidence=0.5,beta=1.5,hop_trust=2+0.5"),
    ("dense", "predictability:transform=signed,keep=6,min_evidence=0,beta=2,hort_fraction=0.5"),
    ("sparse", "predictability:keep=3,baseline=false"),
    ("dense", "item-to-item:q=4,keep=4"),
    ("sparse", "item-to-item"),
    ("implicit", "item-to-item:q=0,rank=frequency,keep=3"),
    *[
        ("sparse", f"trust:paths={merge},negative=true,max_depth=3,{LITERAL}")
        for merge in ("average", "weighted", "max-confidence", "min-deviation")
    ],
    ("sparse", "trust:max_depth=4,keep=7,k=3,min_overlap=2,shrink=1"),
    ("sparse", "trust:sources=stated,max_depth=3,rank=prediction"),
    ("dense", "trust:sources=ratings,keep=5,candidates=15,rank=frequency"),
    ("implicit", "trust:min_overlap=3"),
    ("dense", "cluster-smoothing:clusters=4,keep=5"),
    ("sparse", "cluster-smoothing:clusters=3,keep=4,baseline=false"),
    ("dense", "cluster-smoothing:clusters=3,lambda=0,prior=0,keep=3,shrink=0,damping=0"),
    ("dense", "cluster-smoothing:clusters=3,lambda=1,prior=0,preselect=0.4,rank=prediction"),
    (
        "sparse",
        "cluster-smoothing:clusters=6,lambda=0.35,prior=2,preselect=0,negative=true,rank=prediction",
    ),
    ("sparse", "content:features=genres,keep=6"),
    ("sparse", "content:features=genres+year,similarity=euclidean,keep=6,k=2,rank=prediction"),
    ("dense", "content:features=genres+year,negative=true,keep=6"),
    ("dense", "content:of=users,features=job+age,similarity=euclidean,standardize=false,keep=4"),
    ("implicit", "content:features=genres,similarity=euclidean,keep=5"),
    ("dense", "rp3beta:alpha=1,beta=0.5,keep=4,k=2"),
    ("implicit", "rp3beta"),
    ("dense", "item-ridge:ridge=0.5,dropout=0,keep=all,rank=prediction"),
    ("sparse", "item-ridge:keep=5,negative=false,user_discount=0"),
    ("implicit", "item-ridge:keep=8"),
    ("dense", "baseline-knn:keep=7,k=3,shrink=2,negative=true"),
    ("sparse", "baseline-knn:k=2,shrink=1,rank=prediction"),
    ("wide scale", "baseline-knn:learn=0,damping=0,user_ridge=0,rank=prediction"),
    ("dense", "rating-blend:keep=7,k=3,keep_users=4"),
    ("sparse", "rating-blend:keep_users=11,max_depth=3,rank=prediction"),
    ("wide scale", "rating-blend:keep_users=0,min_overlap=2,shrink=3"),
    ("sparse", "bias"),
    ("implicit", "popular"),
    ("dense", "popular"),
    ("dense", "history"),
]
CASES.sort(key=lambda case: case[0])
cases = pytest.mark.parametrize(("data_name", "spec"), CASES)


@cache
def context_of(data_name):
    """Properties and trust, also of an item that nobody rated and a user who rated nothing."""
    frame, random = DATA[data_name][0], np.random.default_rng(0)
    items = pd.DataFrame({"id": [*sorted(set(frame.item)), "unrated"]})
    items["genres"] = ["|".join(random.choice(list("abcde"), 2)) for _ in items.index]
    items["year"] = random.integers(1990, 1996, len(items))
    users = pd.DataFrame({"id": [*sorted(set(frame.user)), "newcomer"]})
    users["job"], users["age"] = (
        random.choice(list("xyz"), len(users)),
        random.integers(20, 26, len(users)),
    )
    trust = pd.DataFrame(
        {"truster": [*users.id] * 2, "trustee": random.choice(users.id, 2 * len(users))}
    )
    trust["weight"] = random.choice([-2, 1, 3, 4, 4], len(trust))
    return items, users, trust.query("truster != trustee").drop_duplicates(["truster", "trustee"])


@cache
def ratings_of(data_name):
    (frame, options), (items, users, trust) = DATA[data_name], context_of(data_name)
    return graphrec.read_ratings(frame, items=items, users=users, trust=trust, **options)


@cache
def twin_of(data_name, spec):
    (frame, options), (items, users, trust) = DATA[data_name], context_of(data_name)
    method = graphrec.method(spec).learned_from(ratings_of(data_name))
    seen = {
        user: dict(frame[frame.user == user][["item", "rating"]].to_numpy()) for user in users.id
    }
    rated = seen
    if options:
        least = options["min_rating"]
        rated = {user: {i: 1.0 for i, r in had.items() if r >= least} for user, had in seen.items()}
    context = {
        "items": items.set_index("id").to_dict("index"),
        "users": users.set_index("id").to_dict("index"),
        "trust": trust.set_index(["truster", "trustee"])["weight"].to_dict(),
    }
    if method.name == "cluster-smoothing":  # test_survey checks the clustering itself.
        members = method.fit(ratings_of(data_name)).edges_of("IN_CLUSTER")
        context["members"] = dict(zip(members.source, members.target.astype(int), strict=True))
    context["weights"] = method.scoring().learned
    return TWINS[method.name](method.parameters(), rated, seen, bool(options), context)


def assert_lists(frame, twin, users, n):
    expected = [
        (user, rank, *row) for user in users for rank, row in enumerate(twin.recommend(user, n), 1)
    ]
    got = frame[["user", "rank", "item", "source"]].to_numpy().tolist()
    assert got == [[user, rank, item, source] for user, rank, item, _, source in expected]
    assert frame["score"].tolist() == pytest.approx([row[3] for row in expected], abs=1e-9)


def assert_predictions(frame, twin, pairs):
    expected = [twin.predict(*pair) for pair in pairs]
    got = frame[["user", "item", "support", "source"]].to_numpy().tolist()
    assert got == [[*pair, *row[1:]] for pair, row in zip(pairs, expected, strict=True)]
    assert frame["prediction"].tolist() == pytest.approx([row[0] for row in expected], abs=1e-9)


def assert_edges(frame, expected):
    got = frame.set_index(["source", "target"]).to_dict("index")
    assert got.keys() == expected.keys()
    for pair, properties in expected.items():
        assert {key: got[pair][key] for key in properties} == pytest.approx(properties, abs=1e-9)


def test_every_method_is_under_contract():
    """blend has its own twin, in test_blend_rule."""
    assert {spec.partition(":")[0] for _, spec in CASES} | {"blend"} == METHODS.keys()


@cases
def test_kernels_match_the_twin(data_name, spec, monkeypatch):
    monkeypatch.setattr(threads, "BLOCK_STEPS", 1)
    monkeypatch.setattr(ridge, "HEAD", 9)
    twin, model = twin_of(data_name, spec), graphrec.method(spec).fit(ratings_of(data_name))
    assert twin.edges or spec == "history"
    assert_edges(model.edges, twin.stored)
    if hasattr(twin, "horts"):
        assert_edges(model.edges_of("HORTS"), twin.horts)
    users = [*twin.seen, "ghost"]
    for n in (3, 100):
        assert_lists(model.recommend(users, n), twin, users, n)
    if not twin.implicit:
        pairs = list(product(users, [*twin.raters, "unrated", "zz"]))
        assert_predictions(model.predict(pairs), twin, pairs)


@pytest.mark.parametrize(
    ("data_name", "spec"), [case for case in CASES if case[1] not in ("bias", "popular", "history")]
)
def test_some_rows_only_get_the_edges_of_a_full_build(data_name, spec):
    ratings, twin = ratings_of(data_name), twin_of(data_name, spec)
    owner = 0 if twin.p.get("keep_by") == "source" or spec.startswith("trust") else 1
    only = sorted({pair[owner] for pair in twin.stored})[::3]
    edges = graphrec.method(spec).edges(ratings, only)[0]
    assert_edges(
        edges.to_frame(ratings), {p: e for p, e in twin.stored.items() if p[owner] in only}
    )


def attach_a_copy(server, graph, data_name):
    """The same data under awkward names, with integer keys, superseded repeats and bystanders."""
    frame, options = DATA[data_name]
    rows = frame.assign(rating=frame.rating.where(frame.rating >= options.get("min_rating", -99)))
    server.run(
        """
        UNWIND $rows AS row
        MERGE (u:`Shop ``guest```{`guest no`: toInteger(row.user)})
        MERGE (i:Item {sku: row.item}) SET i.id = 'theirs', i.name = 'Name of ' + row.item
        MERGE (other:Service {sku: 'not an item'})
        CREATE (u)-[:`GAVE IT` {stars: CASE WHEN NOT isNaN(row.rating) THEN row.rating END, at: 2}]->(i),
               (u)-[:`GAVE IT` {stars: CASE WHEN NOT isNaN(row.rating) THEN 3 END, at: 1}]->(i),
               (u)-[:`GAVE IT` {stars: 5, at: 1}]->(other)
        """,
        rows=rows.to_dict("records"),
    )
    server.run(
        "CREATE (:Item {sku: 'unrated'}), (:`Shop ``guest``` {`guest no`: 'newcomer'}), (:Item)"
    )
    items, users, _ = context_of(data_name)
    server.run(
        "UNWIND $rows AS row MATCH (i:Item {sku: row.id}) "
        "SET i.genres = split(row.genres, '|'), i.year = row.year",
        rows=items.to_dict("records"),
    )
    server.run(
        "UNWIND $rows AS row MATCH (u) WHERE toString(u.`guest no`) = row.id SET u += row {.job, .age}",
        rows=users.to_dict("records"),
    )
    names = {"user": "Shop `guest`.guest no", "item": "Item.sku", "title": "name", "time": "at"}
    graph.attach(rating="GAVE IT.stars", **names)


@pytest.fixture(scope="module", params=[*STORES, pytest.param("attached", marks=pytest.mark.neo4j)])
def graph_with(request, tmp_path_factory):
    """A function that returns the store's graph, holding one of the data sets."""
    held = {}

    def get(data_name):
        if data_name not in held:
            for graph in held.values():
                graph.close()
            held.clear()
            graph = held[data_name] = empty_graph(
                request, request.param, tmp_path_factory.mktemp("contract")
            )
            if request.param == "attached":
                attach_a_copy(request.getfixturevalue("server"), graph, data_name)
            else:
                graph.load(ratings_of(data_name))
            # Another model's edges must never leak into an answer.
            graph.build("user-knn:similarity=jaccard", name="other users")
            graph.build("item-knn:similarity=jaccard", name="other items")
        return held[data_name]

    yield get
    for graph in held.values():
        graph.close()


# A similarity changes only the weights, which Cypher merely reads, so one is enough here.
IN_CYPHER = [case for case in CASES if case not in BY_SIMILARITY[1:-1]]
# Attaching changes only the names in a query, so each method and way of ranking runs once.
# test_attach covers implicit data and stated trust.
ON_ATTACHED = {
    (spec.partition(":")[0], *re.findall(r"rank=\w+|of=users", spec)): (data_name, spec)
    for data_name, spec in IN_CYPHER
    if data_name != "implicit" and "sources=stated" not in spec
}


@pytest.mark.parametrize(("data_name", "spec"), IN_CYPHER)
@pytest.mark.parametrize("graph_with", STORES, indirect=True)
def test_cypher_matches_the_twin(graph_with, data_name, spec, monkeypatch):
    assert_cypher_matches_the_twin(graph_with, data_name, spec, monkeypatch)


@pytest.mark.neo4j
@pytest.mark.parametrize(("data_name", "spec"), sorted(ON_ATTACHED.values()))
@pytest.mark.parametrize("graph_with", ["attached"], indirect=True)
def test_cypher_matches_the_twin_when_attached(graph_with, data_name, spec, monkeypatch):
    if spec.startswith("trust"):  # The copy has no stated trust.
        spec = re.sub(r"sources=\w+,", "", spec) + ",sources=ratings"
    if spec.startswith("rating-blend"):
        spec = re.sub(r"keep_users=\d+", "keep_users=0", spec)
    assert_cypher_matches_the_twin(graph_with, data_name, spec, monkeypatch)


def assert_cypher_matches_the_twin(graph_with, data_name, spec, monkeypatch):
    monkeypatch.setattr(memory, "LISTS_BEFORE_HOLDING", 10**9)
    graph, twin = graph_with(data_name), twin_of(data_name, spec)
    graph._clear_memory()
    graph.build(spec, name="tested")
    recommend, batches, predict, explain = (
        partial(ask, model="tested")
        for ask in (graph.recommend, graph.recommend_batches, graph.predict, graph.explain)
    )
    known = sorted(twin.seen)[::6]
    users = [*known, "ghost", "newcomer"]
    assert_edges(graph.model("tested").edges, twin.stored)
    assert_lists(recommend(users, 3), twin, users, 3)
    assert_lists(recommend(users[:2], 100), twin, users[:2], 100)
    assert_lists(pd.concat(batches(users, 100)), twin, users, 100)

    for row in recommend(known[1], 100).iloc[::5].itertuples():
        assert explain(row.user, row.item)["contribution"].sum() == pytest.approx(
            row.score, abs=1e-9
        )
    graph.warm_up("tested")  # As a server answers.
    assert_lists(recommend(users, 3), twin, users, 3)
    assert_lists(recommend(users[:2], 100), twin, users[:2], 100)
    if twin.implicit:
        return
    items = sorted(twin.raters)
    pairs = [
        *zip(known * 2, items[::2], strict=False),
        ("ghost", items[0]),
        ("newcomer", "zz"),
        (known[0], "unrated"),
    ]
    assert_predictions(pd.concat(predict(*pair) for pair in pairs), twin, pairs)
    assert_predictions(predict(pairs=pairs), twin, pairs)
    assert_predictions(graph.model("tested").predict(pairs), twin, pairs)
    for pair in pairs[:3]:
        terms = explain(*pair, of="prediction")
        assert terms["contribution"].sum() == pytest.approx(twin.predict(*pair)[0], abs=1e-9)


@pytest.mark.parametrize(
    "spec", ["item-knn:negative=true,keep=5", "item-knn:similarity=conditional,keep=5"]
)
def test_baskets_and_similar_items(graph_with, spec):
    graph, twin = graph_with("wide scale"), twin_of("wide scale", spec)
    graph.build(spec, name="tested")
    basket = sorted(twin.raters)[:3]
    scores = {}
    for (source, target), edge in twin.edges.items():
        if source in basket and target not in basket:
            scores[target] = scores.get(target, 0) + edge["weight"]
    listed = graph.recommend(basket=basket + basket[:1], n=100, explain=True)
    assert set(listed["item"]) == twin.raters.keys() - set(basket)
    assert listed["score"].round(9).is_monotonic_decreasing
    assert listed.query("source == 'model'").set_index("item")["score"].to_dict() == pytest.approx(
        scores
    )

    in_memory = graph.model("tested").recommend_baskets([["zz"], [*basket, "zz"]], 100)
    columns = ["rank", "item", "score", "source"]
    expected = in_memory.query("basket == 1")[columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(listed[columns], expected)
    assert set(in_memory.query("basket == 0")["source"]) == {"popular"}
    graph.warm_up()
    pd.testing.assert_frame_equal(graph.recommend(basket=basket, n=100)[columns], expected)

    neighbours = []
    for end in (0,) if twin.p["keep_by"] == "source" else (0, 1):  # Outgoing edges come first.
        edges = [(-e["weight"], p[1 - end]) for p, e in twin.edges.items() if p[end] == basket[0]]
        neighbours += [item for key, item in sorted(edges) if key < 0 and item not in neighbours]
    assert graph.similar(item=basket[0], n=3)["item"].tolist() == neighbours[:3]
    for item, listed in list(graph.similar_items(3).groupby("item"))[::5]:
        assert (
            listed[["rank", "similar"]].to_numpy().tolist()
            == graph.similar(item=item, n=3)[["rank", "item"]].to_numpy().tolist()
        )


def test_paths_and_similar_users(graph_with):
    spec = "predictability:transform=signed,keep=3,max_depth=6"
    graph, twin = graph_with("sparse"), twin_of("sparse", spec)
    graph.build(spec, name="tested")
    user = max(twin.routes, key=lambda user: len(twin.routes[user]))
    assert max(len(paths) for paths in twin.routes[user].values()) > 1
    for other, paths in list(twin.routes[user].items())[::3]:
        found = graph.path(user, other)
        listed = [
            [step.split(" (")[0] for step in text.split(" -> ")][::-1] for text in found["path"]
        ]
        assert sorted(listed) == sorted(paths)
        item, rating = next(iter(twin.ratings[other].items()))
        values = [twin.value(path, item) for path in listed]
        assert (found["s"] * rating + found["t"]).tolist() == pytest.approx(values)
    predictors = sorted(
        (-edge["weight"], pair[0]) for pair, edge in twin.edges.items() if pair[1] == user
    )
    assert graph.similar(user=user)["user"].tolist() == [other for _, other in predictors]
