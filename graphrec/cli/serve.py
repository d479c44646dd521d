"""The command that runs the HTTP service."""

import signal
from contextlib import suppress

import click

from graphrec.cli.output import note


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="0 is any free one.",
)
@click.option(
    "--token",
    envvar="GRAPHREC_TOKEN",
    help="What callers must send. Any address but loopback needs one. [default: $GRAPHREC_TOKEN]",
)
@click.pass_obj
def serve(db: str | None, host: str, port: int, token: str | None) -> None:
    """Serve the explorer page and an HTTP API.

    Example: graphrec serve --port 8080
    """
    from graphrec import server
    from graphrec.graph import connect

    def ready(address: str) -> None:
        note(f"The explorer is at {address}/ and the API at {address}/openapi.json. Ctrl-C stops.")

    # As for Ctrl-C, so that the graph is closed. By default SIGTERM ends the process at once.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, previous))
    with suppress(KeyboardInterrupt), connect(db) as graph:
        server.serve(graph, host, port, token, ready)


COMMANDS = (serve,)
