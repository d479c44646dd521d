"""Loading: a real shop's log, one more day of it, and peak memory on synthetic ratings."""

import shutil
import tempfile
from pathlib import Path

import pandas as pd

import graphrec
from benchmarks.common import DATA, heading, row, seconds, spell_time
from benchmarks.processes import command
from benchmarks.scale import loaded

ROUNDS = 3


def online_retail():
    """Median times of the whole command, and of `Graph.load` in a process that is running."""
    whole = DATA / "online-retail" / "orders.csv.gz"
    log = pd.read_csv(whole, dtype="str")
    last = log["InvoiceDate"].str[:10] == log["InvoiceDate"].max()[:10]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        log[last].to_csv(folder / "day.csv", index=False)
        with graphrec.connect(folder / "before.db") as graph:
            graph.load(log[~last])

        def in_process(path, file):
            with graphrec.connect(path) as graph:
                graph.load(file)

        heading("Online Retail", "Rows", "`graphrec load`", "`Graph.load`")
        for job, file, rows in (
            ("The year", whole, len(log)),
            ("Its last day, added to the rest", folder / "day.csv", last.sum()),
        ):
            paths = [folder / f"{rows}-{number}.db" for number in range(2 * ROUNDS)]
            for path in paths if file != whole else ():
                shutil.copy(folder / "before.db", path)
            runs = sorted(command("--db", path, "load", file) for path in paths[:ROUNDS])
            times = sorted(seconds(lambda p=p, f=file: in_process(p, f)) for p in paths[ROUNDS:])
            row(job, f"{rows:,}", runs[ROUNDS // 2], spell_time(times[ROUNDS // 2]))


def memory(size=100_000_000):
    """The default size gives 114 million ratings, and takes several minutes."""
    with tempfile.TemporaryDirectory() as name:
        load, *_, ratings = loaded(Path(name), size)
    heading("Ratings, from Parquet", "`graphrec load`")
    row(f"{ratings:,}", load)
