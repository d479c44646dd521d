"""Running the HTTP service for a site: tokens, workers, metrics, logs, timeouts and refreshes."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from graphrec import sample
from graphrec.server import refresher
from tests.conftest import only_embedded
from tests.serving import eventually, served

pytestmark = pytest.mark.slow

RATING = {"user": "Ann", "item": "red-horizon", "rating": 2}
ALONE = {"connection": "close"}  # So that each request may reach another worker.


def install(graph):
    graph.load(sample.RATINGS, items=sample.FILMS)
    graph.build("item-knn")


def figures(text, name, **labels):
    return [
        found.value
        for family in text_string_to_metric_families(text)
        for found in family.samples
        if found.name == f"graphrec_{name}" and labels.items() <= found.labels.items()
    ]


def test_catalogue_changes_and_forgetting(graph):
    install(graph)
    with served() as client:

        def listed(where):
            return {row["item"] for row in client.get(f"recommend?user=Ann&where={where}").json()}

        items = [
            {"id": "red-horizon", "stock": 3, "tags": ["new", "4k"]},
            {"id": "iron-creek", "stock": 0},
            {"id": 7, "title": "Seven", "stock": 1.5},
            {"id": "small-change", "genres": None},
        ]
        assert client.post("items", json=items).json() == {"items": 4}
        assert listed("stock>0") == {"red-horizon", "7"} and listed("tags=4k") == {"red-horizon"}
        catalogue = graph.ratings(described=True).catalogues["Item"]
        assert catalogue.loc["red-horizon", ["title", "stock"]].tolist() == ["Red Horizon", "3"]
        assert catalogue.index[catalogue["genres"].isna()].tolist() == ["7", "small-change"]
        assert client.post("items", json=[{"stock": 1}]).status_code == 422

        assert client.post("forget", json={"users": ["Dee", "nobody"]}).status_code == 404
        assert client.post("forget", json={}).status_code == 422
        assert client.get("history?user=Dee").json()
        client.post("forget", json={"users": ["Dee"], "items": ["red-horizon"]}).raise_for_status()
        assert client.get("history?user=Dee").json() == [] and listed("stock>0") == {"7"}
        eventually(lambda: not client.get("models").json()[0]["stale"])


def test_many_requests_share_one_refresh(monkeypatch):
    monkeypatch.setattr(refresher, "QUIET_SECONDS", 0.3)
    runs = []
    background = refresher.Refresher(lambda: runs.append(1))
    for count in (1, 2):
        for _ in range(50):
            background.request()
        eventually(lambda: len(runs) == count)  # noqa: B023
    time.sleep(0.5)
    background.stop()
    assert len(runs) == 2


@only_embedded
def test_a_read_only_token_logs_metrics_and_slow_clients(graph):
    install(graph)
    options = ["--token", "all", "--read-token", "some", "--access-log", "--timeout", "1s"]
    with served(*options) as client:
        client.headers["authorization"] = "Bearer some"
        for path, methods in client.get("openapi.json").json()["paths"].items():
            for method in methods:
                assert (client.request(method, path).status_code == 403) == (method != "get")
        assert client.post("rate", json=RATING, headers={"authorization": "Bearer all"}).is_success
        assert client.get("recommend?user=Ann").is_success and client.get("nowhere").is_error
        text = client.get("metrics").text
        assert figures(text, "request_seconds_count", route="/recommend", status="200") == [1]
        assert figures(text, "model_changes", model="item-knn") == [1] and "nowhere" not in text
        eventually(lambda: '"GET /recommend?user=Ann HTTP/1.1" 200' in client.log())

        head = b"POST /rate HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer all\r\n"
        address = client.base_url.host, client.base_url.port
        stalled = [socket.create_connection(address, timeout=30) for _ in range(3)]
        stalled[1].sendall(head)
        stalled[2].sendall(head + b"Content-Length: 9\r\n\r\n{")
        for connection in stalled:
            with connection:
                assert connection.recv(1) == b""


@only_embedded
def test_errors_are_logged_though_requests_are_not(graph):
    install(graph)
    with served() as client:
        assert client.get("recommend?user=Ann").is_success
        Path(graph.address).unlink()
        assert [client.get(p).status_code for p in ("health", "recommend?user=Ann")] == [503, 503]
        assert figures(client.get("metrics").text, "database_up") == [0]
        assert "GET /recommend failed" in client.log() and "Ann" not in client.log()


def test_workers_and_servers_agree_and_refresh_on_a_timer(graph):
    install(graph)
    with served("--workers", "2") as first, served("--refresh-every", "1s") as second:

        def ask(client):
            return [row["item"] for row in client.get("recommend?user=Ann", headers=ALONE).json()]

        with ThreadPoolExecutor(8) as pool:
            for writer in (first, second):
                top = ask(writer)[0]
                writer.post("rate", json=RATING | {"item": top}).raise_for_status()
                assert not any(top in items for items in pool.map(ask, [first, second] * 20))
            eventually(lambda: not graph.models()["stale"].any())
            expected = graph.recommend("Ann")["item"].tolist()
            assert all(items == expected for items in pool.map(ask, [first, second] * 20))

        def counted():
            text = first.get("metrics", headers=ALONE).text
            return figures(text, "request_seconds_count", route="/recommend")

        assert [counted() for _ in range(6)] == [[61]] * 6
        first.process.terminate()
        assert first.process.wait(30) == 0
