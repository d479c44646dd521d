"""The routes that read. Each calls one `Graph` method, and none takes Cypher."""

import json
from typing import Annotated, Any

import numpy as np
import pandas as pd
from fastapi import APIRouter, Query, Response

from graphrec.errors import UsageError
from graphrec.graph import Graph
from graphrec.server import messages
from graphrec.server.threads import in_threads


def records(frame: pd.DataFrame) -> Any:
    names = list(frame.columns)
    rows = np.where(frame.isna(), np.array(None), frame.to_numpy(object)).tolist()
    return [dict(zip(names, row, strict=True)) for row in rows]


def question_routes(graph: Graph) -> APIRouter:
    router, threaded = APIRouter(), in_threads(32)

    def listed(options: dict[str, Any]) -> Any:
        if options["explain"] and options["n"] > messages.MAX_EXPLAINED:
            raise UsageError(f"With explain, n is at most {messages.MAX_EXPLAINED}.")
        users, basket = options.pop("user", None), options.pop("item", None)
        return graph.recommend_rows(users, basket=basket, **options)

    @router.get("/recommend")
    @threaded
    def recommend(asked: Annotated[messages.UserList, Query()]) -> list[messages.Listed]:
        """The best items for a user."""
        return list(listed(dict(asked)))

    @router.get("/far")
    @threaded
    def far(asked: Annotated[messages.UserList, Query()]) -> list[messages.Listed]:
        """A user's best items among those that only a path of two or more users reaches."""
        if (near := graph.near_items(asked.user, model=asked.model)) is None:
            return []
        rows = listed(dict(asked) | {"deny": asked.deny + near})
        return [row for row in rows if row["source"] == "model"]

    @router.get("/basket")
    @threaded
    def basket(
        asked: Annotated[messages.BasketList, Query()], response: Response
    ) -> list[messages.Listed]:
        """The best items to go with some others. The header X-Unknown-Items names any passed over."""
        rows = listed(dict(asked))
        if rows.unknown_items:
            response.headers["X-Unknown-Items"] = json.dumps(rows.unknown_items)
        return list(rows)

    @router.get("/predict")
    @threaded
    def predict(asked: Annotated[messages.PairQuestion, Query()]) -> list[messages.Prediction]:
        """A predicted rating."""
        return list(records(graph.predict(**dict(asked))))

    @router.get("/similar")
    @threaded
    def similar(asked: Annotated[messages.Neighbours, Query()]) -> list[messages.Neighbour]:
        """The strongest neighbours of an item, or of a user."""
        return list(records(graph.similar(**dict(asked))))

    @router.get("/explain", response_model=list[messages.Term])
    @threaded
    def explain(asked: Annotated[messages.Why, Query()]) -> Any:
        """The edges or paths whose contributions add up to a score or a prediction."""
        return graph.routes(**dict(asked))

    @router.get("/history")
    @threaded
    def history(user: messages.Name, events: bool = False) -> list[messages.Rated]:
        """What a user has rated or, with `events`, each of their events. The latest come first."""
        return list(records(graph.history(user, events=events)))

    @router.get("/search")
    @in_threads(2)  # Searches take turns, and wait while their index is built.
    def search(
        text: Annotated[str, Query(max_length=200)] = "", n: messages.Length = 10
    ) -> list[messages.Found]:
        """Users and items by the start of the words in their ids and titles."""
        return list(records(graph.search(text, n)))

    @router.get("/scale")
    @threaded
    def scale() -> messages.Scale:
        """The lowest and the highest rating. Interactions have neither."""
        low, high = graph.scale() or (None, None)
        return {"low": low, "high": high}

    @router.get("/overview", response_model=messages.Overview)
    @threaded
    def overview() -> Any:
        """The default model for lists, the kind of data, its scale and the items' properties."""
        return graph.overview()

    @router.get("/values")
    @threaded
    def values(asked: Annotated[messages.PropertyQuestion, Query()]) -> list[messages.Value]:
        """The commonest values of an item property, after any that is `like` a mistyped one."""
        return list(records(graph.property_values(asked.property, asked.like, asked.n)))

    @router.get("/slots")
    @threaded
    def slots() -> list[messages.Slot]:
        """Each slot's models and rules."""
        return list(records(graph.slots()))

    @router.get("/info")
    @threaded
    def info() -> list[messages.Count]:
        """How many users, items, ratings and edges the graph holds."""
        return list(records(graph.info()))

    @router.get("/models")
    @threaded
    def models() -> list[messages.StoredModel]:
        """The stored models, newest first, with the number of changes that each lacks."""
        return list(records(graph.models()))

    return router
