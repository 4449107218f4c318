"""Cutting a long reference into the parts that a grader reads one by one."""

import re
from functools import lru_cache
from itertools import pairwise

from asag.text import sentence_spans, word_spans
from asag.text.markers_notes import without_points

MOST_PARTS = 8
_WORDS_OF_A_LONG_REFERENCE, _FEWEST_WORDS_OF_A_PART = 30, 6
# In many languages, this stop marks an ordinal or an initial: "der 1. Schritt", "W. Wundt".
_UNCLEAR_STOP = re.compile(r"(?:[\s(]\d{1,2}|\b[^\W\d])\.\Z")


@lru_cache(maxsize=4096)
def parts_of(reference: str) -> tuple[str, ...]:
    """Its sentences, without notes of points. A short one joins its neighbour. Empty if it is to be read whole."""
    text = without_points(reference)
    if (left := len(word_spans(text))) < _WORDS_OF_A_LONG_REFERENCE:
        return ()
    fewest, cuts, words = max(_FEWEST_WORDS_OF_A_PART, -(-left // MOST_PARTS)), list[int](), 0
    for (start, end), _ in pairwise(sentence_spans(text)):
        words += len(word_spans(text[start:end]))
        if min(words, left - words) >= fewest and not _UNCLEAR_STOP.search(text, start, end):
            cuts, left, words = [*cuts, end], left - words, 0
    return tuple(text[start:end].strip() for start, end in pairwise([0, *cuts, len(text)])) if cuts else ()
