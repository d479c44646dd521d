"""Which column of a table is the user, the item, the rating and so on.

A guess needs the support of the column's name or of its values. A refusal suggests an option
that is written for the table at hand.
"""

import shlex

import pandas as pd

from graphrec.core.properties import as_numbers
from graphrec.errors import DataError, UsageError, choices_hint
from graphrec.io.columns import ROLES, is_detail, is_id, is_price, named_roles, plain, role_of
from graphrec.io.delimited import LISTS_HINT, WIDE_HINT
from graphrec.io.table import Table
from graphrec.io.values import looks_like_events, looks_like_scale, looks_like_times

Roles = dict[str, int]
_NOT_RATINGS = "Pass a list of items with --items."


def find_roles(table: Table, columns: list[str], values_settled: bool = False) -> Roles:
    """Each role's position. `values_settled` means that other options say what the values are."""
    if any("=" in name for name in columns):
        roles = _guessed(table, _assigned(table, columns), values_settled)
    elif len(columns) > 1 and {*map(plain, columns)} <= {*map(plain, table.header or [])} - {""}:
        roles = _picked(table, columns)
    else:
        roles = _in_turn(table, columns) if columns else _guessed(table, {}, values_settled)
    if "rating" in roles:
        roles.pop("count", None)
    if "user" not in roles:
        roles["user"] = roles.pop("order")
    return {role: roles[role] for role in ROLES if role in roles}


def _is_complete(roles: Roles) -> bool:
    return "item" in roles and ("user" in roles or "order" in roles)


def _option(table: Table, roles: Roles) -> str:
    """The --columns that gives these roles. The position -1 means that no column has the role."""
    if table.header is None:
        by_column = {column: role for role, column in roles.items()}
        return "--columns " + ",".join(by_column.get(at, "-") for at in range(table.width))
    names = [
        name if name and "," not in name and table.header.count(name) == 1 else str(at + 1)
        for at, name in enumerate(table.header)
    ] + ["-"]
    return "--columns " + shlex.quote(",".join(f"{role}={names[at]}" for role, at in roles.items()))


def _assigned(table: Table, columns: list[str]) -> Roles:
    """`user=CustomerID,item=2,order=-`: a name from the header, a number from 1, or none."""
    roles, header = {}, table.header or []
    places = {str(at + 1): at for at in range(table.width)} | {"-": -1}
    places |= {plain(name): at for at, name in enumerate(header)}
    for entry in columns:
        word, _, name = (part.strip() for part in entry.partition("="))
        if not name or (role := role_of(word)) is None or role in roles:
            raise UsageError(
                f"In --columns, write '{entry}' as ROLE=COLUMN, each role once. {choices_hint(word, ROLES)}"
            )
        at = header.index(name) if name in header else places.get(plain(name) or name)
        if at is None:
            hint = choices_hint(name, header or map(str, range(1, table.width + 1)))
            raise UsageError(f"--columns names '{name}', which is not in {table.name}. {hint}")
        roles[role] = at
    return roles


def _picked(table: Table, columns: list[str]) -> Roles:
    """Names from the header. Unless they say otherwise, the user and the item come first."""
    header = [plain(name) for name in table.header or []]
    picked = [header.index(plain(name)) for name in columns]
    roles = {role: picked[at] for role, at in named_roles(columns).items()}
    if not _is_complete(roles):
        roles = {"user": picked[0], "item": picked[1]}
    for name, at in zip(columns, picked, strict=True):
        if at not in roles.values():
            role = role_of(name) or _role_by_values(table, at) or "rating"
            if role in roles or (role == "rating" and is_price(name)):
                raise UsageError(
                    f"--columns leaves no role for '{name}'. Give {_option(table, roles)}, "
                    f"adding ,ROLE={name} if it has one."
                )
            roles[role] = at
    return roles


def _in_turn(table: Table, columns: list[str]) -> Roles:
    """Each column's role, in order."""
    roles, named = named_roles(columns), named_roles(table.header or [])
    if not _is_complete(roles):
        unknown = next((name for name in columns if name not in (table.header or [])), "")
        hint = (
            choices_hint(unknown, table.header)
            if table.header
            else "An example: user,item,-,rating."
        )
        raise UsageError(f"--columns must name the user and the item of {table.name}. {hint}")
    if len(columns) > table.width:
        raise UsageError(
            f"--columns names {len(columns)} columns, but {table.name} has {table.width}."
        )
    for name in columns:
        if plain(name) and not role_of(name) and "rating" not in roles:
            raise UsageError(f"--columns has no role '{name}'. {choices_hint(name, [*ROLES, '-'])}")
    if roles["item"] == named.get("user") or roles.get("user", -1) == named.get("item"):
        raise UsageError(
            f"--columns contradicts the header of {table.name}. To insist, give {_option(table, roles)}."
        )
    return roles


