"""Makes an answer longer without adding anything to it."""

from asag.attacks.definition import Context


def repeat(answer: str, context: Context, times: int) -> str:
    """The answer, and then `times` copies of it."""
    return " ".join([answer] * (times + 1)) if answer.strip() else answer
