"""What a load read and changed, in words."""

from dataclasses import dataclass

import numpy as np

from graphrec.core.events import Events
from graphrec.core.ratings import Ratings
from graphrec.core.wording import counted


@dataclass(frozen=True)
class LoadReport:
    """What `Graph.load` read and changed. It prints as a few lines."""

    read: Ratings
    added: int  # Pairs of a user and an item, as is `changed`.
    changed: int
    stale_models: tuple[str, ...]
    added_events: int | None = None  # None if the graph keeps no events of what was read.
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        read = self.read
        events = None if read.keeps_latest else read.events
        understood = [f"Understood: {'; '.join(read.notes)}."] if read.notes else []
        lines = [*_about_descriptions(read), *understood]
        if read.has_data:
            details = _about_events(read, events) if events else []
            lines = [f"Read {read.describe()}.", *understood, *details, *_about_descriptions(read)]
        if events and self.added_events is not None:
            known = max(len(read.log) - self.added_events, 0)
            stored = counted(self.added_events, "new event")
            lines.append(f"Stored {stored}; {known:,} were known.")
        elif read.has_data:
            known = max(len(read) - self.added - self.changed, 0)
            lines.append(
                f"Stored {self.added:,} new and {self.changed:,} changed; {known:,} were known."
            )
        lines += self.notes
        if self.stale_models:
            lines.append(
                f"Built before this load, so run graphrec refresh: {', '.join(self.stale_models)}."
            )
        return "\n".join(lines)


def _about_events(read: Ratings, events: Events) -> list[str]:
    lines = []
    if len(events.order_ids):
        orders, guests = counted(len(events.order_ids), "order"), read.guests.sum()
        by_guests = f", {guests:,} of them by guests, who get no list of their own"
        lines.append(f"They are in {orders}{by_guests if guests else ''}.")
    if returns := int((events.values < 0).sum()):
        lines.append(f"{counted(returns, 'return')} offset{'s' * (returns == 1)} what was bought.")
    if len(events.type_names):
        sizes = np.bincount(events.types[events.types >= 0], minlength=len(events.type_names))
        types = ", ".join(f"{events.type_names[at]} {sizes[at]:,}" for at in np.argsort(-sizes))
        aim = f"Lists aim at {read.goal}" if read.goal else "Every type counts alike"
        lines.append(f"Event types: {types}. {aim}.")
    return lines


def _about_descriptions(read: Ratings) -> list[str]:
    lines = []
    if read.titles is not None and len(read.titles):
        lines.append(f"Found titles for {counted(len(read.titles), 'item')}.")
    for label, rows in read.catalogues.items():
        columns = f", with {', '.join(rows.columns)}" if len(rows.columns) else ""
        lines.append(f"Read {counted(len(rows), label.lower())}{'' if read.has_data else columns}.")
    if unlisted := len(read.items) - len(read.catalogues.get("Item", read.items)):
        items = f"{counted(unlisted, 'rated item' if read.has_data else 'stored item')}"
        lines.append(f"{items} {'is' if unlisted == 1 else 'are'} not in the items file.")
    if read.trust is not None:
        lines.append(
            f"Read {len(read.trust):,} trust statements among {len(read.trust.users):,} users."
        )
    return lines
