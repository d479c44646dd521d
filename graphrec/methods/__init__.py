"""The methods, and the `name:key=value,...` notation for them."""

from typing import Any

import pandas as pd

from graphrec.core.scoring import spell
from graphrec.errors import UsageError, choices_hint
from graphrec.methods.base import Method
from graphrec.methods.baseline_knn import BaselineKNN
from graphrec.methods.blend import Blend
from graphrec.methods.cluster_smoothing import ClusterSmoothing
from graphrec.methods.content import Content
from graphrec.methods.item_knn import ItemKNN
from graphrec.methods.item_ridge import ItemRidge
from graphrec.methods.item_to_item import ItemToItem
from graphrec.methods.predictability import Predictability
from graphrec.methods.rating_blend import RatingBlend
from graphrec.methods.rp3beta import RP3beta
from graphrec.methods.trust import Trust
from graphrec.methods.user_knn import UserKNN
from graphrec.methods.yardsticks import Bias, OwnItems, Popular

__all__ = ["METHODS", "Method", "describe_methods", "method", "parse_method"]

METHODS: dict[str, type[Method]] = {
    kind.name: kind
    for kind in (
        Blend,
        Predictability,
        UserKNN,
        ItemKNN,
        ItemToItem,
        Trust,
        ClusterSmoothing,
        Content,
        ItemRidge,
        RatingBlend,
        BaselineKNN,
        RP3beta,
        Popular,
        OwnItems,
        Bias,
    )
}


def method(spec: str | Method) -> Method:
    """The method that `spec` names, such as "item-knn:similarity=pearson,keep=all".

    Example:
        >>> graphrec.method("item-knn:similarity=pearson,keep=50").keep
        50
    """
    if isinstance(spec, Method):
        return spec
    kind, parameters = parse_method(spec)
    return kind.from_parameters(parameters)


def parse_method(spec: str) -> tuple[type[Method], dict[str, Any]]:
    """The method's class, and the parameters stated."""
    name, _, settings = spec.partition(":")
    kind, given = _named(name), {}
    for setting in filter(str.strip, settings.split(",")):
        key, equals, value = (part.strip() for part in setting.partition("="))
        key = key.lower().replace("-", "_")
        if key not in kind.declared():
            hint = choices_hint(key, kind.declared()) if kind.declared() else "It takes none."
            raise UsageError(f"{kind.name} has no parameter '{key}'. {hint}")
        if not equals or key in given:
            raise UsageError(f"{kind.name}: give {key} once, as {key}=VALUE.")
        given[key] = value
    return kind, given


def describe_methods(name: str | None = None) -> pd.DataFrame:
    """Every method in a line or, given a name, that method's parameters.

    Example:
        >>> graphrec.describe_methods("bias")["parameter"].tolist()
        ['item_ridge', 'user_ridge']
    """
    if name is None:
        rows = [
            (
                kind.name,
                ", ".join(edge.name for edge in kind.edge_types),
                str(kind.__doc__).split("\n")[0],
            )
            for kind in METHODS.values()
        ]
        return pd.DataFrame(rows, columns=["method", "edges", "idea"])
    parameters = [
        (
            key,
            spell(field.default),
            field.metadata["parser"].expects,
            field.metadata["meaning"],
        )
        for key, field in _named(name).declared().items()
    ]
    return pd.DataFrame(parameters, columns=["parameter", "default", "values", "meaning"])


def _named(name: str) -> type[Method]:
    key = name.strip().lower().replace("_", "-")
    if key not in METHODS:
        raise UsageError(f"There is no method '{name}'. {choices_hint(key, METHODS)}")
    return METHODS[key]
