"""What Prometheus reads at /metrics."""

import os
import time
from collections.abc import Collection, Iterator
from functools import cache

import pandas as pd
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from graphrec.errors import StoreError
from graphrec.graph import Graph
from graphrec.server.guards import route_path

CONTENT_TYPE = CONTENT_TYPE_LATEST
# If it names a folder when a worker starts, prometheus_client keeps the worker's counts there.
SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)
_METHODS = {"GET", "POST", "PUT", "DELETE"}


class Metrics(Collector):
    def __init__(self, graph: Graph) -> None:
        self._graph, self._registry = graph, CollectorRegistry()
        shared = SHARED_FOLDER in os.environ
        self._durations = Histogram(
            "graphrec_request_seconds",
            "The time taken to answer a request.",
            ["method", "route", "status"],
            registry=None if shared else self._registry,
            buckets=_BUCKETS,
        )
        if shared:
            MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        self._registry.register(self)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def measuring(self, app: ASGIApp, paths: Collection[str]) -> ASGIApp:
        """Middleware. Only known routes and methods become labels, so their number is bounded."""
        routes, series = {_first_part(path) for path in paths}, cache(self._durations.labels)

        async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] != "http":
                return await app(scope, receive, send)
            start, status = time.perf_counter(), 500
            method, route = scope["method"], _first_part(route_path(scope))

            async def send_noting_status(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                await app(scope, receive, send_noting_status)
            finally:
                known = route in routes and method in _METHODS
                labels = (method, route) if known else ("other", "other")
                series(*labels, status).observe(time.perf_counter() - start)

        return wrapped

    def collect(self) -> Iterator[GaugeMetricFamily]:
        """The state of the graph, read at each scrape."""
        try:
            models = self._graph.models()
        except StoreError:
            models = None
        up = int(models is not None)
        yield GaugeMetricFamily("graphrec_database_up", "Whether the database answers.", up)
        if models is None:
            return
        built = [pd.Timestamp(moment).timestamp() for moment in models["built_at"]]
        for name, meaning, values in (
            ("edges", "A model's scoring edges.", models["edges"]),
            ("changes", "The changes to the data that a model lacks.", models["changes"]),
            ("built_timestamp_seconds", "When a model was last built or refreshed.", built),
        ):
            gauge = GaugeMetricFamily(f"graphrec_model_{name}", meaning, labels=["model"])
            for model, value in zip(models["model"], values, strict=True):
                gauge.add_metric([model], value)
            yield gauge


def _first_part(path: str) -> str:
    return "/" + path[1:].partition("/")[0]
