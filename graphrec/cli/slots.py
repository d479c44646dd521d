"""The commands for slots."""

from typing import Any

import click

from graphrec.cli.filters import filter_options, take_filters
from graphrec.cli.options import is_table, opened, output_options
from graphrec.cli.output import note, show


@click.group()
def slot() -> None:
    """Name a model and its rules, such as email or cart. Those of default hold everywhere.

    Example: graphrec slot list
    """


@slot.command("set")
@click.argument("name")
@click.option("--model", metavar="NAME", help="The model that answers for it.")
@filter_options
def set_slot(name: str, model: str | None, **options: Any) -> None:
    """Make or change a slot. What is not given stays, and an empty value clears a filter.

    Example: graphrec slot set default --deny POST --where in_stock=true
    """
    with opened() as graph:
        filters = take_filters(graph, options)
        if filters.get("allow") == []:
            filters["allow"] = None
        graph.set_slot(name, model=model, **filters)
    note(f"Set slot {name!r}. It counts in the next answer.")


@slot.command("list")
@output_options
def list_slots(**output: Any) -> None:
    """List the slots, with their models and rules.

    Example: graphrec slot list --format json
    """
    with opened() as graph:
        slots = graph.slots()
    if is_table(**output):
        slots = slots.map(lambda cell: ", ".join(cell) if isinstance(cell, list) else cell)
    show(slots, **output)


@slot.command("drop")
@click.argument("name")
def drop_slot(name: str) -> None:
    """Delete a slot. Its model stays.

    Example: graphrec slot drop email
    """
    with opened() as graph:
        graph.drop_slot(name)
    note(f"Deleted slot {name!r}.")


COMMANDS = (slot,)
