"""Files that describe items or users: an id, perhaps a title, and further properties."""

from collections.abc import Sequence

import pandas as pd

from graphrec.core.ids import Label, as_id_column
from graphrec.core.properties import property_name
from graphrec.errors import DataError, UsageError
from graphrec.io.columns import named_roles, plain
from graphrec.io.layout import split_names
from graphrec.io.table import Source, is_blank, read_table

MAX_PROPERTIES = 500
_OURS = {"id", "mean", "count"}


def read_catalogue(
    source: Source,
    label: Label,
    columns: str | Sequence[str] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Text properties indexed by id. Of rows with one id, the last wins.

    `columns` names each column in turn; "-" and unnamed ones are left out.
    """
    names = split_names(columns)
    table = read_table(source, encoding, names)
    if names and len(names) > table.width:
        raise UsageError(f"{len(names)} columns are named, but {table.name} has {table.width}.")
    if table.width > MAX_PROPERTIES:
        raise DataError(f"{table.name} has over {MAX_PROPERTIES} columns. Keep those that matter.")
    if not names:
        usual = ["id", "title"] if label == "Item" else ["id"]
        names = table.header or usual + [f"column_{n + 1}" for n in range(len(usual), table.width)]
    key = _id_column(names, label)
    title = _title_column(names, key) if label == "Item" else None

    properties: dict[str, pd.Series] = {}
    for column, name in enumerate(names[: table.width]):
        name = "title" if column == title else property_name(name)
        if column != key and name:
            cells = table.cells[column]
            text = pd.Series(as_id_column(cells), cells.index).mask(is_blank(cells))
            taken = name in _OURS or name in properties or (name == "title" and column != title)
            properties[f"{name}_{column + 1}" if taken else name] = text
    ids = as_id_column(table.ids(key, f"{label.lower()} id"))
    catalogue = pd.DataFrame(properties, index=table.cells.index).set_axis(ids)
    return catalogue[~catalogue.index.duplicated(keep="last")]


def _id_column(names: list[str], label: Label) -> int:
    plain_names = [plain(name) for name in names]
    if "id" in plain_names:
        return plain_names.index("id")
    named = named_roles(names).get(label.lower(), 0)
    return 0 if plain_names[named] == "title" else named


def _title_column(names: list[str], key: int) -> int | None:
    for word in ("title", "name", "description"):
        for fits in (str.__eq__, str.endswith):
            for column, name in enumerate(names):
                if column != key and fits(plain(name), word):
                    return column
    return None
