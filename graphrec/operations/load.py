"""Adding ratings, events, catalogues and trust to a store, writing only what is new or different."""

from dataclasses import replace

import numpy as np
import pandas as pd

from graphrec.core.edges import RATED, STATES_TRUST, Link, ids_of
from graphrec.core.events import among_ids
from graphrec.core.ids import Label, look_alike_note
from graphrec.core.merging import merge, merged_settings, summarise_alike
from graphrec.core.ratings import Ratings, Update
from graphrec.core.text import TEXT
from graphrec.core.titles import TITLE_RANK, better_titles
from graphrec.operations.load_report import LoadReport
from graphrec.operations.node_statistics import moved, statistics, stored_statistics
from graphrec.operations.rate import require_own_ratings
from graphrec.store.protocol import DESCRIBED, NodeChanges, Session
from graphrec.store.records import Header

# If a file touches more than this share of the stored users, reading all of them is faster.
_LARGEST_PART = 0.1


def stored_ids(session: Session) -> Ratings:
    """The graph's users, items and settings, with no entries."""
    if session.header is None:
        return Ratings.of_items(pd.Index([], dtype=TEXT))
    header = require_own_ratings(session)
    return header.applied_to(Ratings.from_blocks(session.ids("User"), session.ids("Item"), ()))


def load(session: Session, new: Ratings) -> LoadReport:
    """Merge `new`, with its titles, catalogues and trust, into the graph."""
    known = stored_ids(session)
    old = session.header
    stored, is_whole = _stored_part(session, known, new)
    update = merge(stored, new)
    merged = update.ratings
    merged.check_within_scale()
    updates = {RATED: update} | _trust_update(session, new)
    updates = {link: each for link, each in updates.items() if each.change_count}

    users, items = (_changed_statistics(update, known, label) for label in DESCRIBED)
    if not is_whole:
        before = statistics(stored, "Item")
        items = moved(stored_statistics(session, "Item", items.index), before, items)
    base = old or Header(merged.kind)
    header = replace(
        base,
        kind=merged.kind,
        stated_scale=merged.stated_scale,
        min_rating=merged.min_rating,
        goal=merged.goal,
        has_events=base.has_events or bool(merged.events),
    )
    counted = sum(each.change_count for each in updates.values())
    revision = base.revision + (counted or int(header != old or len(users) + len(items) > 0))
    nodes = [
        NodeChanges("User", users.assign(_revision=revision)),
        NodeChanges("Item", items),
        *_descriptions(session, known, new),
    ]
    if revision != base.revision or any(len(changes.properties) for changes in nodes):
        header = replace(header, revision=revision, loads=base.loads + 1)
        session.add(header, nodes, updates, update.events)
        _link_described_items(session, known, new)

    notes = (look_alike_note(ids_of(new, each), ids_of(known, each), each) for each in DESCRIBED)
    return LoadReport(
        new,
        int(update.added.sum()),
        int(update.changed.sum()),
        tuple(record.name for record in session.models() if record.revision != revision),
        len(update.events.added) if update.events else None,
        tuple(filter(None, notes)),
    )


def _stored_part(session: Session, known: Ratings, new: Ratings) -> tuple[Ratings, bool]:
    """As much of the graph as `new` may change, and whether that is all of it."""
    if session.header is None or not (session.header.has_events or session.rating_count()):
        # With no data yet, the file decides the kind.
        return replace(known.emptied(), kind=(new if new.has_data else known).kind), True
    settings = merged_settings(known, new)
    active = np.diff(new.seen.starts) > 0
    active[new.own_events.users] = True
    users = new.users[active & among_ids(new.users, known.users)]
    unchanged = summarise_alike(settings, known) and settings.stated_scale == known.stated_scale
    if unchanged and len(users) <= _LARGEST_PART * len(known.users):
        return session.ratings_of(users), False
    return session.ratings({"times", "events"}), True


def _link_described_items(session: Session, known: Ratings, new: Ratings) -> None:
    """Give the new items that have a title or properties their edges in each blend."""
    tables = (new.catalogues.get("Item"), new.titles)
    described = [table.index for table in tables if table is not None]
    if not described or all(record.method != "blend" for record in session.models()):
        return
    items = described[0].union(described[-1]).difference(known.items)
    if len(items):
        from graphrec.operations.build import link_new_items  # The methods are slow to import.

        link_new_items(session, items)


def _trust_update(session: Session, new: Ratings) -> dict[Link, Update]:
    if new.trust is None:
        return {}
    stored = session.stored_links(STATES_TRUST) if session.header else new.trust.emptied()
    return {STATES_TRUST: merge(replace(stored, kind=new.trust.kind), new.trust)}


def _changed_statistics(update: Update, known: Ratings, label: Label) -> pd.DataFrame:
    """The statistics, within the merged ratings, of each node that is new or has changed."""
    found = statistics(update.ratings, label)
    is_new = ~among_ids(found.index, ids_of(known, label))
    return found if is_new.all() else found[is_new | update.touches(label)]


def _descriptions(session: Session, known: Ratings, new: Ratings) -> list[NodeChanges]:
    """The catalogues and the titles to write. A catalogue's title beats any from a log."""
    catalogues = dict(new.catalogues)
    listed = catalogues.get("Item", pd.DataFrame()).get("title")
    titled = [each.index for each in (listed, new.titles) if each is not None]
    changes = []
    if titled:
        ids = titled[0].union(titled[-1])
        columns = ["title", TITLE_RANK]
        stored = session.node_properties("Item", ids[among_ids(ids, known.items)], columns)
        stored = stored.reindex(ids).astype({"title": TEXT, TITLE_RANK: "Int64"})
        titles = stored.copy()
        if listed is not None:
            catalogues["Item"] = catalogues["Item"].drop(columns="title")
            # A blank cell clears an earlier catalogue's title, but leaves a log's.
            listed = listed[listed.notna() | stored[TITLE_RANK].reindex(listed.index).isna()]
            titles.loc[listed.index, "title"] = listed.astype(TEXT)
            titles.loc[listed.index, TITLE_RANK] = pd.NA
        if new.titles is not None:
            found = better_titles(titles, new.titles)
            titles.loc[found.index, columns] = found[columns]
        same = titles.eq(stored).fillna(False) | (titles.isna() & stored.isna())
        changes.append(NodeChanges("Item", titles[~same.all(axis=1)]))
    described = (NodeChanges(label, rows) for label, rows in catalogues.items() if rows.size)
    return [*changes, *described]
