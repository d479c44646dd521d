"""Adding, reading and deleting a graph's data."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Unpack, cast

from graphrec import progress
from graphrec.core.ids import Id
from graphrec.core.ratings import Ratings
from graphrec.errors import UsageError
from graphrec.graph.base import GraphBase
from graphrec.io.reading import ReadOptions, read_ratings
from graphrec.io.table import Source
from graphrec.operations import backup, reports
from graphrec.operations.load import load, stored_ids
from graphrec.operations.load_report import LoadReport
from graphrec.store.protocol import DESCRIPTIONS

if TYPE_CHECKING:
    from graphrec.operations.forget import ForgetReport

_FILES = ("items", "users", "trust")  # What can be loaded with no ratings file.


class DataMethods(GraphBase):
    def load(
        self, ratings: Source | Ratings | None = None, **options: Unpack[ReadOptions]
    ) -> LoadReport:
        """Add ratings or events, and any `items`, `users` and `trust`.

        Loading twice changes nothing, and logs that overlap can be loaded in any order.

        Args:
            ratings: A file, a DataFrame or Ratings. A .graphrec file from `export` restores its
                models too. Leave it out to load only `items`, `users` or `trust`, which sets
                just the columns that they have.
            **options: Those of `read_ratings`.

        Example:
            >>> shop = graphrec.connect("shop.db")
            >>> shop.load("orders.csv").added_events
            94
            >>> print(shop.load(items=pd.DataFrame({"id": ["honey"], "stock": [20]})))
            Read 1 item, with stock.
            11 stored items are not in the items file.
        """
        given = [name for name, value in options.items() if not (value is None or value is False)]
        if backup.is_backup(ratings):
            if given:
                raise UsageError("An exported graph is loaded as it is, with no options.")
            saved = backup.Backup.read(cast(str, ratings))
            with self._store.writing() as session:
                return saved.restore(session)
        if ratings is None:
            if not set(given) & set(_FILES):
                raise UsageError("Name a ratings file, or give --items, --users or --trust.")
            with self._store.writing() as session:
                return load(session, read_ratings(stored_ids(session), **options))
        with self._store.reading() as session:
            goal = session.header.goal if session.header else None
        with progress.task("Reading the file"):
            new = read_ratings(ratings, default_goal=goal, **options)
        with self._store.writing() as session:
            return load(session, new)

    def ratings(self, described: bool = False) -> Ratings | None:
        """The stored ratings with their events, or None before any are loaded.

        Args:
            described: Add the users' and items' properties, and trust.

        Example:
            >>> graph.ratings().to_frame().columns.tolist()[:3]
            ['user', 'item', 'rating']
        """
        with self._store.reading() as session:
            also = DESCRIPTIONS if described else ("times", "events")
            return session.ratings(also) if session.header else None

    def scale(self) -> tuple[float, float] | None:
        """The lowest and the highest rating, as stated or else as last seen.

        Interactions and counts have none.

        Example:
            >>> graph.scale()
            (1.0, 5.0)
        """
        return self._read_consistently(reports.rating_scale)

    def forget(
        self, user: Id | Iterable[Id] = (), *, item: Id | Iterable[Id] = (), rebuild: bool = True
    ) -> "ForgetReport":
        """Delete users or items with their ratings, events and trust, and rebuild every model.

        If one of them is unknown, nothing is deleted. A model that cannot be built from what is
        left is dropped, with a warning. An attached graph keeps its own nodes and relationships,
        and loses only graphrec's edges at them.

        Args:
            user: One id or several.
            item: One id or several.
            rebuild: If false, models are left stale, so that one `refresh` serves many calls.
                Until then their weights still reflect what was deleted.

        Example:
            >>> graph.forget(["Cy", "Dee"], item="cold-orbit").users
            ('Cy', 'Dee')
        """
        from graphrec.operations.forget import forget

        users, items = (
            list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
            for ids in (user, item)
        )
        if not users and not items:
            raise UsageError("Name at least one --user or --item to forget.")
        with self._store.writing() as session:
            report = forget(session, {"User": users, "Item": items}, rebuild)
        self._clear_memory()
        for name, reason in report.dropped.items():
            warnings.warn(
                f"Dropped the model {name}, which cannot be rebuilt: {reason}", stacklevel=2
            )
        return report

    def drop_all(self) -> None:
        """Delete all that graphrec stored: models, and the ratings unless they are attached.

        Example:
            >>> graph.drop_all()
            >>> graph.ratings() is None
            True
        """
        with self._store.writing() as session:
            if session.header:
                session.drop_all()
