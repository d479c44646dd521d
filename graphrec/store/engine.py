"""Whether the embedded engine runs here. Neo4j and models in memory do not need it."""

import sys

from graphrec.errors import StoreError


def check_engine() -> None:
    """Raise, saying what to install, if the embedded engine cannot be loaded."""
    try:
        import fcntl  # noqa: F401 - the store's file locks

        import ladybug

        ladybug.Database.get_version()  # Loads the compiled library.
    except (ImportError, OSError, RuntimeError) as error:
        raise StoreError(
            f"The embedded database cannot run here. {_remedy(error)} "
            "Neo4j works without it: give --db neo4j://HOST."
        ) from error


def _remedy(error: Exception) -> str:
    if sys.platform == "win32":
        return "On Windows, run graphrec under WSL to use it."
    if isinstance(error, ModuleNotFoundError):
        return "It needs Python 3.11 to 3.14, on Linux or on macOS 15 or later: install graphrec there."
    if "libssl" in str(error) or "libcrypto" in str(error):
        command = "brew install openssl@3" if sys.platform == "darwin" else "apt install libssl3"
        return f"It needs OpenSSL 3: run {command}, or the like."
    return f"Its library does not load ({error})."
