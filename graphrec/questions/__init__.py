"""The scoring rules for one question at a time: Cypher, run on the stored edges and live ratings."""

from graphrec.questions.base import Questions
from graphrec.questions.neighbours import ItemQuestions, UserQuestions
from graphrec.questions.paths import PathQuestions
from graphrec.scoring.settings import Rule

QUESTIONS: dict[Rule, type[Questions]] = {
    "user": UserQuestions,
    "item": ItemQuestions,
    "path": PathQuestions,
}
