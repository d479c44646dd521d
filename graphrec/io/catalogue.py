"""Files that describe items or users: an id, perhaps a title, and further properties."""

from collections.abc import Sequence

import pandas as pd

from graphrec.core.ids import Label
from graphrec.core.properties import as_numbers, property_name, split_list
from graphrec.core.text import TEXT
from graphrec.errors import DataError, UsageError
from graphrec.io.columns import is_id, named_roles, plain, role_of, split_names
from graphrec.io.table import Source, Table, read_table

_OURS = {"id", "mean", "count"}


def read_catalogue(
    source: Source,
    label: Label,
    columns: str | Sequence[str] | None = None,
    encoding: str | None = None,
    rated: pd.Index | None = None,
) -> pd.DataFrame:
    """Text properties indexed by id, with `attrs["notes"]` on how they were read.

    `columns` names each column in turn; "-" and unnamed ones are left out. Without it, the key is
    the column that holds the `rated` ids. Several rows of one id give lists of their values.
    """
    names, noun = split_names(columns), label.lower()
    table = read_table(source, encoding, names)
    if len(names) > table.width:
        raise UsageError(f"{len(names)} columns are named, but {table.name} has {table.width}.")
    key = _key_column(table, names or table.header or ["id"], noun, None if names else rated)
    if not (names or table.header):
        names = [f"column_{at + 1}" for at in range(table.width)]
        if label == "Item" and table.width > 1:
            names[key == 0] = "title"
    names = names or table.header or []
    ids = pd.Index(table.ids(key, f"{noun} id").astype(TEXT).array)
    title = _title_column(names, key) if label == "Item" else None

    properties: dict[str, pd.Series] = {}
    for column, name in enumerate(names):
        # In a file such as tags.csv, who gave the tag is no property of the item.
        personal = label == "Item" and ids.has_duplicates and role_of(name) == "user"
        name = "title" if column == title else property_name(name)
        if column != key and name and not personal:
            text = table.text(column).astype(TEXT).str.replace("\r\n", "\n").set_axis(ids)
            taken = name in _OURS or name in properties or (name == "title" and column != title)
            properties[f"{name}_{column + 1}" if taken else name] = _merged(text, column == title)
    catalogue = pd.DataFrame(properties, ids.unique())
    notes = (
        [] if plain(names[key]) in ("id", "column1") else [f"{noun}s keyed by {table.label(key)}"]
    )
    if ids.has_duplicates:
        notes.append(
            f"{len(ids):,} rows describe {len(catalogue):,} {noun}s, whose values are kept as lists"
        )
    catalogue.attrs["notes"] = notes
    return catalogue


def _merged(text: pd.Series, last_only: bool) -> pd.Series:
    """One value per id: the distinct entries of its rows joined by `|`, or else the last."""
    if text.index.is_unique:
        return text
    found: dict[str, dict[str, None]] = {}
    for id_, value in text.dropna().items():
        found.setdefault(str(id_), {})[value] = None
    joined = {
        id_: [*values][-1]
        if last_only or len(values) == 1
        else "|".join({entry: None for value in values for entry in split_list(value)})
        for id_, values in found.items()
    }
    return pd.Series(joined, dtype=TEXT)


def _key_column(table: Table, names: list[str], noun: str, rated: pd.Index | None) -> int:
    bare = [plain(name) for name in names]
    named = bare.index("id") if "id" in bare else named_roles(names).get(noun)
    if rated is None or rated.empty:
        return named or 0
    # Prices and years may match rated ids by chance, so numbers must be named as ids, or lead.
    held = {
        at: int((rated.get_indexer(table.text(at).cat.categories) >= 0).sum())
        for at, name in enumerate(table.header or [""] * table.width)
        if at in (named, 0)
        or is_id(name)
        or role_of(name) == noun
        or as_numbers(table.sample[at])[1].any()
    }
    best = max(held, key=lambda at: (held[at], at == named))
    if named is None and not held[best]:
        raise DataError(
            f"No column of {table.name} holds a known {noun} such as '{rated[0]}'. If its {noun}s "
            f"are all new, call their column id, in the header or with --{noun}-columns."
        )
    # A file of new items may mention old ones, as in `replaces`, so a named key is hard to beat.
    clear = held[best] > 2 * held.get(named or 0, 0) and 2 * held[best] >= min(
        len(rated), len(table.cells)
    )
    return best if named is None or clear else named


def _title_column(names: list[str], key: int) -> int | None:
    for word in ("title", "name", "description"):
        for fits in (str.__eq__, str.endswith):
            for column, name in enumerate(names):
                if column != key and fits(plain(name), word):
                    return column
    return None
