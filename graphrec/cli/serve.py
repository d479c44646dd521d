"""The command that runs the HTTP service."""

import re
import signal
from contextlib import suppress
from typing import Any

import click

from graphrec.cli.output import note

_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def _seconds(_ctx: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{0,5}\.?\d{1,5})\s*([smhd]?)", text.strip().lower())
    if not found or not float(found[1]):
        raise click.BadParameter("give a time such as 30s, 10m or 1h.")
    return min(float(found[1]) * _SECONDS_IN[found[2]], 1e9)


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
@click.option(
    "--read-token",
    envvar="GRAPHREC_READ_TOKEN",
    help="A token that can ask but not write. [default: $GRAPHREC_READ_TOKEN]",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    default=1,
    show_default=True,
    help="How many processes answer.",
)
@click.option(
    "--refresh-every", metavar="TIME", callback=_seconds, help="Refresh the models this often: 10m."
)
@click.option(
    "--timeout",
    metavar="TIME",
    default="30s",
    show_default=True,
    callback=_seconds,
    help="How long a client may take to send a request, or to take its answer.",
)
@click.option("--access-log", is_flag=True, help="Print every request. Errors are always logged.")
@click.pass_context
def serve(ctx: click.Context, /, **options: Any) -> None:
    """Serve the explorer page and an HTTP API.

    Example: graphrec serve --port 8080
    """
    from graphrec import server

    def ready(address: str) -> None:
        note(f"The explorer is at {address}/ and the API at {address}/openapi.json. Ctrl-C stops.")

    # As for Ctrl-C, so that the clean-up runs. By default SIGTERM ends the process at once.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    ctx.call_on_close(lambda: signal.signal(signal.SIGTERM, previous))
    with suppress(KeyboardInterrupt):
        server.serve(ctx.obj, server.Settings(**options), ready)


COMMANDS = (serve,)
