"""The connection to a Neo4j server: the driver, retries, and errors in plain words."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import neo4j
from neo4j import exceptions

from graphrec.errors import StoreError, UsageError
from graphrec.store.library import trace
from graphrec.store.protocol import Result

_CONNECT_SECONDS = 2.0
GREETING_SECONDS = 10.0  # For a server that accepts a connection but says nothing.
# Managed servers and load balancers drop idle and old connections without telling the client.
IDLE_SECONDS = 30.0
_LIFETIME_SECONDS = 1800.0
RETRY_SECONDS = 15.0  # Long enough for a cluster to elect a leader.
NO_TIMEOUT = 0  # Overrides the server's db.transaction.timeout.

DRIVER_ERRORS = (exceptions.Neo4jError, exceptions.DriverError, OSError)


def is_full(error: BaseException) -> bool:
    """Whether this is Aura's refusal to store more nodes or relationships."""
    return isinstance(error, exceptions.Neo4jError) and "logical size limit" in str(error.message)


def send(
    runner: neo4j.Session | neo4j.Transaction, text: str | neo4j.Query, parameters: dict[str, Any]
) -> neo4j.Result:
    """Run a statement, and show it to `--trace`."""
    trace(str(text), parameters)
    return runner.run(text, parameters)  # type: ignore[arg-type]


class Server:
    """One database on one server. Nothing connects until a statement runs."""

    def __init__(self, uri: str, auth: tuple[str, str] | None, database: str | None) -> None:
        if "@" in uri:
            raise UsageError(
                "Leave the user and password out of the address: set NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        if not uri.startswith(("neo4j", "bolt")):
            raise UsageError(f"{uri} is not a Neo4j address such as neo4j://localhost:7687.")
        self.address = uri
        password = os.environ.get("NEO4J_PASSWORD")
        if auth is None and password:
            auth = (os.environ.get("NEO4J_USERNAME") or "neo4j", password)
        self._user = auth and auth[0]
        self._database = database or os.environ.get("NEO4J_DATABASE") or None
        self._was_up = False
        try:
            urlsplit(uri).port  # noqa: B018 - raises on a port that is no number
            self._driver = neo4j.GraphDatabase.driver(
                uri,
                auth=auth,
                connection_timeout=_CONNECT_SECONDS,
                connection_acquisition_timeout=GREETING_SECONDS,
                liveness_check_timeout=IDLE_SECONDS,
                max_connection_lifetime=_LIFETIME_SECONDS,
                notifications_disabled_classifications=[
                    kind
                    for kind in neo4j.NotificationDisabledClassification
                    if kind != "DEPRECATION"
                ],
            )
        except (exceptions.ConfigurationError, ValueError) as error:
            raise UsageError(
                f"{uri} is not a Neo4j address such as neo4j://localhost:7687: {error}"
            ) from error

    def session(self, *, writes: bool) -> neo4j.Session:
        """A driver session that sees all that this process has written."""
        return self._driver.session(
            database=self._database,
            default_access_mode=neo4j.WRITE_ACCESS if writes else neo4j.READ_ACCESS,
            bookmark_manager=self._driver.execute_query_bookmark_manager,
            fetch_size=-1,
        )

    def retried(self, attempt: Callable[[], Result]) -> Result:
        """Repeat a read, or an explicit transaction, after a deadlock or a lost connection.

        The driver's transaction functions would triple the round trips of a read, and take
        their whole retry time to report a wrong address. A commit whose outcome is unknown is
        not retryable, so nothing is written twice.
        """
        deadline, delay = None, 0.005
        while True:
            try:
                result = attempt()
            except (exceptions.Neo4jError, exceptions.DriverError) as error:
                answered = isinstance(error, exceptions.Neo4jError)
                if not (error.is_retryable() and (answered or self._was_up)):
                    raise
                deadline = deadline or time.monotonic() + RETRY_SECONDS
                if time.monotonic() > deadline:
                    self._was_up = answered
                    raise
                time.sleep(delay)
                delay = min(2 * delay, 1.0)
            else:
                self._was_up = True
                return result

    def transaction(self, work: Callable[[neo4j.Transaction], Result]) -> Result:
        """One attempt at a write transaction, which may wait for locks as long as it must."""
        with (
            self.session(writes=True) as session,
            session.begin_transaction(timeout=NO_TIMEOUT) as transaction,
        ):
            return work(transaction)

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        """Raise the driver's errors as a StoreError that names the next step."""
        try:
            yield
        except exceptions.AuthError as error:
            raise StoreError(self._refused_login()) from error
        except exceptions.Neo4jError as error:
            raise StoreError(self._refused_statement(error)) from error
        except (exceptions.DriverError, OSError) as error:
            tls = " and that its certificate is trusted" if "+s://" in self.address else ""
            raise StoreError(
                f"Cannot reach Neo4j at {self.address}. Start it (docker compose up -d --wait), "
                f"check the address{tls}, and run the command again."
            ) from error

    def _refused_login(self) -> str:
        if self._user is None:
            return f"Neo4j at {self.address} needs a password. Set NEO4J_PASSWORD."
        return (
            f"Neo4j at {self.address} refused the password of user '{self._user}'. Check "
            "NEO4J_USERNAME and NEO4J_PASSWORD; a Docker volume keeps the password it was first given."
        )

    def _refused_statement(self, error: exceptions.Neo4jError) -> str:
        code = error.code or ""
        if code.endswith("DatabaseNotFound"):
            return (
                f"Neo4j at {self.address} has no database '{self._database}'. Check NEO4J_DATABASE."
            )
        if code.endswith("AuthenticationRateLimit"):
            return self._refused_login()
        if code.endswith("AccessMode"):
            return "This query writes. Give --write to change the graph."
        message = f"Neo4j at {self.address}: {' '.join(str(error.message).split())}"
        if code.endswith("Security.Forbidden"):
            message += " The first load or attach needs the architect role, and later changes need publisher."
        return message

    def close(self) -> None:
        self._driver.close()
