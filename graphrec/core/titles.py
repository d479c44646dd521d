"""Titles found in a log, where the rows of one item may disagree.

Each title has a rank, and the highest wins, so the order in which files are loaded does not matter.
"""

import numpy as np
import pandas as pd

from graphrec.core.events import Events, Mask, run_starts, sort_key
from graphrec.core.ids import number_ids
from graphrec.core.text import TEXT

TITLE_RANK = "_title_rank"  # An item's property. It is null if the title is from a catalogue.

_LATEST = 1 << 40  # Later than any time in seconds.


def titles_in_log(titles: pd.Series, rows: Events, guests: Mask, items: pd.Index) -> pd.DataFrame:
    """Each titled item's `title` and TITLE_RANK, by id.

    The latest row wins, but a known customer's purchase beats any other row: shops write notes
    such as "damaged" in the description of returns and stock corrections.
    """
    given = titles.notna().to_numpy()
    (codes, texts), rows = number_ids(titles[given]), rows.only(given)
    standing = (rows.values > 0).astype(np.int64) + 2 * ~guests[rows.users]
    ranks = standing * _LATEST + rows.times.clip(0, _LATEST - 1)
    order = np.argsort(sort_key(rows.items, ranks, codes))[::-1]
    best = order[run_starts(rows.items[order])][::-1]
    found = {"title": texts.take(codes[best]), TITLE_RANK: ranks[best]}
    return pd.DataFrame(found, items.take(rows.items[best]))


def better_titles(stored: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """The rows of `found` that replace the stored titles. Both have `title` and TITLE_RANK."""
    stored = stored.reindex(found.index)
    old_rank = stored[TITLE_RANK].astype("float64")
    tied = (found[TITLE_RANK] == old_rank) & (found["title"] > stored["title"].astype(TEXT))
    return found[stored["title"].isna() | (found[TITLE_RANK] > old_rank) | tied]
