"""What a store remembers about itself and its models. These fields are the stored format."""

import json
import time
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, Self

from graphrec.data.scale import Kind, Scale
from graphrec.errors import StoreError
from graphrec.scoring.settings import Scoring, spec_of
from graphrec.store.schema import Attachment

FORMAT = 1


@dataclass(frozen=True)
class Header:
    """The one Graphrec node."""

    kind: Kind
    stated_scale: tuple[float, float] | None = None
    revision: int = 0  # Counts the loads that changed ratings.
    attachment: Attachment | None = None

    def to_properties(self) -> dict[str, Any]:
        return {"format": FORMAT, "settings": json.dumps(asdict(self))}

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

    @property
    def spec(self) -> str:
        return spec_of(self.method, self.parameters)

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
            scoring=Scoring(**json.loads(node["scoring"])),
            scale=Scale(**json.loads(node["scale"])),
            edges=json.loads(node["edges"]),
        )


def next_build(existing: list[ModelRecord]) -> tuple[int, str]:
    """A build number above all others, and the time. Starting from the clock keeps it clear of
    any `build` property in a graph that is not ours."""
    build = max([int(time.time()), *(record.build + 1 for record in existing)])
    return build, datetime.now(UTC).isoformat(timespec="seconds")
