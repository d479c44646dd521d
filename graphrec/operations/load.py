"""Adding ratings, catalogues and trust to a store: only what is new or different is written."""

from dataclasses import dataclass, replace

import pandas as pd

from graphrec.core.edges import RATED, STATES_TRUST, ids_of
from graphrec.core.ids import Label
from graphrec.core.merging import merge
from graphrec.core.ratings import Ratings
from graphrec.errors import DataError
from graphrec.kernels.arrays import Indices, row_numbers
from graphrec.operations.rate import require_own_ratings
from graphrec.store.protocol import NodeChanges, Session
from graphrec.store.records import Header


@dataclass(frozen=True)
class LoadReport:
    """What `Graph.load` read and changed. It prints as a few lines."""

    read: Ratings
    added: int
    changed: int
    stale_models: tuple[str, ...]

    def __str__(self) -> str:
        read = self.read
        lines = [f"Read {read.describe()}."]
        if read.notes:
            lines.append(f"Understood: {'; '.join(read.notes)}.")
        lines += [
            f"Read {len(rows):,} {label.lower()}s." for label, rows in read.catalogues.items()
        ]
        if untitled := len(read.items) - len(read.catalogues.get("Item", read.items)):
            lines.append(f"{untitled:,} rated items are not in the items file.")
        if read.trust is not None:
            lines.append(
                f"Read {len(read.trust):,} trust statements among {len(read.trust.users):,} users."
            )
        known = len(read) - self.added - self.changed
        lines.append(
            f"Stored {self.added:,} new and {self.changed:,} changed; {known:,} were known."
        )
        if self.stale_models:
            lines.append(
                f"Built before this load, so run graphrec refresh: {', '.join(self.stale_models)}."
            )
        return "\n".join(lines)


def load(session: Session, new: Ratings) -> LoadReport:
    """Merge `new`, with its catalogues and trust, into the graph."""
    old = session.header
    if old:
        require_own_ratings(session)
    stored = session.ratings({"trust", "times", "events"}) if old else new.emptied()
    if len(stored) and stored.kind != new.kind:
        raise DataError(
            f"The graph holds {stored.kind} and this file holds {new.kind}. "
            "Read both in the same way, or use another --db."
        )
    update = merge(stored, new)
    merged = update.ratings
    merged.check_within_scale()
    updates = {RATED: update}
    if new.trust is not None:
        known = new.trust.emptied() if stored.trust is None else stored.trust
        updates[STATES_TRUST] = merge(known, new.trust)
    updates = {link: changes for link, changes in updates.items() if changes.touched.any()}

    counted = sum(int(changes.touched.sum()) for changes in updates.values())
    grown = (len(merged.users), len(merged.items)) != (len(stored.users), len(stored.items))
    rescaled = merged.stated_scale != stored.stated_scale
    revision, loads = (old.revision, old.loads) if old else (0, 0)
    revision += counted or int(grown or rescaled)
    header = Header(merged.kind, merged.stated_scale, revision, None, merged.min_rating, loads)
    header = replace(header, goal=merged.goal, has_events=bool(merged.events))
    users = node_statistics(merged, stored, "User", row_numbers(merged.seen.starts)[update.touched])
    nodes = [
        NodeChanges("User", users.properties.assign(_revision=revision)),
        node_statistics(merged, stored, "Item", merged.seen.indices[update.touched]),
        *(NodeChanges(label, catalogue) for label, catalogue in new.catalogues.items()),
    ]
    if header != old or any(len(changes.properties) for changes in nodes):
        session.add(
            replace(header, loads=loads + 1),
            nodes,
            updates,
            *([update.events] if update.events else []),
        )
    stale = tuple(record.name for record in session.models() if record.revision != revision)
    return LoadReport(new, int(update.added.sum()), int(update.changed.sum()), stale)


def node_statistics(
    merged: Ratings, stored: Ratings, label: Label, touched: Indices
) -> NodeChanges:
    """The mean and count of each node that is new, or whose ratings changed."""
    ids = ids_of(merged, label)
    of_users = label == "User"
    columns = {
        "mean": merged.user_means if of_users else merged.item_means,
        "count": merged.user_counts if of_users else merged.item_counts,
    }
    wanted = ~ids.isin(ids_of(stored, label))
    wanted[touched] = True
    return NodeChanges(label, pd.DataFrame(columns, ids)[wanted])
