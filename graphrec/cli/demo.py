"""The command that shows the product on a small sample."""

import os
import shlex

import click

from graphrec.cli.options import opened
from graphrec.cli.output import note, show


@click.command()
def demo() -> None:
    """Load a small sample, build, recommend and explain.

    It goes to graphrec-demo.db unless --db or GRAPHREC_DB names a database.
    """
    from graphrec import sample

    # Not NEO4J_URI: that may be set for some other program's database.
    target = click.get_current_context().obj or os.environ.get("GRAPHREC_DB") or "graphrec-demo.db"
    with opened(target) as graph:
        note(
            f"Building the sample in {target}. The first run compiles kernels, which takes a while."
        )
        sample.install(graph, for_library="://" in target)
        click.echo(f"\nFilms for {sample.USER}, a harsh rater of space films:\n")
        show(graph.recommend(sample.USER, 5, explain=True)[["rank", "title", "score", "because"]])
        click.echo(
            f"\n{sample.USER} shares no film with anyone who saw {sample.FAR_TITLE}. A path predicts it:\n"
        )
        show(
            graph.explain(sample.USER, sample.FAR_ITEM, of="prediction")[
                ["contribution", "explanation"]
            ]
        )
        if "://" in target:
            click.echo(
                "\nTo see that path, open Neo4j Browser (http://localhost:7474) and paste:\n"
            )
            click.echo(graph.cypher("why"))
            click.echo("\nFor captions with (s, t), paste the output of: graphrec cypher --style")
        click.echo(f"\nTo see the paths drawn: graphrec --db {shlex.quote(target)} serve")


COMMANDS = (demo,)
