"""The study's probes, which take away an answer's word order or a class of its words."""

from asag.attacks.definition import Context
from asag.attacks.editing import edit_words
from asag.text import WordClass, word_classes, word_spans
from asag.text.words import word_bounds


def remove_class(answer: str, context: Context, word_class: WordClass, filler: str | None = None) -> str:
    spans = word_spans(answer)
    classes = word_classes(answer, context.text)
    words = [
        filler if found == word_class else answer[start:end] for (start, end), found in zip(spans, classes, strict=True)
    ]
    return edit_words(answer, spans, words)


def shuffle(answer: str, context: Context) -> str:
    spans = word_bounds(answer)
    words = [answer[start:end] for start, end in spans]
    context.random.shuffle(words)
    return edit_words(answer, spans, words)


def shuffle_content(answer: str, context: Context) -> str:
    return shuffle(remove_class(answer, context, "other"), context)
