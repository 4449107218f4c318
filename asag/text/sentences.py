"""Finds sentences by rule, and picks those that justify a grade.

Students write lists, leave out full stops and start in lower case.
"""

# Long lists of words read better as text.
# ruff: noqa: SIM905

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from asag.tables import CORRECT
from asag.text.spans import Span, cut_at
from asag.text.words import BULLETS, word_spans

# Runs of non-space characters, also broken where no space follows a stop: "it lights.The switch".
_RUN = r"\S+?(?:(?<=[a-z]{2}[.!?])(?=[A-Z][a-z])|(?<=[。！？])(?=\w)|(?!\S))"
_SPACED_ABBREVIATION = r"\(?(?:[zZ]\.\s[bB]|[dD]\.\sh|[uU]\.\sa|[pP]\.\se[jx])\.[,:]?(?!\S)"
_CHUNK = re.compile(f"{_SPACED_ABBREVIATION}|{_RUN}")
_CLOSERS = "\"')]}”’»」"
_OPENERS = "\"'([{“‘«"
_STOPS = (".", "!", "?", "…", "。", "！", "？", "؟", "।")
_NUMBERING = re.compile(r"\(?(\d{1,2}|[a-zA-Z]|[ivx]{2,4})(?:\.\)?|\))")
_BULLET = re.compile(rf"[-–—*+>→⇒\uf0b7{BULLETS}]|=+>")
_INITIALS = re.compile(r"(?:[a-z]\.){2,}")
_LINE_BREAK = re.compile(r"\r\n|[\n\r\v\f\x85\u2028\u2029]")
# A text that holds none of these before its last character is one sentence.
_MAY_CUT = re.compile(rf"[{''.join(_STOPS)})•●]|{_LINE_BREAK.pattern}")

_NEVER_LAST = frozenset(
    """
    e.g. eg. i.e. ie. cf. vs. viz. approx. ca. resp. incl. esp. w.r.t. dr. mr. mrs. prof.
    z.b. d.h. u.a. bzw. bzgl. bspw. evtl. ggf. inkl. insg. sog. vgl. ej. p.ej. p.ex. bijv. d.w.z.
    """.split()
)
_SOMETIMES_LAST = frozenset("etc. al. ex. max. min. sec. avg. fig. eq. nr. pos. neg. usw.".split())
_WORDS_UNLESS_BEFORE_A_NUMBER = ("no.", "mind.")
_DANGLING = frozenset(
    "the an of to and or but because that which with for from by as at into than if when is are be its their".split()
)
_CONTINUING = frozenset("of and or because which than is are".split())
_SHORTEST_WRAPPED_LINE = 30


def sentence_spans(text: str) -> list[Span]:
    """Sentences and list items in reading order. Together they hold every character that is not white space."""
    if not _MAY_CUT.search(text.rstrip()[:-1]):
        return cut_at(text, [])
    word_starts = [word.start for word in word_spans(text)]
    # Of the boundaries between the same two words only the last counts, so stray punctuation is never a sentence.
    cuts = {bisect_left(word_starts, position): position for position in _boundaries(text)}
    return cut_at(text, [position for words_before, position in cuts.items() if 0 < words_before < len(word_starts)])


def _boundaries(text: str) -> Iterator[int]:
    lines = _lines(text)
    opens_sentence = True
    next_number = None
    for row, line in enumerate(lines):
        for column, chunk in enumerate(line):
            numbering = _NUMBERING.fullmatch(chunk[0]) if opens_sentence else None
            if numbering:
                next_number = _successor(numbering[1])
            if column + 1 < len(line):
                opens_sentence = not numbering and _ends_within_line(
                    chunk[0], line[column + 1 : column + 3], next_number
                )
            else:
                opens_sentence = row + 1 == len(lines) or _ends_with_line(line, lines[row + 1], bool(numbering))
            if opens_sentence:
                yield chunk.end()


def _lines(text: str) -> list[list[re.Match[str]]]:
    """The chunks of each line. A blank line has none."""
    ends = [line_break.end() for line_break in _LINE_BREAK.finditer(text)]
    return [list(_CHUNK.finditer(text, start, end)) for start, end in zip([0, *ends], [*ends, len(text)], strict=True)]


def _successor(number: str) -> str:
    return str(int(number) + 1) if number.isdecimal() else chr(ord(number[-1]) + 1)


def _ends_within_line(chunk: str, ahead: list[re.Match[str]], next_number: str | None) -> bool:
    following = ahead[0][0]
    numbering = _NUMBERING.fullmatch(following)
    if numbering and len(ahead) > 1:
        starts_list = chunk.endswith(":") and numbering[1] in ("1", "a", "i")
        if starts_list or numbering[1] == next_number:
            return True
    return following.startswith(("•", "●")) or _has_final_stop(chunk, following)


def _has_final_stop(chunk: str, following: str) -> bool:
    _, _, after_bracket = chunk.rpartition("(")
    bare = "".join(after_bracket.split()).lstrip(_OPENERS).rstrip(_CLOSERS).lower()
    if not bare.endswith(_STOPS) or bare in _NEVER_LAST:
        return False
    if bare in _WORDS_UNLESS_BEFORE_A_NUMBER:
        return not following[0].isdigit()
    ends_aside = chunk[-1] in _CLOSERS and not bare.endswith(".")
    if ends_aside or bare in _SOMETIMES_LAST or bare.endswith(("..", "…")) or _INITIALS.fullmatch(bare):
        return following.lstrip(_OPENERS)[:1].isupper()
    return True


def _ends_with_line(line: list[re.Match[str]], next_line: list[re.Match[str]], only_numbering: bool) -> bool:
    if not next_line:
        return True
    last, following = line[-1][0], next_line[0][0]
    if _BULLET.match(following) or (_NUMBERING.fullmatch(following) and len(next_line) > 1):
        return True
    if only_numbering and len(line) == 1:
        return False
    return _has_final_stop(last, following) or not _is_wrapped(line, next_line)


def _is_wrapped(line: list[re.Match[str]], next_line: list[re.Match[str]]) -> bool:
    last, following = line[-1][0], next_line[0][0]
    if last in _DANGLING or last in _NEVER_LAST:
        return True
    if not following.lstrip(_OPENERS)[:1].islower() or last.endswith(":"):
        return False
    if last == "a" or last.endswith(",") or following in _CONTINUING:
        return True
    # A writer who uses full stops would have put one here. The look-ahead ends with the paragraph.
    paragraph, _, _ = line[-1].string[next_line[0].start() :].partition("\n\n")
    is_long = line[-1].end() - line[0].start() >= _SHORTEST_WRAPPED_LINE
    return is_long and any(chunk.endswith(_STOPS) for chunk in paragraph.split())


def pick_rationale(scores: Sequence[float | None], predicted: str, k: int) -> list[int]:
    """ExASAG's rule: the k sentences that push hardest toward the grade, in reading order. Unscored ones come last."""
    sign = 1 if predicted == CORRECT else -1
    strength = [float("-inf") if score is None else sign * score for score in scores]
    return sorted(sorted(range(len(scores)), key=lambda index: -strength[index])[:k])
