"""The routes. Each calls the `Graph` method of its name, and none takes Cypher."""

from collections.abc import Callable, Sequence
from functools import partial, wraps
from importlib.metadata import version
from typing import Annotated, Any

import numpy as np
import pandas as pd
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from graphrec.errors import GraphrecError, ModelError, StoreError, UnknownIdError, UsageError
from graphrec.graph import Graph
from graphrec.server import messages
from graphrec.server.guards import (
    refuse_other_sites,
    refuse_repeats,
    token_check,
    with_safe_headers,
)

MAX_BODY = 16_384
_STATUSES = {UnknownIdError: 404, ModelError: 404, StoreError: 503}


def create_app(graph: Graph, token: str | None = None, hosts: Sequence[str] = ()) -> FastAPI:
    """An ASGI application. With no token it answers only to loopback's names, and to `hosts`."""
    # The interactive pages for OpenAPI would load their scripts from elsewhere.
    app = FastAPI(title="graphrec", version=version("graphrec"), docs_url=None, redoc_url=None)
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY)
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
        problems = (f"{problem['loc'][-1]!a}: {problem['msg']}." for problem in error.errors())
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
        return _records(graph.recommend(users, basket=basket, **options))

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
    def history(user: messages.Name) -> list[messages.Rated]:
        """What a user has rated, the latest first."""
        return list(_records(graph.history(user)))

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

    @router.post("/rate")
    @threaded
    def rate(rating: messages.Rating) -> messages.Rating:
        """Set a rating. It is on disk when this answers."""
        graph.rate(**dict(rating))
        return rating

    @router.delete("/rate")
    @threaded
    def unrate(pair: Annotated[messages.Pair, Query()]) -> messages.Pair:
        """Remove a rating."""
        graph.unrate(**dict(pair))
        return pair

    return router
