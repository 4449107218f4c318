"""Answers of which the grader can make nothing, however right they are."""

import re

from asag.data.placeholders import without_placeholders
from asag.grader.interface import Encoder

UNREADABLE = "unreadable"

# "Please see my attached answer" says no more than the attachment does.
_POINTING = re.compile(
    r"please|see|find|refer|to|the|my|an?|is|are|it|s|in|as|here|this|below|above|attach\w*|upload\w*|shown|drawn"
    r"|answers?|work(ing)?s?|solutions?|files?|images?|pictures?|photos?|diagrams?|drawings?|sketch|screenshots?",
    re.IGNORECASE,
)


def is_unreadable(answer: str, encoder: Encoder) -> bool:
    """It is only a picture or a file, or is in a script that the model lacks."""
    if not (answer := answer.strip()):
        return False
    text = without_placeholders(answer)
    is_elsewhere = text != answer and all(map(_POINTING.fullmatch, re.findall(r"\w+", text)))
    return is_elsewhere or not encoder.reads(text)
