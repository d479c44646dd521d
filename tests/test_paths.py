"""Predictions from the baseline, edges as evidence, learned trust in paths, and how paths read."""

import lzma
import re
from itertools import product
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import graphrec
from graphrec import DataError, UsageError, sample
from tests.conftest import only_neo4j
from tests.tables import random_ratings, table

FROM_BASELINE = ["predictability", "trust", "user-knn", "item-knn", "cluster-smoothing"]


def two_camps(users=120, items=60, share=0.6, seed=0):
    """Every tenth user likes what the others dislike. Each has a level, and there is noise."""
    random = np.random.default_rng(seed)
    user, item = np.nonzero(random.random((users, items)) < share)
    taste = random.normal(size=items)[item] * np.where(user % 10, 1, -1)
    rating = 3 + taste + random.normal(0, 0.4, users)[user] + random.normal(0, 0.5, len(user))
    return pd.DataFrame({"user": user, "item": item, "rating": rating.round().clip(1, 5)})


def shuffled(frame):
    return frame.assign(rating=np.random.default_rng(1).permutation(frame["rating"]))


@pytest.mark.parametrize("name", FROM_BASELINE)
def test_with_no_edge_a_prediction_is_the_baseline_and_says_so(graph, name):
    graph.load(table("u1: a=5, b=4; u2: c=1, d=2; u3: c=2, d=3"))
    graph.build("bias", name)
    answer = graph.predict("u1", "c", model=name).iloc[0]
    assert (answer["source"], answer["support"]) == ("baseline", 0)
    expected = graph.predict("u1", "c", model="bias")["prediction"].item()
    assert answer["prediction"] == pytest.approx(expected)
    terms = graph.explain("u1", "c", model=name, of="prediction")
    assert len(terms) == 3 and terms["contribution"].sum() == pytest.approx(expected)


@pytest.mark.parametrize("name", FROM_BASELINE)
def test_a_stated_damping_means_the_papers_formula(name):
    ratings = graphrec.read_ratings(sample.RATINGS)
    for settings, baseline in (("", True), ("damping=0", False), ("baseline=true,damping=0", True)):
        chosen = graphrec.method(f"{name}:{settings}").for_data(ratings)
        assert chosen.scoring().baseline is baseline
        assert graphrec.method(str(chosen)).for_data(ratings) == chosen


@pytest.mark.parametrize("share", [1, 0.25, 0.05])
def test_on_u1_every_default_beats_the_biases(data, share):
    train, test = (graphrec.read_ratings(data / "ml-100k" / f"u1.{p}") for p in ("base", "test"))
    train, test = train.only(np.random.default_rng(0).random(len(train)) < share), test.to_frame()

    def rmse(name, pairs):
        misses = graphrec.method(name).fit(train).predict(pairs)["prediction"] - test["rating"]
        return np.sqrt(np.mean(misses**2))

    errors = {name: rmse(name, test) for name in [*FROM_BASELINE, "bias", "rating-blend"]}
    assert max(errors[name] for name in FROM_BASELINE) <= (0.935 if share == 1 else errors["bias"])
    untimed = rmse("rating-blend", test[["user", "item"]])
    assert errors.pop("rating-blend") < untimed < min(errors.values())


def test_refreshing_a_model_of_an_old_format_gives_it_a_baseline(tmp_path):
    saved = Path(__file__).with_name("formats") / "2.db.xz"
    (tmp_path / "old.db").write_bytes(lzma.decompress(saved.read_bytes()))
    with graphrec.connect(tmp_path / "old.db") as graph:
        graph.rate("new", "cold-orbit", 5)
        for name in FROM_BASELINE:
            assert not graph.model(name).scoring.baseline
            assert graph.predict("new", "red-horizon", model=name)["source"].item() != "baseline"
        graph.refresh()
        for name in FROM_BASELINE:
            model = graph.model(name)
            fresh = graphrec.method(model.method).fit(graph.ratings())
            assert model.scoring.baseline
            pd.testing.assert_frame_equal(
                graph.predict("Ann", "red-horizon", model=name),
                fresh.predict([("Ann", "red-horizon")]),
            )


