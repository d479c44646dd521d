"""The routes that write."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Body, Query

from graphrec.graph import Graph
from graphrec.server import messages
from graphrec.server.questions import records
from graphrec.server.refresher import Refresher
from graphrec.server.threads import in_threads


def change_routes(graph: Graph, refresher: Refresher) -> APIRouter:
    router = APIRouter()
    # Writes may wait for a load, so they must not take the threads that answer questions.
    threaded = in_threads(8)
    slowly = in_threads(1)  # These take turns as loads do, and must not hold up ratings.

    @router.post("/rate", response_model=messages.Rating, response_model_exclude_unset=True)
    @threaded
    def rate(rating: messages.Rating) -> Any:
        """Set a rating, or record an event. It is on disk when this answers."""
        graph.rate(**dict(rating))
        return {"rating": None} | rating.model_dump(exclude_unset=True)

    @router.post("/events")
    @threaded
    def add_events(
        events: Annotated[list[messages.Rating], Body(max_length=messages.MAX_BATCH)],
    ) -> messages.Accepted:
        """Store a list of what `/rate` takes: all of it or, if any is refused, none."""
        graph.add_events(map(dict, events))
        return {"events": len(events)}

    @router.delete("/rate")
    @threaded
    def unrate(pair: Annotated[messages.Pair, Query()]) -> messages.Pair:
        """Remove a rating."""
        graph.unrate(**dict(pair))
        return pair

    @router.post("/items")
    @slowly
    def set_items(
        items: Annotated[list[messages.Item], Body(max_length=messages.MAX_BATCH)],
    ) -> messages.ItemsSet:
        """Add items or set their properties. A null clears one, and those left out stay."""
        for rows in _by_properties(items):
            graph.load(items=rows, item_columns=list(rows.columns))
        return {"items": len({item.id for item in items})}

    @router.put("/slots/{name}")
    @slowly
    def set_slot(name: messages.Name, rules: messages.Rules) -> list[messages.Slot]:
        """Make or change a slot, and list them all. What is left out stays as it is."""
        graph.set_slot(name, **rules.model_dump(exclude_unset=True))
        return list(records(graph.slots()))

    @router.delete("/slots/{name}")
    @slowly
    def drop_slot(name: messages.Name) -> list[messages.Slot]:
        """Delete a slot, and list the others. Its model stays."""
        graph.drop_slot(name)
        return list(records(graph.slots()))

    @router.post("/forget")
    @slowly
    def forget(asked: messages.Forgetting) -> messages.Forgetting:
        """Delete users and items. One refresh of the models soon follows all such requests."""
        graph.forget(asked.users, item=asked.items, rebuild=False)
        refresher.request()
        return asked

    return router


def _by_properties(items: list[messages.Item]) -> Iterator[pd.DataFrame]:
    """A frame for each set of properties, as a load clears the cells that are blank."""
    merged: dict[str, dict[str, Any]] = defaultdict(dict)
    for item in items:
        merged[item.id] |= dict(item)
    groups = defaultdict(list)
    for row in merged.values():
        groups[frozenset(row)].append(row)
    return (pd.DataFrame(rows, dtype=object) for rows in groups.values())
