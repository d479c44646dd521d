"""The command that adopts a Neo4j graph."""

from typing import Any

import click

from graphrec.cli.options import opened
from graphrec.cli.output import note
from graphrec.cli.read_options import scale_option


@click.command()
@click.option("--user", metavar="LABEL.KEY", required=True, help="The nodes that are users.")
@click.option("--item", metavar="LABEL.KEY", required=True, help="The nodes that are items.")
@click.option(
    "--rating", metavar="TYPE[.PROPERTY]", required=True, help="The relationship from user to item."
)
@click.option("--title", metavar="PROPERTY", help="An item's title.")
@click.option("--time", metavar="PROPERTY", help="Tells the latest of repeated ratings.")
@scale_option
def attach(**options: Any) -> None:
    """Use a Neo4j graph that is already there, in place of load.

    Example: graphrec attach --user Customer.id --item Product.sku --rating BOUGHT --title name
    """
    with opened() as graph:
        note(str(graph.attach(**options)))


COMMANDS = (attach,)
