"""The language of a table of answers. Where there is too little prose to tell, it is taken for English."""

import re
from collections.abc import Iterable

from asag.tables import Row
from asag.text.content import stop_words
from asag.text.settings import TextSettings

ENGLISH = "en"
SAMPLED_ANSWERS = 500
# English prose has about 40%. Dutch and German share a few of these words, and have under 10%.
_ENGLISH_SHARE = 0.2
_SHORTEST_PROSE, _LETTERS_IN_PROSE, _ENOUGH_PROSE = 16, 0.85, 80
_SHORT_WORD = re.compile(r"\b[A-Za-z][a-z]{1,2}\b")


def prose_in(rows: Iterable[Row]) -> list[str]:
    """Formulas, code and single terms belong to no language."""
    texts = (text for row in rows for text in (row["answer"], row["question"] or "", *(row["references"] or ())))
    return [text for text in dict.fromkeys(texts) if _is_prose(text)]


def detect_language(prose: list[str]) -> str:
    text, english = " ".join(prose), stop_words(TextSettings())
    words = text.lower().split()
    if len(text.encode()) < _ENOUGH_PROSE or sum(word in english for word in words) >= _ENGLISH_SHARE * len(words):
        return ENGLISH
    import py3langid

    language, _ = py3langid.classify(text)
    return str(language)


def _is_prose(text: str) -> bool:
    letters = sum(character.isalpha() or character.isspace() or not character.isascii() for character in text)
    # A list of terms has no short word to join them.
    has_words = not text.isascii() or (len(text.split()) >= 3 and bool(_SHORT_WORD.search(text)))
    return has_words and len(text.encode()) >= _SHORTEST_PROSE and letters >= _LETTERS_IN_PROSE * len(text)
