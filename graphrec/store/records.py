"""What a store remembers about itself and its models. These fields are the stored format."""

import json
import time
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self

from graphrec.core.ids import Label
from graphrec.core.ratings import Ratings
from graphrec.core.scale import Kind, Scale
from graphrec.core.scoring import Scoring, spec_of
from graphrec.errors import StoreError
from graphrec.store.schema import Attachment

FORMAT = 3  # See `migrations` for the earlier ones.


@dataclass(frozen=True)
class Header:
    """The one Graphrec node."""

    kind: Kind
    stated_scale: tuple[float, float] | None = None
    revision: int = 0  # Counts changes to ratings and trust. A user's `_revision` is their last.
    attachment: Attachment | None = None
    min_rating: float | None = None
    loads: int = 0  # Counts the changes other than live ones.
    goal: str | None = None  # The type of event that RATED summarises.
    has_events: bool = False  # Whether there may be EVENT relationships.
    # The ids, by label, that a `forget` has begun to delete and has not finished with.
    forgetting: dict[Label, list[str]] = field(default_factory=dict, hash=False)
    # By name. They are a property of their own, which only `Session.put_slots` writes.
    slots: dict[str, dict[str, Any]] = field(default_factory=dict, hash=False)
    format: int = field(default=FORMAT, compare=False)  # As it was read.

    def applied_to(self, ratings: Ratings) -> Ratings:
        return replace(
            ratings,
            kind=self.kind,
            stated_scale=self.stated_scale,
            min_rating=self.min_rating,
            goal=self.goal,
        )

    def to_properties(self) -> dict[str, Any]:
        """All but the slots."""
        settings = asdict(self)
        del settings["format"], settings["slots"]
        return {"format": FORMAT, "settings": json.dumps(settings)}

    @classmethod
    def from_properties(cls, node: dict[str, Any]) -> Self:
        if node["format"] > FORMAT:
            raise StoreError(
                f"This graph has format {node['format']}, and this graphrec reads up to {FORMAT}. "
                "Upgrade graphrec."
            )
        settings = json.loads(node["settings"])
        scale, attachment = settings.pop("stated_scale"), settings.pop("attachment")
        return cls(
            **settings,
            stated_scale=scale and (scale[0], scale[1]),
            attachment=attachment and Attachment(**attachment),
            slots=json.loads(node.get("slots") or "{}"),
            format=node["format"],
        )


@dataclass(frozen=True)
class ModelRecord:
    """A Model node. Its edges are those with its `build`."""

    name: str
    method: str
    parameters: dict[str, Any]
    scoring: Scoring
    scale: Scale
    edges: dict[str, int]  # How many of each type.
    revision: int
    build: int
    built_at: str
    stated: dict[str, Any]  # The parameters before each `auto` was chosen.
    ratings: int | None  # How many the graph held.
    place: int  # Orders the models: its `build` when it was last built by request.
    latest_time: int | None = None  # Of the newest rating or event that it was built from.

    @property
    def spec(self) -> str:
        return spec_of(self.method, self.parameters)

    @property
    def stated_spec(self) -> str:
        return spec_of(self.method, self.stated)

    @property
    def version(self) -> tuple[int, str]:
        """Changes whenever the edges do."""
        return self.build, self.built_at

    def to_properties(self) -> dict[str, Any]:
        fields = asdict(self).items()
        return {
            key: json.dumps(value) if isinstance(value, dict) else value for key, value in fields
        }

    @classmethod
    def from_properties(cls, node: dict[str, Any]) -> Self:
        return cls(
            **{key: node[key] for key in ("name", "method", "revision", "build", "built_at")},
            parameters=json.loads(node["parameters"]),
            stated=json.loads(node["stated"]),
            scoring=Scoring(**json.loads(node["scoring"])),
            scale=Scale(**json.loads(node["scale"])),
            edges=json.loads(node["edges"]),
            ratings=node.get("ratings"),
            place=node["place"],
            latest_time=node.get("latest_time"),
        )


def next_build(existing: list[ModelRecord]) -> int:
    """A number above all others. Starting from the clock keeps it clear of any `build` property
    in a graph that is not ours."""
    return max([int(time.time()), *(record.build + 1 for record in existing)])


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
