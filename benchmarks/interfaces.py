"""The CLI as whole processes, and the API, on the embedded store: python -m benchmarks.interfaces"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import graphrec
from benchmarks.common import DATA, heading, latencies, machine, row, spell_time
from graphrec.data.synthetic import synthetic_ratings

MODELS = ("baseline-knn", "item-ridge", "user-knn", "predictability")


def asked_pairs(frame, count):
    """Users drawn evenly, and items as often as they are rated."""
    random = np.random.default_rng(0)
    users = random.choice(frame["user"].unique().tolist(), count)
    items = frame["item"].sample(count, random_state=0)
    return [(str(user), str(item)) for user, item in zip(users, items, strict=True)]


def api_latencies(graph, pairs, heaviest):
    heading("`Graph` call", "Median", "99th percentile", "Heaviest user")
    asked = [*pairs, (heaviest, pairs[0][1])]
    for model in MODELS:
        calls = {
            "recommend": lambda pair, model=model: graph.recommend(pair[0], model=model),
            "predict": lambda pair, model=model: graph.predict(*pair, model=model),
            "explain": lambda pair, model=model: graph.explain(*pair, model=model),
        }
        for name, call in calls.items():
            row(f"`{name}`, {model}", *latencies(call, asked))
    row(
        "`recommend` for a basket",
        *latencies(lambda pair: graph.recommend(basket=[pair[1]]), asked),
    )
    row("`similar`", *latencies(lambda pair: graph.similar(item=pair[1]), asked))
    row(
        "`path`",
        *latencies(lambda pair: graph.path(pair[0], pairs[0][0], model="predictability"), asked),
    )


def command(*arguments, rounds=1, **environment):
    """A process's median time and its peak memory."""
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        process = subprocess.Popen(
            [Path(sys.executable).with_name("graphrec"), *map(str, arguments)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | environment,
        )
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - start)
        assert status == 0, arguments
    return f"{spell_time(np.median(times))}, {usage.ru_maxrss // 1024} MB"


def write_synthetic(path, size):
    synthetic_ratings(size).to_csv(path, index=False)


def main():
    machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own: a child's peak memory starts from its parent's.
        code = (
            f"from benchmarks.interfaces import *; write_synthetic('{folder}/big.csv', 10_000_000)"
        )
        subprocess.run([sys.executable, "-c", code], check=True)
        files = {
            "ml-latest-small": DATA / "ml-latest-small" / "ratings.csv",
            "ml-1m": DATA / "ml-1m" / "ratings.csv",
            "10 million synthetic": folder / "big.csv",
        }
        heading("Command", "Time, peak memory")
        row("`--help`", command("--help", rounds=5))
        row(
            "`demo`, compiling",
            command("--db", folder / "demo.db", "demo", NUMBA_CACHE_DIR=f"{folder}/cache"),
        )
        for arguments in (["demo"], ["build"], ["recommend", "--all"]):
            command("--db", folder / "demo.db", *arguments)

        heading("Command", *files)
        row(
            "`load`",
            *(command("--db", folder / f"{data}.db", "load", path) for data, path in files.items()),
        )
        steps = [
            (["build"], 1),
            (["recommend", "414"], 5),
            (["recommend", "414", "--explain"], 5),
            (["recommend", "--all", "--format", "csv"], 1),
        ]
        for arguments, rounds in steps:
            cells = (
                command("--db", folder / f"{data}.db", *arguments, rounds=rounds) for data in files
            )
            row(f"`{' '.join(arguments)}`", *cells)

        with graphrec.connect(folder / "ml-1m.db") as graph:
            graph.build("user-knn", "predictability")
            frame = graph.ratings().to_frame()
            api_latencies(graph, asked_pairs(frame, 100), frame["user"].value_counts().index[0])


if __name__ == "__main__":
    main()
