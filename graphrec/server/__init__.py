"""The HTTP service and the explorer page."""

import ipaddress
import socket
from collections.abc import Callable
from contextlib import suppress

from graphrec.errors import ModelError, UsageError, missing_extra
from graphrec.graph import Graph

try:
    import uvicorn

    from graphrec.server.app import create_app
    from graphrec.server.guards import with_shutdown_answer
except ImportError:
    raise missing_extra("Serving", "serve") from None

__all__ = ["create_app", "serve"]

SHUTDOWN_SECONDS = 3  # How long requests in progress may delay the exit.


def serve(
    graph: Graph,
    host: str = "127.0.0.1",
    port: int = 8000,
    token: str | None = None,
    ready: Callable[[str], None] = print,
) -> None:
    """Answer until interrupted. `ready` is given the address, which port 0 leaves to the system."""
    if not token and not _is_loopback(host):
        raise UsageError(
            f"Others can reach {host or 'every address'}, so it needs a token. Set GRAPHREC_TOKEN "
            "to a long random one, or leave out --host."
        )
    with suppress(ModelError):  # One may be built while this runs.
        graph.warm_up()
    name = f"[{host}]" if ":" in host else host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise UsageError(
            f"Cannot listen on {name}:{port}: {error.strerror}. Give another --host or --port."
        ) from error
    with listener, suppress(KeyboardInterrupt):
        # Accepted connections inherit it. Without it a small reply waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        ready(f"http://{name}:{listener.getsockname()[1]}")
        # No access log: the addresses name users and what they looked at.
        config = uvicorn.Config(
            with_shutdown_answer(create_app(graph, token, [name])),
            log_level="warning",
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        uvicorn.Server(config).run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
