"""ml-1m on one Neo4j server, beside Graph Data Science and plain Cypher.

It starts its own servers, which needs Java and Maven, and takes about five minutes.
"""

import tempfile
from functools import partial

import numpy as np
import pandas as pd

import graphrec
from benchmarks.common import (
    DATA,
    VERSUS,
    heading,
    seconds,
    versus,
)
from benchmarks.interfaces import asked_pairs
from tests.neo4j_server import Server

RATINGS = pd.read_csv(DATA / "ml-1m" / "ratings.csv", dtype={"user": str, "item": str})
WARM_UP = RATINGS.head(200_000)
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
# user-knn with no baseline, with nothing stored but each user's mean.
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
    versus("Load the ratings", "`UNWIND` and `MERGE`, 10,000 at a time", theirs, ours)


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
        "Item cosine, top 100, stored", "GDS projection and `nodeSimilarity.write`", theirs, ours
    )


def same_neighbours(theirs, ours):
    """The same edges and weights, but for ties with an item's weakest neighbour."""
    both = theirs.merge(ours, on=["source", "target"], how="outer", suffixes=("_gds", ""))
    weakest = both["target"].map(ours.groupby("target")["weight"].min())
    assert len(theirs) == len(ours)
    np.testing.assert_allclose(
        both["weight_gds"].fillna(weakest), both["weight"].fillna(weakest), atol=1e-9
    )


def user_top_10(graph, session, users, keep=100):
    graph.build(f"user-knn:keep={keep},baseline=false")
    counts = RATINGS["user"].value_counts()

    def computed(user):
        return session.run(
            PEARSON_TOP_10, user=user, keep=keep, reach=10 + int(counts[user])
        ).value("item")

    def stored(user):
        return graph.recommend(user, model="user-knn")["item"].tolist()

    assert all(computed(user) == stored(user) for user in users)
    times = [[seconds(partial(job, user)) for job in (computed, stored)] for user in users]
    versus("A user-based top 10, from memory", "Pearson in the query", *np.median(times, axis=0))


def main():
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
        user_top_10(graph, session, [user for user, _ in asked_pairs(RATINGS, 60)])
