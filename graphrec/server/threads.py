"""Running blocking routes off the event loop."""

from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from anyio import CapacityLimiter, to_thread


def in_threads(count: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator for routes that share `count` threads. Shutdown does not wait for a stalled one."""
    limiter = CapacityLimiter(count)

    def decorate(route: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(route)
        async def run(**arguments: Any) -> Any:
            call = partial(route, **arguments)
            return await to_thread.run_sync(call, abandon_on_cancel=True, limiter=limiter)

        return run

    return decorate
