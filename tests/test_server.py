"""The HTTP service, as a process."""

import itertools
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pandas as pd
import pytest

from graphrec import sample
from tests.conftest import only_embedded
from tests.serving import served
from tests.test_durability import KILLS
from tests.test_live import assert_statistics_are_right

RATING = {"user": "Ann", "item": "red-horizon", "rating": 2}


@pytest.fixture
def client(graph):
    sample.install(graph)
    with served() as client:
        yield client


def test_routes_answer_as_the_api_does_and_follow_other_processes(graph, client, cli):
    for path, frame in {
        "recommend?user=Ann&n=3&explain=true": graph.recommend("Ann", 3, explain=True),
        "recommend?user=Ann&where=genres%3DCrime&deny=x&deny=y": graph.recommend(
            "Ann", where="genres=Crime"
        ),
        "basket?item=cold-orbit&item=signal-lost": graph.recommend(
            basket=["cold-orbit", "signal-lost"]
        ),
        "predict?user=Ann&item=the-long-noon": graph.predict("Ann", "the-long-noon"),
        "similar?item=cold-orbit": graph.similar(item="cold-orbit"),
        "similar?user=Ann": graph.similar(user="Ann"),
        "history?user=Ann": graph.history("Ann"),
        "history?user=Ann&events=true": graph.history("Ann", events=True),
        "values?property=genres&like=crme": graph.property_values("genres", "crme"),
        "search?text=red": graph.search("red"),
        "models": graph.models(),
    }.items():
        expected = json.loads(frame.to_json(orient="records", double_precision=15))
        assert expected and client.get(path).json() == list(map(pytest.approx, expected)), path
    (term,) = client.get("explain?user=Ann&item=the-long-noon").json()
    assert [(hop["id"], hop["label"]) for hop in term["route"]] == [
        ("Bob", "s=1 t=-1"),
        ("Cy", "s=-1 t=6"),
        ("the-long-noon", "rated 2"),
    ]
    assert client.get("health").json() == {"status": "ok"}
    assert {"/recommend", "/rate"} < client.get("openapi.json").json()["paths"].keys()

    def first():
        return client.get("recommend?user=Ann").json()[0]

    assert client.post("rate", json=RATING).status_code == 200
    assert first()["item"] != "red-horizon"
    cli("rate", "Ann", "red-horizon", "--remove")
    assert first()["item"] == "red-horizon"
    cli("build", "popular")
    assert first()["score"] == graph.recommend("Ann", model="popular")["score"][0]


@only_embedded
def test_bad_requests_and_other_sites_are_refused(graph, client):
    for status, answer in [
        (422, client.get("recommend?user=Ann&n=1001")),
        (422, client.get("recommend?user=Ann&n=101&explain=true")),
        (422, client.get("recommend?user=Ann&cypher=RETURN+1")),
        (422, client.get("recommend?user=Ann&where=colour%3Dred")),
        (422, client.get("recommend")),
        (404, client.get("recommend?user=Ann&model=none")),
        (404, client.get("similar?item=none")),
        (422, client.get("similar?item=%00%ff")),
        (404, client.delete("rate?user=Ann&item=none")),
        (405, client.post("query", json={"cypher": "RETURN 1"})),
        (422, client.get("recommend?user=Ann&user=Bob")),
        (422, client.get("history?user=Ann&user=Bob")),
        (422, client.delete("rate?user=Ann&item=signal-lost&item=cold-orbit")),
        (422, client.post("rate", json=RATING | {"rating": 50})),
        (422, client.post("rate", json=RATING | {"rating": True})),
        (403, client.post("rate", json=RATING, headers={"origin": "http://["})),
        (
            422,
            client.post(
                "rate",
                content='{"user": "\\ud800", "item": "a", "rating": NaN}',
                headers={"content-type": "application/json"},
            ),
        ),
        (
            422,
            client.post("rate", content=json.dumps(RATING), headers={"content-type": "text/plain"}),
        ),
        (413, client.post("rate", json=RATING | {"item": "x" * 20_000})),
        (413, client.post("rate", content=iter([b" " * 9_000] * 2))),
        (403, client.post("rate", json=RATING, headers={"origin": "http://localhost:1"})),
        (403, client.post("rate", json=RATING, headers={"origin": "null"})),
        (
            403,
            client.delete("rate?user=Ann&item=cold-orbit", headers={"sec-fetch-site": "same-site"}),
        ),
        (400, client.get("history?user=Ann", headers={"host": "rebound.example"})),
    ]:
        assert answer.status_code == status, (answer.request, answer.text)
    assert not graph.models()["stale"].any()
    assert "frame-ancestors 'none'" in client.get("").headers["content-security-policy"]


@only_embedded
def test_a_token_guards_all_data_and_is_needed_beyond_loopback(graph, cli):
    sample.install(graph)
    assert "GRAPHREC_TOKEN" in cli("serve", "--host", "0.0.0.0", code=2).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in cli("serve", "--port", taken.getsockname()[1], code=2).stderr
    with served("--token", "sesame") as client:
        routes = client.get("openapi.json").json()["paths"]
        for path in routes.keys() - {"/health"}:
            for method in routes[path]:
                for headers in ({}, {"authorization": "Bearer sésame".encode()}):
                    assert client.request(method, path, headers=headers).status_code == 401
        assert client.get("health").status_code == 200
        assert client.get("models", headers={"authorization": "Bearer sesame"}).status_code == 200


