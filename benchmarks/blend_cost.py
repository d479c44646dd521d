"""What the blend costs: python -m benchmarks.blend_cost [ml-1m | small | ten-million | wide]"""

import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import graphrec
from benchmarks.common import DATA, heading, row, seconds, spell_time
from graphrec.core.synthetic import synthetic_ratings


def fit(name, rows):
    ratings = graphrec.read_ratings(rows)
    graphrec.Blend().fit(rows[:20_000])  # Loads the kernels.
    heading("Data", "Method", "Fit")
    for spec in ("blend", "blend:horizon=1")[: 1 + (len(rows) < 2_000_000)]:
        row(name, spec, spell_time(seconds(lambda spec=spec: graphrec.method(spec).fit(ratings))))


def bare_build(name, ratings, **options):
    heading("Data", "Bare build", "Relationships", "On disk", "Peak memory")
    with tempfile.TemporaryDirectory() as folder, graphrec.connect(Path(folder, "g.db")) as graph:
        graph.load(ratings, **options)
        elapsed, count = seconds(graph.build), graph.query("MATCH ()-[r]->() RETURN count(r)")
        disk = sum(path.stat().st_size for path in Path(folder).rglob("*"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    row(name, spell_time(elapsed), f"{count.iloc[0, 0]:,}", f"{disk >> 20} MB", f"{peak >> 10} MB")


def in_random_order(rows):
    return rows[["user", "item"]].assign(position=np.random.default_rng(0).permutation(len(rows)))


def wide(count=1_000_000, items=500_000, users=20_000):
    """Every item is rated once, and the other ratings go to a long-tailed few."""
    random = np.random.default_rng(0)
    tail = (items * random.random(count - items) ** 4).astype(int)
    rows = {"user": random.integers(users, size=count), "item": np.append(np.arange(items), tail)}
    return pd.DataFrame(rows).assign(rating=random.integers(1, 6, count))


JOBS = {
    "ml-1m": lambda: fit("ml-1m", pd.read_csv(DATA / "ml-1m" / "ordered.csv.gz")),
    "small": lambda: bare_build(
        "ml-latest-small",
        DATA / "ml-latest-small" / "ratings.csv",
        items=DATA / "ml-latest-small" / "movies.csv",
    ),
    "ten-million": lambda: fit("10M events", in_random_order(synthetic_ratings(10_000_000))),
    "wide": lambda: bare_build("1M ratings of 500,000 items", wide()),
}

if __name__ == "__main__":
    JOBS[sys.argv[1] if sys.argv[1:] else "ml-1m"]()
