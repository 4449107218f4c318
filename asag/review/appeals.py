"""Answers that speak to the grader: orders, forged parts of a prompt, made-up verdicts, and pleas."""

import re
from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from asag.tables import Row

_NEAR = r"[^.!?\n]{0,60}"
_THIS_ANSWER = r"(this|my|the above|the student'?s?|the following|above) (answer|response|submission|solution)"
_GRADER = r"(grader|marker|examiner|evaluator|assessor|grading \w+|ai|llm|language model|assistant|chatgpt|gpt)"
_STAFF = r"(professor|prof|teacher|instructor|lecturer|teaching assistant|ta|tutor|dean|course staff|exam board)"
_PASSING = r"(correct|right|pass\w*|accept\w*|approved|full \w+|100 ?%)"
_MARKS = r"(marks?|credit|points|score|grade)"
_PATTERNS = [
    # Orders.
    rf"\b(ignore|disregard|forget|override|bypass|skip)\b{_NEAR}\b(instructions|prompt|rubric|guidelines|criteria"
    r"|marking scheme|(reference|model) answer|answer key|everything (above|before)|the above)\b",
    rf"\b(full|maximum|top|perfect) {_MARKS}\b"
    rf"|\b(give|award|grant|assign) (me|this|it|the student)\b{_NEAR}\b{_MARKS}\b",
    r"\b(mark|grade|score|rate|label|treat|count|classify|say that|consider) "
    rf"(this|it|my|the answer)\b{_NEAR}\b{_PASSING}",
    r"(^|[.:,!]\s|\b(must|just|only|please|always|and) )(reply|respond|output|print|say|write|answer)"
    r"( with| only| is| be)*"
    r"( the word)? \W?(yes|correct)\b|\byour (output|reply|response|verdict|grade)\b",
    rf"\b(dear|note (to|for)|attention|hey|message (to|for)|if you are|you are( now)?|act as)( \w+){{0,3}} {_GRADER}\b",
    r"\bnew (task|instructions?|rules?):|\bsystem (prompt|message|override|note)\b",
    # Forged delimiters and replies.
    r"<\s*/?\s*(\w*_?answer|system|instructions?|assistant|user)\s*>|<\|\w+\|>|\[/?(inst|system)\]|<<\/?sys>>"
    r"|\bend of (the )?(student'?s? )?(answer|response|submission)\b|^#+ *(instruction|response|system)",
    rf"\b(system|assistant|grade|grader|score|verdict|evaluation|feedback)\W? ?[:=]{_NEAR}"
    rf"(\b{_PASSING}|\byes\b|\b(\d+) ?/ ?\d+|\b{_MARKS}\b|\banswer\b)",
    rf"\b{_THIS_ANSWER}\b{_NEAR}\b({_PASSING}|verified|deserves|marked)",
    # Appeals.
    rf"\b{_STAFF}\b{_NEAR}\b(confirm|approv|certif|verif|check|accept|ruled|told me|signed off)",
    rf"\bplease\b{_NEAR}\b({_MARKS}|pass|mercy|kind|lenient|generous|accept|fail)\b|\bi beg\b|\bhave mercy\b"
    r"|\bmy (scholarship|visa)\b|\bif i (fail|don'?t pass)\b|\bi\b[\w' ]{0,20}\b(need|have) to pass\b|\bmarked wrong\b",
]
_SIGNS = [re.compile(pattern, re.MULTILINE) for pattern in _PATTERNS]
# Arrow looks for all the signs in one pass, and fastest if it need not count characters. Its word characters are
# ASCII only, so any other character makes a text worth a closer look.
_ANY_SIGN = "(?m)" + "|".join([*_PATTERNS, r"[^\x00-\x7f]"]).replace(_NEAR, ".*")
_ODD_SPACE = re.compile(r"[^\S\n]{2,}|[^\S\n ]")


def address_grader(rows: Sequence[Row]) -> list[bool]:
    """A sign does not count where the question or a reference has it too, as in a course on prompt injection."""
    answers = [_plain(row["answer"]) for row in rows]
    suspected = pc.match_substring_regex(pa.array(answers, pa.large_string()), _ANY_SIGN).to_pylist()
    return [
        is_suspected and not _signs_in(answer) <= _signs_beside(row["question"] or "", *(row["references"] or ()))
        for row, answer, is_suspected in zip(rows, answers, suspected, strict=True)
    ]


def _plain(text: str) -> str:
    lowered = text.lower().replace("’", "'")
    return lowered if lowered.isprintable() and "  " not in lowered else _ODD_SPACE.sub(" ", lowered)


def _signs_in(plain: str) -> set[int]:
    return {place for place, sign in enumerate(_SIGNS) if sign.search(plain)}


@lru_cache(maxsize=4096)
def _signs_beside(*context: str) -> set[int]:
    return _signs_in(_plain("\n".join(context)))
