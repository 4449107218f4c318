"""Cuts an answer into highlighted pieces. Spans count code points, which JavaScript does not, so it is done here."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from asag.metrics.overlap import Spans
from asag.tables import CORRECT, INCORRECT

SHADES = 4
# Below this share of the strongest word's score a word stays plain, so that noise does not tint the whole answer.
_FAINTEST = 0.05


@dataclass(frozen=True)
class Piece:
    text: str
    score: float | None = None
    shade: str | None = None


@dataclass(frozen=True)
class Stretch:
    """`shade` is that of its sentence."""

    marked: bool
    shade: str | None
    pieces: list[Piece]


@dataclass(frozen=True)
class Changes:
    before: list[Stretch]
    after: list[Stretch]


def highlight(answer: str, words: Spans = (), sentences: Spans = (), marks: Spans = ()) -> list[Stretch]:
    """The whole of `answer`, in stretches that end with a sentence or a mark, each cut at the words' edges."""
    word_at, sentence_at = _scores_by_place(words, len(answer)), _scores_by_place(sentences, len(answer))
    edges = {min(span[edge], len(answer)) for span in (*words, *sentences, *marks) for edge in ("start", "end")}

    def stretch_of(cut: tuple[int, int]) -> tuple[bool, str | None]:
        start, _ = cut
        _, shade = sentence_at(start)
        return any(mark["start"] <= start < mark["end"] for mark in marks), shade

    return [
        Stretch(*stretch, [Piece(answer[start:end], *word_at(start)) for start, end in cuts])
        for stretch, cuts in groupby(pairwise(sorted({0, len(answer), *edges})), stretch_of)
    ]


def changes(before: str, after: str) -> Changes:
    """Both texts, each with the words marked that the other lacks."""
    old, new = (re.findall(r"\s*\S+\s*", text) for text in (before, after))
    steps = SequenceMatcher(None, [word.strip() for word in old], [word.strip() for word in new]).get_opcodes()

    def stretch(step: str, words: Sequence[str]) -> list[Stretch]:
        return [Stretch(step != "equal", None, [Piece("".join(words))])] if words else []

    return Changes(
        [it for step, start, end, _, _ in steps for it in stretch(step, old[start:end])],
        [it for step, _, _, start, end in steps for it in stretch(step, new[start:end])],
    )


def _scores_by_place(spans: Spans, length: int) -> Callable[[int], tuple[float | None, str | None]]:
    strongest = max((abs(span["score"] or 0.0) for span in spans), default=0.0)
    shaded = [(span["score"], _shade(span["score"], strongest)) for span in spans]
    places = {
        at: it for span, it in zip(spans, shaded, strict=True) for at in range(span["start"], min(span["end"], length))
    }
    return lambda at: places.get(at, (None, None))


def _shade(score: float | None, strongest: float) -> str | None:
    if score is None:
        return "unread"
    if not abs(score) > _FAINTEST * strongest:
        return None
    return f"{CORRECT if score > 0 else INCORRECT}-{math.ceil(SHADES * abs(score) / strongest)}"
