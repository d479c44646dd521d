"""Listening on a port, in one process or several."""

import ipaddress
import os
import socket
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from graphrec.errors import ModelError, UsageError
from graphrec.graph import connect
from graphrec.server.app import create_app
from graphrec.server.guards import with_shutdown_answer
from graphrec.server.metrics import SHARED_FOLDER
from graphrec.server.refresher import ProcessRefresher
from graphrec.server.timeouts import ImpatientProtocol

SHUTDOWN_SECONDS = 3  # How long requests in progress may delay the exit.
_UNRESPONSIVE_SECONDS = 120  # After this a worker is replaced. Reading a large model takes a while.


@dataclass(frozen=True)
class Settings:
    """The options of `graphrec serve`. Durations are in seconds."""

    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = field(default=None, repr=False)
    read_token: str | None = field(default=None, repr=False)
    workers: int = 1
    refresh_every: float | None = None
    timeout: float = 30
    access_log: bool = False

    def __post_init__(self) -> None:
        if not (self.token or self.read_token or _is_loopback(self.host)):
            raise UsageError(
                f"Others can reach {self.host or 'every address'}, so it needs a token. Set "
                "GRAPHREC_TOKEN to a long random one, or leave out --host."
            )
        if self.token and self.token == self.read_token:
            raise UsageError("The read-only token is the same as the full one. Give another.")

    @property
    def host_name(self) -> str:
        return f"[{self.host}]" if ":" in self.host else self.host


def serve(target: str | None, settings: Settings, ready: Callable[[str], None] = print) -> None:
    """Answer until interrupted.

    Args:
        target: The graph, as `connect` takes it.
        settings: Where to listen, and how.
        ready: It is given the address, which port 0 leaves to the system.
    """
    with ExitStack() as cleanup, suppress(KeyboardInterrupt):
        listener = cleanup.enter_context(_listen(settings))
        if settings.workers == 1:
            config = _config(_application(target, settings), settings)
            run: Callable[[], None] = partial(uvicorn.Server(config).run, [listener])
        else:
            with connect(target) as graph:
                graph.overview()  # A wrong --db fails here, once, and not in every worker.
            os.environ[SHARED_FOLDER] = cleanup.enter_context(tempfile.TemporaryDirectory())
            cleanup.callback(os.environ.pop, SHARED_FOLDER)
            config = _config(partial(_application, target, settings), settings, factory=True)
            run = Multiprocess(config, [listener]).run
        cleanup.callback(ProcessRefresher(target, settings.refresh_every).stop)
        ready(f"http://{settings.host_name}:{listener.getsockname()[1]}")
        run()


def _application(target: str | None, settings: Settings) -> ASGIApp:
    """One worker's application. It closes its graph when it stops."""
    graph, refresher = connect(target), ProcessRefresher(target)
    with suppress(ModelError):  # One may be built while this runs.
        graph.warm_up()
    app = create_app(
        graph,
        settings.token,
        [settings.host_name],
        read_token=settings.read_token,
        refresher=refresher,
    )
    app.router.on_shutdown += [refresher.stop, graph.close]
    return with_shutdown_answer(app)


def _config(app: Any, settings: Settings, factory: bool = False) -> uvicorn.Config:
    protocol: Any = partial(ImpatientProtocol, settings.timeout)
    return uvicorn.Config(
        app,
        factory=factory,
        workers=settings.workers,
        http=protocol,
        ws="none",
        # Off by default, as the addresses name users and what they looked at.
        access_log=settings.access_log,
        log_level="info" if settings.access_log else "warning",
        proxy_headers=settings.access_log,  # Only that log uses the client's address.
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=_UNRESPONSIVE_SECONDS,
    )


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {settings.host_name}:{settings.port}: {error.strerror}. "
            "Give another --host or --port."
        ) from error
    # Accepted connections inherit it. Without it a small reply waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
