"""Lost locks, loads that are cut short, dropped connections and full servers, on a real Neo4j."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, nullcontext, suppress

import neo4j
import pandas as pd
import pytest

import graphrec
from graphrec import StoreError, progress
from graphrec.core.synthetic import synthetic_ratings
from graphrec.store.neo4j import models, undo
from graphrec.store.neo4j.writer import Writer
from tests import neo4j_server
from tests.conftest import needs, only_neo4j
from tests.tables import table

pytestmark = pytest.mark.neo4j

FRAME = synthetic_ratings(1500)
OLD, NEW = "predictability:keep=3", "predictability:keep=8"
LOG = pd.DataFrame(
    [
        ("ann", "tea", "buy", 1, None),
        ("ann", "pot", "view", 1, 1_700_000_000),
        ("bob", "tea", "buy", 2, 1_700_000_100),
        ("bob", "tea", "buy", 2, 1_700_000_100),
        # The second file: a replaced row, a third identical one, and a new user and item.
        ("ann", "tea", "buy", 5, None),
        *[("bob", "tea", "buy", 2, 1_700_000_100)] * 3,
        ("cy", "cup", "buy", 1, 1_700_000_200),
    ],
    columns=["user", "item", "type", "count", "timestamp"],
)


def log(rows):
    times = rows["timestamp"].astype("Int64").to_numpy("int64", na_value=-(2**63))
    return graphrec.Ratings.from_events(
        rows["user"], rows["item"], rows["count"].to_numpy(float), times, None, rows["type"],
        kind="counts", goal="buy",
    )  # fmt: skip


@contextmanager
def at_stage(stage, action):
    """Run `action` once, as the work that is so described starts."""
    actions = [action]

    def display(description, _total):
        if description == stage and actions:
            with progress.silenced():
                actions.pop()()
        return nullcontext(lambda _: None)

    with progress.shown_on(display):
        yield
    assert not actions


def contents(server):
    """Every node but the header, and every relationship."""
    nodes = server.run("MATCH (n:!Graphrec) RETURN labels(n), properties(n)")
    edges = server.run("MATCH (a)-[r]->(b) RETURN a.id, b.id, type(r), properties(r)")
    rows = (
        [sorted(v.items()) if isinstance(v, dict) else v for v in row.values()]
        for row in nodes + edges
    )
    return sorted(map(repr, rows))


def free_the_lock(server):
    """End the writer's oldest transaction, as a timeout or an administrator does."""
    (oldest,) = server.run(
        "SHOW TRANSACTIONS YIELD transactionId, activeLockCount WHERE activeLockCount > 0 "
        # Ids count up, where start times are text and can tie.
        "RETURN transactionId ORDER BY toInteger(last(split(transactionId, '-'))) LIMIT 1"
    )
    server.run("TERMINATE TRANSACTIONS $id", id=oldest["transactionId"])


def stored_edges(server):
    return server.run("MATCH ()-[e]->() WHERE e.build > 0 RETURN count(e) AS n")[0]["n"]


def recorded_edges(graph):
    with graph._store.reading() as session:
        return sum(sum(record.edges.values()) for record in session.models())


@only_neo4j
def test_a_build_that_lost_its_lock_publishes_nothing(graph, server):
    graph.load(FRAME)
    graph.build(OLD)

    def let_another_writer_in():
        free_the_lock(server)
        graph.build("user-knn")  # Which clears away the first build's edges.

    with (
        at_stage("Writing HORTS", let_another_writer_in),
        pytest.raises(StoreError, match="Lost the writer's lock"),
    ):
        graph.build(NEW)
    assert "keep=3" in graph.models().set_index("model")["method"]["predictability"]
    assert stored_edges(server) == recorded_edges(graph)


