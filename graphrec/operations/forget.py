"""Deleting users, with all that was derived from them."""

from dataclasses import replace

from graphrec.errors import DataError, unknown_user
from graphrec.kernels.arrays import row_numbers
from graphrec.methods import method
from graphrec.operations.build import ModelBuilder
from graphrec.operations.load import node_statistics
from graphrec.store.protocol import Session


def forget(session: Session, user: str) -> None:
    """Remove a user, then their part in every model. One that cannot be rebuilt is dropped."""
    header = session.require_data()
    records = [] if header.attachment else session.models()[::-1]
    _remove_user(session, user)
    if records:
        source = ModelBuilder(session, (method(record.stated_spec) for record in records))
        for record in records:
            try:
                source.build(record.name, method(record.stated_spec))
            except DataError:
                session.drop_model(record)


def _remove_user(session: Session, user: str) -> None:
    """Delete a user, and take them out of their items' means and counts."""
    header, stored = session.require_data(), session.ratings()
    if user not in stored.users:
        raise unknown_user(user)
    if not header.attachment:
        theirs = row_numbers(stored.seen.starts) == stored.users.get_loc(user)
        items = node_statistics(stored.only(~theirs), stored, "Item", stored.seen.indices[theirs])
        revision = header.revision + max(int(theirs.sum()), 1)
        session.add(replace(header, revision=revision, loads=header.loads + 1), [items], {})
    session.drop_user(user)
