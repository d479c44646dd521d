"""The HTTP service on ml-1m in both stores: latency, refresh, and load through a rebuild and a kill."""

import itertools
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial

import httpx
import numpy as np
import pandas as pd

import graphrec
from benchmarks.common import DATA, heading, latencies, row, seconds, spell_time
from benchmarks.interfaces import asked_pairs
from tests.neo4j_server import Server
from tests.serving import served

FOLDER = DATA / "ml-1m"
REFRESHED = ("user-knn", "predictability", "item-knn:similarity=cosine", "item-ridge")
CLIENTS, SECONDS, WRITES = 16, 60, 0.2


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
    time.sleep(3)  # For an embedded graph to fold its log in, which would slow only one side.
    with graphrec.connect(graph.address, auth=auth) as fresh:  # So that nothing is remembered.
        start = time.perf_counter()
        (report,) = fresh.refresh().itertuples()
        refresh, edges = time.perf_counter() - start, fresh.model().edges
        rebuild = seconds(partial(fresh.build, spec))
        assert len(edges.merge(fresh.model().edges)) == len(edges) == fresh.models()["edges"].item()
    return refresh, rebuild, report.written / report.edges


def refreshing(graph, environment, frame):
    """Medians of three rounds. In the first a server has run the build's queries, but no others."""
    heading("100 new ratings", "Rebuild", "Refresh", "Ratio", "In the first round", "Edges written")
    draws, auth = random.Random(0), (environment["NEO4J_USERNAME"], environment["NEO4J_PASSWORD"])
    for spec in REFRESHED:
        name = graph.build(spec)["model"].item()
        rounds = [refresh_and_rebuild(graph, auth, frame, spec, draws) for _ in range(3)]
        refresh, rebuild, share = np.median(rounds, axis=0)
        ratios = (f"{ratio:.1f}x" for ratio in (rebuild / refresh, rounds[0][1] / rounds[0][0]))
        row(spec, spell_time(rebuild), spell_time(refresh), *ratios, f"{share:.0%}")
        graph.drop(name)


def endpoints(client, frame):
    pairs = asked_pairs(frame, 150)
    pairs.append((frame["user"].value_counts().index[0], pairs[0][1]))
    heading("Request", "Median", "99th percentile", "Heaviest user")

    def timed(label, template):
        def get(pair):
            client.get(template.format(*pair)).raise_for_status()

        row(label, *latencies(get, pairs))

    for model in ("item-ridge", "user-knn", "predictability"):
        timed(f"`/recommend`, {model}", f"recommend?user={{0}}&model={model}")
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
    for model in ("user-knn", "predictability"):
        times = []
        for number, (_, item) in enumerate(pairs[:40]):
            rate((f"new {model} {number // 5}", item))
            asked = {"user": f"new {model} {number // 5}", "model": model}
            start = time.perf_counter()
            assert client.get("recommend", params=asked).json()[0]["source"] == "model"
            times.append(time.perf_counter() - start)
        row(
            f"`/recommend` for a newcomer, {model}",
            *map(spell_time, np.percentile(times[1:], [50, 99])),
            "",
        )


def soak(graph, environment, client, frame):
    """Clients ask and rate while another process rebuilds. Then the server is killed among them."""
    users, items = frame["user"].unique().tolist(), frame["item"].unique().tolist()
    end, reads, writes, acknowledged, errors = time.monotonic() + SECONDS, [], [], {}, []

    def work(number):
        draws = random.Random(number)
        with httpx.Client(base_url=client.base_url, timeout=120, trust_env=False) as own:
            for turn in itertools.count():
                pair = draws.choice(users[number::CLIENTS]), draws.choice(items)
                body = {"user": pair[0], "item": pair[1], "rating": 1 + turn % 4 + 0.25}
                writing, start = draws.random() < WRITES, time.perf_counter()
                try:
                    if writing:
                        acknowledged.pop(pair, None)
                    answer = (
                        own.post("rate", json=body)
                        if writing
                        else own.get(f"recommend?user={pair[0]}")
                    )
                except httpx.TransportError as error:
                    errors.extend([error] * (time.monotonic() < end))
                    return
                (writes if writing else reads).append(time.perf_counter() - start)
                if answer.status_code != 200:
                    errors.append(answer.text)
                elif writing:
                    acknowledged[pair] = body["rating"]

    with ThreadPoolExecutor(CLIENTS) as pool:
        workers = [pool.submit(work, number) for number in range(CLIENTS)]
        try:
            time.sleep(5)
            command = [sys.executable, "-m", "graphrec", "build", "item-ridge"]
            rebuild = seconds(
                lambda: subprocess.run(command, env=environment, check=True, capture_output=True)
            )
            time.sleep(max(5, end - time.monotonic()))
        finally:
            end = time.monotonic()
            client.process.kill()
    for worker in workers:
        worker.result()
    stored = graph.ratings().to_frame().set_index(["user", "item"])["rating"]
    lost = sum(stored.get(pair) != rating for pair, rating in acknowledged.items())
    heading("Under load", "Reads: median / 99th", "Writes", "Rebuild", "Errors", "Ratings lost")
    cells = (
        f"{len(times):,}: {' / '.join(map(spell_time, np.percentile(times, [50, 99])))}"
        for times in (reads, writes)
    )
    row(f"{CLIENTS} clients", *cells, spell_time(rebuild), len(errors), lost)
    assert not errors and not lost, errors[:3]


def main(stores=("embedded", "Neo4j")):
    frame = pd.read_csv(FOLDER / "ratings.csv", dtype={"user": str, "item": str})
    for store in stores:
        print(f"\n{store}:")
        with loaded(store) as (graph, environment):
            refreshing(graph, environment, frame)
            graph.build("user-knn", "predictability", "baseline-knn", "item-ridge")
            with served(env=environment) as client:
                endpoints(client, frame)
                soak(graph, environment, client, frame)
