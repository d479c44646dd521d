"""The options that narrow a list."""

import csv
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from graphrec.cli.options import item_named

if TYPE_CHECKING:
    from graphrec.graph import Graph

Command = Callable[..., None]


def _split_items(
    _ctx: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> list[str] | None:
    """As in CSV, an id that holds a comma goes in double quotes. Repeated options add up."""
    rows = (next(csv.reader([text], skipinitialspace=True), []) for text in texts)
    return [item for row in rows for item in row if item.strip()] if texts else None


def items_option(name: str, help_: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="ITEM,...", multiple=True, callback=_split_items, help=help_)


slot_option = click.option("--slot", metavar="NAME", help="Use this slot's model and rules.")
_OPTIONS = (
    items_option("--allow", "List only these items."),
    items_option("--deny", "Never list these items."),
    click.option(
        "--where",
        metavar="CONDITION",
        multiple=True,
        help="List only items with a property, such as genres=Comedy or 'year>=1990'.",
    ),
    click.option(
        "--include-seen/--no-include-seen", default=None, help="List what the user has seen too."
    ),
    click.option(
        "--max-per",
        metavar="PROPERTY=N",
        multiple=True,
        help="List at most N items with any one value of a property, such as brand=2.",
    ),
    click.option(
        "--spread/--no-spread",
        default=None,
        help="List at most two items whose titles share a phrase.",
    ),
)


def filter_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def take_filters(graph: "Graph", options: dict[str, Any]) -> dict[str, Any]:
    """Move the filters that were given out of a command's options, with ids for titles."""
    names = ("allow", "deny", "where", "include_seen", "max_per", "spread")
    given = {name: value for name in names if (value := options.pop(name)) not in (None, ())}
    for name in given.keys() & {"allow", "deny"}:
        given[name] = [item_named(graph, item, required=False) for item in given[name]]
    for name in given.keys() & {"where", "max_per"}:
        given[name] = [text for text in given[name] if text]
    return given
