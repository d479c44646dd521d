"""Real kills, a full disk and a memory cap.

GRAPHREC_TEST_KILLS sets the number of kills on each store: see kills.py.
"""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import pytest

from graphrec.core.synthetic import synthetic_ratings
from tests.conftest import ROOT, only_embedded
from tests.test_stores import count

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("GRAPHREC_TEST_KILLS", "10"))
OLD = "predictability:keep=10"
COMMAND = [sys.executable, "-m", "graphrec"]


@pytest.fixture(scope="module")
def frame():
    return synthetic_ratings(30_000)


def assert_no_debris(graph, folder):
    assert count(graph, "()-[:PREDICTS]->()") == graph.models()["edges"].item()
    assert not list(folder.glob("*.work"))


@pytest.mark.timeout(300 + 3 * KILLS)
def test_no_kill_loses_an_acknowledged_change_or_spoils_the_graph(graph):
    command = [sys.executable, "-m", "tests.kills", graph.address, str(KILLS)]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    print(result.stdout)
    tally = json.loads(result.stdout)
    assert sum(number for name, number in tally.items() if name.startswith("in ")) > KILLS / 2


@only_embedded
def test_ctrl_c_leaves_the_graph_as_it_was(graph, frame, tmp_path):
    graph.load(frame)
    before = (tmp_path / "graph.db").read_bytes()
    # A shell's background jobs ignore the signal, and so would their children.
    heed = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(
        [*COMMAND, "build", "predictability:keep=all"], preexec_fn=heed
    ) as process:
        while not (tmp_path / "graph.db.work").exists() and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
    assert process.returncode and (tmp_path / "graph.db").read_bytes() == before
    assert not list(tmp_path.glob("*.work"))


def test_a_bad_row_late_in_a_big_file(graph, frame, tmp_path, cli):
    graph.load(frame.head(10))
    (tmp_path / "big.csv").write_text(frame.to_csv(index=False) + "1,2,oops\n")
    assert f"line {len(frame) + 2}" in cli("load", "big.csv", code=1).stderr
    assert len(graph.ratings()) == 10


def limited(limit, size, *arguments):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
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
    cap = (6 + os.cpu_count()) << 30  # Each thread reserves address space of its own.
    refused = limited(resource.RLIMIT_AS, cap, "build", "user-knn:keep=all,hub=all")
    assert refused.returncode == 2 and "up to 1,600,000,000 edges" in refused.stderr
    assert limited(resource.RLIMIT_AS, cap, "build", "item-knn").returncode == 0


def test_two_processes_that_load_at_once_take_turns(graph, frame, tmp_path):
    frame.to_csv(tmp_path / "ratings.csv", index=False)
    loads = [subprocess.Popen([*COMMAND, "load", tmp_path / "ratings.csv"]) for _ in range(2)]
    assert [process.wait() for process in loads] == [0, 0]
    assert count(graph, "()-[:RATED]->()") == len(frame)


@only_embedded
@pytest.mark.parametrize(("room", "stored"), [(100, False), (200_000, True), (None, True)])
def test_on_a_full_disk_a_rating_is_stored_or_refused_and_reads_go_on(
    graph, frame, tmp_path, room, stored
):
    """With no figure, the graph's file cannot grow, so that the checkpoint fails half way."""
    graph.load(frame)
    room = room or (tmp_path / "graph.db").stat().st_size
    result = limited(resource.RLIMIT_FSIZE, room, "rate", "new", 1, 3)
    assert (result.returncode == 0) == stored and len(result.stderr.splitlines()) == 1
    query = "MATCH ()-[r:RATED]->() RETURN count(r)"
    result = limited(resource.RLIMIT_FSIZE, room, "query", query, "--format", "csv")
    assert (result.stdout.split()[-1], result.stderr) == (str(len(frame) + stored), "")
    graph.rate("later", 1, 3)
    graph.close()
    graph.build("popular")
    assert len(graph.ratings()) == len(frame) + stored + 1


def test_kernels_run_with_nowhere_to_cache_them(tmp_path):
    shutil.copytree(ROOT / "graphrec", tmp_path / "graphrec", ignore=lambda *_: ["__pycache__"])
    blocked = tmp_path / "graphrec" / "kernels" / "__pycache__"
    blocked.touch()  # Unlike permissions, a file in the way stops root too.
    code = "import graphrec, graphrec.sample as s; graphrec.read_ratings(s.RATINGS).by_item"
    environment = {"HOME": str(blocked), "PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment, check=True)
