"""The routes. Each calls one `Graph` method, and none takes Cypher."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, wraps
from importlib.metadata import version
from typing import Annotated, Any

import numpy as np
import pandas as pd
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Body, Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.trustedhost import TrustedHostMiddleware

from graphrec.errors import GraphrecError, ModelError, StoreError, UnknownIdError, UsageError
from graphrec.graph import Graph
from graphrec.server import messages
from graphrec.server.guards import (
    refuse_other_sites,
    refuse_repeats,
    token_check,
    with_body_limits,
    with_safe_headers,
)

_MOST_PROBLEMS = 5
_STATUSES = {UnknownIdError: 404, ModelError: 404, StoreError: 503}


def create_app(graph: Graph, token: str | None = None, hosts: Sequence[str] = ()) -> FastAPI:
    """An ASGI application. With no token it answers only to loopback's names, and to `hosts`."""
    # The interactive pages for OpenAPI would load their scripts from elsewhere.
    app = FastAPI(title="graphrec", version=version("graphrec"), docs_url=None, redoc_url=None)
    app.add_middleware(with_body_limits)
    if not token:  # Or another site could point its own name at this machine.
        names = ["localhost", "127.0.0.1", "[::1]", *hosts]
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=names)
    app.add_middleware(with_safe_headers)

    @app.exception_handler(GraphrecError)
    async def refused(_request: Request, error: GraphrecError) -> JSONResponse:
        statuses = (status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return JSONResponse({"detail": str(error)}, next(statuses, 422))

    @app.exception_handler(RequestValidationError)
    async def malformed(_request: Request, error: RequestValidationError) -> JSONResponse:
        problems = map(_in_words, error.errors()[:_MOST_PROBLEMS])
        return JSONResponse({"detail": " ".join(problems)}, 422)

    @app.get("/health")
    @_in_threads(2)
    def health() -> messages.Health:
        """Whether the database answers. It needs no token."""
        try:
            graph.models()
        except StoreError:
            raise StoreError("The database does not answer.") from None
        return {"status": "ok"}

    guards = [Depends(token_check(token))] if token else []
    guards.append(Depends(refuse_repeats))
    app.include_router(_questions(graph), dependencies=guards)
    app.include_router(_changes(graph), dependencies=[*guards, Depends(refuse_other_sites)])
    app.mount("/", StaticFiles(packages=[("graphrec", "page")], html=True))
    return app


def _in_words(problem: Mapping[str, Any]) -> str:
    """A location is "query" or "body", then any place in a list of events, then the field."""
    source, *within = problem["loc"]
    name = next((part for part in within if isinstance(part, str)), source)
    in_list = len(within) > 1 and isinstance(within[0], int)
    return f"{f'Event {within[0] + 1:,}, ' if in_list else ''}{name!a}: {problem['msg']}."


def _in_threads(count: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator for routes that share `count` threads. Shutdown does not wait for a stalled one."""
    limiter = CapacityLimiter(count)

    def decorate(route: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(route)
        async def run(**arguments: Any) -> Any:
            call = partial(route, **arguments)
            return await to_thread.run_sync(call, abandon_on_cancel=True, limiter=limiter)

        return run

    return decorate


def _records(frame: pd.DataFrame) -> Any:
    names = list(frame.columns)
    rows = np.where(frame.isna(), np.array(None), frame.to_numpy(object)).tolist()
    return [dict(zip(names, row, strict=True)) for row in rows]


def _questions(graph: Graph) -> APIRouter:
    router, threaded = APIRouter(), _in_threads(32)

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

    @router.get("/basket")
    @threaded
    def basket(asked: Annotated[messages.BasketList, Query()]) -> list[messages.Listed]:
        """The best items to go with some others."""
        return list(listed(dict(asked)))

    @router.get("/predict")
    @threaded
    def predict(asked: Annotated[messages.PairQuestion, Query()]) -> list[messages.Prediction]:
        """A predicted rating."""
        return list(_records(graph.predict(**dict(asked))))

    @router.get("/similar")
    @threaded
    def similar(asked: Annotated[messages.Neighbours, Query()]) -> list[messages.Neighbour]:
        """The strongest neighbours of an item, or of a user."""
        return list(_records(graph.similar(**dict(asked))))

    @router.get("/explain", response_model=list[messages.Term])
    @threaded
    def explain(asked: Annotated[messages.Why, Query()]) -> Any:
        """The edges or paths whose contributions add up to a score or a prediction."""
        return graph.routes(**dict(asked))

    @router.get("/history")
    @threaded
    def history(user: messages.Name, events: bool = False) -> list[messages.Rated]:
        """What a user has rated or, with `events`, each of their events. The latest come first."""
        return list(_records(graph.history(user, events=events)))

    @router.get("/search")
    @threaded
    def search(
        text: Annotated[str, Query(max_length=200)] = "", n: messages.Length = 10
    ) -> list[messages.Found]:
        """Users and items by the start of the words in their ids and titles."""
        return list(_records(graph.search(text, n)))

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
        return list(_records(graph.property_values(asked.property, asked.like, asked.n)))

    @router.get("/models")
    @threaded
    def models() -> list[messages.StoredModel]:
        """The stored models, newest first, with the number of changes that each lacks."""
        return list(_records(graph.models()))

    return router


def _changes(graph: Graph) -> APIRouter:
    router = APIRouter()
    # Writes may wait for a load, so they must not take the threads that answer questions.
    threaded = _in_threads(8)

    @router.post("/rate", response_model=messages.Rating, response_model_exclude_unset=True)
    @threaded
    def rate(rating: messages.Rating) -> Any:
        """Set a rating, or record an event. It is on disk when this answers."""
        graph.rate(**dict(rating))
        return {"rating": None} | rating.model_dump(exclude_unset=True)

    @router.post("/events")
    @threaded
    def add_events(
        events: Annotated[list[messages.Rating], Body(max_length=messages.MAX_EVENTS)],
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

    return router
