"""What callers send and get back. These classes check the one and document both."""

from typing import Annotated, Literal, NotRequired

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictInt
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

from graphrec.core.ids import MAX_ID_LENGTH
from graphrec.core.scale import Kind

MAX_N = 1000
MAX_EXPLAINED = 100
MAX_LISTED = 1000
MAX_BATCH = 10_000

Name = Annotated[
    str,
    Field(min_length=1, max_length=MAX_ID_LENGTH),
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
]
Names = Annotated[list[Name], Field(max_length=MAX_LISTED)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Length = Annotated[int, Field(ge=1, le=MAX_N)]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Question(_Request):
    model: Name | None = Field(None, description="By default the slot's, or the newest that suits")


class Rules(_Question):
    """A model and filters: what a slot stores, and what a question may add."""

    allow: Names | None = Field(None, description="List only these items")
    deny: Names = Field([], description="Never list these items")
    where: list[Name] = Field([], max_length=20, description="Such as genres=Comedy or year>=1990")
    include_seen: bool = False
    max_per: list[Name] = Field([], max_length=20, description="Such as brand=2")
    spread: bool = Field(False, description="Pass over items whose titles are much alike")


class _ItemsQuestion(Rules):
    n: Length = 10
    slot: Name | None = Field(None, description="Its model and rules apply")


class _ListQuestion(_ItemsQuestion):
    explain: bool = Field(False, description=f"Add `because`, for n up to {MAX_EXPLAINED}")


class UserList(_ListQuestion):
    user: Name


class BasketList(_ListQuestion):
    item: Names = Field([], description="Repeat it for each item in the basket, the latest last")


class Pair(_Request):
    user: Name
    item: Name


class PairQuestion(Pair, _Question):
    pass


class Why(PairQuestion):
    of: Literal["score", "prediction"] = "score"


class Neighbours(_ItemsQuestion):
    item: Name | None = None
    user: Name | None = None


class PropertyQuestion(_Request):
    property: Name
    like: str = Field("", max_length=200)
    n: Length = 20


class Rating(_Request):
    """A rating or, on a graph of implicit data, an event."""

    user: Name | None = Field(None, description="None for a guest, whose event needs an order")
    item: Name
    rating: Number | None = Field(None, description="None for an event")
    event: Name | None = Field(None, description="Its type, such as view. By default the goal")
    order: Name | None = None
    count: Number | None = Field(None, description="1 by default. A return is negative")
    timestamp: StrictInt | Number | Annotated[str, Field(max_length=50)] | None = Field(
        None, description="An ISO date, or an epoch number in any unit. By default now"
    )


class Item(BaseModel):
    """An id, and any properties: text, numbers, lists of them, or null to clear one."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[Name, str | bool | int | Number | list[str | int | Number] | None]

    id: Name


class Forgetting(_Request):
    users: list[Name] = Field([], max_length=MAX_BATCH)
    items: list[Name] = Field([], max_length=MAX_BATCH)


class ItemsSet(TypedDict):
    items: int


class Accepted(TypedDict):
    events: int


class Listed(TypedDict):
    user: str | None
    rank: int
    item: str
    title: str | None
    score: float
    source: str
    because: NotRequired[str]


class Prediction(TypedDict):
    user: str
    item: str
    prediction: float
    support: int
    source: str


class Neighbour(TypedDict, total=False):
    rank: int
    user: str
    item: str
    title: str | None
    weight: float
    overlap: int | None
    s: float
    t: float
    error: float
    trust: float
    confidence: float
    hops: int


class Hop(TypedDict):
    """An edge, and the node that it reaches on the way from the user to the item."""

    type: str | None
    label: str
    forwards: bool
    kind: Literal["user", "item", "cluster"]
    id: str
    title: str | None


class Term(TypedDict):
    user: str
    item: str
    via: str | None
    hops: int
    rating: float | None
    weight: float | None
    value: float | None
    contribution: float
    explanation: str
    route: list[Hop]


class Rated(TypedDict):
    item: str
    title: str | None
    rating: NotRequired[float | None]
    event: NotRequired[str | None]
    order: NotRequired[str | None]
    count: NotRequired[float]
    timestamp: int | None


class Found(TypedDict):
    kind: Literal["user", "item"]
    id: str
    title: str | None


class StoredModel(TypedDict):
    model: str
    edges: int
    built_at: str
    stale: bool
    method: str
    changes: int
    edge_type: str


class Health(TypedDict):
    status: Literal["ok"]


class Scale(TypedDict):
    low: float | None
    high: float | None


class Overview(Scale):
    model: str | None
    item_models: list[str]
    kind: Kind
    step: float | None
    properties: list[str]


class Slot(TypedDict):
    slot: str
    model: str | None
    rating_model: str | None
    allow: list[str] | None
    deny: list[str]
    where: list[str]
    include_seen: bool
    max_per: list[str]
    spread: bool


class Count(TypedDict):
    kind: str
    name: str
    count: int
    details: str


class Value(TypedDict):
    value: str
    items: int
    close: bool
