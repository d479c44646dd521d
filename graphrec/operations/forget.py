"""Deleting users and items, with all that was derived from them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import pandas as pd

from graphrec.core.ids import Label, as_id
from graphrec.core.text import TEXT
from graphrec.core.wording import counted
from graphrec.errors import DataError, UnknownIdError, UsageError, unknown_user
from graphrec.operations.build import refresh
from graphrec.operations.node_statistics import corrections
from graphrec.store.protocol import DESCRIBED, Session


@dataclass(frozen=True)
class ForgetReport:
    """What `Graph.forget` deleted and rebuilt. It prints as a few lines."""

    users: tuple[str, ...]
    items: tuple[str, ...]
    rebuilt: tuple[str, ...] = ()
    dropped: dict[str, str] = field(default_factory=dict)  # Why each could not be rebuilt.
    stale_models: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"Forgot {named(self.users, self.items)}."]
        if self.rebuilt:
            lines.append(f"Rebuilt {', '.join(self.rebuilt)}.")
        if self.stale_models:
            names = ", ".join(self.stale_models)
            lines.append(f"Still built on what was deleted, so run graphrec refresh: {names}.")
        return "\n".join(lines)


def named(users: Sequence[object], items: Sequence[object]) -> str:
    """These users and items in words: a few by id, and many by their number."""
    return " and ".join(
        counted(len(ids), noun)
        if len(ids) > 5
        else f"{noun}{'s' * (len(ids) > 1)} {', '.join(map(repr, ids))}"
        for noun, ids in (("user", users), ("item", items))
        if ids
    )


def forget(session: Session, wanted: dict[Label, Sequence[object]], rebuild: bool) -> ForgetReport:
    """Delete users and items, then rebuild every model once. One that cannot be is dropped.

    The header names them until all is done, so the next `forget` finishes one that was killed.
    """
    header = session.require_data()
    doomed = {
        label: _stored_ids(session, label, wanted[label], header.forgetting.get(label, []))
        for label in DESCRIBED
    }
    report = ForgetReport(tuple(doomed["User"]), tuple(doomed["Item"]))
    if not header.attachment:
        revision, loads = header.revision + 1, header.loads + 1
        session.add(replace(header, forgetting=doomed, revision=revision, loads=loads), (), {})
    for label, ids in doomed.items():
        if ids:
            session.drop_nodes(label, ids)
    if header.attachment:
        return report
    dropped = _rebuild(session) if rebuild else {}
    header, nodes = session.require_data(), corrections(session, session.ratings())
    session.add(replace(header, forgetting={}, loads=header.loads + 1), nodes, {})
    models = tuple(record.name for record in session.models())
    if not rebuild:
        return replace(report, stale_models=models)
    return replace(report, rebuilt=models, dropped=dropped)


def _stored_ids(
    session: Session, label: Label, wanted: Sequence[object], unfinished: list[str]
) -> list[str]:
    """The ids to delete. Raises before anything is deleted if one is unknown."""
    known = session.ids(label).union(pd.Index(unfinished, dtype=TEXT))
    # An id that is stored with surrounding spaces can still be named as it stands.
    ids = [id_ if isinstance(id_, str) and id_ in known else as_id(id_) for id_ in wanted]
    for id_ in ids:
        if id_ not in known:
            unknown = unknown_user(id_) if label == "User" else f"There is no item '{id_}'."
            raise UnknownIdError(f"{unknown} Nothing was deleted.")
    return list(dict.fromkeys([*ids, *unfinished]))


def _rebuild(session: Session) -> dict[str, str]:
    """Rebuild all the models from one reading of the ratings or, if any fails, one by one."""
    with suppress(DataError, UsageError):
        refresh(session, session.models()[::-1])
    dropped = {}
    for record in reversed(session.models()):
        if session.changes_since(record):
            try:
                refresh(session, [record])
            except (DataError, UsageError) as error:
                session.drop_model(record)
                dropped[record.name] = str(error)
    return dropped
