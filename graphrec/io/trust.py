"""Trust that users state: a table of truster, trustee and perhaps a weight."""

import numpy as np

from graphrec.core.ratings import Ratings
from graphrec.core.text import TEXT
from graphrec.errors import DataError
from graphrec.io.columns import plain
from graphrec.io.table import Source, Table, read_table
from graphrec.io.values import looks_like_times, numbers_in

_TRUSTERS = ["truster", "trustor", "source", "from", "follower", "user"]
_TRUSTEES = ["trustee", "target", "to", "followee", "friend", "trusted"]
_WEIGHTS = ["weight", "trust", "value", "strength", "rating"]


def read_trust(source: Source, encoding: str | None = None) -> Ratings:
    """The statements as ratings of users by users, with every person on both axes."""
    table = read_table(source, encoding, [*_TRUSTERS, *_TRUSTEES, *_WEIGHTS, "userid", "friendid"])
    truster, trustee = _column(table, _TRUSTERS), _column(table, _TRUSTEES)
    weight = _column(table, _WEIGHTS)
    if truster is None or trustee is None:
        truster, trustee = 0, 1
    others = [
        n
        for n in range(table.width)
        if n not in (truster, trustee) and not looks_like_times(table.sample[n])
    ]
    if table.width < 2 or (weight is None and len(others) > 1):
        raise DataError(
            f"{table.name} needs the columns truster, trustee and perhaps weight. Name them in a header."
        )
    if weight is None and others:
        weight = others[0]
    weights = np.ones(len(table.cells)) if weight is None else numbers_in(table, weight, "weight")
    trusters = table.ids(truster, "truster").astype(TEXT)
    trustees = table.ids(trustee, "trustee").astype(TEXT)
    stated = (trusters != trustees).to_numpy()
    if not stated.any():
        raise DataError(f"{table.name}: everyone in it trusts only themselves. Check its columns.")
    trust = Ratings.from_rows(
        trusters[stated], trustees[stated], np.nan_to_num(weights[stated], nan=1.0)
    )
    return trust.among_themselves()


def _column(table: Table, names: list[str]) -> int | None:
    header = [plain(name).removesuffix("id") for name in table.header or []]
    return next((header.index(name) for name in names if name in header), None)
