import logging
import os
from pathlib import Path
from types import SimpleNamespace

import neo4j
import pytest
from click.testing import CliRunner
from hypothesis import settings

import graphrec
from graphrec.cli import main
from tests import neo4j_server

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("GRAPHREC_DATA", ROOT.parent / "shared" / "data")).resolve()
STORES = ["embedded", pytest.param("neo4j", marks=pytest.mark.neo4j)]
GIVEN_AUTH = (os.environ.get("NEO4J_USERNAME", "neo4j"), os.environ.get("NEO4J_PASSWORD", ""))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def needs(available, reason):
    """Skip for want of a tool, except in CI, which must have them all."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def _no_real_database():
    """The developer's own database must never become a test's default."""
    for name in ("GRAPHREC_DB", "NEO4J_URI", "NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE"):
        os.environ.pop(name, None)


@pytest.fixture(autouse=True)
def _no_deprecation_notices(caplog):
    with caplog.at_level(logging.INFO, "neo4j.notifications"):
        yield
    records = caplog.get_records("setup") + caplog.get_records("call")
    assert [r.getMessage() for r in records if r.name == "neo4j.notifications"] == []


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the public data sets are absent: set GRAPHREC_DATA")
    return DATA


@pytest.fixture(scope="session")
def own_server(tmp_path_factory):
    needs(neo4j_server.can_start(), "starting Neo4j needs Java and Maven")
    with neo4j_server.Server(tmp_path_factory.mktemp("neo4j")) as server:
        yield server


@pytest.fixture(scope="session")
def server(request):
    """A scratch Neo4j, which the tests erase."""
    if uri := os.environ.get("GRAPHREC_TEST_NEO4J"):
        auth = GIVEN_AUTH
    else:
        own = request.getfixturevalue("own_server")
        uri, auth = own.uri, own.auth
    with neo4j.GraphDatabase.driver(uri, auth=auth, notifications_min_severity="OFF") as driver:

        def run(text, **parameters):
            with driver.session() as session:
                return session.run(text, parameters).data()

        def erase():
            run("MATCH ()-[r]->() CALL (r) { DELETE r } IN TRANSACTIONS")
            run("MATCH (n) CALL (n) { DELETE n } IN TRANSACTIONS")

        yield SimpleNamespace(uri=uri, auth=auth, driver=driver, run=run, erase=erase)


def empty_graph(request, store, folder):
    if store == "embedded":
        return graphrec.connect(folder / "graph.db")
    server = request.getfixturevalue("server")
    server.erase()
    return graphrec.connect(server.uri, auth=server.auth)


@pytest.fixture(params=STORES)
def graph(request, tmp_path, monkeypatch):
    """An empty graph in each store, which the CLI and other processes also find."""
    with empty_graph(request, request.param, tmp_path) as graph:
        monkeypatch.setenv("GRAPHREC_DB", graph.address)
        if request.param == "neo4j":
            user, password = request.getfixturevalue("server").auth
            monkeypatch.setenv("NEO4J_USERNAME", user)
            monkeypatch.setenv("NEO4J_PASSWORD", password)
        yield graph


only_embedded = pytest.mark.parametrize("graph", STORES[:1], indirect=True)
only_neo4j = pytest.mark.parametrize("graph", STORES[1:], indirect=True)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0, input=None):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), input=input, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result

    return run
