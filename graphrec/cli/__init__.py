"""The command line: it parses, calls the API and prints.

Nothing here imports pandas or a driver until a command runs, which keeps `--help` instant.
"""

import atexit
import gc
import logging
import warnings
from collections import Counter
from functools import partial
from typing import Any

import click

from graphrec.cli import (
    attach,
    data,
    demo,
    evaluation,
    inspection,
    live,
    models,
    questions,
    serve,
    slots,
)
from graphrec.cli.output import log_shown, note
from graphrec.errors import GraphrecError, UsageError


def _refuse_repeats(command: click.Command, arguments: list[str]) -> None:
    """Left to itself, click keeps the last value of a repeated option and drops the others."""
    ctx = click.Context(command, resilient_parsing=True, **command.context_settings)
    _, rest, given = command.make_parser(ctx).parse_args(list(arguments))
    for option, times in Counter(given).items():
        if times == 1 or not isinstance(option, click.Option) or option.multiple:
            continue
        # A plain flag means the same however often it is given. One with an opposite may not.
        if option.secondary_opts or not option.is_flag:
            raise click.UsageError(f"{option.opts[-1]} takes one value. Give it once.")
    if isinstance(command, click.Group) and rest and (inner := command.get_command(ctx, rest[0])):
        _refuse_repeats(inner, rest[1:])


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _refuse_repeats(self, args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
                return super().invoke(ctx)
        except GraphrecError as error:
            note(f"Error: {error}", one_line=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)
        except MemoryError:
            note("Error: out of memory. Nothing stored was lost. Try a lower keep, or less data.")
            ctx.exit(1)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "--db",
    metavar="TARGET",
    help="A file, or a neo4j:// or bolt:// address. [default: $GRAPHREC_DB, $NEO4J_URI or graphrec.db]",
)
@click.option("--trace", is_flag=True, help="Print each Cypher statement as it runs.")
@click.version_option(package_name="graphrec")
@click.pass_context
def main(ctx: click.Context, db: str | None, trace: bool) -> None:
    """The recommender that lives in a graph database. Start with: graphrec demo"""
    ctx.obj = db
    if trace:
        ctx.with_resource(log_shown("graphrec.cypher"))
    # The driver logs what we report in one line.
    logging.getLogger("neo4j").addHandler(logging.NullHandler())
    # Searching pandas's and numba's objects for cycles would take a sixth of a short command.
    atexit.register(gc.freeze)
    if ctx.invoked_subcommand != "serve":
        ctx.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(100_000)


for _module in (demo, data, attach, models, slots, live, questions, serve, evaluation, inspection):
    for _command in _module.COMMANDS:
        main.add_command(_command)
