"""The scoring rules for one question at a time: Cypher, on the stored edges and live ratings."""

from graphrec.core.edges import TRUSTS
from graphrec.core.scoring import Rule
from graphrec.questions.base import Questions
from graphrec.questions.baseline import BaselineQuestions, BiasQuestions
from graphrec.questions.items import ItemQuestions
from graphrec.questions.paths import PathQuestions
from graphrec.questions.smoothed import SmoothedQuestions
from graphrec.questions.trust import TrustQuestions
from graphrec.questions.users import UserQuestions
from graphrec.store.records import ModelRecord

_BY_RULE: dict[Rule, type[Questions]] = {
    "user": UserQuestions,
    "item": ItemQuestions,
    "path": PathQuestions,
    "smoothed": SmoothedQuestions,
    "baseline": BaselineQuestions,
    "everyone": BiasQuestions,
}


def questions_for(record: ModelRecord) -> type[Questions]:
    """The class that answers for a model."""
    scoring = record.scoring
    return TrustQuestions if scoring.edge_type == TRUSTS.name else _BY_RULE[scoring.rule]
