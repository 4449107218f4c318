"""The few words of a text that count most."""

from collections.abc import Sequence

import numpy as np

from asag.text.spans import Span

_MOST_WORDS = 7
# A word must add this share of the best word's score to lengthen the phrase.
_PRICE_OF_A_WORD = 0.2


def deciding_phrase(words: Sequence[Span], scores: Sequence[float] | np.ndarray) -> Span | None:
    """The run of words with the highest total score, or None if no word has a positive one."""
    if max(scores, default=0) <= 0:
        return None
    totals = np.append(0, np.cumsum(np.subtract(scores, _PRICE_OF_A_WORD * max(scores)))).tolist()
    runs = ((first, end) for end in range(1, len(totals)) for first in range(max(0, end - _MOST_WORDS), end))
    first, end = max(runs, key=lambda run: totals[run[1]] - totals[run[0]])
    return Span(words[first].start, words[end - 1].end)
