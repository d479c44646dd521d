"""Options and set-up that commands share."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from graphrec import progress
from graphrec.cli.output import note, progress_bar
from graphrec.files import check_writable

if TYPE_CHECKING:
    from graphrec.graph import Graph

model_option = click.option(
    "--model", metavar="NAME", help="The model to ask. [default: the newest that suits]"
)
length_option = click.option("-n", default=10, show_default=True, help="How many to list.")


def writable(_ctx: click.Context, _option: click.Parameter, name: str | None) -> str | None:
    """Refuse an output path before the work is done, not after."""
    if name is not None:
        check_writable(name)
    return name


def output_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `format` and `output`, for `show`."""
    formats = click.Choice(["table", "csv", "json"], case_sensitive=False)
    command = click.option("--output", metavar="FILE", callback=writable, help="Write to a file.")(
        command
    )
    help_ = "[default: table, or what the name of the --output file says]"
    return click.option("--format", type=formats, help=help_)(command)


def is_table(format: str | None, output: str | None) -> bool:
    """Whether a person will read the rows, so that fewer columns serve better."""
    return format == "table" or (format is None and output is None)


def _parse_parameters(
    _ctx: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    if any("=" not in pair for pair in pairs):
        raise click.BadParameter("give NAME=VALUE.")
    for name, times in Counter(pair.partition("=")[0] for pair in pairs).items():
        if times > 1:
            raise click.BadParameter(f"{name!r} takes one value. Give it once.")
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
