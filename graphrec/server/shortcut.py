"""Lists from the graph's copy in memory, answered in the event loop and ahead of the router.

The router's own work would cost more than the list. Whatever is unusual, an error included, is left
to the route of the same name.
"""

import asyncio
import json
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs

import orjson
from anyio import CapacityLimiter, to_thread
from pydantic import BaseModel
from starlette.types import ASGIApp, Receive, Scope, Send

from graphrec.core.ids import as_ids
from graphrec.errors import GraphrecError
from graphrec.graph import Graph
from graphrec.recommend.filters import ListRules
from graphrec.recommend.lists import Question, Rows
from graphrec.server import messages
from graphrec.server.guards import route_path

if TYPE_CHECKING:
    from graphrec.recommend.replica import Replica

_ROUTES: dict[str, tuple[Any, str, type[BaseModel]]] = {
    "/recommend": ("users", "user", messages.UserList),
    "/basket": ("basket", "item", messages.BasketList),
    "/similar": ("similar", "item", messages.Neighbours),
}
_REPEATABLE = {"allow", "deny", "where", "max_per"}


def with_shortcut(app: ASGIApp, graph: Graph) -> ASGIApp:
    catching_up = _CatchingUp(graph)

    async def answer(scope: Scope) -> Rows | None:
        route = _ROUTES.get(route_path(scope))
        if route is None or not graph.memory.is_holding:
            return None
        try:
            question = _question(*route, scope["query_string"])
            replica = question and (graph.memory.current() or await catching_up.replica())
            return replica.answer(question, patient=False) if question and replica else None
        except (GraphrecError, ValueError):
            return None

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        rows = await answer(scope) if scope.get("method") == "GET" else None
        if rows is None:
            return await app(scope, receive, send)
        body = orjson.dumps(rows)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        if rows.unknown_items:
            headers.append((b"x-unknown-items", json.dumps(rows.unknown_items).encode()))
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    return wrapped


def _question(kind: Any, subject: str, message: type[BaseModel], query: bytes) -> Question | None:
    fields: dict[str, Any] = parse_qs(query.decode("ascii"), keep_blank_values=True)
    for name, values in fields.items():
        if len(values) == 1 and name not in _REPEATABLE and (kind, name) != ("basket", subject):
            fields[name] = values[0]
    checked = message.model_validate(fields)
    given = {name: getattr(checked, name) for name in fields}
    ids = as_ids(given.pop(subject, ()))
    n, model, slot = given.pop("n", 10), given.pop("model", None), given.pop("slot", None)
    if not given.keys() <= set(ListRules._fields) or (kind != "basket" and not ids):
        return None
    return Question(kind, ids, n, model, slot, ListRules.of(**given) if given else ListRules())


class _CatchingUp:
    """All the requests that arrive during one look at the database share the next one."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._turn, self._thread = graph, asyncio.Lock(), CapacityLimiter(1)
        self._next: asyncio.Task[Replica | None] | None = None

    async def replica(self) -> "Replica | None":
        if self._next is None:
            self._next = asyncio.create_task(self._look())
        return await asyncio.shield(self._next)

    async def _look(self) -> "Replica | None":
        async with self._turn:
            self._next = None
            synced = self._graph.memory.synced
            return await to_thread.run_sync(synced, abandon_on_cancel=True, limiter=self._thread)
