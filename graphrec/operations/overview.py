"""What an interface needs to know about a graph before it asks anything."""

import math
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import pandas as pd

from graphrec.core.edges import PREDICTS
from graphrec.core.properties import property_name, split_list
from graphrec.core.text import TEXT
from graphrec.errors import DataError, ModelError, choices_hint
from graphrec.operations import reports
from graphrec.recommend.choice import choose_model
from graphrec.rules import rule_for
from graphrec.store.protocol import Session

_SAMPLED_RATINGS = 10_000
_FINEST_STEPS = 100  # Per unit of rating.


def overview(session: Session) -> dict[str, Any]:
    header, model = session.require_data(), None
    with suppress(ModelError):
        model = choose_model(session, None).name
    low, high = reports.rating_scale(session) or (None, None)
    return {
        "model": model,
        "item_models": [
            record.name
            for record in session.models()
            if rule_for(record.scoring).cypher.side == "item"
        ],
        "kind": header.kind,
        "low": low,
        "high": high,
        "step": None if low is None else _rating_step(session, low),
        "properties": sorted(session.item_properties()),
    }


def _rating_step(session: Session, low: float) -> float:
    """The largest step, up to 1, that a sample of the ratings all lie on."""
    rows = session.run(
        "MATCH (u:User)-[r:RATED]->(i:Item) WITH r.rating AS rating LIMIT $sample "
        "RETURN DISTINCT rating",
        sample=_SAMPLED_RATINGS,
    )
    steps = (round((rating - low) * _FINEST_STEPS) for (rating,) in rows if rating is not None)
    return math.gcd(_FINEST_STEPS, *steps) / _FINEST_STEPS


def nearest_items(session: Session, user: str, model: str | None) -> list[str] | None:
    """The items that a user's own predictors have rated. None if the model has no such edges."""
    record = choose_model(session, model)
    if record.scoring.edge_type != PREDICTS.name:
        return None
    session.versions_read.add(record.version)
    rows = session.run(
        "MATCH (you:User {id: $user})<-[e:PREDICTS]-(other:User) WHERE e.build = $build "
        "WITH DISTINCT other MATCH (other)-[r:RATED]->(i:Item) RETURN DISTINCT i.id",
        user=user,
        build=record.build,
    )
    return [item for (item,) in rows] or None


def property_values(session: Session, name: str, like: str, n: int) -> pd.DataFrame:
    properties, name = session.item_properties(), property_name(name)
    if name not in properties:
        raise DataError(
            f"Items have no property '{name}'. {choices_hint(name, sorted(properties))}"
        )
    cells = session.item_values(properties[name]).value_counts()
    entries = pd.DataFrame({"value": list(map(split_list, cells.index)), "items": cells.to_numpy()})
    counts = entries.explode("value").groupby("value")["items"].sum()
    found = counts.sort_values(ascending=False, kind="stable").reset_index()
    folded = found["value"].astype(TEXT).str.casefold()
    found["close"] = folded.isin(get_close_matches(like.casefold(), folded.tolist(), 1))
    return found.sort_values("close", ascending=False, kind="stable", ignore_index=True).head(n)
