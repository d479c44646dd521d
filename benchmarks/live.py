"""The HTTP service on ml-1m in both stores: latency for one client, and refresh."""

import itertools
import os
import random
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import pandas as pd

import graphrec
from benchmarks.common import DATA, heading, latencies, row, seconds, spell_time
from benchmarks.interfaces import asked_pairs
from tests.neo4j_server import Server
from tests.serving import served

FOLDER = DATA / "ml-1m"
REFRESHED = ("user-knn:baseline=false", "item-knn:similarity=cosine")
RATINGS = pd.read_csv(FOLDER / "ratings.csv", dtype={"user": str, "item": str})


@contextmanager
def loaded(store):
    """A graph, and the environment in which other processes find it."""
    with tempfile.TemporaryDirectory() as home, ExitStack() as stack:
        target, auth = f"{home}/graph.db", ("", "")
        if store == "Neo4j":
            server = stack.enter_context(Server(home, heap="4g", page_cache="2g"))
            target, auth = server.uri, server.auth
        graph = stack.enter_context(graphrec.connect(target, auth=auth))
        graph.load(
            FOLDER / "ratings.csv", items=FOLDER / "movies.dat", item_columns="id,title,genres"
        )
        names = {"GRAPHREC_DB": target, "NEO4J_USERNAME": auth[0], "NEO4J_PASSWORD": auth[1]}
        yield graph, os.environ | names


def refresh_and_rebuild(graph, auth, frame, spec, draws):
    """Their times after 100 new ratings, and the share of edges that the refresh wrote."""
    users, items, given = frame["user"].tolist(), frame["item"].tolist(), 0
    while given < 100:
        user, item = draws.choice(users), draws.choice(items)
        if item not in set(graph.history(user)["item"]):
            graph.rate(user, item, draws.randint(1, 5))
            given += 1
    with graphrec.connect(graph.address, auth=auth) as fresh:  # So that nothing is remembered.
        start = time.perf_counter()
        (report,) = fresh.refresh().itertuples()
        refresh, edges = time.perf_counter() - start, fresh.model().edges
        rebuild = seconds(partial(fresh.build, spec))
        assert len(edges.merge(fresh.model().edges)) == len(edges) == fresh.models()["edges"].item()
    return refresh, rebuild, report.written / report.edges


def refreshing(graph, environment, frame):
    """Medians of three rounds."""
    heading("100 new ratings", "Rebuild", "Refresh", "Ratio", "Edges written")
    draws, auth = random.Random(0), (environment["NEO4J_USERNAME"], environment["NEO4J_PASSWORD"])
    for spec in REFRESHED:
        name = graph.build(spec)["model"].item()
        rounds = [refresh_and_rebuild(graph, auth, frame, spec, draws) for _ in range(3)]
        refresh, rebuild, share = np.median(rounds, axis=0)
        ratio = f"{rebuild / refresh:.1f}x"
        row(spec, spell_time(rebuild), spell_time(refresh), ratio, f"{share:.0%}")
        graph.drop(name)


def endpoints(client, frame):
    pairs = asked_pairs(frame, 150)
    pairs.append((frame["user"].value_counts().index[0], pairs[0][1]))
    heading("Request", "Median", "99th percentile", "Heaviest user")

    def timed(label, template):
        def get(pair):
            client.get(template.format(*pair)).raise_for_status()

        row(label, *latencies(get, pairs))

    timed("`/recommend`", "recommend?user={0}")
    timed("`/recommend` with `where`", "recommend?user={0}&where=genres%3DComedy")
    timed("`/basket`", "basket?item={1}&item=1")
    timed("`/predict`", "predict?user={0}&item={1}")
    timed("`/similar`", "similar?item={1}")
    timed("`/explain`", "explain?user={0}&item={1}")
    timed("`/health`", "health")
    values = itertools.cycle([1, 2, 3, 4, 5, 4, 3, 2.5])

    def rate(pair):
        body = {"user": pair[0], "item": pair[1], "rating": next(values)}
        client.post("rate", json=body).raise_for_status()

    row("`/rate`", *latencies(rate, pairs))


def refresh_on_neo4j():
    with loaded("Neo4j") as (graph, environment):
        refreshing(graph, environment, RATINGS)


def main(stores=("embedded", "Neo4j")):
    for store in stores:
        print(f"\n{store}:")
        with loaded(store) as (graph, environment):
            graph.build()
            with served(env=environment) as client:
                endpoints(client, RATINGS)