def test_slots_and_filters_answer_alike_from_the_database_and_from_memory(graph):
    graph.load(sample.RATINGS, items=sample.FILMS)
    with served() as client:
        graph.build("item-knn", "popular")  # After the server's start, so it holds nothing yet.
        rules = {"model": "item-knn", "deny": ["signal-lost"], "max_per": ["genres=2"]}
        client.put("slots/cart", json=rules).raise_for_status()
        (slot,) = client.put("slots/cart", json={"spread": True}).json()
        assert slot.items() >= rules.items() and slot["spread"] is True
        assert client.get("slots").json() == [slot]
        assert client.put("slots/cart", json={"model": "none"}).status_code == 404
        expected = {
            "recommend?user=Bob&slot=cart": graph.recommend_rows("Bob", slot="cart"),
            "basket?item=cold-orbit&item=%E8%8C%B6&slot=cart": graph.recommend_rows(
                basket="cold-orbit", slot="cart"
            ),
            "basket?slot=cart": graph.recommend_rows(basket=[], slot="cart"),
            "similar?item=cold-orbit&max_per=genres%3D1": graph.similar_rows(
                "cold-orbit", max_per="genres=1"
            ),
        }
        for _ in range(15):
            for path, rows in expected.items():
                answer = client.get(path)
                assert rows and answer.json() == list(map(pytest.approx, rows)), path
                unknown = json.loads(answer.headers.get("x-unknown-items", "[]"))
                assert unknown == ["茶"] * ("%E8" in path)
        assert client.get("recommend?user=Bob&slot=cart&slot=cart").status_code == 422
        assert client.delete("slots/cart").json() == []
        assert client.get("recommend?user=Bob&slot=cart").status_code == 404


def test_events_count_once_however_often_they_are_sent(graph):
    graph.load(pd.DataFrame({"user": "u", "item": ["a", "b"], "event": ["view", "buy"], "qty": 1}))
    details = {"event": "buy", "order": 7, "count": 2, "timestamp": "2024-01-31T09:30:00"}
    batch = [
        {"user": f"user {n % 50}", "item": f"{n:060}", **details, "timestamp": 1_706_693_400_000}
        for n in range(1000)
    ]
    with served() as client:
        for _ in range(2):
            assert client.post("events", json=batch).json() == {"events": 1000}
            answer = client.post("rate", json={"item": "a", **details})
            assert answer.json() == {"item": "a", "rating": None, **details, "order": "7"}
        for wrong in ({"count": True}, {"timestamp": "soon"}, {"user": None}, {"colour": "red"}):
            pair = {"user": "v", "item": "a"}
            answer = client.post("events", json=[pair, pair | wrong])
            assert answer.status_code == 422 and answer.json()["detail"][:7] in (
                "Event 2",
                "Entry 2",
            )
        assert client.post("events", json=batch[0]).status_code == 422
    ratings = graph.ratings()
    events = ratings.log.to_frame(ratings.users, ratings.items).query("user != 'u'")
    assert len(events) == 1001 and "(guest) 7" in set(events["user"])
    assert events.iloc[:, 2:].drop_duplicates().to_numpy().tolist() == [
        ["buy", "7", 2, 1_706_693_400]
    ]


def test_waiting_writes_stop_neither_questions_nor_the_exit(graph, client):
    address = client.base_url.host, client.base_url.port
    body = json.dumps(RATING)
    request = (
        "POST /rate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    ).encode()
    with graph._store.writing(), ExitStack() as connections:
        for text in [request[:-1], *[request] * 45]:  # The first never ends.
            waiting = connections.enter_context(socket.create_connection(address))
            waiting.sendall(text)
        for path in ("health", "recommend?user=Ann") * 3:
            assert client.get(path, timeout=20).status_code == 200
        client.process.terminate()
        assert client.process.wait(30) == 0
        assert waiting.recv(12) in (b"HTTP/1.1 503", b"HTTP/1.1 200")


def test_no_acknowledged_rating_is_lost_when_the_server_is_killed(graph):
    sample.install(graph)
    acknowledged, numbers = [], itertools.count()

    def work(client, writes):
        with suppress(httpx.TransportError):
            while True:
                user = f"new {next(numbers)}"
                if writes:
                    client.post("rate", json=RATING | {"user": user}).raise_for_status()
                    acknowledged.append(user)
                else:
                    client.get("recommend?user=Ann&model=item-knn").raise_for_status()

    for kill in range(KILLS):
        with served() as client, ThreadPoolExecutor(4) as pool:
            # With no readers the log is folded after each rating, which a kill must hit too.
            workers = [pool.submit(work, client, n < 2) for n in range(4 if kill % 2 else 2)]
            try:
                if kill % 3 == 0:
                    graph.build("item-knn")
                time.sleep(0.4 + 0.013 * kill)
            finally:
                client.process.kill()
        for worker in workers:
            worker.result()
        assert acknowledged and set(acknowledged) <= set(graph.ratings().to_frame()["user"])
        assert_statistics_are_right(graph)
