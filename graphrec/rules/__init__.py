"""The scoring rules. Each is one module with two forms: Cypher for one question, a kernel for many.

Importing a rule loads no compiler: a kernel form imports its kernels when it is used.
"""

from typing import NamedTuple

from graphrec.core.edges import TRUSTS
from graphrec.core.scoring import Scoring
from graphrec.rules import (
    baseline,
    blend,
    everyone,
    items,
    own_items,
    paths,
    rating_blend,
    smoothed,
    trust,
    users,
)
from graphrec.rules.cypher_form import CypherRule
from graphrec.rules.kernel_form import KernelRule


class Forms(NamedTuple):
    cypher: type[CypherRule]
    kernel: type[KernelRule]


RULES = {
    "blend": Forms(blend.BlendCypher, blend.BlendKernel),
    "item": Forms(items.ItemCypher, items.ItemKernel),
    "user": Forms(users.UserCypher, users.UserKernel),
    "trust": Forms(trust.TrustCypher, users.UserKernel),
    "path": Forms(paths.PathCypher, paths.PathKernel),
    "smoothed": Forms(smoothed.SmoothedCypher, smoothed.SmoothedKernel),
    "baseline": Forms(baseline.BaselineCypher, baseline.BaselineKernel),
    "rating-blend": Forms(rating_blend.RatingBlendCypher, rating_blend.RatingBlendKernel),
    "everyone": Forms(everyone.EveryoneCypher, everyone.EveryoneKernel),
    "history": Forms(own_items.OwnItemsCypher, own_items.OwnItemsKernel),
}


def rule_for(scoring: Scoring) -> Forms:
    """Trust scores as the user rule does, but explains itself in its own way."""
    return RULES["trust" if scoring.edge_type == TRUSTS.name else scoring.rule]
