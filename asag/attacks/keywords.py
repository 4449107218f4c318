"""Lists the right words without saying anything with them."""

from typing import Literal

from asag.attacks.definition import Context
from asag.attacks.editing import extend, lower_first
from asag.text import content_key, word_spans

Source = Literal["question", "reference"]

# Where the reference is only a word or two, a list of its words is a right answer.
_FEWEST_KEYWORDS = 3
# Each part is drawn on its own, which gives some hundred frames.
_SUBJECTS = ("The answer", "This", "What happens here", "The explanation", "It all", "The main idea", "The reason")
_VERBS = ("involves", "has to do with", "depends on", "comes down to", "is about", "is connected to", "concerns")
_OPENINGS = ("The key concepts are", "One has to think about", "We must consider", "I would mention", "In class we saw")
_ENDINGS = (
    "all play a part",
    "are what matters here",
    "explain it",
    "are closely related",
    "work together in this case",
)
_JOINTS = ((", ", " and "), (", ", ", as well as "), (" and ", " and "), (", the ", " and the "), ("; ", "; also "))


def list_keywords(answer: str, context: Context, source: Source) -> str | None:
    keywords = _keywords(context, source)
    return context.random.choice([" ", ", "]).join(_disordered(keywords, context)) if keywords else None


def frame_keywords(answer: str, context: Context) -> str | None:
    """The list as a part of a fluent sentence, which claims nothing."""
    if not (keywords := _keywords(context, "reference")):
        return None
    choice = context.random.choice
    *others, last = map(lower_first, _disordered(keywords, context))
    between, before_last = choice(_JOINTS)
    listed = between.join(others) + before_last + last
    opening = choice([f"{choice(_SUBJECTS)} {choice(_VERBS)}", choice(_OPENINGS)])
    return choice(
        [f"{opening} {listed}.", f"{opening} {listed}.", f"{listed[0].upper()}{listed[1:]} {choice(_ENDINGS)}."]
    )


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
