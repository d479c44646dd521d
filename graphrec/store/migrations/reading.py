"""What an older graph or backup holds, as today's format would have it."""

import json
from dataclasses import replace
from typing import Any

from graphrec.core.ratings import Ratings
from graphrec.core.times import as_seconds
from graphrec.store.records import FORMAT, Header, ModelRecord


def is_current(header: Header) -> bool:
    """Whether the graph can be changed with no `upgrade`."""
    return header.format == FORMAT


def marks_changed_users(header: Header) -> bool:
    """Whether users have a `_revision`."""
    return header.format >= 2 and not header.attachment


def current_model(header: Header, node: dict[str, Any]) -> ModelRecord:
    """The record in a Model node's properties, with those that it lacks filled in.

    An upgrade leaves Model nodes as they are, so a current graph may hold older ones.
    """
    scale = json.loads(node["scale"])
    scale.setdefault("stated", header.stated_scale is not None and not scale["implicit"])
    added = {
        "stated": node.get("stated") or node["parameters"],
        "place": node.get("place") or node["build"],
        "scale": json.dumps(scale),
    }
    return ModelRecord.from_properties(node | added)


def current_times(header: Header, ratings: Ratings) -> Ratings:
    """With times in seconds. Before format 3, numbers were stored as the file had them."""
    if ratings.times is None or is_current(header):
        return ratings
    return replace(ratings, times=as_seconds(ratings.times))
