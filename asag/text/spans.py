"""Stretches of a text, by character position."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple


class Span(NamedTuple):
    """The characters `text[start:end]`."""

    start: int
    end: int


def cut_at(text: str, positions: Iterable[int]) -> list[Span]:
    """The pieces of `text` between ascending positions, without their outer white space. Blank pieces are left out."""
    spans = []
    for start, end in pairwise([0, *positions, len(text)]):
        piece = text[start:end]
        if piece.strip():
            spans.append(Span(end - len(piece.lstrip()), start + len(piece.rstrip())))
    return spans
