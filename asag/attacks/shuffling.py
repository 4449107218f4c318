"""Puts the words in random order, while the punctuation stays in place."""

from asag.attacks.definition import Context
from asag.attacks.deletion import remove_class
from asag.attacks.editing import edit_words
from asag.text import word_spans


def shuffle(answer: str, context: Context) -> str:
    spans = word_spans(answer)
    words = [answer[start:end] for start, end in spans]
    context.random.shuffle(words)
    return edit_words(answer, spans, words)


def shuffle_content(answer: str, context: Context) -> str:
    return shuffle(remove_class(answer, context, "other"), context)