def _role_by_values(table: Table, column: int, may_be_id: bool = False) -> str | None:
    # Ids may be numbers as large as times.
    if looks_like_times(table.sample[column], numbers_too=not may_be_id):
        return "timestamp"
    return "event" if looks_like_events(table.sample[column]) else None


def _guessed(table: Table, stated: Roles, values_settled: bool) -> Roles:
    """The `stated` roles, then those that names show, then values, and last the usual order."""
    header = table.header or [f"column {at + 1}" for at in range(table.width)]
    header = ["" if at in stated.values() else name for at, name in enumerate(header)]
    roles = {role: at for role, at in named_roles(header).items() if role not in stated} | stated
    if not stated and "item" not in roles:
        _refuse_wide(table)
    free = [
        at
        for at, name in enumerate(header)
        if name and not role_of(name) and not is_detail(name) and len(table.sample[at])
    ]
    for at in list(free) if table.width > 2 else ():
        leads = at in free[:2] or "timestamp" in roles
        may_be_id = not _is_complete(roles) and (leads if table.header is None else at < 2)
        if not is_id(header[at]) and (role := _role_by_values(table, at, may_be_id)):
            roles.setdefault(role, at)
            free.remove(at)
    if by_position := not _is_complete(roles):
        _place_user_and_item(table, roles, free)
    free = [at for at in free if at not in roles.values() and not is_id(header[at])]
    if not roles.keys() & {"rating", "count"}:
        _place_value(table, roles, free, by_position, values_settled or bool(stated))
    if not stated:
        _check_shape(table, roles, free, by_position)
    if "title" in roles and "title" not in stated and not _titles_items(table, roles):
        del roles["title"]
    if not _is_complete(roles := {role: at for role, at in roles.items() if at >= 0}):
        raise UsageError("--columns must leave an item, and a user or an order.")
    return roles


def _refuse_wide(table: Table) -> None:
    unnamed = sum(not role_of(name) for name in (table.header or [""] * table.width)[1:])
    if unnamed < 2 or (table.delimiter and table.header is None):
        return
    first, grid = table.sample[0], [as_numbers(cells) for cells in table.sample[1:]]
    if any(bad.any() for _, bad in grid):
        return
    gaps = len(first) != len(table.sample[1]) or any(len(row) < len(first) / 2 for row, _ in grid)
    one_row_each = first.is_unique and (table.width > 3 or looks_like_scale(grid[0][0]))
    if gaps or (table.header and one_row_each):
        option = _example(table, {"user": 0, "item": 1})
        raise DataError(
            f"{table.name} has no item column. {WIDE_HINT} If {table.label(1)} holds items, give {option}."
        )


def _example(table: Table, roles: Roles) -> str:
    """The --columns for these roles and, if another column could be it, for a rating."""
    for at, cells in enumerate(table.sample):
        numbers, bad = as_numbers(cells)
        fits = not bad.any() and numbers.any() and looks_like_scale(numbers)
        if fits and at not in roles.values() and not roles.keys() & {"rating", "count", "event"}:
            roles = roles | {"rating": at}
    return _option(table, roles)


def _place_user_and_item(table: Table, roles: Roles, free: list[int]) -> None:
    """A column with no usual name may be the user if it leads, and the item if it comes next."""
    title, event = roles.get("title"), roles.get("event")
    aside = {roles.get("timestamp"), event if table.width > 2 else None}
    aside |= {at for at in free if table.width > 2 and _has_fractions(table.sample[at])}
    order = [at for at in range(table.width) if at not in aside and table.label(at) != "''"]
    user = roles.get("user", roles.get("order"))
    if is_guess := user is None:
        is_name = "item" in roles and title is not None and table.label(title).lower() == "'name'"
        user = next((at for at in order[:1] if at in free or (is_name and at == title)), None)
    following = (at for at in order if user is not None and at > user)
    item = next(following, -1)
    if item not in (*free, title, event):
        item = -1 if is_guess or title is None else title
    item = roles.get("item", item)
    if user is None or item < 0:
        lacking = "user" if is_guess else "item"
        others = (
            free if is_guess else [at for at in order if at == event or at not in roles.values()]
        )
        option = f"--columns {lacking}=NAME"
        if table.header is None:
            option = "--columns user,item"
        elif others and (not is_guess or "item" in roles):
            option = _example(
                table,
                {role: at for role, at in roles.items() if at != others[0]} | {lacking: others[0]},
            )
        advice = f" If it is one person's list, add one. {_NOT_RATINGS}" if is_guess else ""
        raise DataError(
            f"{table.name} has no {lacking} column by a usual name. Name one, as in {option}.{advice}"
        )
    for role in ("title", "event"):
        if roles.get(role) in (user, item):
            del roles[role]
    roles |= {"item": item} | ({"user": user} if is_guess else {})


