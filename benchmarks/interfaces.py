"""Every method through every interface on the embedded store, with the answers checked to agree."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np

import graphrec
from benchmarks.common import DATA, VERSUS, heading, row, side_by_side, spell_time, versus
from benchmarks.processes import command, python
from graphrec.methods import METHODS
from tests.serving import served

MILLION = DATA / "ml-1m" / "ratings.csv"
FILMS = DATA / "ml-1m" / "movies.dat"
THEIR_SCRIPT = """
import pandas as pd, scipy.sparse
from implicit.nearest_neighbours import CosineRecommender
frame = pd.read_csv(sys.argv[1])
matrix = scipy.sparse.csr_matrix((frame.rating.astype(float), (frame.user, frame.item)))
model = CosineRecommender(K=101)
model.fit(matrix, show_progress=False)
model.save(sys.argv[2])
model.recommend(1, matrix[1])
"""
OUR_SCRIPT = """
import graphrec, os
with graphrec.connect(f"{sys.argv[2]}-{os.getpid()}") as graph:
    graph.load(sys.argv[1])
    graph.build("item-knn:similarity=full-cosine,keep=100")
    graph.recommend(1)
"""
OUR_SCRIPT_IN_MEMORY = """
import graphrec
model = graphrec.method("item-knn:similarity=full-cosine,keep=100").fit(sys.argv[1])
model.edges.to_parquet(sys.argv[2])
model.recommend(1)
"""


def asked_pairs(frame, count):
    """Users drawn evenly, and items as often as they are rated."""
    random = np.random.default_rng(0)
    users = random.choice(frame["user"].unique().tolist(), count)
    items = frame["item"].sample(count, random_state=0)
    return [(str(user), str(item)) for user, item in zip(users, items, strict=True)]


def first_runs(folder):
    heading("Command", "Time, peak memory")
    row("`--help`", command("--help", rounds=5))
    cold = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache"}
    row("`demo`, compiling", command("--db", folder / "demo.db", "demo", env=cold))
    row("`demo` again", command("--db", folder / "demo.db", "demo", env=cold))


def file_to_first_recommendation(folder):
    scripts = THEIR_SCRIPT, OUR_SCRIPT, OUR_SCRIPT_IN_MEMORY
    theirs, stored, in_memory = side_by_side(
        *(lambda code=code: python(code, MILLION, folder / "model") for code in scripts), rounds=3
    )
    heading(*VERSUS)
    versus("ml-1m from file to a list, embedded", "pandas and implicit", theirs, stored)
    versus("The same with no database", "pandas and implicit", theirs, in_memory)


def one_method(name, ratings, graph, client, users):
    method, path = graphrec.method(name), Path(graph.address)
    model = method.fit(ratings)
    fit, everyone = side_by_side(lambda: method.fit(ratings), model.recommend, rounds=1)
    shutil.copy(path.with_name("loaded.db"), path.with_name("next.db")).replace(path)
    build = command("--db", path, "build", name)
    asked = command("--db", path, "recommend", users[0], "--format", "json")
    ways = (
        lambda user: graph.recommend(user)["item"].tolist(),
        lambda user: [listed["item"] for listed in client.get(f"recommend?user={user}").json()],
    )
    expected = model.recommend(users).groupby("user")["item"].agg(list)
    assert [listed["item"] for listed in json.loads(asked.output)] == expected[users[0]]
    for way in ways:
        assert all(way(user) == expected[user] for user in users)
    row(name, *map(spell_time, (fit, everyone)), build, asked)


def every_method(folder):
    ratings = graphrec.read_ratings(MILLION, items=FILMS)
    users = list(dict(asked_pairs(ratings.to_frame(), 25)))
    load = command("--db", folder / "loaded.db", "load", MILLION, "--items", FILMS)
    path = shutil.copy(folder / "loaded.db", folder / "graph.db")
    heading(
        f"ml-1m: `load` takes {load}",
        *("`fit`", "Lists for all", "CLI `build`", "CLI `recommend`"),
    )
    with (
        graphrec.connect(path) as graph,
        served(env=os.environ | {"GRAPHREC_DB": str(path)}) as client,
    ):
        for name in METHODS:
            one_method(name, ratings, graph, client, users)


def main():
    with tempfile.TemporaryDirectory() as name:
        first_runs(Path(name))
        file_to_first_recommendation(Path(name))
        every_method(Path(name))
