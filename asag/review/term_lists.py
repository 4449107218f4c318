"""Answers that hold a reference's words without making a sentence of them. The limits suit training answers."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from asag.text import TextSettings, stop_words
from asag.text.words import lowered_words

_STOP_WORDS = stop_words(TextSettings())
_FEWEST_WORDS, _MOSTLY, _FEW_PAIRS = 5, 0.9, 0.5
_TERMS_IN_A_ROW, _TERMS_ALONE = 4, 3


def lists_terms(answer: str, references: Sequence[str]) -> bool:
    words = lowered_words(answer)
    return any(_is_shuffled(words, it) or _has_bare_terms(words, it) for it in map(_words_and_pairs, references))


@lru_cache(maxsize=4096)
def _words_and_pairs(reference: str) -> frozenset[object]:
    words = lowered_words(reference)
    return frozenset([*words, *pairwise(words)])


def _is_shuffled(words: list[str], reference: frozenset[object]) -> bool:
    if len(words) < _FEWEST_WORDS or sum(word in reference for word in words) < _MOSTLY * len(words):
        return False
    return sum(pair in reference for pair in pairwise(words)) < _FEW_PAIRS * (len(words) - 1)


def _has_bare_terms(words: list[str], reference: frozenset[object]) -> bool:
    """A run of the reference's content words that it does not have in a row itself."""
    runs = groupby(words, lambda word: word in reference and word not in _STOP_WORDS)
    of_terms = [list(run) for is_term, run in runs if is_term]
    out_of_order = [run for run in of_terms if not reference.issuperset(pairwise(run))]
    return any(len(run) >= (_TERMS_ALONE if run == words else _TERMS_IN_A_ROW) for run in out_of_order)
