"""Reading ratings, logs and pairs to predict, from files and Python objects."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack, get_args

import numpy as np
import pandas as pd

from graphrec.core.ids import Label
from graphrec.core.ratings import Ratings, Repeats
from graphrec.core.text import TEXT
from graphrec.core.times import time_column
from graphrec.errors import DataError, UsageError, choices_hint
from graphrec.io.catalogue import read_catalogue
from graphrec.io.columns import named_roles
from graphrec.io.networks import is_network, ratings_in, trust_in
from graphrec.io.rows import ReadOptions as ReadOptions
from graphrec.io.rows import read_rows
from graphrec.io.table import Layout, Source, read_table
from graphrec.io.trust import read_trust
from graphrec.io.values import looks_like_times, times_in

_SIDE_OPTIONS = {"items", "users", "trust", "item_columns", "user_columns", "encoding"}


def read_ratings(
    source: Source | Ratings, *, default_goal: str | None = None, **options: Unpack[ReadOptions]
) -> Ratings:
    """Read ratings or a log of events. The result's `notes` say what was understood.

    Args:
        source: A path, a DataFrame, an Arrow table, a sparse matrix or a networkx graph.
        items, users: Tables of an id and further properties, such as an item's title.
        trust: A table of truster, trustee and perhaps weight, or a networkx graph of users.
        columns: "user=CustomerID,item=StockCode", names from the header, or each column's role
            in turn: "user,item,-,rating,timestamp".
        item_columns, user_columns: A name for each column of `items` or `users`.
        layout: "wide" for users x items, or "lists" for rows of a user and then their items.
        scale: The lowest and highest possible rating. By default, those observed.
        unrated: The value that means seen but not rated, such as -1.
        implicit: Ignore the values: every row is one interaction.
        min_rating: Read as implicit, with lower ratings seen but not liked.
        repeats: "latest", "sum" or "count". By default the latest rating wins and counts add up.
        goal: The type of event that lists aim at. By default `default_goal`, or else the one
            with a usual name such as "purchase".
        encoding: By default UTF-8, Windows-1252 or UTF-16, whichever fits.
        date_format: A strptime layout, for dates that could be read in two ways.

    Example:
        >>> graphrec.read_ratings("ratings.csv", items="films.csv")
        <Ratings: 118 ratings by 18 users of 26 items, from 1 to 5>
    """
    _check_options(options)
    if not isinstance(source, Ratings):
        source = read_rows(
            ratings_in(source) if is_network(source) else source, options, default_goal
        )
    elif {
        name for name, value in options.items() if value is not None and value is not False
    } - _SIDE_OPTIONS:
        raise UsageError("These options need a file of ratings that is not read yet.")
    encoding, trust = options.get("encoding"), options.get("trust")
    catalogues: dict[Label, pd.DataFrame] = {}
    if (items := options.get("items")) is not None:
        catalogues["Item"] = read_catalogue(
            items, "Item", options.get("item_columns"), encoding, source.items
        )
    if (users := options.get("users")) is not None:
        catalogues["User"] = read_catalogue(
            users, "User", options.get("user_columns"), encoding, source.users
        )
    if notes := [
        note for catalogue in catalogues.values() for note in catalogue.attrs.pop("notes")
    ]:
        source = replace(source, notes=(*source.notes, *notes))
    trust = trust_in(trust) if is_network(trust) else trust
    return source.described(catalogues, None if trust is None else read_trust(trust, encoding))


def check_scale(scale: tuple[float, float] | None) -> None:
    if scale and not (len(scale) == 2 and -np.inf < scale[0] < scale[1] < np.inf):
        raise UsageError("A scale is the lowest rating and then a higher one, such as 1,5.")


def _check_options(options: ReadOptions) -> None:
    for name in options.keys() - (known := ReadOptions.__annotations__.keys()):
        raise UsageError(f"There is no option '{name}'. {choices_hint(name, known)}")
    for name, choices in (("repeats", get_args(Repeats)), ("layout", get_args(Layout))):
        if (value := options.get(name)) not in (None, *choices):
            raise UsageError(f"There is no {name}={value}. {choices_hint(str(value), choices)}")
    check_scale(options.get("scale"))
    implicit = options.get("implicit") or options.get("min_rating") is not None
    if options.get("scale") and (implicit or options.get("repeats") in ("sum", "count")):
        raise UsageError("Interactions and counts have no scale. Leave out --scale.")


def read_pairs(source: Source | Sequence[tuple[object, ...]]) -> pd.DataFrame:
    """The user, item and any timestamp of every row, in order and with repeats."""
    if isinstance(source, Sequence) and not isinstance(source, str):
        source = pd.DataFrame(source, dtype=object).rename(
            columns={0: "user", 1: "item", 2: "time"}
        )
    if isinstance(source, pd.DataFrame) and not len(source):
        return pd.DataFrame({"user": [], "item": []}, dtype=TEXT)
    table = read_table(source)
    if table.width < 2:
        raise DataError(f"{table.name} needs a column of users and one of items.")
    roles = named_roles(table.header or [])
    roles.setdefault("user", roles.get("order", int(roles.get("item") == 0)))
    roles.setdefault("item", int(roles["user"] == 0))
    pairs = pd.DataFrame(
        {role: table.ids(roles[role], role).astype(TEXT) for role in ("user", "item")}
    )
    if table.header is None and table.width > 2 and looks_like_times(table.sample[-1]):
        roles["timestamp"] = table.width - 1
    if "timestamp" in roles:
        pairs["timestamp"] = time_column(times_in(table, roles["timestamp"], None)[0])
    return pairs.reset_index(drop=True)
