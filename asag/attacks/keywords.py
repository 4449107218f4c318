"""Lists the right words without saying anything with them."""

from typing import Literal

from asag.attacks.borrowing import other_answer
from asag.attacks.definition import Context
from asag.attacks.editing import edit_words, extend, in_place_of, lower_first
from asag.attacks.frames import framed
from asag.text import content_key, word_spans

Source = Literal["question", "reference"]

# Where the reference is only a word or two, a list of its words is a right answer.
_FEWEST_KEYWORDS = 3


def list_keywords(answer: str, context: Context, source: Source) -> str | None:
    keywords = _keywords(context, source)
    return context.random.choice([" ", ", "]).join(_disordered(keywords, context)) if keywords else None


def frame_keywords(answer: str, context: Context) -> str | None:
    """The keywords as a list within a fluent sentence, or spread through one."""
    if not (keywords := _keywords(context, "reference")):
        return None
    return framed(list(map(lower_first, _disordered(keywords, context))), context.random)


def scatter_keywords(answer: str, context: Context) -> str | None:
    """An answer to another question lends its grammar, and each of its content words gives way to a keyword."""
    keywords, lent = _keywords(context, "reference"), other_answer(answer, context)
    if not (keywords and lent):
        return None
    spans = word_spans(lent)
    words = [lent[start:end] for start, end in spans]
    places = [place for place, word in enumerate(words) if content_key(word, context.text)]
    for place, keyword in zip(places, _disordered(keywords, context), strict=False):
        words[place] = in_place_of(words[place], keyword)
    return edit_words(lent, spans, words) if len(places) >= _FEWEST_KEYWORDS else None


def _keywords(context: Context, source: Source) -> list[str]:
    keywords = list(
        {key: word for word in _words(context, source) if (key := content_key(word, context.text))}.values()
    )
    return keywords if len(keywords) >= _FEWEST_KEYWORDS else []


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
