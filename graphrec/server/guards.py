"""Checks and middleware that apply to many routes."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY, MAX_EVENTS_BODY = 16 << 10, 4 << 20
_HEADERS = {
    # The drawing library adds a style element of its own.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def token_check(token: str) -> Callable[..., Awaitable[None]]:
    async def check(given: _Bearer) -> None:
        if not given or not secrets.compare_digest(given.credentials.encode(), token.encode()):
            raise HTTPException(
                401, "Send the header Authorization: Bearer TOKEN.", {"WWW-Authenticate": "Bearer"}
            )

    return check


async def refuse_other_sites(request: Request) -> None:
    """Browsers say whose page sent a request, and a page cannot lie about it. Programs say nothing."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    foreign = origin is not None and origin.partition("://")[2] != request.headers.get("host")
    # Behind a proxy the Host header may have been rewritten, so the browser's own verdict wins.
    if foreign if site is None else site != "same-origin":
        raise HTTPException(403, "A page from another site may not write here.")


async def refuse_repeats(request: Request) -> None:
    """Left to itself, FastAPI keeps the last value of a repeated parameter and drops the others."""
    given = request.query_params
    if len(given) == len(given.multi_items()):
        return
    route = request.app.openapi()["paths"][request.scope["route"].path][request.method.lower()]
    for parameter in route.get("parameters", []):
        name, schema = parameter["name"], parameter["schema"]
        is_list = any(form.get("type") == "array" for form in schema.get("anyOf", [schema]))
        if not is_list and len(given.getlist(name)) > 1:
            raise HTTPException(422, f"{name!a} takes one value. Give it once.")


def with_body_limits(app: ASGIApp) -> ASGIApp:
    small = RequestBodyLimitMiddleware(app, max_body_size=MAX_BODY)
    large = RequestBodyLimitMiddleware(app, max_body_size=MAX_EVENTS_BODY)

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        await (large if scope.get("path", "").endswith("/events") else small)(scope, receive, send)

    return wrapped


def with_shutdown_answer(app: ASGIApp) -> ASGIApp:
    """Answer 503 to a request that is cancelled because the server is stopping."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await app(scope, receive, send)
        except asyncio.CancelledError:
            if scope["type"] != "http":
                raise
            await JSONResponse({"detail": "The server is stopping."}, 503)(scope, receive, send)

    return wrapped


def with_safe_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return wrapped
