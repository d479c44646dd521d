"""From a file or frame to Ratings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict, get_args

import numpy as np
import pandas as pd

from graphrec.core.ids import Label
from graphrec.core.ratings import Ratings, Repeats
from graphrec.core.scale import Kind
from graphrec.errors import DataError, UsageError, choices_hint
from graphrec.io.catalogue import read_catalogue
from graphrec.io.columns import named_roles
from graphrec.io.layout import find_roles, split_names
from graphrec.io.networks import is_network, ratings_in, trust_in
from graphrec.io.table import Source, Table, read_table
from graphrec.io.trust import read_trust
from graphrec.io.values import numbers_in, times_in

Names = str | Sequence[str] | None


class ReadOptions(TypedDict, total=False):
    """The options of `read_ratings`, for functions that pass them on."""

    items: Source | None
    users: Source | None
    trust: Source | None
    columns: Names
    item_columns: Names
    user_columns: Names
    scale: tuple[float, float] | None
    implicit: bool
    min_rating: float | None
    repeats: Repeats
    encoding: str | None
    date_format: str | None


def read_ratings(
    source: Source | Ratings,
    *,
    items: Source | None = None,
    users: Source | None = None,
    trust: Source | None = None,
    columns: Names = None,
    item_columns: Names = None,
    user_columns: Names = None,
    scale: tuple[float, float] | None = None,
    implicit: bool = False,
    min_rating: float | None = None,
    repeats: Repeats = "latest",
    encoding: str | None = None,
    date_format: str | None = None,
) -> Ratings:
    """Read ratings or interactions from a file, a DataFrame or a networkx graph.

    Args:
        items, users: Tables of an id and further properties, such as an item's title.
        trust: A table of truster, trustee and perhaps weight, or a networkx graph of users.
        columns: Header names, or each column's role in turn: "user,item,-,rating,timestamp".
        item_columns, user_columns: A name for each column of `items` or `users`.
        scale: The lowest and highest possible rating. By default, those observed.
        implicit: Ignore the values: every row is one interaction.
        min_rating: Read as implicit, with lower ratings seen but not liked.
        repeats: Keep the latest row of a pair, or count or sum its rows.
        encoding: By default UTF-8, Windows-1252 or UTF-16, whichever fits.
        date_format: A strptime layout, for dates that could be read in two ways.
    """
    if not isinstance(source, Ratings):
        source = ratings_in(source) if is_network(source) else source
        source = _read(source, columns, scale, implicit, min_rating, repeats, encoding, date_format)
    elif columns or scale or implicit or min_rating is not None or repeats != "latest":
        raise UsageError("These ratings are read already. Give the options to read_ratings.")
    catalogues: dict[Label, pd.DataFrame] = {}
    if items is not None:
        catalogues["Item"] = read_catalogue(items, "Item", item_columns, encoding)
    if users is not None:
        catalogues["User"] = read_catalogue(users, "User", user_columns, encoding)
    trust = trust_in(trust) if is_network(trust) else trust
    return source.described(catalogues, None if trust is None else read_trust(trust, encoding))


def _read(
    source: Source,
    columns: Names,
    scale: tuple[float, float] | None,
    implicit: bool,
    min_rating: float | None,
    repeats: Repeats,
    encoding: str | None,
    date_format: str | None,
) -> Ratings:
    _check_options(scale, implicit or min_rating is not None, repeats)
    names = split_names(columns)
    table = read_table(source, encoding, names)
    roles = find_roles(table, names)
    value_role = next((role for role in ("rating", "count") if role in roles), None)
    if value_role is None and (scale or min_rating is not None or repeats == "sum"):
        raise DataError(f"{table.name} has no rating column for that option. See --columns.")
    if min_rating is None and repeats != "sum" and (implicit or repeats == "count"):
        roles.pop(value_role or "", None)
        value_role = None
    notes = [
        *table.notes,
        ", ".join(f"{role} = {table.label(column)}" for role, column in roles.items()),
    ]

    values = np.ones(len(table.cells))
    if value_role:
        values = numbers_in(table, roles[value_role], value_role)
        blank = np.isnan(values)
        if blank.all():
            raise DataError(
                f"{table.name}: every {value_role} is blank. Give --implicit to ignore them."
            )
        if blank.any():
            notes.append(f"{blank.sum():,} rows with no {value_role} skipped")
            table, values = table.only(pd.Series(~blank, table.cells.index)), values[~blank]
        if scale:
            outside = pd.Series((values < scale[0]) | (values > scale[1]), table.cells.index)
            problem = f"the rating {{}} is outside the scale {scale[0]:g} to {scale[1]:g}."
            table.refuse(outside, roles[value_role], f"{problem} Mend it, or widen --scale.")

    guests = ", or if guests buy too, take each order for a user: --columns ORDER,ITEM"
    ratings = Ratings.from_rows(
        table.ids(roles["user"], "user", guests * (value_role != "rating")),
        table.ids(roles["item"], "item"),
        values,
        times_in(table, roles["time"], date_format) if "time" in roles else None,
        repeats,
    )
    if len(ratings) < len(values):
        notes.append(f"{len(values) - len(ratings):,} repeats merged ({repeats})")
    kind: Kind = "ratings" if value_role else "interactions"
    if repeats != "latest" or (value_role == "count" and not scale):
        kind = "counts"
    if min_rating is not None or kind == "counts":
        ratings, kind = _mark_unliked(ratings, table, kind, min_rating)
    return replace(
        ratings,
        kind=kind,
        stated_scale=scale and (float(scale[0]), float(scale[1])),
        min_rating=min_rating,
        notes=tuple(notes),
    )


def check_scale(scale: tuple[float, float] | None) -> None:
    if scale and not (len(scale) == 2 and -np.inf < scale[0] < scale[1] < np.inf):
        raise UsageError("A scale is the lowest rating and then a higher one, such as 1,5.")


def _check_options(scale: tuple[float, float] | None, implicit: bool, repeats: str) -> None:
    if repeats not in get_args(Repeats):
        raise UsageError(
            f"There is no repeats={repeats}. {choices_hint(repeats, get_args(Repeats))}"
        )
    check_scale(scale)
    if scale and (implicit or repeats != "latest"):
        raise UsageError("Interactions and counts have no scale. Leave out --scale.")


def _mark_unliked(
    ratings: Ratings, table: Table, kind: Kind, min_rating: float | None
) -> tuple[Ratings, Kind]:
    """Blank what is under `min_rating` or, without one, counts of nothing (a returned order)."""
    values = ratings.seen.values
    liked = values > 0 if min_rating is None else values >= min_rating
    if not liked.any():
        least = "is above 0" if min_rating is None else f"reaches --min-rating {min_rating:g}"
        raise DataError(f"{table.name}: no value {least}, so nothing is liked.")
    marked = np.where(liked, values if kind == "counts" else 1.0, np.nan)
    ratings = replace(ratings, seen=ratings.seen._replace(values=marked))
    return ratings, "counts" if kind == "counts" else "interactions"


def read_pairs(source: Source | Sequence[tuple[object, object]]) -> pd.DataFrame:
    """The user and item of every row, in order and with repeats."""
    if isinstance(source, Sequence) and not isinstance(source, str):
        return pd.DataFrame(source, columns=["user", "item"], dtype=object)
    if isinstance(source, pd.DataFrame) and source.empty:
        return pd.DataFrame({"user": [], "item": []}, dtype="str")
    table = read_table(source)
    named = named_roles(table.header or [])
    roles = named if {"user", "item"} <= named.keys() else {"user": 0, "item": 1}
    if table.width < 2:
        raise DataError(f"{table.name} needs a column of users and one of items.")
    pairs = {role: table.ids(roles[role], role) for role in ("user", "item")}
    return pd.DataFrame(pairs).reset_index(drop=True)
