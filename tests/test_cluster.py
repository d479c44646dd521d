"""Builds on a real local Dask cluster of separate processes."""

import os
import signal
import socket
import time
from contextlib import nullcontext

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import graphrec
from graphrec import progress, sample
from graphrec.core.synthetic import synthetic_ratings
from graphrec.methods import METHODS
from graphrec.operations import dask_build
from tests.conftest import only_embedded
from tests.test_live import FRAME, ITEMS, edges_of
from tests.test_stores import count

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **quiet) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


def assert_as_on_one_machine(graph, name):
    expected = graphrec.method(name).fit(graph.ratings(described=True))
    pd.testing.assert_frame_equal(edges_of(graph.model(name)), edges_of(expected), atol=1e-9)
    return sum(map(len, expected.edge_sets.values()))


def test_every_method_gets_the_edges_of_one_machine(graph, client, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_build, "RATINGS_PER_FILE", 50)
    graph.load(FRAME, items=ITEMS, trust=pd.DataFrame({"truster": [1], "trustee": ["friend"]}))
    (tmp_path / "shared").mkdir()
    cli("build", *METHODS, "--scheduler", client.scheduler.address, "--staging", "shared")
    made = sum(assert_as_on_one_machine(graph, name) for name in METHODS)
    assert count(graph, "()-[]->()") == len(FRAME) + 1 + made
    assert list((tmp_path / "shared").iterdir()) == []


@only_embedded
def test_workers_see_times_and_orders(graph, client, monkeypatch):
    monkeypatch.setattr(dask_build, "RATINGS_PER_FILE", 30)
    graph.load(sample.ORDERS)
    graph.build("item-to-item", scheduler=client)
    assert_as_on_one_machine(graph, "item-to-item")


@pytest.mark.parametrize(
    ("shared", "folder", "file"), [(0o2770, 0o2750, 0o640), (0o700, 0o700, 0o600)]
)
def test_whoever_can_read_the_staging_folder_can_read_the_files(
    client, tmp_path, shared, folder, file
):
    tmp_path.chmod(shared)
    with dask_build.recipe_on(client, tmp_path) as recipe:
        list(recipe(graphrec.method("item-knn"), graphrec.read_ratings(FRAME)))
        assert {path.stat().st_mode & 0o7777 for path in tmp_path.rglob("*")} == {folder, file}


def test_staging_keeps_the_log(tmp_path):
    ratings = graphrec.read_ratings(FRAME.assign(timestamp=range(len(FRAME))))
    dask_build._stage(ratings, tmp_path)
    assert dask_build._staged(tmp_path).log.times.tolist() == ratings.log.times.tolist()


@only_embedded
def test_a_worker_killed_in_mid_build(graph, client, monkeypatch):
    monkeypatch.setattr(dask_build, "BLOCKS_PER_WORKER", 10)
    monkeypatch.setattr("graphrec.store.embedded.session._MOST_WAITING_EDGES", 20_000)
    graph.load(synthetic_ratings(50_000))
    before, blocks = client.run(os.getpid), []

    def kill_after_the_third_block(description, _total):
        def advance(_finished):
            blocks.append(description)
            if len(blocks) == 3:
                os.kill(min(before.values()), signal.SIGKILL)
                time.sleep(0.2)

        return nullcontext(advance if "cluster" in description else lambda _: None)

    with progress.shown_on(kill_after_the_third_block):
        graph.build("item-knn", scheduler=client)
    assert len(blocks) == 20 and client.run(os.getpid) != before
    assert_as_on_one_machine(graph, "item-knn")


@only_embedded
def test_failures_and_warnings_reach_the_caller(graph, client, cli, monkeypatch):
    graph.load(FRAME)
    with pytest.warns(graphrec.HubWarning):
        graph.build("item-knn:hub=3", scheduler=client)
    monkeypatch.setattr(dask_build, "_stage", lambda *_: None)  # As if workers saw another folder.
    with pytest.raises(graphrec.StoreError, match="--staging"):
        graph.build("item-knn", scheduler=client)
    assert "hub=3" in graph.models()["method"].item()
    monkeypatch.setattr(dask_build, "_WAIT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert "No Dask scheduler" in cli("build", "--scheduler", address, code=1).stderr
