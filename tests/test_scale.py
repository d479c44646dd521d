"""The fast paths for large and dense data, and the bound on hubs."""

import warnings
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import graphrec
from graphrec.core.synthetic import synthetic_ratings
from graphrec.kernels import copies, neighbours, panels
from graphrec.kernels.arrays import Sparse
from graphrec.kernels.selection import KEYS, PLACES, choose, scratch_for
from graphrec.kernels.sparse import narrowed, transpose
from graphrec.methods import METHODS
from tests.conftest import only_embedded
from tests.tables import random_ratings, table

pytestmark = pytest.mark.slow


def ordered(edges):
    return edges.sort_values(["source", "target"], ignore_index=True)


@pytest.mark.parametrize(
    ("levels", "spec"),
    [
        ((1, 2, 3, 4, 5), "item-knn:similarity=conditional,keep=7"),
        ((1, 2, 3, 4, 5), "user-knn:similarity=msd,keep=3"),
        ((0.5, 1, 4.5), "user-knn:similarity=full-cosine,keep=7"),
        ((1, 2, 3, 4, 5), "user-knn:negative=true,keep=all,hub=100"),
    ],
)
@pytest.mark.filterwarnings("ignore::graphrec.HubWarning")
def test_panels_give_exactly_the_plain_paths_edges(levels, spec, monkeypatch):
    ratings, method = (
        graphrec.read_ratings(random_ratings(0, 330, 300, 0.6, levels)),
        graphrec.method(spec),
    )
    monkeypatch.setattr(panels, "LEAST_STEPS", 10**18)
    plain, used = method.fit(ratings).edges, []
    monkeypatch.setattr(panels, "LEAST_STEPS", 0)
    monkeypatch.setattr(panels, "_STEP_COSTS", {np.float32: 1, np.float64: 1})
    real = neighbours._compare_panels
    monkeypatch.setattr(
        neighbours, "_compare_panels", lambda *given: used.append(1) or real(*given)
    )
    pd.testing.assert_frame_equal(
        ordered(method.fit(ratings).edges), ordered(plain), check_exact=True
    )
    assert used


@pytest.mark.parametrize("levels", [(-100, 1, 2, 127), (0.5, 1, 4.5)])
@pytest.mark.filterwarnings("ignore::graphrec.HubWarning")
def test_narrow_types_give_exactly_the_wide_ones_edges(levels, monkeypatch):
    ratings = graphrec.read_ratings(random_ratings(0, 60, 50, 0.4, levels))
    others = ("trust", "cluster-smoothing", "item-ridge", "baseline-knn") * (levels[0] < 0)
    for spec in (
        "item-knn:similarity=msd,keep=7",
        "user-knn:similarity=full-cosine,keep=7,hub=10",
        "predictability:transform=signed",
        *others,
    ):
        wide, used = graphrec.method(spec).fit(ratings).edges, Mock(wraps=narrowed)
        with monkeypatch.context() as patch:
            patch.setattr("graphrec.methods.base.MANY_VALUES", 0)
            patch.setattr("graphrec.methods.base.narrowed", used)
            narrow = graphrec.method(spec).fit(ratings).edges
        pd.testing.assert_frame_equal(narrow, wide, check_exact=True)
        assert used.called


@pytest.mark.parametrize("nodes", [65_535, 65_536, 65_537])
def test_narrow_numbers_do_not_overflow(nodes):
    row = Sparse(np.array([0, nodes]), np.arange(nodes, dtype=np.uint32), np.ones(nodes))
    columns, places = transpose(narrowed(row, nodes), nodes)
    assert places.tolist() == transpose(columns, 1)[0].indices.tolist() == list(range(nodes))


@pytest.mark.parametrize(
    "spec",
    [
        "item-knn:similarity=full-cosine,keep=4",
        "item-knn:similarity=conditional,keep=2",
        "item-knn:keep=9,negative=true,hub=20",
        "item-knn:similarity=msd,keep=all",
        "rp3beta:keep=6",
    ],
)
@pytest.mark.filterwarnings("ignore::graphrec.HubWarning")
def test_the_copied_lists_of_a_long_tail_are_those_that_comparing_gives(spec, monkeypatch):
    users, items, values = np.random.default_rng(0).integers([[12], [500], [3]], size=(3, 400))
    ratings = graphrec.read_ratings(pd.DataFrame({"user": users, "item": items, "rating": values}))
    method, copied, real = graphrec.method(spec), [], neighbours.copy_lists
    monkeypatch.setattr(neighbours, "copy_lists", lambda *given: copied.append(1) or real(*given))
    for only in (None, ratings.items[::2]):
        sides = []
        for least in (10**18, 0):
            monkeypatch.setattr(copies, "LEAST_STEPS", least)
            sides.append(ordered(method.edges(ratings, only)[0].to_frame(ratings)))
        pd.testing.assert_frame_equal(*sides, check_exact=True)
    assert len(copied) == 2


