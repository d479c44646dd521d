"""Setting, listing and deleting slots."""

from collections.abc import Sequence
from typing import Any, Unpack

import pandas as pd

from graphrec.core.ids import as_id
from graphrec.core.text import TEXT
from graphrec.errors import ModelError
from graphrec.recommend.catalogue import Catalogue
from graphrec.recommend.choice import DEFAULT_SLOT, Choices, Slot
from graphrec.recommend.filters import Filters, ListRules, select
from graphrec.store.protocol import Session
from graphrec.store.records import ModelRecord


def set_slot(session: Session, name: str, model: str | None, **filters: Unpack[Filters]) -> None:
    """What is not given stays as it is, so that promoting a model keeps the rules."""
    choices, given, name = Choices(session), ListRules.of(**filters), as_id(name, "slot's name")
    select(Catalogue.stored(session), given)  # Refuses unknown properties, and typos.
    slot = choices.slots.get(name, Slot({}))
    changes: dict[str, Any] = {key: getattr(given, key) for key in filters}
    slot = slot._replace(rules=slot.rules._replace(**changes))
    if model is not None:
        slot = slot.pointing_at(choices.answering(model))
    _put(session, choices.slots | {name: slot})


def point_default_at(session: Session, records: Sequence[ModelRecord]) -> None:
    slots = Choices(session).slots
    default = slots.get(DEFAULT_SLOT, Slot({}))._replace(models={})
    for record in records:
        default = default.pointing_at(record)
    _put(session, slots | {DEFAULT_SLOT: default})


def drop_slot(session: Session, name: str) -> None:
    choices = Choices(session)
    choices.slots_for(name)
    if choices.slots.pop(name, None) is None:
        raise ModelError(f"The slot '{name}' is not set.")
    _put(session, choices.slots)


def _put(session: Session, slots: dict[str, Slot]) -> None:
    session.put_slots({name: slot.to_stored() for name, slot in slots.items()})


def slot_frame(session: Session) -> pd.DataFrame:
    rows = [
        (
            name,
            slot.models.get("lists"),
            slot.models.get("ratings"),
            *slot.rules.to_filters().values(),
        )
        for name, slot in sorted(Choices(session).slots.items())
    ]
    frame = pd.DataFrame(rows, columns=["slot", "model", "rating_model", *ListRules._fields])
    return frame.astype(dict.fromkeys(["slot", "model", "rating_model"], TEXT))


def idle_models(session: Session) -> list[str]:
    """The models that answer only by name, as `default` points at others."""
    choices = Choices(session)
    pointed = {name for slot in choices.slots.values() for name in slot.models.values()}
    default = choices.slots.get(DEFAULT_SLOT, Slot({})).models
    return [
        name
        for name in choices.records
        if name not in pointed
        and default.get(
            "ratings" if choices.records[name].scoring.purpose == "ratings" else "lists"
        )
        in choices.records
    ]
