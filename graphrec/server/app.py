"""The ASGI application: its routes, guards and errors."""

import logging
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.middleware.trustedhost import TrustedHostMiddleware

from graphrec.errors import GraphrecError, ModelError, StoreError, UnknownIdError
from graphrec.graph import Graph
from graphrec.server import guards, messages
from graphrec.server.changes import change_routes
from graphrec.server.metrics import CONTENT_TYPE, Metrics
from graphrec.server.questions import question_routes
from graphrec.server.refresher import Refresher
from graphrec.server.shortcut import with_shortcut
from graphrec.server.threads import in_threads

_MOST_PROBLEMS = 5
_STATUSES = {UnknownIdError: 404, ModelError: 404, StoreError: 503}

_log = logging.getLogger("graphrec.server")


def create_app(
    graph: Graph,
    token: str | None = None,
    hosts: Sequence[str] = (),
    *,
    read_token: str | None = None,
    refresher: Refresher | None = None,
) -> FastAPI:
    """The explorer and the HTTP API as an ASGI application.

    Args:
        graph: The graph to answer from.
        token: What callers must send. It grants everything.
        hosts: With no token, the names to answer to beside loopback's.
        read_token: A token that grants only questions.
        refresher: What refreshes the models after `/forget`. By default a thread does.

    Example:
        >>> from graphrec.server import create_app
        >>> "/recommend" in create_app(graph, "a long random token").openapi()["paths"]
        True
    """
    # The interactive pages for OpenAPI would load their scripts from elsewhere.
    app = FastAPI(title="graphrec", version=version("graphrec"), docs_url=None, redoc_url=None)
    app.add_exception_handler(GraphrecError, _refused)
    app.add_exception_handler(RequestValidationError, _malformed)
    metrics, monitoring = Metrics(graph), in_threads(2)

    @app.get("/health")
    @monitoring
    def health() -> messages.Health:
        """Whether the database answers. It needs no token."""
        try:
            graph.models()
        except StoreError as error:
            raise StoreError("The database does not answer.") from error
        return {"status": "ok"}

    checks = [Depends(guards.refuse_repeats)]
    if token or read_token:  # This only documents what `with_tokens` enforces.
        checks.append(Depends(HTTPBearer(auto_error=False)))

    @app.get("/metrics", dependencies=checks, response_class=Response)
    @monitoring
    def prometheus() -> Response:
        """Counts and durations of requests, and the state of each model, for Prometheus."""
        return Response(metrics.text(), media_type=CONTENT_TYPE)

    questions = question_routes(graph)
    changes = change_routes(graph, refresher or Refresher(graph.refresh))
    app.include_router(questions, dependencies=checks)
    app.include_router(changes, dependencies=[*checks, Depends(guards.refuse_other_sites)])
    paths = set(app.openapi()["paths"])
    app.mount("/", StaticFiles(packages=[("graphrec", "page")], html=True))

    # Each of these wraps those before it.
    app.add_middleware(with_shortcut, graph)
    app.add_middleware(guards.with_body_limits)
    if token or read_token:
        app.add_middleware(guards.with_tokens, token, read_token)
    else:  # Or another site could point its own name at this machine.
        names = ["localhost", "127.0.0.1", "[::1]", *hosts]
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=names)
    app.add_middleware(guards.with_safe_headers)
    app.add_middleware(metrics.measuring, paths)
    return app


async def _refused(request: Request, error: Exception) -> JSONResponse:
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 422)
    if status >= 500:
        _log.error("%s %s failed: %s", request.method, request.url.path, error.__cause__ or error)
    return JSONResponse({"detail": str(error)}, status)


async def _malformed(_request: Request, error: Any) -> JSONResponse:
    return JSONResponse({"detail": " ".join(map(_in_words, error.errors()[:_MOST_PROBLEMS]))}, 422)


def _in_words(problem: Mapping[str, Any]) -> str:
    """A location is "query" or "body", then any place in a list, then the field."""
    source, *within = problem["loc"]
    name = next((part for part in within if isinstance(part, str)), source)
    in_list = len(within) > 1 and isinstance(within[0], int)
    return f"{f'Entry {within[0] + 1:,}, ' if in_list else ''}{name!a}: {problem['msg']}."
