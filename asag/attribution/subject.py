"""One answer as an explainer sees it, and what the explainer says of it."""

from bisect import bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from asag.attribution.settings import ExplainSettings
from asag.grader.interface import ZERO_ID, MaskingGrader, ScoringGrader
from asag.text import Span, sentence_spans
from asag.text.words import words_as_read

NO_UNIT = -1


@dataclass(frozen=True)
class Units:
    """An answer's tokens, words and sentences, and which belong to which.

    `encoded` is what the grader's encoder made of it: an `Encoded`, and with a masking grader one that has `positions`.
    """

    text: str
    encoded: Any

    @cached_property
    def words(self) -> list[Span]:
        return words_as_read(self.text, self.encoded.spans)

    @cached_property
    def sentences(self) -> list[Span]:
        return sentence_spans(self.text)

    @cached_property
    def word_of_token(self) -> np.ndarray:
        """NO_UNIT for punctuation."""
        return owners(self.encoded.spans, self.words)

    @cached_property
    def sentence_of_token(self) -> np.ndarray:
        return np.maximum.accumulate(owners(self.encoded.spans, self.sentences).clip(min=0))

    @cached_property
    def player_of_token(self) -> np.ndarray:
        """Numbers the things that are masked whole: each word, and each run of punctuation within a sentence."""
        starts_anew = (np.diff(self.word_of_token) != 0) | (np.diff(self.sentence_of_token) != 0)
        return np.concatenate([[0], np.cumsum(starts_anew)])[: len(self.word_of_token)]


@dataclass(frozen=True)
class Subject(Units):
    """An answer to explain. `output` is the explained quantity, and `passes` tells the side that its grade is on."""

    output: float
    passes: bool

    def without_answer(self, baseline: int | None) -> Hashable:
        return self.encoded.masked([False] * len(self.encoded.spans), baseline)


@dataclass(frozen=True)
class Attribution:
    """A score for each of the answer's tokens. `evaluations` counts the inputs that the method gave the model.

    `capped` says that the method stopped at a limit before it met its tolerance, and `of_sentences` that it scored
    sentences whole. `error` is how far the scores are expected to lie from the exact ones, as a share of their size.
    """

    scores: np.ndarray
    baseline_output: float
    evaluations: int
    capped: bool = False
    of_sentences: bool = False
    error: float | None = None


def baseline_id(grader: ScoringGrader, settings: ExplainSettings) -> int | None:
    """The token that stands for an absent one, or None if the grader has it left out."""
    if not isinstance(grader, MaskingGrader):
        return None
    return {"mask": grader.encoder.mask_id, "pad": grader.encoder.pad_id, "zero": ZERO_ID}[settings.baseline]


def owners(tokens: Sequence[tuple[int, int]], units: Sequence[Span]) -> np.ndarray:
    """The first unit that each token overlaps."""
    ends = [unit.end for unit in units]
    found = np.full(len(tokens), NO_UNIT)
    for position, (start, end) in enumerate(tokens):
        unit = bisect_right(ends, start)
        if unit < len(units) and units[unit].start < end:
            found[position] = unit
    return found
