"""Options and set-up that commands share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from graphrec import progress
from graphrec.cli.output import progress_bar

if TYPE_CHECKING:
    from graphrec.graph import Graph

model_option = click.option(
    "--model", metavar="NAME", help="The model to ask. [default: the newest that suits]"
)
length_option = click.option("-n", default=10, show_default=True, help="How many to list.")


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `format` and `output`, for `show`."""
    formats = click.Choice(["table", "csv", "json"], case_sensitive=False)
    command = click.option("--output", metavar="FILE", help="Write to a file.")(command)
    help_ = "[default: table, or what the name of the --output file says]"
    return click.option("--format", type=formats, help=help_)(command)


def _parse_scale(
    _ctx: click.Context, _option: click.Parameter, text: str | None
) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter("give the lowest and highest rating, such as 1,5.") from None
    return low, high


scale_option = click.option(
    "--scale",
    metavar="LOW,HIGH",
    callback=_parse_scale,
    help="The rating scale. [default: as observed]",
)


def _parse_parameters(
    _ctx: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if any("=" not in pair for pair in pairs):
        raise click.BadParameter("give NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)


def parameters_option(help_: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "-p",
        "--param",
        "parameters",
        metavar="NAME=VALUE",
        multiple=True,
        callback=_parse_parameters,
        help=help_,
    )


def json_or_text(value: str) -> Any:
    try:
        return json.loads(value)
    except ValueError:
        return value


@contextmanager
def opened(target: str | None = None) -> Iterator["Graph"]:
    """The graph that `--db` names, with progress shown."""
    from graphrec.graph import connect

    with (
        progress.shown_on(progress_bar),
        connect(target or click.get_current_context().obj) as graph,
    ):
        yield graph
