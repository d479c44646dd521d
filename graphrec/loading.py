"""Adding ratings and catalogues to a store: only what is new or different is written."""

from dataclasses import dataclass

import pandas as pd

from graphrec.data.edges import Label, ids_of
from graphrec.data.ratings import Ratings
from graphrec.errors import DataError
from graphrec.kernels.arrays import Indices, row_numbers
from graphrec.store.protocol import NodeChanges, Session
from graphrec.store.records import Header


@dataclass(frozen=True)
class LoadReport:
    """What `Graph.load` read and changed. It prints as a few lines."""

    read: Ratings
    added: int
    changed: int
    described: dict[str, int]  # Rows of the items and users files, by label.
    untitled: int  # Rated items that the items file lacks.
    stale_models: tuple[str, ...]

    def __str__(self) -> str:
        lines = [f"Read {self.read.describe()}."]
        if self.read.notes:
            lines.append(f"Understood: {'; '.join(self.read.notes)}.")
        lines += [f"Read {count:,} {label.lower()}s." for label, count in self.described.items()]
        if self.untitled:
            lines.append(f"{self.untitled:,} rated items are not in the items file.")
        unchanged = len(self.read) - self.added - self.changed
        lines.append(
            f"Stored {self.added:,} new and {self.changed:,} changed; {unchanged:,} were known."
        )
        if self.stale_models:
            lines.append(
                f"Built before these ratings, so build again: {', '.join(self.stale_models)}."
            )
        return "\n".join(lines)


def load(session: Session, new: Ratings, catalogues: dict[Label, pd.DataFrame]) -> LoadReport:
    """Merge `new` and the catalogues into the graph."""
    old = session.header
    if old and old.attachment:
        raise DataError(
            f"This graph is attached to {old.attachment}: write ratings there, not with load."
        )
    stored = session.ratings() if old else new.emptied()
    if len(stored) and stored.kind != new.kind:
        raise DataError(
            f"The graph holds {stored.kind} and this file holds {new.kind}. "
            "Read both in the same way, or use another --db."
        )
    described = {label: catalogue.index for label, catalogue in catalogues.items()}
    update = stored.updated(new.including(described.get("User", ()), described.get("Item", ())))
    merged, touched = update.ratings, update.added | update.changed
    merged.check_within_scale()

    rescaled = merged.stated_scale != stored.stated_scale
    revision = (old.revision if old else 0) + int(touched.any() or rescaled)
    header = Header(merged.kind, merged.stated_scale, revision)
    nodes = [
        _statistics(merged, stored, "User", row_numbers(merged.seen.starts)[touched]),
        _statistics(merged, stored, "Item", merged.seen.indices[touched]),
        *(NodeChanges(label, catalogue) for label, catalogue in catalogues.items()),
    ]
    if header != old or catalogues:
        session.add(header, nodes, update if touched.any() else None)
    return LoadReport(
        new,
        int(update.added.sum()),
        int(update.changed.sum()),
        {label: len(ids) for label, ids in described.items()},
        int((~new.items.isin(described["Item"])).sum()) if "Item" in described else 0,
        tuple(record.name for record in session.models() if record.revision != revision),
    )


def _statistics(merged: Ratings, stored: Ratings, label: Label, touched: Indices) -> NodeChanges:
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
