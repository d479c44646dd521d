"""Trust, cluster smoothing, item-to-item and content: known values, and getting graphs in and out."""

import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphrec
from graphrec import DataError, UsageError, sample
from graphrec.core.synthetic import synthetic_ratings
from graphrec.io.trust import read_trust
from tests.conftest import only_embedded
from tests.tables import random_ratings, table


def edge_values(model, key="weight"):
    return model.edges.set_index(["source", "target"])[key].to_dict()


def stated(text):
    return table(text).set_axis(["truster", "trustee", "weight"], axis=1)


def test_signs_along_a_trust_path():
    trust = stated("a: b=-4, x=2; b: c=2, d=-4; x: y=4")
    method = graphrec.Trust(sources="stated", negative=True)
    model = method.fit(table("c: i=1, j=2"), trust=trust)
    inferred = model.edges.query("hops == 2").set_index(["source", "target"])
    assert inferred["weight"].to_dict() == {("a", "c"): -0.75, ("a", "y"): 0.75}
    assert set(inferred["confidence"]) == {0.25}


def test_a_user_with_friends_and_no_ratings(graph):
    ratings = table("friend: a=5, b=1; far: c=5, b=2; crowd1: hit=5; crowd2: hit=4; crowd3: hit=4")
    for _ in range(2):
        graph.load(ratings, trust=table("new: friend; friend: far"))
    assert graph.query("MATCH ()-[s:STATES_TRUST]->() RETURN count(s) AS n")["n"].item() == 2
    graph.build("trust:sources=stated")
    listed = graph.recommend("new", 2, explain=True)
    assert listed[["item", "source"]].to_numpy().tolist() == [["a", "model"], ["c", "model"]]
    assert listed["because"][1] == "you trust friend, who trusts far, who rated it 5 (weight 0.25)"
    assert graph.path("new", "far").to_numpy().tolist() == [
        [2, 0.25, "new trusts friend (1), who trusts far (1)"]
    ]
    assert graph.similar(user="new")[["user", "hops"]].to_numpy().tolist() == [
        ["friend", 1],
        ["far", 2],
    ]
    assert graph.predict("new", "a")["source"].item() == "model"
    assert graph.load(ratings, trust=stated("new: friend=3")).stale_models == ("trust",)
    graph.drop_all()
    assert graph.ratings() is None


@pytest.mark.parametrize(
    "text",
    [
        "a b\nb c\n",
        "userID\tfriendID\na\tb\nb\tc\n",
        "to,from\nb,a\nc,b\nc,c\n",
        "a,b,1,1700000000\nb,c,1,1700000000\n",
    ],
)
def test_trust_files(tmp_path, text):
    (tmp_path / "trust").write_text(text)
    assert read_trust(tmp_path / "trust").to_frame().to_numpy().tolist() == [
        ["a", "b", 1],
        ["b", "c", 1],
    ]


@pytest.mark.parametrize(
    ("name", "size"), [("filmtrust/trust.txt", 1853), ("lastfm/user_friends.dat", 25434)]
)
def test_public_trust_files(data, name, size):
    assert len(read_trust(data / name)) == size


def test_a_hub_does_not_multiply_trust_edges():
    spokes = np.arange(1, 5001)
    trust = pd.DataFrame({"truster": [*spokes, *0 * spokes], "trustee": [*0 * spokes, *spokes]})
    edges = graphrec.Trust(keep=20, max_depth=6).fit(table("0: a=1, b=2"), trust=trust).edges
    assert edges.groupby("source").size().max() == 20


def members_of(model):
    return model.edges_of("IN_CLUSTER").set_index("source")["target"]


def test_clusters_are_seeded_and_find_opposite_tastes():
    taste = np.random.default_rng(0).choice([1, 5], 30)
    rows = [
        (u, i, taste[i] if u % 2 else 6 - taste[i])
        for u in range(20)
        for i in range(30)
        if (u + i) % 3
    ]
    frame = pd.DataFrame(rows, columns=["user", "item", "rating"])
    members = members_of(graphrec.ClusterSmoothing(clusters=2).fit(frame))
    assert members.groupby(members.index.astype(int) % 2).nunique().tolist() == [1, 1]
    assert members.nunique() == 2
    varied = [
        members_of(graphrec.ClusterSmoothing(seed=s).fit(synthetic_ratings(9000)))
        for s in (1, 1, 2)
    ]
    assert varied[0].equals(varied[1]) and not varied[0].equals(varied[2])


def test_no_cluster_is_left_empty():
    clones = table("; ".join(f"u{n}: a=1, b=5" for n in range(6)))
    for clusters, expected in ((4, 4), (50, 6)):
        assert (
            members_of(graphrec.ClusterSmoothing(clusters=clusters).fit(clones)).nunique()
            == expected
        )


