"""Progress of long work. Silent until an application installs a display."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """Announce work of `total` units; the context's value takes the units just finished."""
    display = _display.get()
    return display(description, total) if display else nullcontext(lambda _: None)


@contextmanager
def shown_on(display: Display | None) -> Iterator[None]:
    """Send the tasks started inside this block to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def silenced() -> AbstractContextManager[None]:
    """Hide the many small tasks inside a larger one."""
    return shown_on(None)
