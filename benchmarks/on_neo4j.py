"""ml-1m on one Neo4j server, beside Graph Data Science and plain Cypher.

It starts its own servers, which needs Java and Maven, and takes about ten minutes.
"""

import tempfile
from functools import partial

import numpy as np
import pandas as pd
from graphrec.questions import questions_for

import graphrec
from benchmarks.common import (
    DATA,
    VERSUS,
    heading,
    latencies,
    row,
    seconds,
    spell_time,
    versus,
)
from benchmarks.interfaces import asked_pairs
from graphrec.store import library
from graphrec.store.library import Query
from tests.neo4j_server import Server

RATINGS = pd.read_csv(DATA / "ml-1m" / "ratings.csv", dtype={"user": str, "item": str})
WARM_UP = RATINGS.head(200_000)
HEAVIEST = RATINGS["user"].value_counts().index[0]
COSINE = "item-knn:similarity=full-cosine,keep=100"

MERGE = """
UNWIND $rows AS row
MERGE (u:PlainUser {id: row.user}) MERGE (i:PlainItem {id: row.item})
MERGE (u)-[r:PLAINLY_RATED]->(i) SET r.rating = row.rating
"""
PROJECT = """
CALL gds.graph.project('ratings', ['User', 'Item'], {RATED: {orientation: 'REVERSE', properties: 'rating'}})
"""
SIMILARITY = """
CALL gds.nodeSimilarity.write('ratings', {similarityMetric: 'COSINE', relationshipWeightProperty: 'rating',
  topK: 100, concurrency: 2, writeRelationshipType: 'GDS_SIMILAR', writeProperty: 'weight'})
"""
# The default user-knn, with nothing stored but each user's mean.
PEARSON_TOP_10 = """
MATCH (you:User {id: $user})-[yours:RATED]->(shared)
WITH you, shared, yours.rating - you.mean AS x
MATCH (shared)<-[theirs:RATED]-(other) WHERE other <> you
WITH you, other, x, theirs.rating - other.mean AS y
WITH you, other, count(*) AS overlap, sum(x * y) / sqrt(sum(x * x) * sum(y * y)) AS pearson
WHERE pearson > 0
WITH you, other, pearson * overlap / (overlap + 50) AS weight ORDER BY weight DESC, other.id LIMIT $keep
MATCH (other)-[r:RATED]->(i)
WITH you, i, sum(weight * (r.rating - 2)) AS score ORDER BY score DESC LIMIT $reach
WHERE NOT EXISTS { MATCH (you)-[:RATED]->(i) }
WITH i, score LIMIT 10
RETURN i.id AS item, i.title AS title, score ORDER BY score DESC, item LIMIT 10
"""


def delete(session, pattern):
    session.run(f"MATCH {pattern} CALL (x) {{ DELETE x }} IN TRANSACTIONS OF 20000 ROWS").consume()


