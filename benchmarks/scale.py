"""Synthetic ratings by the ten and hundred million, hubs, and a local Dask cluster."""

import json
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import graphrec
from benchmarks.common import heading, row, seconds, spell_time
from benchmarks.datasets import frame_of
from benchmarks.processes import STAGES, command, python
from graphrec.methods import METHODS

ITEM_METHODS = ("item-knn", "item-to-item", "rp3beta", "item-ridge", "baseline-knn")
MAKE = """
import numpy as np, pandas as pd
from graphrec.core.synthetic import synthetic_ratings
frame = synthetic_ratings(int(sys.argv[1]))
frame.to_parquet(f"{sys.argv[2]}/ratings.parquet")
items = pd.DataFrame({"id": np.unique(frame["item"])})
items.assign(genre=[f"g{n % 8}|t{n % 50}" for n in items["id"]]).to_parquet(f"{sys.argv[2]}/items.parquet")
print(*((np.bincount(frame[side]) ** 2).sum() for side in ("user", "item")), len(frame))
"""
BUILD = """
import graphrec
with graphrec.connect(sys.argv[1]) as graph:
    stages["edges"] = int(graph.build(sys.argv[2])["edges"].item())
"""
# Kernels compile for the types that the data's size allows, so this keeps all the users.
COMPILE = """
import graphrec, pandas as pd
frame = pd.read_parquet(f"{sys.argv[1]}/ratings.parquet")
frame = frame.sample(frac=1).groupby("user").head(5) if len(frame) > 2_000_000 else frame
graphrec.method(sys.argv[2]).fit(frame, items=f"{sys.argv[1]}/items.parquet")
"""
_NOT_COMPUTING = ("edges", "Waiting", "Reading", "Writing")


def loaded(folder, size):
    """The load, the shared ratings between items and between users, and the number of ratings."""
    folder.mkdir(exist_ok=True)
    counts = map(int, python(MAKE, size, folder).output.split())
    files = folder / "ratings.parquet", "--items", folder / "items.parquet"
    return command("--db", folder / "loaded.db", "load", *files), *counts


def built(folder, name):
    """The build, its seconds in kernels, its edges, and the first answer."""
    path = shutil.copy(folder / "loaded.db", folder / "graph.db")
    build = python(STAGES + BUILD, path, name)
    stages = json.loads(build.output)
    computing = sum(
        spent for stage, spent in stages.items() if not stage.startswith(_NOT_COMPUTING)
    )
    answer = command("--db", path, "recommend", 1, "--format", "json")
    assert {listed["source"] for listed in json.loads(answer.output)} == {"model"}
    return build, computing, stages["edges"], answer


def ten_million(methods=METHODS):
    """Work is 1 for each pair of ratings that meet, 100 for each rating and 1,000 for each edge."""
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name) / size for size in ("1000000", "10000000")]
        loads = [loaded(folder, folder.name) for folder in folders]
        heading(
            f"`load`: {loads[0][0]}; {loads[1][0]}",
            *("`build`, 1M", "`build`, 10M", "`recommend`, 10M"),
            *("Time per unit of work, 10M over 1M", "Memory per rating and edge, 10M over 1M"),
        )
        for method in methods:
            for folder in folders:
                python(COMPILE, folder, method)
            runs, times, sizes = [built(folder, method) for folder in folders], [], []
            for (build, _, edges, _), (_, item_pairs, user_pairs, ratings) in zip(
                runs, loads, strict=True
            ):
                label = METHODS[method].edge_types[0].source
                pairs = {"Item": item_pairs * (method != "content"), "User": user_pairs}.get(
                    label, 0
                )
                times.append(build.seconds / (pairs + 100 * ratings + 1000 * edges))
                sizes.append(build.megabytes / (ratings + edges))
            ratios = (f"{large / small:.2f}" for small, large in (times, sizes))
            row(method, runs[0][0], runs[1][0], runs[1][3], *ratios)


def hundred_million(methods=ITEM_METHODS):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        load, *_, ratings = loaded(folder, 100_000_000)
        heading(
            f"{ratings:,} ratings: `load` takes {load}",
            "`build`",
            "In kernels",
            "Edges",
            "`recommend`",
        )
        for method in methods:
            build, computing, edges, answer = built(folder, method)
            row(method, build, spell_time(computing), f"{edges:,}", answer)
            if method == "item-to-item":
                arguments = "recommend", "--all", "--output", folder / "all.csv"
                row(
                    "`recommend --all` from it",
                    "",
                    "",
                    "",
                    command("--db", folder / "graph.db", *arguments),
                )


def hubs():
    """A million ratings, plus one user with 100,000 items and one item with 100,000 users."""
    # Their ratings all differ, or most lists could be copied and the bound would not show.
    many, stars = np.arange(100_000), np.linspace(1, 5, 100_000)
    frame = pd.concat(
        [
            frame_of("1M synthetic"),
            pd.DataFrame({"user": -1, "item": many, "rating": stars}),
            pd.DataFrame({"user": many, "item": -1, "rating": stars}),
        ]
    )
    warnings.simplefilter("ignore", graphrec.HubWarning)
    ratings = graphrec.read_ratings(frame)
    heading(
        "With hubs",
        "`fit`",
        "With `hub=all`",
        "The hub user's list",
        "A prediction of the hub item",
    )
    for spec in (
        "item-knn:similarity=full-cosine,keep=50",
        "user-knn:similarity=full-cosine,keep=50",
    ):
        graphrec.method(spec).fit(frame_of("1M synthetic"))
        fits = (
            seconds(lambda s=s: graphrec.method(s).fit(ratings)) for s in (spec, f"{spec},hub=all")
        )
        with (
            tempfile.TemporaryDirectory() as name,
            graphrec.connect(Path(name) / "hubs.db") as graph,
        ):
            graph.load(ratings)
            graph.build(spec)
            asked = seconds(lambda: graph.recommend(-1)), seconds(lambda: graph.predict(1, -1))
        row(spec.partition(":")[0], *map(spell_time, (*fits, *asked)))


def cluster():
    from distributed import Client

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        tempfile.TemporaryDirectory() as name,
        graphrec.connect(Path(name) / "graph.db") as graph,
        Client(n_workers=2, env={"NUMBA_NUM_THREADS": "1"}, **options) as client,
    ):
        graph.load(frame_of("10M synthetic"))
        graph.build("item-knn", scheduler=client)  # Compiles.
        heading(
            "item-knn, 10M",
            "Here, two threads",
            "Two workers, a thread each",
            "A worker's peak memory",
        )
        edges, times = [], []
        for scheduler in (None, client):
            times.append(seconds(lambda s=scheduler: graph.build("item-knn", scheduler=s)))
            edges.append(graph.model().edges.sort_values(["source", "target"], ignore_index=True))
        pd.testing.assert_frame_equal(*edges, check_exact=True)
        statuses = client.run(lambda: Path("/proc/self/status").read_text()).values()
        peak = max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) >> 10
        row("`build`", *map(spell_time, times), f"{peak} MB")
