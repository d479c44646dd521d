"""Which column of a table is the user, the item, the rating and the time."""

from collections.abc import Sequence

from graphrec.errors import DataError, UsageError, choices_hint
from graphrec.io.columns import named_roles, names_user_and_item, plain, role_of
from graphrec.io.table import Table
from graphrec.io.values import looks_like_times

_ADVICE = "Name the columns in order with --columns, such as --columns user,item,-,rating."


def split_names(names: str | Sequence[str] | None) -> list[str] | None:
    """Column names given as a list or as "a,b,c"."""
    if names is None:
        return None
    return [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]


def find_roles(table: Table, columns: list[str] | None) -> dict[str, int]:
    """The position of user and item, and of rating (or count) and time if there are such."""
    if columns:
        roles = _stated_roles(table, columns)
    elif table.header and names_user_and_item(table.header):
        roles = _roles_in_header(table, table.header)
    else:
        roles = _usual_order(table)
    if "rating" in roles:
        roles.pop("count", None)
    return roles


def _stated_roles(table: Table, columns: list[str]) -> dict[str, int]:
    """`columns` picks columns by their header names or else gives each column's role in turn."""
    header = [plain(name) for name in table.header or []]
    if len(columns) >= 2 and all(plain(name) in header for name in columns):
        picked = [header.index(plain(name)) for name in columns]
        if names_user_and_item(columns):
            roles = {role: picked[at] for role, at in named_roles(columns).items()}
        else:
            roles = {"user": picked[0], "item": picked[1]}
        for column in sorted(set(picked) - set(roles.values()), key=picked.index):
            is_time = role_of(header[column]) == "time" or looks_like_times(table.cells[column])
            roles.setdefault("time" if is_time else "rating", column)
        return roles
    if not names_user_and_item(columns):
        unknown = next((name for name in columns if plain(name) not in header), "")
        hint = choices_hint(unknown, table.header) if table.header else _ADVICE
        raise UsageError(f"--columns must name the user and the item of {table.name}. {hint}")
    if len(columns) > table.width:
        raise UsageError(
            f"--columns names {len(columns)} columns, but {table.name} has {table.width}."
        )
    for name in columns:
        if plain(name) and not role_of(name) and "rating" not in named_roles(columns):
            hint = choices_hint(name, ["user", "item", "rating", "count", "timestamp", "-"])
            raise UsageError(f"--columns has no role '{name}'. {hint}")
    return named_roles(columns)


def _roles_in_header(table: Table, header: list[str]) -> dict[str, int]:
    roles = named_roles(header)
    unnamed = [
        column for column in range(table.width) if header[column] and not role_of(header[column])
    ]
    for column in list(unnamed):
        if looks_like_times(table.cells[column]) and not plain(header[column]).endswith("id"):
            roles.setdefault("time", column)
            unnamed.remove(column)
    if unnamed and not roles.keys() & {"rating", "count"}:
        user, item = header[roles["user"]], header[roles["item"]]
        raise DataError(
            f"{table.name}: cannot tell whether {table.label(unnamed[0])} is a rating. If so, give "
            f"--columns '{user},{item},{header[unnamed[0]]}'; if none is, --columns '{user},{item}'."
        )
    return roles


def _usual_order(table: Table) -> dict[str, int]:
    """User, item, then a rating, a time or both."""
    roles = {"user": 0, "item": 1}
    for column in range(2, table.width):
        named = role_of(table.header[column]) if table.header else None
        roles.setdefault(
            named or ("time" if looks_like_times(table.cells[column]) else "rating"), column
        )
    misplaced = any(roles.get(role) != at for role, at in named_roles(table.header or []).items())
    if len(roles) != table.width or misplaced:
        raise DataError(f"{table.name}: cannot tell what its {table.width} columns are. {_ADVICE}")
    if len(table.cells) >= 15 and table.cells[0].is_unique and table.cells[1].is_unique:
        raise DataError(
            f"{table.name} looks like a list, not like ratings: no user or item is in it twice. "
            "Pass a list of items with --items; if these are ratings, give --columns."
        )
    return roles
