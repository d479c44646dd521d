"""Throughput under `wrk -t1 -c16` on ml-1m, beside a short script of FastAPI and implicit."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import pandas as pd

import graphrec
from benchmarks.common import heading, latencies, row, seconds, spell_time
from benchmarks.live import FOLDER, loaded
from tests.neo4j_server import free_port
from tests.serving import served

SECONDS = 5
PEER = f"""
import fastapi, implicit, pandas as pd, scipy.sparse, sys, uvicorn
rows = pd.read_csv({str(FOLDER / "ratings.csv")!r})
matrix = scipy.sparse.csr_matrix((rows.rating.astype(float), (rows.user, rows.item)))
model = implicit.nearest_neighbours.CosineRecommender(K=200)
model.fit(matrix, show_progress=False)
app = fastapi.FastAPI()
@app.get("/recommend")
def recommend(user: int):
    items, scores = model.recommend(user, matrix[user], N=10)
    return [dict(item=i, score=s) for i, s in zip(items.tolist(), scores.tolist())]
uvicorn.run(app, port=int(sys.argv[1]), log_level="warning")
"""
# Each request takes a user and items at random. A share of them are ratings.
LUA = """
local items = {{ {items} }}
local function fill(text)
  text = text:gsub("USER", math.random(6040))
  return (text:gsub("ITEM", function() return items[math.random(#items)] end))
end
request = function()
  if math.random() >= {writes} then return wrk.format("GET", fill("{path}")) end
  local body = fill('{{"user": "USER", "item": "ITEM", "rating": ' .. math.random(5) .. '}}')
  return wrk.format("POST", "/rate", {{["Content-Type"] = "application/json"}}, body)
end
"""
LIST = "/recommend?user=USER"
ITEMS = pd.read_csv(FOLDER / "ratings.csv")["item"].unique()


class Load(NamedTuple):
    rate: float
    slowest: str  # The 99th percentile.


def wrk(url, path, writes=0.0, duration=SECONDS):
    with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
        script.write(LUA.format(items=",".join(map(str, ITEMS)), writes=writes, path=path))
        script.flush()
        command = [
            "wrk",
            "-t1",
            "-c16",
            "--latency",
            "--timeout",
            "30s",
            "-s",
            script.name,
            str(url),
        ]
        subprocess.run([*command, "-d1s"], check=True, capture_output=True)
        text = subprocess.check_output([*command, f"-d{duration}s"], text=True)
    assert "Non-2xx" not in text and "Socket errors" not in text, text
    rate, slowest = (
        re.search(r"Requests/sec:\s+(\S+)", text),
        re.search(r"99%\s+([\d.]+)(\w+)", text),
    )
    return Load(float(rate[1]), f"{float(slowest[1]):.3g} {slowest[2]}")


@contextmanager
def peer():
    url = f"http://127.0.0.1:{(port := free_port())}"
    with subprocess.Popen([sys.executable, "-W", "ignore", "-c", PEER, str(port)]) as process:
        try:
            for _ in range(600):
                try:
                    httpx.get(f"{url}/recommend?user=1", trust_env=False).raise_for_status()
                    break
                except httpx.TransportError:
                    time.sleep(0.1)
            yield url
        finally:
            process.kill()


def megabytes(process):
    return (
        int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) >> 10
    )


def held(client, path):
    """Ask until the server has read the model into memory."""
    for user in range(1, 30):
        client.get(path.replace("USER", str(user))).raise_for_status()
    time.sleep(8)


def events_a_second(client, batches=100):
    draws = np.random.default_rng(0)
    bodies = [
        json.dumps(
            [
                {"user": str(user), "item": str(item), "rating": int(rating)}
                for user, item, rating in zip(
                    draws.integers(1, 6041, 1000),
                    draws.choice(ITEMS, 1000),
                    draws.integers(1, 6, 1000),
                    strict=True,
                )
            ]
        )
        for _ in range(batches)
    ]

    def post():
        for body in bodies:
            headers = {"content-type": "application/json"}
            client.post("events", content=body, headers=headers, timeout=120).raise_for_status()

    return 1000 * batches / seconds(post)


def main(stores=("embedded", "Neo4j")):
    heading("Request", "A second", "Against the script", "99th percentile")
    with peer() as url:
        theirs = wrk(url, LIST)

    def show(label, load):
        row(label, f"{load.rate:,.0f}", f"{load.rate / theirs.rate:.2f}x", load.slowest)

    show("The script's `/recommend`", theirs)
    for store in stores:
        with loaded(store) as (graph, environment):
            graph.build("blend")
            graph.set_slot("default", model="blend")
            graph.set_slot("email", deny=ITEMS[:20].tolist(), where="genres!=Horror")
            with served(env=environment) as client:
                show(f"`/recommend`, {store}", wrk(client.base_url, LIST))
                if store == "embedded":
                    on_the_embedded_store(graph, environment, client, show)
                else:
                    show(f"A tenth being ratings, {store}", wrk(client.base_url, LIST, writes=0.1))


def on_the_embedded_store(graph, environment, client, show):
    url = client.base_url
    for label, path in {
        "`/basket` of three": "/basket?item=ITEM&item=ITEM&item=ITEM",
        "`/similar`": "/similar?item=ITEM",
        "`/recommend` with `where`": f"{LIST}&where=genres%3DComedy",
        "`/recommend` with a slot": f"{LIST}&slot=email",
    }.items():
        show(label, wrk(url, path))
    with ThreadPoolExecutor(1) as pool:
        command = [sys.executable, "-m", "graphrec", "build", "user-knn", "trust", "predictability"]
        build = pool.submit(
            subprocess.run, command, env=environment, check=True, capture_output=True
        )
        show("`/recommend` during a build", wrk(url, LIST, duration=10))
        build.result()
    for model in ("predictability", "trust", "user-knn"):
        held(client, f"{LIST}&model={model}")
        show(f"`/recommend` from {model}", wrk(url, f"{LIST}&model={model}"))
    with graphrec.connect(graph.address) as warm:
        warm.warm_up()
        median, slowest, _ = latencies(warm.recommend, list(range(1, 600)))
        row("`Graph.recommend`, one thread", f"{median} each", "", slowest)
    show("A tenth being ratings, embedded", wrk(url, LIST, writes=0.1, duration=10))
    row("`POST /events`, 1,000 at a time", f"{events_a_second(client):,.0f} events", "", "")
    row("The list after those", spell_time(seconds(lambda: client.get("recommend?user=1"))), "", "")


def soak(minutes=60):
    """The server's memory under lists, baskets and ratings."""
    heading("Minute", "Requests a second", "Memory")
    with loaded("embedded") as (graph, environment):
        graph.build("blend")
        with served(env=environment) as client:
            for minute in range(1, int(os.environ.get("SOAK_MINUTES", minutes)) + 1):
                load = wrk(client.base_url, LIST, writes=0.1, duration=48)
                wrk(client.base_url, "/basket?item=ITEM&item=ITEM", duration=10)
                row(minute, f"{load.rate:,.0f}", f"{megabytes(client.process)} MB")
