"""The routes. Each calls the `Graph` method of its name, and none takes Cypher."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated, Any

import numpy as np
import pandas as pd
from fastapi import APIRouter, Depends, FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from graphrec.errors import GraphrecError, ModelError, StoreError, UnknownIdError, UsageError
from graphrec.graph import Graph
from graphrec.server import messages
from graphrec.server.guards import refuse_other_sites, token_check, with_safe_headers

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
        return JSONResponse({"detail": str(error)}, _STATUSES.get(type(error), 422))

    @app.exception_handler(RequestValidationError)
    async def malformed(_request: Request, error: RequestValidationError) -> JSONResponse:
        problems = (f"{problem['loc'][-1]!a}: {problem['msg']}." for problem in error.errors())
        return JSONResponse({"detail": " ".join(problems)}, 422)

    @app.get("/health")
    def health() -> messages.Health:
        """Whether the database answers. It needs no token."""
        try:
            graph.models()
        except StoreError:
            raise StoreError("The database does not answer.") from None
        return {"status": "ok"}

    guards = [Depends(token_check(token))] if token else []
    app.include_router(_questions(graph), dependencies=guards)
    app.include_router(_changes(graph), dependencies=[*guards, Depends(refuse_other_sites)])
    app.mount("/", StaticFiles(packages=[("graphrec", "page")], html=True))
    return app


def _records(frame: pd.DataFrame) -> Any:
    names = list(frame.columns)
    rows = np.where(frame.isna(), np.array(None), frame.to_numpy(object)).tolist()
    return [dict(zip(names, row, strict=True)) for row in rows]


def _questions(graph: Graph) -> APIRouter:
    router = APIRouter()

    def listed(options: dict[str, Any]) -> Any:
        if options["explain"] and options["n"] > messages.MAX_EXPLAINED:
            raise UsageError(f"With explain, n is at most {messages.MAX_EXPLAINED}.")
        users, basket = options.pop("user", None), options.pop("item", None)
        return _records(graph.recommend(users, basket=basket, **options))

    @router.get("/recommend")
    def recommend(asked: Annotated[messages.UserList, Query()]) -> list[messages.Listed]:
        """The best items for a user."""
        return list(listed(dict(asked)))

    @router.get("/basket")
    def basket(asked: Annotated[messages.BasketList, Query()]) -> list[messages.Listed]:
        """The best items to go with some others."""
        return list(listed(dict(asked)))

    @router.get("/predict")
    def predict(asked: Annotated[messages.PairQuestion, Query()]) -> list[messages.Prediction]:
        """A predicted rating."""
        return list(_records(graph.predict(**dict(asked))))

    @router.get("/similar")
    def similar(asked: Annotated[messages.Neighbours, Query()]) -> list[messages.Neighbour]:
        """The strongest neighbours of an item, or of a user."""
        return list(_records(graph.similar(**dict(asked))))

    @router.get("/explain", response_model=list[messages.Term])
    def explain(asked: Annotated[messages.Why, Query()]) -> Any:
        """The edges or paths whose contributions add up to a score or a prediction."""
        return graph.routes(**dict(asked))

    @router.get("/history")
    def history(user: messages.Name) -> list[messages.Rated]:
        """What a user has rated, the latest first."""
        return list(_records(graph.history(user)))

    @router.get("/search")
    def search(
        text: Annotated[str, Query(max_length=200)] = "", n: messages.Length = 10
    ) -> list[messages.Found]:
        """Users and items by the start of the words in their ids and titles."""
        return list(_records(graph.search(text, n)))

    @router.get("/scale")
    def scale() -> messages.Scale:
        """The lowest and the highest rating. Interactions have neither."""
        low, high = graph.scale() or (None, None)
        return {"low": low, "high": high}

    @router.get("/models")
    def models() -> list[messages.StoredModel]:
        """The stored models, newest first, with the number of changes that each lacks."""
        return list(_records(graph.models()))

    return router


def _changes(graph: Graph) -> APIRouter:
    router = APIRouter()

    @router.post("/rate")
    def rate(rating: messages.Rating) -> messages.Rating:
        """Set a rating. It is on disk when this answers."""
        graph.rate(**dict(rating))
        return rating

    @router.delete("/rate")
    def unrate(pair: Annotated[messages.Pair, Query()]) -> messages.Pair:
        """Remove a rating."""
        graph.unrate(**dict(pair))
        return pair

    return router
