"""Real kills, a full disk, a memory cap and a server restart.

GRAPHREC_TEST_KILLS sets how often each command is killed.
"""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import graphrec
from graphrec.core.synthetic import synthetic_ratings
from tests.conftest import ROOT, only_embedded
from tests.tables import table
from tests.test_stores import count

KILLS = int(os.environ.get("GRAPHREC_TEST_KILLS", "3"))
OLD, NEW = "predictability:keep=10", "predictability:keep=40"
# Says when its imports are done, so that kills land in the work itself.
COMMAND = "import graphrec.methods, graphrec.graph, graphrec.cli as c; print(flush=True); c.main()"


@pytest.fixture(scope="module")
def frame():
    return synthetic_ratings(30_000)


def run(*arguments, stop=None, after=None):
    """How long the command took, or ran until it was stopped."""
    with subprocess.Popen(
        [sys.executable, "-c", COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        process.stdout.readline()
        start = time.monotonic()
        if stop:
            time.sleep(after)
            process.send_signal(stop)
        process.communicate()
    assert stop or process.returncode == 0
    return time.monotonic() - start


def stops(duration):
    """Seeded moments for kills, and for a third as many presses of Ctrl-C."""
    moments = random.Random(0)
    signals = [signal.SIGKILL] * KILLS + [signal.SIGINT] * (KILLS // 3)
    return [{"stop": stop, "after": moments.uniform(0.1, 0.9) * duration} for stop in signals]


def answer(graph):
    return graph.recommend("1")["score"].round(9).tolist()


def assert_no_debris(graph, folder):
    assert count(graph, "()-[:PREDICTS]->()") == graph.models()["edges"].item()
    assert not list(folder.glob("*.draft*"))


def test_a_killed_build_leaves_the_old_model_or_the_new(graph, frame, tmp_path):
    graph.load(frame)
    graph.build(NEW)
    new = answer(graph)
    graph.build(OLD)
    old, duration = answer(graph), run("build", NEW)
    for stop in stops(duration):
        graph.build(OLD)
        assert_no_debris(graph, tmp_path)
        run("build", NEW, **stop)
        assert answer(graph) == (new if "keep=40" in graph.models()["method"].item() else old)
    graph.build(NEW)
    assert answer(graph) == new != old
    assert_no_debris(graph, tmp_path)


def test_a_killed_load_loses_nothing_and_finishes_when_run_again(graph, frame, tmp_path):
    first, path = frame.head(3000), tmp_path / "ratings.csv"
    frame.to_csv(path, index=False)
    expected = graphrec.read_ratings(frame).to_frame()
    graph.load(first)
    for stop in stops(run("load", path)):
        graph.drop_all()
        graph.load(first)
        run("load", path, **stop)
        stored = graph.ratings().to_frame()
        assert len(first) <= len(stored) == len(stored.merge(expected))
        assert "://" in graph.address or len(stored) in (len(first), len(frame))
        graph.load(path)
        assert count(graph, "()-[:RATED]->()") == len(frame)
        assert graph.query("MATCH (u:User) RETURN sum(u.count) AS n")["n"].item() == len(frame)
        assert not list(tmp_path.glob("*.draft*"))


def test_a_bad_row_late_in_a_big_file(graph, frame, tmp_path, cli):
    graph.load(frame.head(10))
    (tmp_path / "big.csv").write_text(frame.to_csv(index=False) + "1,2,oops\n")
    assert f"line {len(frame) + 2}" in cli("load", "big.csv", code=1).stderr
    assert len(graph.ratings()) == 10


def limited(limit, size, *arguments):
    command = [sys.executable, "-m", "graphrec", *map(str, arguments)]
    return subprocess.run(
        command,
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
        capture_output=True,
        text=True,
    )


@only_embedded
@pytest.mark.parametrize("room", [-100_000, 50_000])
def test_a_full_disk(graph, frame, tmp_path, room):
    """Files can grow only so far: less than the graph's size, or only just more."""
    graph.load(frame)
    graph.build(OLD)
    before = (tmp_path / "graph.db").read_bytes()
    result = limited(resource.RLIMIT_FSIZE, len(before) + room, "build", "predictability:keep=all")
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 1, result.stderr
    assert (tmp_path / "graph.db").read_bytes() == before
    assert_no_debris(graph, tmp_path)


@only_embedded
def test_under_a_memory_cap_too_much_is_refused_and_the_rest_works(graph):
    graph.load(
        pd.DataFrame({"user": [*range(40_000)] * 2, "item": ["hub"] * 40_000 + [*range(40_000)]})
    )
    cap = (4 + os.cpu_count()) << 30  # Each thread reserves address space of its own.
    refused = limited(resource.RLIMIT_AS, cap, "build", "user-knn:keep=all,hub=all")
    assert refused.returncode == 2 and "up to 1,600,000,000 edges" in refused.stderr
    assert limited(resource.RLIMIT_AS, cap, "build", "item-knn").returncode == 0


def test_two_processes_that_load_at_once_take_turns(graph, frame, tmp_path):
    frame.to_csv(tmp_path / "ratings.csv", index=False)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: run("load", tmp_path / "ratings.csv"), range(2)))
    assert count(graph, "()-[:RATED]->()") == len(frame)


@only_embedded
def test_ratings_after_half_of_one_in_the_log_are_kept(graph, tmp_path):
    graph.load(table("u1: a=1"))
    with graph._store.reading():  # Keeps the log from being folded.
        for item in "bc":
            graph.rate("u1", item, 2)
        (tmp_path / "cut.db").write_bytes((tmp_path / "graph.db").read_bytes())
        (tmp_path / "cut.db.wal").write_bytes((tmp_path / "graph.db.wal").read_bytes()[:-9])
    with graphrec.connect(tmp_path / "cut.db") as cut, cut._store.reading():
        cut.rate("u1", "d", 3)
        assert sorted(graphrec.connect(cut.address).history("u1")["item"]) == ["a", "b", "d"]


@only_embedded
@pytest.mark.parametrize("room", [100, 150_000])
def test_a_rating_on_a_full_disk_is_stored_or_refused(graph, frame, room):
    graph.load(frame)
    result = limited(resource.RLIMIT_FSIZE, room, "rate", "new", 1, 3)
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert len(graph.ratings()) == len(frame) + (result.returncode == 0)
    graph.rate("later", 1, 3)
    assert len(graph.history("later")) == 1


def test_kernels_run_with_nowhere_to_cache_them(tmp_path):
    shutil.copytree(ROOT / "graphrec", tmp_path / "graphrec", ignore=lambda *_: ["__pycache__"])
    blocked = tmp_path / "graphrec" / "kernels" / "__pycache__"
    blocked.touch()  # Unlike permissions, a file in the way stops root too.
    code = "import graphrec, graphrec.sample as s; graphrec.read_ratings(s.RATINGS).by_item"
    environment = {"HOME": str(blocked), "PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