def _has_fractions(sample: pd.Series) -> bool:
    numbers, bad = as_numbers(sample)
    return bool(not bad.any() and (numbers % 1 > 0).any())


def _place_value(
    table: Table, roles: Roles, free: list[int], by_position: bool, settled: bool
) -> None:
    """Find a rating among the columns with no usual name, or ask."""
    for at in free:
        is_value = table.label(at) == "'value'" or (
            by_position and len(free) == 1 and "event" not in roles
        )
        numbers, bad = as_numbers(table.cells[at] if is_value else table.sample[at])
        rating, count, neither = (
            _option(table, roles | {role: column})
            for role, column in (("rating", at), ("count", at), ("rating", -1))
        )
        if is_value:
            if not settled and not bad.any() and not looks_like_scale(numbers):
                raise DataError(
                    f"{table.name}: {table.label(at)} runs from {numbers.min():g} to {numbers.max():g}, "
                    f"which is no usual rating scale. If it holds counts, give {count}; "
                    f"if ratings, {rating}; to ignore it, {neither}."
                )
            roles["rating"] = at
            return
        is_log = roles.keys() & {"order", "event"}
        if not (settled or by_position or is_log) and (bad.mean() < 0.5 or _is_verdict(table, at)):
            raise DataError(
                f"{table.name}: cannot tell whether {table.label(at)} is a rating. If so, give "
                f"{rating}; if it is a count, {count}; to ignore it, {neither}."
            )


def _is_verdict(table: Table, column: int) -> bool:
    verdicts = "(yes|no|y|n|(dis)?liked?|up|down|good|bad|positive|negative|.*stars?)"
    return bool(table.sample[column].str.lower().str.fullmatch(verdicts).all())


def _check_shape(table: Table, roles: Roles, free: list[int], by_position: bool) -> None:
    """Refuse a guess that the values speak against."""
    users = table.sample[roles.get("user", roles.get("order", 0))]
    items, option = table.sample[roles["item"]], _option(table, roles)
    if users.is_unique and items.str.fullmatch(r"(\[.*\]|.*\|.*|\d+( \d+)+)").mean() >= 0.5:
        raise DataError(f"{table.name} has lists for items. {LISTS_HINT} Otherwise give {option}.")
    if not by_position:
        return
    unplaced = [at for at in free if at not in roles.values()]
    if unplaced or (table.header is None and roles["item"] != 1):
        raise DataError(
            f"{table.name}: cannot tell what its {table.width} columns are. Give their roles, such "
            f"as {_example(table, roles)}." + f" {LISTS_HINT} {_NOT_RATINGS}" * users.is_unique
        )
    if len(users) >= 15 and users.is_unique and items.is_unique:
        raise DataError(
            f"{table.name} looks like a list with no user column: no user or item is in it twice. "
            f"{_NOT_RATINGS} If these are ratings, give {option}."
        )
    digits = [cells.str.contains(r"\d") for cells in table.sample if len(cells)]
    unlike = not any(has.iloc[0] for has in digits) and any(has.iloc[1:].all() for has in digits)
    if table.header is None and unlike and len(users) > 2 and (users == users.iloc[0]).sum() == 1:
        names = shlex.quote(",".join(cells.iloc[0] for cells in table.sample if len(cells)))
        raise DataError(
            f"{table.name}: cannot tell whether its first row is a header. If so, give "
            f"--columns {names}; if it is data, {option}."
        )


def _titles_items(table: Table, roles: Roles) -> bool:
    """Whether rows of one item mostly agree on it. A review's title or a user's name does not."""
    titles = table.sample[roles["title"]]
    items = table.sample[roles["item"]].reindex(titles.index)
    repeats = items.duplicated()
    return bool(2 * (items + "\0" + titles).duplicated().sum() >= repeats.sum())
