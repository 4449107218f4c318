"""Answers of which the grader cannot read all, however right they are."""

from asag.data.placeholders import without_placeholders
from asag.grader.interface import Encoder

UNREADABLE = "unreadable"


def is_unreadable(answer: str, encoder: Encoder) -> bool:
    """It holds a picture or a file, or is in a script that the model lacks."""
    answer = answer.strip()
    return bool(answer) and (without_placeholders(answer) != answer or not encoder.reads(answer))
