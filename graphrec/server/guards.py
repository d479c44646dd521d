"""Checks and middleware that apply to many routes."""

import asyncio
import re
from secrets import compare_digest

from fastapi import HTTPException, Request
from fastapi.responses import JSONResponse
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY, MAX_BATCH_BODY = 16 << 10, 4 << 20
_BATCH_ROUTES = ("/events", "/items", "/forget", "/slots/")
_READING = {"GET", "HEAD"}
# What holds no data: the page's files, the API's description and the health check.
_PUBLIC = re.compile(r"/(health|openapi\.json|(vendor/)?[\w.]+\.(html|css|js))?")
_HEADERS = [
    # The drawing library adds a style element of its own.
    (
        b"content-security-policy",
        b"default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        b"frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def route_path(scope: Scope) -> str:
    """The path below where the application is mounted."""
    return str(scope.get("path", "").removeprefix(scope.get("root_path", "")))


def with_tokens(app: ASGIApp, token: str | None, read_token: str | None) -> ASGIApp:
    """Refuse a request before its body is read, unless its token allows it."""
    full, reading = ((secret or "").encode() for secret in (token, read_token))

    def refusal(scope: Scope) -> JSONResponse | None:
        scheme, _, given = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        given = given.strip() if scheme.lower() == b"bearer" else b""
        reads = scope.get("method") in _READING
        if given and compare_digest(given, reading):
            return None if reads else JSONResponse({"detail": "This token is read-only."}, 403)
        if given and compare_digest(given, full):
            return None
        if reads and _PUBLIC.fullmatch(route_path(scope)):
            return None
        problem = {"detail": "Send the header Authorization: Bearer TOKEN."}
        return JSONResponse(problem, 401, {"WWW-Authenticate": "Bearer"})

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        refused = None if scope["type"] == "lifespan" else refusal(scope)
        await (refused or app)(scope, receive, send)

    return wrapped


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
    large = RequestBodyLimitMiddleware(app, max_body_size=MAX_BATCH_BODY)

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        limited = large if route_path(scope).startswith(_BATCH_ROUTES) else small
        # No route reads the body of a question.
        await (app if scope.get("method") in _READING else limited)(scope, receive, send)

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
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        await app(scope, receive, send_with_headers)

    return wrapped