def test_what_cannot_have_a_baseline_is_refused():
    with pytest.raises(DataError, match="baseline=true needs ratings"):
        graphrec.ItemKNN(baseline=True).fit(table("u1: a, b; u2: a"))
    with pytest.raises(UsageError, match="center=true"):
        graphrec.UserKNN(baseline=True, center=False)
    with pytest.raises(UsageError, match="numbers joined by"):
        graphrec.Trust(hop_trust="1+much")


def test_a_new_rating_moves_the_baseline_at_once(graph):
    graph.load(random_ratings(0, 20, 15, 0.5))
    graph.build("user-knn")
    pairs = [("new", item) for item in graph.ratings().items[2:5]]
    graph.rate("new", graph.ratings().items[0], 1)
    harsh = graph.predict(pairs=pairs)["prediction"]
    graph.rate("new", graph.ratings().items[0], 5)
    assert (graph.predict(pairs=pairs)["prediction"] > harsh).all()


def test_shuffled_ratings_give_few_edges_and_no_contrarians():
    frame, method = two_camps(), graphrec.Predictability(transform="signed", hop_trust="1")
    real, chance = (method.fit(rows).edges for rows in (frame, shuffled(frame)))
    assert len(chance) < len(real) / 4
    assert (chance["s"] < 0).sum() <= len(chance) / 20
    opposed = (real["source"].astype(int) % 10 == 0) != (real["target"].astype(int) % 10 == 0)
    assert opposed.sum() > 1000 and ((real["s"] < 0) == opposed).all()


def test_evidence_is_in_standard_deviations_above_shuffled_ratings():
    frame = two_camps(users=3, items=14, share=1)
    edges = graphrec.Predictability(transform="signed", damping=0, beta=9).fit(frame).edges
    rows, random = frame.pivot_table("rating", "user", "item").to_numpy(), np.random.default_rng(0)
    assert set(edges["s"]) == {1, -1}
    for edge in edges.itertuples():
        x, y = rows[int(edge.target)], rows[int(edge.source)]
        by_chance = (x - edge.s * random.permuted(np.tile(y, (20_000, 1)), axis=1)).var(axis=1)
        expected = (by_chance.mean() - (x - edge.s * y).var()) / by_chance.std()
        assert edge.evidence == pytest.approx(expected, rel=0.03)


@only_neo4j
def test_contrarians_leaves_out_luck_even_where_the_model_kept_it(graph):
    frame, shown = two_camps(users=60, items=120), []
    for rows in (frame, shuffled(frame)):
        graph.drop_all()
        graph.load(rows)
        graph.build("predictability:transform=signed,damping=0,beta=2")
        assert len(graph.model().edges.query("target == '1' and s < 0")) >= 6
        shown.append(set(graph.query(graph.cypher("contrarians", user="1"))["contrarian"]))
    assert len(shown[0]) == 6 and all(int(user) % 10 == 0 for user in shown[0])
    assert not shown[1]


@pytest.mark.parametrize("name", ["predictability", "trust"])
def test_paths_are_trusted_only_where_they_predict(name):
    frame = two_camps().assign(
        rating=lambda rows: rows["rating"].where(rows["user"] % 3 > 0, 6 - rows["rating"])
    )
    real, chance = (graphrec.method(name).fit(rows) for rows in (frame, shuffled(frame)))
    assert real.scoring.learned["hop 1"] >= 5 * chance.scoring.learned["hop 1"]
    assert graphrec.method(real.method).fit(frame).scoring == real.scoring


