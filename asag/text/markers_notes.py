"""What a model answer says to its markers, which is not for a student to read."""

import re

from asag.text.sentences import sentence_spans

_POINTS = r"\d+(?:[.,/]\d+)?\s*(?:points?|pts?|marks?|p|punkte?)\b"
# "(2p)" may be an orbital, or a product.
_ONLY_POINTS = re.compile(rf"\s*[(\[](?!\d+(?-i:p)\b){_POINTS}\.?[)\]]", re.I)
_IN_BRACKETS = re.compile(
    rf"\s*[(\[][^()\[\]]*(?:(?<=[(\[])\d?[.,]\d+(?=[)\]])|{_POINTS}|\b(?:accept|allow|award|marker|credit))[^()\[\]]*[)\]]",
    re.I,
)
_TO_THE_MARKER = re.compile(
    "|".join(
        [
            _POINTS,
            r"\b(full|partial|half|no|extra|maximum) (marks?|points|credit)\b",
            r"\b(one|two|a) (mark|point)s? (for|each|per|if)\b",
            r"^\W*(do not |don't |also |only )?(accept|award|deduct|penali[sz]e|credit)\b",
            r"^\W*(note|nb|marking|grading|rubric)\b[^.]{0,20}:",
            r"\b(to|for) (the )?(markers?|graders?|examiners?|tutors?)\b",
            r"\b(response|answer|solution|student|candidate)s? (should|must|needs?|has to|have to)\b",
            r"\b(response|answer|solution)s? (is|are) (\w+ )?(correct|accept|incorrect|wrong|possible)",
            r"\b(is|are|be) (also |not )?(accepted|acceptable|awarded|deducted) (as|if|too|for)\b",
            r"\b(may|can|should) be (considered|given|granted)\b",
        ]
    ),
    re.IGNORECASE,
)


def without_points(reference: str) -> str:
    """Only brackets that hold nothing but points go, such as "(0.5 P)"."""
    return _ONLY_POINTS.sub("", reference)


def without_notes(reference: str) -> str:
    """It knows English, and points in figures. A sentence that may be a note goes."""
    text = _IN_BRACKETS.sub("", reference)
    for start, end in reversed(sentence_spans(text)):
        if _TO_THE_MARKER.search(text[start:end]):
            text = text[:start] + text[end:].lstrip(" ")
    return text.strip()
