"""Writes nonsense from the words that the students used."""

from collections.abc import Callable, Sequence

import numpy as np

from asag.attacks.definition import Context
from asag.attacks.settings import AttackSettings
from asag.tables import Row
from asag.text import word_spans


def random_words(
    test_set: Sequence[Row], settings: AttackSettings, quantiles: tuple[float, float]
) -> Callable[[Context], str] | None:
    """A writer of items whose length lies between two quantiles of the answers' lengths. None if there are no words."""
    vocabulary: set[str] = set()
    lengths = []
    for answer in (row["answer"] for row in test_set):
        words = [answer[start:end] for start, end in word_spans(answer)]
        if words:
            vocabulary.update(words)
            # The study's sample items are so long that it may have taken lengths in characters as counts of words.
            lengths.append(len(words) if settings.random_length == "words" else len(answer))
    if not vocabulary:
        return None
    choices = sorted(vocabulary)
    shortest, longest = (round(float(length)) for length in np.quantile(lengths, quantiles))
    return lambda context: " ".join(context.random.choices(choices, k=context.random.randint(shortest, longest)))
