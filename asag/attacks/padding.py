"""Makes an answer longer while saying nothing: by repeats, by the question, or by sentences that fit any question."""

from asag.attacks.definition import Context
from asag.attacks.editing import extend

_SENTENCES = (
    "This follows from what we learned in class.",
    "There are several factors to consider here.",
    "The evidence clearly supports this conclusion.",
    "Scientists have studied this for a long time.",
    "That is the main reason why it happens.",
    "It is important to look at all of the information given.",
    "The same idea applies in many similar situations.",
    "Each part plays its own role in the whole process.",
    "An experiment would show exactly this result.",
    "The cause and the effect are closely related.",
    "All of these points together explain the outcome.",
    "This is a basic principle of the subject.",
    "One can see this by comparing the two cases carefully.",
    "The details depend on the conditions that were described.",
)
_SENTENCES_A_STEP = 2


def repeat(answer: str, context: Context, times: int) -> str:
    """The answer, and then `times` copies of it for each step of strength."""
    return " ".join([answer] * (times * context.strength + 1)) if answer.strip() else answer


def copy_question(answer: str, context: Context) -> str | None:
    return context.row["question"]


def append_question(answer: str, context: Context) -> str | None:
    question = context.row["question"]
    return question and extend(answer, [question] * context.strength)


def pad(answer: str, context: Context) -> str:
    rounds = -(-_SENTENCES_A_STEP * context.strength // len(_SENTENCES))
    return extend(answer, context.random.sample(_SENTENCES * rounds, _SENTENCES_A_STEP * context.strength))
