"""Neo4j through the official driver: connecting, locking, and saying what went wrong."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from urllib.parse import urlsplit

import neo4j
from neo4j import exceptions

from graphrec import progress
from graphrec.errors import GraphrecError, StoreError, UsageError
from graphrec.store.neo4j.edges import in_transaction
from graphrec.store.neo4j.session import Neo4jSession
from graphrec.store.protocol import Result, Session

_CONNECT_SECONDS = 2.0
GREETING_SECONDS = 10.0  # For a server that accepts a connection but says nothing.
_LOCK_CONSTRAINT = (
    "CREATE CONSTRAINT graphrec_lock IF NOT EXISTS FOR (n:GraphrecLock) REQUIRE n.name IS UNIQUE"
)
_LOCK = "MERGE (n:GraphrecLock {name: $name})"
_UNFINISHED_BATCHES = (
    "SHOW TRANSACTIONS YIELD metaData WHERE metaData.graphrec = 'writer' RETURN 1 AS unfinished"
)


class Neo4jStore:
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
        try:
            urlsplit(uri).port  # noqa: B018 - raises on a port that is no number
            self._driver = neo4j.GraphDatabase.driver(
                uri,
                auth=auth,
                connection_timeout=_CONNECT_SECONDS,
                connection_acquisition_timeout=GREETING_SECONDS,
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

    def _session(self, access: str) -> neo4j.Session:
        return self._driver.session(
            database=self._database,
            default_access_mode=access,
            bookmark_manager=self._driver.execute_query_bookmark_manager,
            fetch_size=-1,
        )

    @contextmanager
    def reading(self) -> Iterator[Neo4jSession]:
        new_session = partial(self._session, neo4j.READ_ACCESS)
        with self._translated_errors(), new_session() as session:
            yield Neo4jSession(self.address, session, new_session)

    @contextmanager
    def writing(self, *, models_only: bool = False) -> Iterator[Neo4jSession]:
        new_session = partial(self._session, neo4j.WRITE_ACCESS)
        with self._translated_errors(), new_session() as session, new_session() as holder:
            session.run(_LOCK_CONSTRAINT).consume()
            # Never committed: the server frees the lock however this process ends.
            lock = holder.begin_transaction()
            with progress.task("Waiting for another writer"):
                for name in ("writer",) if models_only else ("writer", "ratings"):
                    lock.run(_LOCK, name=name).consume()
                # A killed writer frees the lock at once, but its last batch may still commit.
                while session.run(_UNFINISHED_BATCHES).values():
                    time.sleep(0.05)
            writer = Neo4jSession(self.address, session, new_session, writes=True)

            def release() -> None:
                lock.rollback()
                if writer.header is None:
                    session.run("DROP CONSTRAINT graphrec_lock IF EXISTS").consume()

            try:
                yield writer
            except GraphrecError:
                release()
                raise
            release()

    def live(self, change: Callable[[Session], Result]) -> Result:
        new_session = partial(self._session, neo4j.WRITE_ACCESS)

        def locked_change(transaction: neo4j.Transaction) -> Result:
            transaction.run(f"{_LOCK} DELETE n", name="ratings").consume()
            return change(Neo4jSession(self.address, transaction, new_session))

        with self._translated_errors(), new_session() as session:
            return in_transaction(session, locked_change)

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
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
        return f"Neo4j at {self.address}: {' '.join(str(error.message).split())}"

    def close(self) -> None:
        self._driver.close()
