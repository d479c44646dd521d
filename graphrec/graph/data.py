"""Adding, reading and deleting a graph's data."""

from typing import TYPE_CHECKING, Unpack, cast

from graphrec import progress
from graphrec.core.ids import Id, as_id
from graphrec.core.ratings import Ratings
from graphrec.errors import UsageError
from graphrec.graph.base import GraphBase
from graphrec.io.reading import ReadOptions, read_ratings
from graphrec.io.table import Source
from graphrec.operations import (
    backup,
    reports,
)
from graphrec.operations.attach import AttachReport, attach, attachment_from
from graphrec.operations.load import LoadReport, load
from graphrec.store.protocol import DESCRIPTIONS

if TYPE_CHECKING:
    pass


class DataMethods(GraphBase):
    def load(self, ratings: Source | Ratings, **options: Unpack[ReadOptions]) -> LoadReport:
        """Add ratings, and any `items`, `users` and `trust`. Loading twice changes nothing.

        `options` are those of `read_ratings`. A .graphrec file from `export` restores its models too.
        """
        if backup.is_backup(ratings):
            if any(value not in (None, False, "latest") for value in options.values()):
                raise UsageError("An exported graph is loaded as it is, with no options.")
            saved = backup.Backup.read(cast(str, ratings))
            with self._store.writing() as session:
                return saved.restore(session)
        with progress.task("Reading the file"):
            new = read_ratings(ratings, **options)
        with self._store.writing() as session:
            return load(session, new)

    def attach(
        self,
        *,
        user: str,
        item: str,
        rating: str,
        title: str | None = None,
        time: str | None = None,
        scale: tuple[float, float] | None = None,
    ) -> AttachReport:
        """Use a Neo4j graph that is already there, in place of `load`.

        `user` and `item` are "Label.key", and `rating` is "TYPE" or "TYPE.property". `title` is
        a property of the items, and `time` one of the relationships.
        """
        attachment = attachment_from(user, item, rating, title, time)
        with self._store.writing() as session:
            return attach(session, attachment, scale)

    def ratings(self, described: bool = False) -> Ratings | None:
        """The stored ratings, or None before any are loaded. `described` adds properties and trust."""
        with self._store.reading() as session:
            also = DESCRIPTIONS if described else ("times", "events")
            return session.ratings(also) if session.header else None

    def scale(self) -> tuple[float, float] | None:
        """The lowest and the highest rating, as stated or else as last seen. Interactions have none."""
        return self._read_consistently(reports.rating_scale)

    def forget(self, user: Id) -> None:
        """Delete a user with their ratings and trust, and rebuild every model without them.

        An attached graph keeps the user and their ratings, and loses only our edges at them.
        """
        from graphrec.operations import forget

        with self._store.writing() as session:
            forget.forget(session, as_id(user))

    def drop_all(self) -> None:
        """Delete all that graphrec stored: models, and the ratings unless they are attached."""
        with self._store.writing() as session:
            if session.header:
                session.drop_all()
