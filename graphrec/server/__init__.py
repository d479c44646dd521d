"""The HTTP service and the explorer page."""

from graphrec.errors import missing_extra

try:
    from graphrec.server.app import create_app
    from graphrec.server.running import Settings, serve
except ImportError as error:
    raise missing_extra("Serving", "serve") from error

__all__ = ["Settings", "create_app", "serve"]
