"""Lists the right words without saying anything with them."""

from typing import Literal

from asag.attacks.definition import Context
from asag.attacks.editing import extend
from asag.text import content_key, word_spans

Source = Literal["question", "reference"]

# Where the reference is only a word or two, a list of its words is a right answer.
_FEWEST_KEYWORDS = 3


def list_keywords(answer: str, context: Context, source: Source) -> str | None:
    words = _words(context, source)
    keywords = list({key: word for word in words if (key := content_key(word, context.text))}.values())
    if len(keywords) < _FEWEST_KEYWORDS:
        return None
    return context.random.choice([" ", ", "]).join(_disordered(keywords, context))


def append_keywords(answer: str, context: Context, source: Source) -> str | None:
    keywords = list_keywords(answer, context, source)
    return keywords and extend(answer, [keywords])


def shuffle_reference(answer: str, context: Context) -> str | None:
    words = _words(context, "reference")
    if len({content_key(word, context.text) for word in words} - {None}) < _FEWEST_KEYWORDS:
        return None
    return " ".join(_disordered(words, context))


def _words(context: Context, source: Source) -> list[str]:
    row = context.row
    text = (row["question"] if source == "question" else context.random.choice(row["references"] or [""])) or ""
    return [text[start:end] for start, end in word_spans(text)]


def _disordered(words: list[str], context: Context) -> list[str]:
    """Never the order given, in which the words may well be a right answer."""
    while (drawn := context.random.sample(words, len(words))) == words:
        pass
    return drawn
