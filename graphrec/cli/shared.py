"""Options and set-up that commands share."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from graphrec import progress
from graphrec.cli.output import note, progress_bar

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


_READ_OPTIONS = (
    click.option("--items", metavar="FILE", help="Items' titles and other properties."),
    click.option("--users", metavar="FILE", help="Users' properties."),
    click.option(
        "--trust", metavar="FILE", help="Who trusts whom: truster, trustee, perhaps a weight."
    ),
    click.option(
        "--columns",
        metavar="NAMES",
        help="Header names, or each column's role: user,item,-,rating,timestamp.",
    ),
    click.option(
        "--item-columns",
        metavar="NAMES",
        help="A name for each column of --items: id,title,genres.",
    ),
    click.option(
        "--user-columns", metavar="NAMES", help="A name for each column of --users: id,age."
    ),
    scale_option,
    click.option("--implicit", is_flag=True, help="Ignore the values: each row is an interaction."),
    click.option(
        "--min-rating",
        type=float,
        metavar="R",
        help="Implicit, with lower ratings seen but not liked.",
    ),
    click.option(
        "--repeats",
        type=click.Choice(["latest", "sum", "count"], case_sensitive=False),
        default="latest",
        show_default=True,
        help="What to make of rows with the same user and item.",
    ),
    click.option(
        "--encoding",
        metavar="NAME",
        help="[default: UTF-8, Windows-1252 or UTF-16, whichever fits]",
    ),
    click.option(
        "--date-format", metavar="LAYOUT", help="For dates that can be read in two ways: %d/%m/%Y."
    ),
)


def read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of `read_ratings`."""
    for option in reversed(_READ_OPTIONS):
        command = option(command)
    return command


def is_table(format: str | None, output: str | None) -> bool:
    """Whether a person will read the rows, so that fewer columns serve better."""
    return format == "table" or (format is None and output is None)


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


def item_named(graph: "Graph", name: str, required: bool = True) -> str:
    """The id of the item that a person means. Unless one is `required`, an unknown name stays."""
    item = graph.find_item(name, required=required) or name
    if item != name:
        note(f"'{name}' is item {item}.")
    return item


@contextmanager
def opened(target: str | None = None) -> Iterator["Graph"]:
    """The graph that `--db` names, with progress shown."""
    from graphrec.graph import connect

    with (
        progress.shown_on(progress_bar),
        connect(target or click.get_current_context().obj) as graph,
    ):
        yield graph