def test_friends_of_friends_earn_trust_where_they_share_a_taste():
    """Each user's only friend has no ratings, but knows the rest of their camp."""
    random = np.random.default_rng(0)
    user, item = np.nonzero(random.random((200, 40)) < 0.2)
    rating = (
        3 + random.choice([-1.5, 1.5], (10, 40))[user % 10, item] + random.normal(0, 0.3, len(user))
    )
    frame, learned = pd.DataFrame({"user": user, "item": item, "rating": rating}), []
    for camps in (np.arange(200) % 10, random.permutation(200) % 10):
        hosts, members = [f"host {camp}" for camp in camps], np.arange(200).astype(str).tolist()
        trust = pd.DataFrame({"truster": hosts + members, "trustee": members + hosts})
        learned.append(graphrec.Trust(sources="stated").fit(frame, trust=trust).scoring.learned)
    assert learned[0]["hop 2"] >= 1 and learned[1]["hop 2"] <= 0.03


def test_a_hop_with_no_trust_leaves_the_baseline():
    frame = random_ratings(2, 45, 40, 0.11)
    pairs = list(product(set(frame.user), set(frame.item)))
    near, far = (
        graphrec.Predictability(keep=3, max_depth=depth, hop_trust="1+0").fit(frame).predict(pairs)
        for depth in (1, 3)
    )
    assert far["prediction"].tolist() == pytest.approx(near["prediction"].tolist())
    assert (far["source"] == "model").sum() > (near["source"] == "model").sum()


def test_what_only_longer_paths_reach(graph):
    frame = random_ratings(2, 45, 40, 0.11)
    graph.load(frame)
    graph.build("predictability:keep=2")
    network = nx.DiGraph(graph.model().edges[["target", "source"]].to_numpy().tolist())
    rated, reached = frame.groupby("user")["item"].agg(set), {}
    for user in network:
        for other, hops in nx.single_source_shortest_path_length(network, user, 3).items():
            for item in rated[other] - rated[user]:
                reached[user, item] = min(hops, reached.get((user, item), hops))
    measures = dict(graph.info("predictability").to_numpy())
    share = np.mean([hops > 1 for hops in reached.values()])
    assert measures["% of predictions that only a longer path can make"] == round(100 * share, 1)
    for user in list(network)[::9]:
        listed = graph.query(graph.cypher("only_by_paths", user=user, n=100))
        expected = {i: hops for (u, i), hops in reached.items() if u == user and hops > 1}
        assert dict(zip(listed["item"], listed["hops"], strict=True)) == expected


def test_a_path_is_told_in_words(graph):
    graph.load(
        table(
            "Ann: a=1, b=2, c=3, d=4; Bob: a=2, b=3, c=4, d=5, e=1, f=2, g=4, h=5, worst=1; "
            "Cy: e=5, f=4, g=2, h=1, x=2"
        )
    )
    graph.build("predictability:transform=signed")

    def told(user, item):
        terms = graph.explain(user, item, of="prediction")
        assert terms["contribution"].sum() == pytest.approx(
            graph.predict(user, item)["prediction"].item()
        )
        return terms.dropna(subset="via")["explanation"].item()

    assert told("Ann", "x") == (
        "Cy rated it 2, Bob likes what Cy dislikes, and you rate 1 lower than Bob: 3 for you"
    )
    assert told("Ann", "worst") == (
        "Bob rated it 1, and you rate 1 lower than Bob: the lowest rating for you"
    )


@pytest.mark.parametrize("settings", ["", "damping=0"])
def test_no_explanation_names_a_rating_off_the_scale(graph, settings):
    graph.load(random_ratings(2, 45, 40, 0.11))
    graph.build(f"predictability:keep=3,{settings}")
    listed = graph.recommend("0", 15)
    terms = pd.concat(graph.explain("0", item) for item in listed["item"]).dropna(subset="via")
    assert not terms["value"].between(1, 5).all()
    named = re.findall(r"(?:= |: )(?:over |under )?(-?[\d.]+)", " ".join(terms["explanation"]))
    assert named and all(1 <= float(rating) <= 5 for rating in named)