@pytest.mark.parametrize("head", [1, 20, 38])
def test_item_ridge_gives_the_same_edges_whatever_its_cache_holds(head, monkeypatch):
    ratings, method = (
        graphrec.read_ratings(random_ratings(0, 50, 40, 0.2)),
        graphrec.ItemRidge(keep=8),
    )
    cached = method.fit(ratings).edges
    monkeypatch.setattr("graphrec.kernels.ridge.HEAD", head)
    pd.testing.assert_frame_equal(method.fit(ratings).edges, cached, check_exact=True)


def test_choosing_among_many_equals_a_sort():
    from numba import njit

    chosen, random = njit(lambda *given: choose(*given)), np.random.default_rng(0)
    for size, k, levels in random.integers(1, [3000, 120, 400], (200, 3)):
        keys, candidates = random.integers(levels, size=size) - 3.0, random.permutation(size)
        scratch = scratch_for(size)
        scratch[KEYS, :size] = keys
        count, _ = chosen(candidates.astype(np.uint32), k, 0.0, scratch)
        best = np.lexsort((candidates, -keys))[:k]
        assert scratch[PLACES, :count].tolist() == sorted(best[keys[best] >= 0])


def test_a_hub_joins_nodes_only_within_runs_and_says_so(cli, tmp_path):
    frame = table("all: a, b, c, d; u2: a, d")
    with pytest.warns(graphrec.HubWarning, match="1 of the users each join over 2 items"):
        edges = graphrec.method("item-knn:similarity=jaccard,hub=2").fit(frame).edges
    assert ordered(edges).query("source < target")[
        ["source", "target", "weight"]
    ].to_numpy().tolist() == [
        ["a", "b", 1 / 2],
        ["a", "d", pytest.approx(1 / 3)],
        ["c", "d", 1 / 2],
    ]
    frame.to_csv(tmp_path / "hub.csv", index=False)
    cli("load", "hub.csv")
    with warnings.catch_warnings(action="default"):
        assert cli("build", "item-knn:hub=2").stderr.startswith("Warning: item-knn: 1 of")


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"popular", "bias", "history"}))
def test_every_recipe_takes_the_bound(name):
    items = pd.DataFrame({"id": range(90, 110), "genres": list("ab") * 10})
    ratings = graphrec.read_ratings(random_ratings(1, 24, 20, 0.55), items=items)
    spec = f"{name}:hub=3" + ",max_depth=1" * (name == "trust")
    with pytest.warns(graphrec.HubWarning):
        bounded = graphrec.method(spec).fit(ratings).edges
    whole = graphrec.method(name).fit(ratings).edges
    if name == "blend":  # Shared attributes join the same pairs either way.
        assert len(bounded) and not bounded.equals(whole)
    else:
        assert 0 < len(bounded) < len(whole)


@only_embedded
def test_ratings_are_stored_and_read_in_blocks(graph, tmp_path, monkeypatch):
    monkeypatch.setattr("graphrec.store.embedded.bulk_reading._LINKS_PER_BLOCK", 700)
    monkeypatch.setattr("graphrec.store.embedded.session._ROWS_PER_COPY", 700)
    frame = synthetic_ratings(5000)
    graph.load(frame[frame.user > 20].assign(timestamp=5))
    frame.assign(part=frame.user % 3).to_parquet(tmp_path / "parts", partition_cols=["part"])
    graph.load(tmp_path / "parts")
    expected = graphrec.read_ratings(frame).to_frame()
    pd.testing.assert_frame_equal(graph.ratings().to_frame().drop(columns="timestamp"), expected)
    assert graph.ratings().to_frame()["timestamp"].count() == (frame.user > 20).sum()
