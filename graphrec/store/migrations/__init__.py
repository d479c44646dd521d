"""Older stored formats. Nothing outside this package knows what they lack.

Format 2 added a user's `_revision` and a model's `stated`, `ratings` and `place`.
Format 3 added events, titles from logs, a scale's `stated`, and seconds as the one unit of time.

An old graph or backup is read as it is, through `reading`. The first change upgrades a graph.
"""

from graphrec.store.migrations.reading import (
    current_model,
    current_times,
    is_current,
    marks_changed_users,
)
from graphrec.store.migrations.writing import upgrade

__all__ = ["current_model", "current_times", "is_current", "marks_changed_users", "upgrade"]
