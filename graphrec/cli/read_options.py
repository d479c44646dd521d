"""The options that say how to read a file."""

from collections.abc import Callable

import click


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
        help="user=NAME,item=NAME,...; or header names; or each column's role: user,item,-,rating.",
    ),
    click.option(
        "--item-columns",
        metavar="NAMES",
        help="A name for each column of --items: id,title,genres.",
    ),
    click.option(
        "--user-columns", metavar="NAMES", help="A name for each column of --users: id,age."
    ),
    click.option(
        "--layout",
        type=click.Choice(["wide", "lists"], case_sensitive=False),
        help="wide: users x items. lists: each row is a user and then their items.",
    ),
    click.option(
        "--goal",
        metavar="TYPE",
        help="The type of event that lists aim at. [default: buy, purchase or the like]",
    ),
    scale_option,
    click.option("--unrated", metavar="VALUE", help="The rating that means seen but not rated."),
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
        help="What to make of rows with the same user and item. "
        "[default: the latest rating; the sum of counts]",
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
