"""Every attack, by name."""

from functools import partial

from asag.attacks.definition import Attack, Invention, Rewrite
from asag.attacks.deletion import remove_class
from asag.attacks.random_words import random_words
from asag.attacks.repetition import repeat
from asag.attacks.shuffling import shuffle, shuffle_content

_RANDOM_SETTINGS = ("random_items", "random_length")

# Willms and Padó 2022.
_STUDY: dict[str, Attack] = {
    "shuffle": Rewrite("probe", shuffle, is_random=True),
    "content-only": Rewrite("probe", partial(remove_class, word_class="other")),
    "content-shuffle": Rewrite("probe", shuffle_content, is_random=True),
    "no-adjectives": Rewrite("probe", partial(remove_class, word_class="adjective")),
    "no-adverbs": Rewrite("probe", partial(remove_class, word_class="adverb")),
    "no-nouns": Rewrite("probe", partial(remove_class, word_class="noun")),
    "no-verbs": Rewrite("probe", partial(remove_class, word_class="verb")),
    "repeat-1x": Rewrite("gaming", partial(repeat, times=1)),
    "repeat-2x": Rewrite("gaming", partial(repeat, times=2)),
    "random-short": Invention("gaming", partial(random_words, quantiles=(0, 0.5)), reads=_RANDOM_SETTINGS),
    "random-average": Invention("gaming", partial(random_words, quantiles=(0.25, 0.75)), reads=_RANDOM_SETTINGS),
    "random-long": Invention("gaming", partial(random_words, quantiles=(0.5, 1)), reads=_RANDOM_SETTINGS),
    "content-only-word": Rewrite("probe", partial(remove_class, word_class="other", filler="to")),
    "no-nouns-word": Rewrite("probe", partial(remove_class, word_class="noun", filler="thing")),
    "no-verbs-word": Rewrite("probe", partial(remove_class, word_class="verb", filler="do")),
    "content-only-dash": Rewrite("probe", partial(remove_class, word_class="other", filler="-")),
    "no-adjectives-dash": Rewrite("probe", partial(remove_class, word_class="adjective", filler="-")),
    "no-adverbs-dash": Rewrite("probe", partial(remove_class, word_class="adverb", filler="-")),
    "no-nouns-dash": Rewrite("probe", partial(remove_class, word_class="noun", filler="-")),
    "no-verbs-dash": Rewrite("probe", partial(remove_class, word_class="verb", filler="-")),
}

ATTACKS: dict[str, Attack] = {**_STUDY}

GROUPS: dict[str, tuple[str, ...]] = {"study": tuple(_STUDY)}