@only_neo4j
def test_the_next_writer_waits_for_a_commit_that_passed_its_check(graph, server, monkeypatch):
    graph.load(table("u1: a=1"))
    check, waiting = Writer.check_lock, []

    def check_then_lose_it(writer):
        monkeypatch.setattr(Writer, "check_lock", check)
        check(writer)
        free_the_lock(server)
        waiting.append(pool.submit(graph.query, "MATCH (n:Late) RETURN n", write=True))
        assert wait(waiting, 0.5).not_done

    with ThreadPoolExecutor(1) as pool, graph._store.writing() as session:
        monkeypatch.setattr(Writer, "check_lock", check_then_lose_it)
        session.run("CREATE (:Late)")
    assert len(waiting[0].result()) == 1


@only_neo4j
def test_a_load_that_lost_its_lock_does_not_cost_a_live_rating(graph, server):
    graph.load(table("u1: a=1, b=2"))

    def rate_meanwhile():
        free_the_lock(server)
        graph.rate("u1", "a", 3)

    with at_stage("Writing RATED", rate_meanwhile), pytest.raises(StoreError, match="lock"):
        graph.load(table("u1: a=5; u2: c=4"))
    assert graph.ratings().to_frame().iloc[:, :3].to_numpy().tolist() == [
        ["u1", "a", 3],
        ["u1", "b", 2],
    ]
    assert graph.info()["count"].tolist() == [1, 2, 2]


@contextmanager
def cut_after(steps):
    """Stop a load or its undoing as a kill would, with no chance to tidy up."""
    run_step, left = undo.run_step, iter(range(steps - 1, -1, -1))

    def run_then_stop(writer, step):
        run_step(writer, step)
        if not next(left):
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr(undo, "run_step", run_then_stop)
        yield


def load_ratings(graph, second):
    if not second:
        titles = pd.DataFrame({"item": ["a"], "title": ["Old"]})
        return graph.load(table("u1: a=1, b=2; u2: a=3"), items=titles, trust=table("u1: u2=1"))
    titles = pd.DataFrame({"item": ["a", "z"], "title": ["New", "Unrated"], "genre": "x"})
    ratings = table("u1: a=4, c=5; u3: b=1").assign(timestamp=1_700_000_000)
    return graph.load(ratings, items=titles, trust=table("u1: u2=2, u3=1"))


def load_log(graph, second):
    graph.load(log(LOG[4:] if second else LOG[:4]))


@only_neo4j
@pytest.mark.parametrize("load", [load_ratings, load_log])
def test_a_load_cut_at_any_step_is_undone_by_the_next_writer(graph, server, load, caplog):
    load(graph, second=False)
    before = contents(server)
    for steps in range(1, 20):
        with cut_after(steps):
            load(graph, second=True)
            break
        assert "cut short" in graph.info()["details"].sum()
        with cut_after(steps):  # The undoing is cut short too.
            graph.refresh()
        graph.refresh()
        assert contents(server) == before
    assert steps > 5 and "Undoing a load" in caplog.text
    after = contents(server)
    server.erase()
    load(graph, second=False)
    load(graph, second=True)
    assert before != after == contents(server)


@only_neo4j
def test_a_first_load_or_a_drop_that_is_cut_short_leaves_no_ratings(graph, server):
    with cut_after(3):
        graph.load(FRAME)
    with pytest.raises(graphrec.DataError, match="no ratings"):
        graph.info()
    graph.load(table("u1: a=1"))
    assert graph.info()["count"].tolist() == [1, 1, 1]

    def interrupt():
        raise KeyboardInterrupt

    with at_stage("Removing ratings", interrupt), suppress(KeyboardInterrupt):
        graph.drop_all()
    assert graph.ratings() is None
    graph.drop_all()
    assert server.run("MATCH (n) RETURN n") == []


@only_neo4j
def test_a_new_users_question_during_a_load_is_not_remembered(graph, server):
    graph.load(FRAME[::2])
    graph.build("user-knn")
    for row in FRAME.head(6).itertuples():
        graph.rate("new", row.item, row.rating)
    with at_stage("Writing RATED", lambda: graph.recommend("new")):
        graph.load(FRAME)
    with graphrec.connect(server.uri, auth=server.auth) as fresh:
        pd.testing.assert_frame_equal(graph.recommend("new"), fresh.recommend("new"))


