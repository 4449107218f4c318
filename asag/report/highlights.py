"""Cuts an answer into highlighted pieces. Spans count code points, which JavaScript does not, so it is done here."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

from asag.metrics.overlap import Spans
from asag.tables import CORRECT, INCORRECT

SHADES = 4
# Below this share of the strongest word's score a word stays plain, so that noise does not tint the whole answer.
_FAINTEST = 0.05


@dataclass(frozen=True)
class Piece:
    text: str
    score: float | None
    shade: str | None


@dataclass(frozen=True)
class Stretch:
    marked: bool
    pieces: list[Piece]


def highlight(answer: str, words: Spans, marks: Spans) -> list[Stretch]:
    """The whole of `answer`, in stretches inside and outside the marks, each cut at the words' edges."""
    return [
        Stretch(marked, [piece for _, piece in pieces])
        for marked, pieces in groupby(_pieces(answer, words, marks), key=lambda pair: pair[0])
    ]


def _pieces(answer: str, words: Spans, marks: Spans) -> Iterator[tuple[bool, Piece]]:
    strongest = max((abs(word["score"] or 0.0) for word in words), default=0.0)
    word_at = {at: word for word in words for at in range(word["start"], min(word["end"], len(answer)))}
    edges = {min(span[edge], len(answer)) for span in (*words, *marks) for edge in ("start", "end")}
    for start, end in pairwise(sorted({0, len(answer), *edges})):
        marked = any(mark["start"] <= start < mark["end"] for mark in marks)
        word = word_at.get(start)
        shade = _shade(word["score"], strongest) if word else None
        yield marked, Piece(answer[start:end], word["score"] if word else None, shade)


def _shade(score: float | None, strongest: float) -> str | None:
    if score is None:
        return "unread"
    if not abs(score) > _FAINTEST * strongest:
        return None
    return f"{CORRECT if score > 0 else INCORRECT}-{math.ceil(SHADES * abs(score) / strongest)}"
