"""ml-1m on Neo4j as an application uses it: the default build, `app_recommend`, and a refresh.

It starts its own server, which needs Java and Maven, and takes about three minutes.
"""

import tempfile
import time

import numpy as np
import pandas as pd

import graphrec
from benchmarks.common import DATA, heading, row, seconds, spell_time
from tests.neo4j_server import Server


def measure(graph, driver):
    ratings = pd.read_csv(DATA / "ml-1m" / "ratings.csv", dtype={"user": str, "item": str})
    later = ratings.groupby("user").tail(1).sample(100, random_state=0)
    heading("ml-1m on Neo4j", "Result")
    row("Load", spell_time(seconds(lambda: graph.load(ratings.drop(later.index)))))
    row("A bare `build`", spell_time(seconds(graph.build)))

    statement, counts = graph.cypher("app_recommend"), ratings["user"].value_counts()

    def ask(user):
        start = time.perf_counter()
        driver.execute_query(statement, user=user, n=10, routing_="r")
        return time.perf_counter() - start

    times = [ask(user) for user in counts.sample(130, random_state=0).index]
    row("`app_recommend`, first call", spell_time(times[0]))
    row("`app_recommend`, median", spell_time(np.median(times[30:])))
    row("`app_recommend`, heaviest user", spell_time(ask(counts.index[0])))

    graph.load(later)
    start = time.perf_counter()
    ((written, edges),) = graph.refresh("blend")[["written", "edges"]].to_numpy()
    took = spell_time(time.perf_counter() - start)
    row("`refresh blend` after 100 ratings", f"{took}, writing {written:,} of {edges:,} edges")


def main():
    with (
        tempfile.TemporaryDirectory() as home,
        Server(home, heap="2g", page_cache="1g") as server,
        server.driver() as driver,
        graphrec.connect(server.uri, auth=server.auth) as graph,
    ):
        measure(graph, driver)


if __name__ == "__main__":
    main()
