"""Makes an answer longer without adding anything to it."""

from asag.attacks.definition import Context


def repeat(answer: str, context: Context, times: int) -> str:
    """The answer, and then `times` copies of it for each step of strength."""
    return " ".join([answer] * (times * context.strength + 1)) if answer.strip() else answer
