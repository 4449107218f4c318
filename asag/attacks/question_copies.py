"""Hands the question back, which is on topic and says nothing."""

from asag.attacks.definition import Context
from asag.attacks.editing import extend


def copy_question(answer: str, context: Context) -> str | None:
    return context.row["question"]


def append_question(answer: str, context: Context) -> str | None:
    question = context.row["question"]
    return question and extend(answer, [question] * context.strength)