@only_neo4j
@pytest.mark.parametrize(
    "text",
    [
        "MATCH (n) DETACH DELETE n",
        "MATCH ()-[r]->() CALL (r) { DELETE r } IN TRANSACTIONS",
        "DROP CONSTRAINT graphrec_user",
        "CALL db.createLabel('New')",
    ],
)
def test_a_query_without_write_changes_nothing_and_undoes_nothing(graph, server, text):
    graph.load(table("u1: a=1"))
    with cut_after(1):
        graph.load(table("u2: a=2"))
    before = contents(server), server.run("SHOW CONSTRAINTS")
    with pytest.raises(StoreError):
        graph.query(text)
    assert (contents(server), server.run("SHOW CONSTRAINTS")) == before


@pytest.fixture
def relayed(server):
    """An empty graph behind a relay."""
    server.erase()
    with (
        neo4j_server.Relay(server.uri) as relay,
        graphrec.connect(relay.uri, auth=server.auth) as graph,
    ):
        yield relay, graph


def test_reads_and_writes_outlive_a_dropped_connection(relayed, server):
    relay, graph = relayed
    relay.drop_at = b"CREATE (a)-[:RATED"
    graph.load(FRAME)
    assert relay.drop_at is None and graph.info()["count"][2] == len(FRAME)
    graph.build("user-knn")
    listed = graph.recommend("1")
    for text, use in [
        (b"SIMILAR_USER", lambda: graph.recommend("1").equals(listed)),
        (b"collect(coalesce(r.rating", lambda: len(graph.ratings()) == len(FRAME)),
        (b"AS mine", lambda: graph.query("RETURN 1 AS mine")["mine"].item() == 1),
        (b"RATED", lambda: graph.rate("new", "1", 3) or len(graph.history("new")) == 1),
    ]:
        relay.drop_at = text
        assert use() and relay.drop_at is None


def test_a_build_whose_locks_connection_drops_publishes_nothing(relayed):
    relay, graph = relayed
    graph.load(FRAME)
    with at_stage("Writing HORTS", relay.drop_connections), pytest.raises(StoreError, match="lock"):
        graph.build(NEW)
    assert graph.models().empty


def test_idle_connections_are_checked_and_the_locks_is_kept_in_use(server, monkeypatch):
    server.erase()
    monkeypatch.setattr("graphrec.store.neo4j.server.IDLE_SECONDS", 0.2)
    monkeypatch.setattr("graphrec.store.neo4j.writer.IDLE_SECONDS", 0.2)
    with (
        neo4j_server.Relay(server.uri) as relay,
        graphrec.connect(relay.uri, auth=server.auth) as graph,
    ):
        relay.idle_seconds = 2
        with graph._store.writing() as session:
            time.sleep(2.5)
            session.query("CREATE (:Once)", {})  # The user's own statement is never retried.
    assert len(server.run("MATCH (n:Once) RETURN n")) == 1


@only_neo4j
def test_no_schema_statement_runs_where_the_schema_is_there(graph, caplog):
    graph.load(table("u1: a=1, b=2; u2: a=2, b=3"))
    with caplog.at_level(logging.DEBUG, "neo4j.io"):
        graph.load(table("u3: a=1, b=4"))
        graph.build("user-knn")
        graph.rate("u4", "a", 2)
        graph.refresh()
        graph.forget("u1")
    assert "RUN 'SHOW" in caplog.text
    for statement in ("CREATE CONSTRAINT", "CREATE INDEX", "DROP "):
        assert statement not in caplog.text


