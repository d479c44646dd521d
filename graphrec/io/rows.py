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
from graphrec.core.text import TEXT
from graphrec.errors import DataError, UsageError, choices_hint
from graphrec.io import values as cell_values
from graphrec.io.columns import plain, split_names
from graphrec.io.roles import Roles, find_roles
from graphrec.io.table import Layout, Source, Table, read_table

Names = str | Sequence[str] | None
Rows = dict[str, Any]  # Parallel arrays and Series, by role.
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
    """The Ratings of one source, with notes on what was understood."""
    names, scale = split_names(options.get("columns")), options.get("scale")
    expected = [name.partition("=")[2] or name for name in names]
    table = read_table(source, options.get("encoding"), expected, options.get("layout"))
    ignores_values = bool(options.get("implicit")) or options.get("repeats") == "count"
    roles = find_roles(table, names, ignores_values or _needs_values(options))
    if ignores_values and not _needs_values(options):
        roles = {role: at for role, at in roles.items() if role not in ("rating", "count")}
    kind = _settle_kind(table, roles, options)
    notes = [*table.notes, ", ".join(f"{role} = {table.label(at)}" for role, at in roles.items())]
    unused = [table.label(at) for at in range(table.width) if at not in roles.values()]
    notes += [f"not used: {', '.join(unused[:8])}{', ...' * (len(unused) > 8)}"] if unused else []

    rows = _columns(table, roles, options, notes)
    goal = _settle_goal(table.name, rows, options.get("goal"), default_goal, notes)
    cut = options.get("min_rating")
    if options.get("repeats") == "latest" if kind == "counts" else "rating" in roles:
        ratings = _latest_values(rows, kind, goal, cut)
        if merged := len(rows["value"]) - len(ratings):
            notes.append(f"{merged:,} repeats merged (latest)")
    else:
        ratings = _summarised(rows, kind, goal, cut)
    # A night's log may hold only views or returns, so it need not have anything liked.
    if (not ratings.events or cut is not None) and np.isnan(ratings.seen.values).all():
        least = "is above 0" if cut is None else f"reaches --min-rating {cut:g}"
        raise DataError(f"{table.name}: no value {least}, so nothing is liked.")
    unmarked = kind == "ratings" and not _needs_values(options)
    if unmarked and (odd := cell_values.stands_apart(rows["value"])) is not None:
        notes.append(
            f"{odd:g} stands apart from the other ratings: if it means seen but not rated, "
            f"load with --unrated {odd:g}"
        )
    stated_scale = scale and (float(scale[0]), float(scale[1]))
    return replace(ratings, stated_scale=stated_scale, notes=tuple(notes))


def _summarised(rows: Rows, kind: Kind, goal: str | None, cut: float | None) -> Ratings:
    columns = [rows.get(name) for name in ("timestamp", "order", "event")]
    settings: dict[str, Any] = {"goal": goal, "min_rating": cut, "titles": rows.get("title")}
    return Ratings.from_events(
        rows["user"], rows["item"], rows["value"], *columns, kind=kind, **settings
    )


def _latest_values(rows: Rows, kind: Kind, goal: str | None, cut: float | None) -> Ratings:
    """Keep each pair's latest row, as is done for ratings."""
    read_as = "ratings" if kind == "counts" else kind
    ratings = _summarised(rows, read_as, goal, cut)
    if len(ratings) < len(rows["value"]) and "within second" in rows:
        del ratings
        order = np.argsort(rows.pop("within second"), kind="stable")
        for name, cells in rows.items():
            rows[name] = cells.take(order)
        ratings = _summarised(rows, read_as, goal, cut)
    if kind != "counts":
        return ratings
    counts = ratings.seen.values
    liked = np.where(counts > 0 if cut is None else counts >= cut, counts, np.nan)
    return replace(ratings, seen=ratings.seen._replace(values=liked), events=None, kind=kind)


def _needs_values(options: ReadOptions) -> bool:
    stated = (options.get(name) is not None for name in ("scale", "min_rating", "unrated"))
    return any(stated) or options.get("repeats") == "sum"


def _settle_kind(table: Table, roles: Roles, options: ReadOptions) -> Kind:
    """The kind of data. Roles that it has no use for are removed."""
    repeats = options.get("repeats")
    if _needs_values(options) and not roles.keys() & {"rating", "count"}:
        raise DataError(f"{table.name} has no rating column for that option. See --columns.")
    if "count" in roles and options.get("scale"):
        roles["rating"] = roles.pop("count")
    if "count" in roles and repeats == "latest" and "event" in roles:
        raise UsageError("--repeats latest cannot keep types of event. Give --columns event=-.")
    if (repeats == "latest" and "count" in roles) or ("rating" in roles and repeats != "sum"):
        roles.pop("order", None)
        roles.pop("event", None)
    if repeats in ("sum", "count") or "count" in roles:
        return "counts"
    implicit = options.get("implicit") or options.get("min_rating") is not None
    return "ratings" if "rating" in roles and not implicit else "interactions"


def _columns(table: Table, roles: Roles, options: ReadOptions, notes: list[str]) -> Rows:
    """The checked values of each role, less the rows that say nothing. This empties the table."""
    rows: Rows = {}
    skipped: Rows = {}
    waiting = list(roles.values())
    for role, column in roles.items():
        if role in ("rating", "count"):
            rows["value"], skipped[role] = _values(table, column, role, options)
            if "event" in roles:  # A view has no quantity.
                rows["value"] = np.where(skipped.pop(role), 1.0, rows["value"])
        elif role == "timestamp":
            rows[role], within = cell_values.times_in(table, column, options.get("date_format"))
            rows |= {} if within is None else {"within second": within}
        elif role == "title":
            rows[role] = table.text(column, _NULLS[:3])
        elif role == "item":  # Events such as searches have none.
            rows[role] = table.ids(column, role, () if "event" in roles else None)
        else:
            guests = _GUESTS if role == "user" and "order" in roles else ()
            rows[role] = table.ids(column, role, _NULLS + guests)
        waiting.remove(column)
        if column not in waiting:
            table.release(column)
    if "value" not in rows:
        rows["value"] = np.ones(len(table.cells))
    skipped["user"] = (
        rows["user"].isna() & rows["order" if "order" in rows else "user"].isna()
    ).to_numpy()
    skipped["item"] = rows["item"].isna().to_numpy()
    if "rating" in skipped:
        problem = "the user is missing. Mend or remove the row."
        table.refuse(skipped["user"] & ~skipped["rating"], roles["user"], problem)
    kept = np.ones(len(table.cells), bool)
    for role, blank in skipped.items():
        if count := np.count_nonzero(blank & kept):
            kept &= ~blank
            notes.append(f"{count:,} rows with no {role} skipped")
            if not kept.any():
                advice = "See --columns." if role in rows else "Give --implicit to ignore them."
                raise DataError(f"{table.name}: every {role} is blank. {advice}")
    for name in () if kept.all() else rows:
        rows[name] = rows[name][kept]
    return rows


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
    name: str, rows: Rows, goal: str | None, default: str | None, notes: list[str]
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
                rows["event"].astype(TEXT).mask(rows["event"].isin(alike + returns), goal)
            )
    return goal