def test_lambda_0_reads_only_real_ratings_and_1_only_smoothed_ones():
    frame = random_ratings(0, 20, 15, 0.5)
    pairs = [(user, item) for user in set(frame.user) for item in set(frame.item)]
    raters = frame.groupby("item")["user"].agg(set)
    for share in (0, 1):
        model = graphrec.ClusterSmoothing(lambda_=share, clusters=3, keep=6).fit(frame)
        neighbours = model.edges.groupby("target")["source"].agg(set)
        for row in model.predict(pairs).itertuples():
            mine = neighbours.get(row.user, set())
            assert row.support == len(mine - raters[row.item] if share else mine & raters[row.item])


def test_cluster_nodes_come_and_go_with_their_model(graph):
    graph.load(random_ratings(0, 20, 15, 0.5))

    def sizes():
        return graph.query(
            "MATCH (c:Cluster) OPTIONAL MATCH (u)-[:IN_CLUSTER]->(c) RETURN c.id, count(u) AS n"
        )["n"]

    for clusters in (4, 3):
        graph.build(f"cluster-smoothing:clusters={clusters}")
        assert (len(sizes()), sizes().sum()) == (clusters, 20)
    graph.drop("cluster-smoothing")
    assert sizes().empty


def test_item_to_item_needs_q_plus_one_users():
    purchases = table("u1: a, b, c; u2: a, b")
    assert edge_values(graphrec.ItemToItem().fit(purchases)).keys() == {("a", "b"), ("b", "a")}
    assert len(graphrec.ItemToItem(q=0).fit(purchases).edges) == 6


def log_of(*orders):
    """Each order is its user, or None for a guest, and its items."""
    rows = [(user, item, f"o{n}") for n, (user, items) in enumerate(orders) for item in items]
    users, items, numbers = (pd.Series(column) for column in zip(*rows, strict=True))
    return graphrec.Ratings.from_events(
        users, items, np.ones(len(rows)), None, numbers, None, kind="counts"
    )


def test_bought_together_means_in_one_order():
    log = log_of(("u1", "ab"), ("u1", "c"), ("u2", "a"), ("u2", "c"), (None, "ab"), ("u3", "a"))
    model = graphrec.ItemToItem().fit(log)
    assert edge_values(model, "overlap") == {("a", "b"): 2, ("b", "a"): 2}
    assert model.recommend("u3", 1)[["item", "source"]].to_numpy().tolist() == [["b", "model"]]
    assert ("a", "c") in edge_values(graphrec.ItemToItem(together="user").fit(log))


def test_a_long_order_says_less_than_a_short_one():
    log = log_of(*[(None, "acdefghij")] * 3, *[("u1", "ab")] * 2)
    weights = edge_values(graphrec.ItemToItem().fit(log))
    assert weights["a", "b"] > weights["a", "c"]


def test_orders_of_one_item_each_leave_it_to_the_users():
    log = log_of(("u1", "a"), ("u1", "b"), ("u2", "aa"), ("u2", "b"))
    assert edge_values(graphrec.ItemToItem().fit(log), "overlap") == {("a", "b"): 2, ("b", "a"): 2}
    with pytest.raises(DataError, match="together=user"):
        graphrec.ItemToItem(together="order").fit(log)


def content_weights(spec, rows):
    items = pd.DataFrame(rows.values(), list(rows)).add_prefix("f").rename_axis("id").reset_index()
    return edge_values(
        graphrec.method(f"content:{spec}").fit(table(f"u: {next(iter(rows))}"), items=items)
    )


def test_content_check_values():
    flags = {"p": (0, 0, 1, 1), "q": (1, 0, 1, 0), "q1": (0, 1, 1, 1)}
    amounts = {"p": (0, 3), "q": (1, 3), "q1": (2, 6)}
    for rows, cosines, distances in (
        (flags, (0.5, 0.8165), (1.4142, 1)),
        (amounts, (0.9487, 0.9487), (1, 3.6056)),
    ):
        cosine = content_weights("standardize=false", rows)
        euclidean = content_weights("standardize=false,similarity=euclidean", rows)
        assert [cosine["p", other] for other in ("q", "q1")] == pytest.approx(cosines, abs=1e-4)
        assert [1 / euclidean["p", other] - 1 for other in ("q", "q1")] == pytest.approx(
            distances, abs=1e-4
        )


