"""From a table whose columns have roles to Ratings: values, guests, returns and the goal."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from graphrec.core.properties import as_numbers
from graphrec.core.ratings import Ratings, Repeats
from graphrec.core.scale import Kind
from graphrec.errors import DataError, UsageError, choices_hint
from graphrec.io import values as cell_values
from graphrec.io.columns import plain, split_names
from graphrec.io.roles import Roles, find_roles
from graphrec.io.table import Layout, Source, Table, read_table

Names = str | Sequence[str] | None
# What databases and programs write for a user, an order or a type that is not there.
_NULLS = (
    "NULL",
    "null",
    "\\N",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "nan",
    "None",
    "<NA>",
    "undefined",
)
_GUESTS = ("guest", "Guest", "GUEST", "anonymous", "Anonymous")


class ReadOptions(TypedDict, total=False):
    """The options of `read_ratings`."""

    items: Source | None
    users: Source | None
    trust: Source | None
    columns: Names
    item_columns: Names
    user_columns: Names
    layout: Layout | None
    scale: tuple[float, float] | None
    unrated: float | str | None
    implicit: bool
    min_rating: float | None
    repeats: Repeats | None
    goal: str | None
    encoding: str | None
    date_format: str | None


def read_rows(source: Source, options: ReadOptions, default_goal: str | None) -> Ratings:
    scale, min_rating, repeats = (
        options.get("scale"),
        options.get("min_rating"),
        options.get("repeats"),
    )
    names = split_names(options.get("columns"))
    expected = [name.partition("=")[2] or name for name in names]
    table = read_table(source, options.get("encoding"), expected, options.get("layout"))
    settled = scale or options.get("implicit") or repeats in ("sum", "count")
    roles = find_roles(
        table, names, bool(settled) or (min_rating, options.get("unrated")) != (None, None)
    )
    kind = _settle_kind(table, roles, options)
    notes = [*table.notes, ", ".join(f"{role} = {table.label(at)}" for role, at in roles.items())]
    unused = [table.label(at) for at in range(table.width) if at not in roles.values()]
    notes += [f"not used: {', '.join(unused[:8])}{', ...' * (len(unused) > 8)}"] if unused else []

    rows = _columns(table, roles, options, notes)
    name = table.name
    del table  # Large files need the memory.
    goal = _settle_goal(name, rows, options.get("goal"), default_goal, notes)
    latest = ("rating" in roles and kind != "counts") or (kind == "counts" and repeats == "latest")

    def summarised(rows: dict[str, Any]) -> Ratings:
        columns = (rows.get(role) for role in ("timestamp", "order", "event"))
        return Ratings.from_events(
            rows["user"], rows["item"], rows["value"], *columns,
            kind="ratings" if latest and kind == "counts" else kind,
            goal=goal, min_rating=min_rating, titles=rows.get("title"),
        )  # fmt: skip

    ratings = summarised(rows)
    if latest and (merged := len(rows["value"]) - len(ratings)):
        notes.append(f"{merged:,} repeats merged (latest)")
        if rows.get("exact time") is not rows.get("timestamp"):
            order = np.argsort(rows["exact time"], kind="stable")
            ratings = summarised({role: cells.take(order) for role, cells in rows.items()})
    if latest and kind == "counts":
        counts = ratings.seen.values
        liked = counts > 0 if min_rating is None else counts >= min_rating
        seen = ratings.seen._replace(values=np.where(liked, counts, np.nan))
        ratings = replace(ratings, seen=seen, events=None, kind=kind)
    # A night's log may hold only views or returns, so it need not have anything liked.
    if (not ratings.events or min_rating is not None) and np.isnan(ratings.seen.values).all():
        least = "is above 0" if min_rating is None else f"reaches --min-rating {min_rating:g}"
        raise DataError(f"{name}: no value {least}, so nothing is liked.")
    unmarked = kind == "ratings" and not scale and options.get("unrated") is None
    if unmarked and (odd := cell_values.stands_apart(rows["value"])) is not None:
        notes.append(
            f"{odd:g} stands apart from the other ratings: if it means seen but not rated, "
            f"load with --unrated {odd:g}"
        )
    stated_scale = scale and (float(scale[0]), float(scale[1]))
    return replace(ratings, stated_scale=stated_scale, notes=tuple(notes))


def _settle_kind(table: Table, roles: Roles, options: ReadOptions) -> Kind:
    """The kind of data. Roles that it has no use for are removed."""
    repeats, cut = options.get("repeats"), options.get("min_rating") is not None
    needs_values = (
        options.get("scale") or cut or repeats == "sum" or options.get("unrated") is not None
    )
    if needs_values and not roles.keys() & {"rating", "count"}:
        raise DataError(f"{table.name} has no rating column for that option. See --columns.")
    if not needs_values and (options.get("implicit") or repeats == "count"):
        roles.pop("rating", None)
        roles.pop("count", None)
    if "count" in roles and options.get("scale"):
        roles["rating"] = roles.pop("count")
    if "count" in roles and repeats == "latest" and "event" in roles:
        raise UsageError("--repeats latest cannot keep types of event. Give --columns event=-.")
    if (repeats == "latest" and "count" in roles) or ("rating" in roles and repeats != "sum"):
        roles.pop("order", None)
        roles.pop("event", None)
    if repeats in ("sum", "count") or "count" in roles:
        return "counts"
    return (
        "ratings"
        if "rating" in roles and not cut and not options.get("implicit")
        else "interactions"
    )


def _columns(table: Table, roles: Roles, options: ReadOptions, notes: list[str]) -> dict[str, Any]:
    """The checked values of each role, without the rows that say nothing."""
    rows: dict[str, Any] = {"value": np.ones(len(table.cells))}
    skipped: dict[str, Any] = {}
    if role := next((role for role in ("rating", "count") if role in roles), None):
        rows["value"], skipped[role] = _values(table, roles[role], role, options)
        if "event" in roles:  # A view has no quantity.
            rows["value"] = np.where(skipped.pop(role), 1.0, rows["value"])
    for name in ("user", "order", "event"):
        if name in roles:
            nulls = _NULLS + _GUESTS * (name == "user" and "order" in roles)
            rows[name] = table.ids(roles[name], name, nulls)
    nobody = (rows["user"].isna() & rows.get("order", rows["user"]).isna()).to_numpy()
    if role == "rating":
        table.refuse(
            nobody & ~skipped.get(role, False),
            roles["user"],
            "the user is missing. Mend or remove the row.",
        )
    skipped["user"] = nobody
    rows["item"] = table.ids(roles["item"], "item", () if "event" in roles else None)
    skipped["item"] = rows["item"].isna().to_numpy()  # Such as a search.
    if "timestamp" in roles:
        times = cell_values.times_in(table, roles["timestamp"], options.get("date_format"))
        rows["timestamp"], rows["exact time"] = times
    if "title" in roles:
        rows["title"] = table.text(roles["title"], _NULLS[:3])
    kept = np.ones(len(table.cells), bool)
    for name, blank in skipped.items():
        if count := np.count_nonzero(blank & kept):
            kept &= ~blank
            notes.append(f"{count:,} rows with no {name} skipped")
            if not kept.any():
                advice = "Give --implicit to ignore them." if name == role else "See --columns."
                raise DataError(f"{table.name}: every {name} is blank. {advice}")
    return rows if kept.all() else {name: cells[kept] for name, cells in rows.items()}


def _values(table: Table, column: int, role: str, options: ReadOptions) -> tuple[Any, Any]:
    """The ratings or counts, and which are blank. An `unrated` one is NaN, but not blank."""
    unrated = np.zeros(len(table.cells), bool)
    if (mark := options.get("unrated")) is not None:
        cells, number = table.cells[column], as_numbers(pd.Series([str(mark)]))[0].iloc[0]
        marked = table.text(column) == mark if np.isnan(number) else as_numbers(cells)[0] == number
        table = replace(table, cells=cells.mask(unrated := marked.to_numpy()).to_frame(column))
    values = cell_values.numbers_in(table, column, role)
    if scale := options.get("scale"):
        problem = f"the rating {{}} is outside the scale {scale[0]:g} to {scale[1]:g}."
        advice = "Mend it, widen --scale or, if it means not rated, give it to --unrated."
        table.refuse((values < scale[0]) | (values > scale[1]), column, f"{problem} {advice}")
    blank = np.isnan(values) & ~unrated
    if role == "count" or options.get("repeats") in ("sum", "count"):
        values = np.where(unrated, 0.0, 1.0 if options.get("repeats") == "count" else values)
    return values, blank


def _settle_goal(
    name: str, rows: dict[str, Any], goal: str | None, default: str | None, notes: list[str]
) -> str | None:
    """The type that lists aim at. Returns become events of that type with a negative count."""
    if "event" not in rows:  # Its rows count as the goal, whatever that is called.
        return goal
    counts = rows["event"].value_counts()
    types = {kind: plain(kind) for kind in counts.index[counts > 0]}
    if goal:
        goal = next(
            (kind for kind in (default, *types) if kind and plain(kind) == plain(goal)), goal
        )
        if goal not in (default, *types) and not cell_values.GOALS.fullmatch(plain(goal)):
            raise UsageError(f"{name} has no event '{goal}'. {choices_hint(goal, types)}")
    usual = {
        word: kind for kind, word in reversed(types.items()) if cell_values.GOALS.fullmatch(word)
    }
    if not (goal := goal or default) and types:
        if len(usual) != 1:
            example = shlex.quote([*types, *usual.values()][-1])
            raise DataError(
                f"{name}: cannot tell which event the lists should aim at. Name one of "
                f"{', '.join(list(types)[:20])} with --goal, such as --goal {example}."
            )
        (goal,) = usual.values()
    if goal:
        notes.append(f"goal = '{goal}'")
        alike = [kind for kind, word in types.items() if word == plain(goal) and kind != goal]
        returns = [
            kind
            for kind, word in types.items()
            if cell_values.RETURNS.fullmatch(word) and kind != goal
        ]
        if alike or returns:
            returned = rows["event"].isin(returns)
            rows["value"] = np.where(returned, -np.abs(rows["value"]), rows["value"])
            rows["event"] = (
                rows["event"].astype("str").mask(rows["event"].isin(alike + returns), goal)
            )
    return goal