def loading(graph, session):
    for label in ("PlainUser", "PlainItem"):
        session.run(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.id IS UNIQUE").consume()

    def merge(frame):
        for first in range(0, len(frame), 10_000):
            session.run(MERGE, rows=frame[first : first + 10_000].to_dict("records")).consume()

    for frame in (WARM_UP, RATINGS):
        theirs = seconds(lambda frame=frame: merge(frame))
        delete(session, "()-[x:PLAINLY_RATED]->()")
        delete(session, "(x:PlainUser|PlainItem)")
    for frame in (WARM_UP, RATINGS):
        graph.drop_all()
        ours = seconds(lambda frame=frame: graph.load(frame))
    again = graph.load(RATINGS)
    assert (again.added, again.changed) == (0, 0)
    assert session.run("MATCH ()-[r:RATED]->() RETURN count(r)").single()[0] == len(RATINGS)
    versus("Load the ratings", "`UNWIND` and `MERGE`, 10,000 at a time", theirs, ours, 4)


def item_cosine(graph, session):
    def gds():
        session.run(PROJECT).consume()
        session.run(SIMILARITY).consume()

    for timed in (False, True):
        theirs, ours = seconds(gds), seconds(lambda: graph.build(COSINE))
        if timed:
            query = "MATCH (i)-[e:GDS_SIMILAR]->(j) RETURN j.id AS source, i.id AS target, e.weight AS weight"
            same_neighbours(session.run(query).to_df(), graph.model().edges)
        session.run("CALL gds.graph.drop('ratings') YIELD graphName").consume()
        delete(session, "()-[x:GDS_SIMILAR]->()")
        graph.drop("item-knn")
    versus(
        "Item cosine, top 100, stored", "GDS projection and `nodeSimilarity.write`", theirs, ours, 3
    )


def same_neighbours(theirs, ours):
    """The same edges and weights, but for ties with an item's weakest neighbour."""
    both = theirs.merge(ours, on=["source", "target"], how="outer", suffixes=("_gds", ""))
    weakest = both["target"].map(ours.groupby("target")["weight"].min())
    assert len(theirs) == len(ours)
    np.testing.assert_allclose(
        both["weight_gds"].fillna(weakest), both["weight"].fillna(weakest), atol=1e-9
    )


def user_top_10(graph, session, users, keep):
    graph.build(f"user-knn:keep={keep}")
    counts = RATINGS["user"].value_counts()

    def computed(user):
        return session.run(
            PEARSON_TOP_10, user=user, keep=keep, reach=10 + int(counts[user])
        ).value("item")

    with graph._store.reading() as ours:
        record = next(record for record in ours.models() if record.name == "user-knn")
        questions = questions_for(record)(ours, record)
        askers = {user: questions.asker(user) for user in users}

        def stored(user):
            return [pick.item for pick in questions.recommend(askers[user], 10)]

        assert all(computed(user) == stored(user) for user in users)
        jobs = (computed, stored, lambda user: graph.recommend(user, model="user-knn"))
        times = [[seconds(partial(job, user)) for job in jobs] for user in users]
    theirs, query, call = np.median(times, axis=0)
    versus(f"User-based top 10, keep={keep}", "Pearson in the query", theirs, query, 8)
    versus("The same through `Graph.recommend`", "Pearson in the query", theirs, call)


def walk(plan):
    yield plan
    for child in plan.get("children", []):
        yield from walk(child)


def time_query(session, driver, name, pairs):
    examples = library.read(name, "neo4j").examples
    record = next(r for r in session.models() if r.name == examples.get("model", "item-knn"))
    questions = questions_for(record)(session, record)
    text = session.adapted(library.statement(Query(name), "neo4j"))
    asked = [
        examples
        | questions.parameters(questions.asker(user), 10)
        | {
            "item": item,
            "items": [item],
            "basket": [item, "1"],
            "others": ["1"],
            "build": record.build,
        }
        for user, item in [*pairs, (HEAVIEST, pairs[0][1])]
        if user != "1"
    ]
    cells = latencies(partial(session.rows, text), asked)
    steps = list(walk(driver.execute_query(f"PROFILE {text}", asked[0]).summary.profile))
    scans = {step["operatorType"].split("@")[0] for step in steps if "Scan" in step["operatorType"]}
    row(f"`{name}`", *cells, f"{sum(step['dbHits'] for step in steps):,}", ", ".join(scans))


def every_query(graph, driver, pairs):
    heading("Query", "Median", "99th percentile", "Heaviest user", "Database hits", "Scans")
    with graph._store.reading() as session:
        for name in sorted(set(library.names()) - {"model_statistics"}):
            slow = name.startswith("textbook") or name.endswith("by_prediction")
            time_query(session, driver, name, pairs[:8] if slow else pairs)


def small_heap():
    with (
        tempfile.TemporaryDirectory() as home,
        Server(home, heap="512m") as server,
        graphrec.connect(server.uri, auth=server.auth) as graph,
    ):
        heading("With a 512 MB heap, from a cold start", "Time")
        row("Load", spell_time(seconds(lambda: graph.load(RATINGS))))
        for name in ("item-ridge", "predictability"):
            row(f"Build {name}", spell_time(seconds(lambda name=name: graph.build(name))))


def main():
    pairs = asked_pairs(RATINGS, 100)
    with (
        tempfile.TemporaryDirectory() as home,
        Server(home, heap="4g", page_cache="2g", gds=True) as server,
        server.driver() as driver,
        driver.session() as session,
        graphrec.connect(server.uri, auth=server.auth) as graph,
    ):
        heading(*VERSUS)
        loading(graph, session)
        item_cosine(graph, session)
        for keep in (30, 100):
            user_top_10(graph, session, [user for user, _ in pairs[:60]], keep)
        graph.build(
            "item-knn", "trust", "cluster-smoothing", "baseline-knn", "item-ridge", "predictability"
        )
        every_query(graph, driver, pairs)
    small_heap()