def test_text_is_weighted_by_rarity(monkeypatch):
    plots = {
        "a": ["the crew of the lost ship"],
        "b": ["a ship lost far away"],
        "c": ["the tale of the cook"],
        "d": ["the end of the road"],
    }
    weights = content_weights("", plots)
    assert weights["a", "b"] > 0 and ("b", "c") not in weights
    monkeypatch.setitem(sys.modules, "sklearn.feature_extraction.text", None)
    with pytest.raises(UsageError, match=r"pip install .*\[text\]"):
        content_weights("", plots)


def test_a_film_that_nobody_rated(graph):
    films = pd.DataFrame({"id": ["old", "new", "other"], "title": ["Old", "New", "Other"]})
    graph.load(table("u1: old=5, other=1"), items=films)
    with pytest.raises(DataError, match="no properties"):
        graph.build("content")
    graph.load(
        table("u1: old=5, other=1"), items=films.assign(Genres=["Space|War", "space", "Love"])
    )
    with pytest.raises(DataError, match="Did you mean genres"):
        graph.build("content:features=genre")
    graph.build("content")
    assert graph.recommend("u1")[["title", "source"]].to_numpy().tolist() == [["New", "model"]]
    assert graph.similar(item="new")["title"].tolist() == ["Old"]


def test_networkx_round_trip(graph, tmp_path):
    sample.install(graph, for_library=True)
    network = graph.to_networkx()
    assert network.nodes["item:cold-orbit"]["title"] == "Cold Orbit"
    again = graphrec.read_ratings(network, trust=network)
    pd.testing.assert_frame_equal(again.to_frame(), graph.ratings().to_frame())
    assert len(again.trust) == 3

    model = graph.to_networkx("predictability")
    predicts = nx.DiGraph((a, b) for a, b, kind in model.edges(data="type") if kind == "PREDICTS")
    assert nx.shortest_path(predicts, "user:Dee", "user:Ann") == [
        f"user:{n}" for n in ("Dee", "Cy", "Bob", "Ann")
    ]
    around = graph.to_networkx("item-knn", user="Dee")
    assert {kind for *_, kind in around.edges(data="type")} == {"RATED", "SIMILAR_ITEM"}
    assert (
        "item:the-long-noon" in around
        and "item:cold-orbit" not in around
        and "user:Cy" not in around
    )
    assert "user:Bob" not in graph.to_networkx("predictability", user="Dee")
    assert "user:Bob" in graph.to_networkx("predictability", user="Dee", hops=2)


def test_ratings_and_friends_from_undirected_graphs():
    liked = nx.Graph([("film", 1, {"weight": 4}), (2, "film", {"weight": 2})])
    with pytest.raises(DataError, match="bipartite"):
        graphrec.read_ratings(liked)
    nx.set_node_attributes(liked, {1: 0, 2: 0, "film": 1}, "bipartite")
    ratings = graphrec.read_ratings(liked, trust=nx.Graph([(1, 2)]))
    assert ratings.to_frame().to_numpy().tolist() == [["1", "film", 4], ["2", "film", 2]]
    assert len(ratings.trust) == 2


@only_embedded
def test_exports_read_back(graph, cli, tmp_path):
    sample.install(graph, for_library=True)
    whole = graph.to_networkx()
    for name, read in (("g.graphml", nx.read_graphml), ("g.gexf", nx.read_gexf)):
        cli("export", name)
        network = read(tmp_path / name)
        assert (set(network), network.number_of_edges()) == (set(whole), whole.number_of_edges())
        assert any(edge.get("t") == 6 for edge in network["user:Cy"]["user:Bob"].values())
    for name, read in (("g.csv", pd.read_csv), ("g.parquet", pd.read_parquet)):
        cli("export", name, "--model", "user-knn")
        assert read(tmp_path / name)["weight"].sum() == pytest.approx(
            graph.model("user-knn").edges["weight"].sum()
        )
    assert ".graphml" in cli("export", "g.txt", code=2).stderr


def test_info_shows_that_beta_is_too_strict(graph):
    graph.load(random_ratings(0, 30, 30, 0.4))
    reach = []
    for beta in (0.1, 1.5):
        graph.build(f"predictability:beta={beta},min_overlap=3")
        measures = dict(graph.info("predictability").to_numpy())
        network = nx.DiGraph(graph.model().edges[["target", "source"]].to_numpy().tolist())
        network.add_nodes_from(graph.ratings().users)
        within_two = [len(nx.single_source_shortest_path(network, user, 2)) - 1 for user in network]
        assert measures["components"] == nx.number_weakly_connected_components(network)
        assert measures["most neighbours"] == max(degree for _, degree in network.out_degree)
        assert measures["% of users within 2 hops"] == round(100 * np.mean(within_two) / 29, 1)
        reach.append(measures["% of users within 3 hops"])
    assert reach[0] < 50 < reach[1]
