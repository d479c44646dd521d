"""The parameters that matter when a question is asked, as opposed to when edges are made."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from graphrec.kernels.arrays import SCORE_GRID

Rule = str  # A key of `graphrec.rules.RULES`.
Purpose = Literal["lists", "ratings", "both"]
Rank = Literal["evidence", "prediction", "frequency"]

# What `all` stands for, in kernels and in Cypher.
EVERY = 1_000_000_000
MAX_DEPTH = 6


def on_grid(score: float) -> int:
    """The key that scores are ordered by, as in the kernels and the Cypher files."""
    return math.floor(score * SCORE_GRID + 0.5)


def spell(value: object) -> str:
    """A parameter's value as a person would type it."""
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")


def spec_of(method: str, parameters: dict[str, Any]) -> str:
    """A method as `graphrec.method` and the CLI take it."""
    settings = ",".join(f"{key}={spell(value)}" for key, value in parameters.items())
    return f"{method}:{settings}" if settings else method


@dataclass(frozen=True)
class Scoring:
    """A scoring rule and its settings. It is stored with a model, so its fields are a format."""

    rule: Rule
    edge_type: str
    rank: Rank
    k: int
    damping: float
    purpose: Purpose = "both"  # What it is made for, and so chosen for when no model is named.
    center: bool = True  # User rule: a rating deviates from its rater's mean, not the user's.
    smoothed_weight: float = 0.0
    user_ridge: float = 0.0
    learned_share: float = 0.0
    kept_by_source: bool = False
    max_depth: int = 1
    weighted_paths: bool = False
    max_edges: int = EVERY  # The budget that it was built within, which a refresh keeps.
    enough_users: int = EVERY
    baseline: bool = False  # Edges correct mean + user bias + item bias, not the user's mean.
    half_life: float = 0.0  # In seconds, for `popular` and `history`.
    # What a blend, or a method that follows paths, learned from the data, by name.
    learned: dict[str, float] = field(default_factory=dict, hash=False)