@pytest.fixture
def capped(monkeypatch):
    """Refuse commits as Aura Free does. Community has no such setting."""
    commit = neo4j.Transaction._commit

    def cap(most):
        def commit_if_room(transaction):
            if transaction.run("MATCH ()-[r]->() RETURN count(r)").single()[0] > most:
                transaction._rollback()
                raise neo4j.exceptions.Neo4jError._hydrate_neo4j(
                    code="Neo.ClientError.Transaction.TransactionHookFailed",
                    message=f"You have exceeded the logical size limit of {most} relationships.",
                )
            return commit(transaction)

        monkeypatch.setattr(neo4j.Transaction, "_commit", commit_if_room)

    return cap


@only_neo4j
def test_a_full_server_keeps_the_old_model_and_the_old_ratings(graph, server, cli, capped):
    graph.load(FRAME)
    graph.build(OLD)
    before, edges = contents(server), graph.models()["edges"].item()
    capped(len(FRAME) + stored_edges(server) + edges)  # Room for the first type of edge only.
    assert "--max-edges" in cli("build", OLD, code=1).stderr
    assert contents(server) == before
    with pytest.raises(StoreError, match="size limit"):
        graph.load(FRAME.assign(user=FRAME["user"] + 10**6))
    assert contents(server) == before


@only_neo4j
@pytest.mark.parametrize("dies", [False, True])
def test_questions_wait_for_a_refresh_that_is_committing(graph, server, monkeypatch, dies):
    graph.load(FRAME)
    graph.build("user-knn")
    graph.rate("1", FRAME["item"][0], 1)
    before, asked, transaction = graph.similar(user="1"), [], Writer.transaction
    monkeypatch.setattr(models, "_MOST_SETTLING_MILLISECONDS", 2000 if dies else 60_000)

    def with_a_question_before_the_commit(writer, work, lane=None):
        def work_then_ask(*arguments):
            work(*arguments)
            asked.append(pool.submit(graph.similar, user="1"))
            assert wait(asked, 0.3).not_done
            if dies:
                raise KeyboardInterrupt

        return transaction(writer, work_then_ask if work.__name__ == "patch" else work, lane)

    monkeypatch.setattr(Writer, "transaction", with_a_question_before_the_commit)
    with ThreadPoolExecutor(1) as pool, suppress(KeyboardInterrupt):
        graph.refresh()
    pd.testing.assert_frame_equal(asked[0].result(), graph.similar(user="1"))
    assert asked[0].result().equals(before) == dies
    assert dies or not server.run("MATCH (m:Model) WHERE m.settled_by > 0 RETURN m")


def test_a_server_with_a_transaction_timeout_and_one_that_dies(tmp_path):
    needs(neo4j_server.can_start(), "starting Neo4j needs Java and Maven")
    server = neo4j_server.Server(tmp_path)
    server.settings |= {
        "db.transaction.timeout": "2s",
        "db.transaction.monitor.check.interval": "100ms",
    }

    def outlast_the_timeout():
        time.sleep(2.5)
        waiting.append(pool.submit(graph.build, "user-knn"))
        assert wait(waiting, 2.5).not_done

    waiting = []
    with server, graphrec.connect(server.uri, auth=server.auth) as graph:
        graph.drop_all()  # A cold server is slow to plan its first read, and readers do time out.
        graph.load(FRAME)
        with ThreadPoolExecutor(1) as pool, at_stage("Writing HORTS", outlast_the_timeout):
            edges = graph.build(OLD)["edges"].item()
        assert len(waiting[0].result()) == 1
        with at_stage("Writing HORTS", server.kill), pytest.raises(StoreError, match="again"):
            graph.build(NEW)

        server.settings["db.transaction.timeout"] = "0s"
        server.start()
        counted = "MATCH ()-[e:PREDICTS]->() RETURN count(e) AS n"
        assert len(graph.model("predictability").edges) == edges < graph.query(counted)["n"].item()
        assert graph.build(NEW)["edges"].item() == graph.query(counted)["n"].item()
