"""Commands that look at the graph, and at graphrec itself."""

from typing import Any

import click

from graphrec.cli.options import json_or_text, opened, output_options, parameters_option, writable
from graphrec.cli.output import show, show_text


@click.command()
@click.option("--model", metavar="NAME", help="Show this model's degrees, components and reach.")
@output_options
def info(model: str | None, **output: Any) -> None:
    """Count the users, items, ratings and each model's edges.

    Example: graphrec info --model predictability
    """
    with opened() as graph:
        show(graph.info(model), **output)


@click.command()
@click.argument("file", callback=writable)
@click.option("--model", metavar="NAME", help="Only this model's edges. [default: everything]")
@click.option("--user", metavar="USER", help="Only this user's ratings and the edges around them.")
@click.option(
    "--hops", type=click.IntRange(0), default=1, show_default=True, help="How far around --user."
)
def export(file: str, model: str | None, user: str | None, hops: int) -> None:
    """Write the graph to a .graphml, .gexf, .csv or .parquet file, or to .graphrec for load.

    Example: graphrec export ann.graphml --model predictability --user Ann
    """
    with opened() as graph:
        graph.export(file, model, user=user, hops=hops)


@click.command()
@click.argument("method", required=False)
@output_options
def methods(method: str | None, **output: Any) -> None:
    """List the methods, or one method's parameters.

    Example: graphrec methods predictability
    """
    from graphrec.methods import describe_methods

    show(describe_methods(method), **output)


@click.command()
@click.argument("cypher")
@parameters_option(
    "A parameter, as JSON or else text. Quote a number to make it text: user='\"42\"'."
)
@click.option("--write", is_flag=True, help="Let the query change the graph.")
@output_options
def query(cypher: str, parameters: dict[str, str], write: bool, **output: Any) -> None:
    """Run Cypher, read-only unless --write is given.

    Example: graphrec query "MATCH (u:User) RETURN count(u) AS users"
    """
    values = {name: json_or_text(value) for name, value in parameters.items()}
    with opened() as graph:
        show(graph.query(cypher, values, write=write), **output)


@click.command()
@click.argument("name", required=False)
@parameters_option("A parameter. Those left out come from the model, or suit the demo graph.")
@click.option("--style", is_flag=True, help="Print Browser's style sheet instead.")
@output_options
def cypher(name: str | None, parameters: dict[str, str], style: bool, **output: Any) -> None:
    """Print a query ready to paste into Neo4j Browser, or list them.

    Example: graphrec cypher why -p user=Ann -p item=three-dry-wells
    """
    from graphrec.operations import printed_queries

    if style:
        show_text(printed_queries.browser_style(), output["output"])
    elif name is None:
        show(printed_queries.describe_queries(), **output)
    else:
        with opened() as graph:
            show_text(graph.cypher(name, **parameters), output["output"])


COMMANDS = (info, methods, query, cypher, export)
