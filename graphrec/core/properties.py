"""The properties of items and users, which are stored as text."""

import re


def property_name(column: str) -> str:
    """Lower case, and only word characters."""
    return re.sub(r"\W+", "_", column.casefold()).strip("_")
