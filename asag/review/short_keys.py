"""Where a few terms decide. A model takes a related term for the right one, and a bare term for too little."""

import re
from collections.abc import Sequence
from functools import lru_cache

from asag.tables import Row
from asag.text import TextSettings, stop_words, word_spans
from asag.text.words import lowered_words

WORDS_DISAGREE = "words-disagree"
_STOP_WORDS = stop_words(TextSettings())
_WORDS_OF_A_NAME = 3
_JOINT = re.compile(r"[,;/\n]|\b(?:and|or)\b", re.IGNORECASE)
_OFFERS_A_CHOICE = re.compile(r"/|\bor\b", re.IGNORECASE)


def words_say(row: Row) -> bool | None:
    """Whether the answer's terms alone make it look right, or None where they say nothing. It is never a grade."""
    references = row["references"] or ()
    keys = list(map(_names, references))
    if keys and all(keys):
        said, hedges = _terms(row["answer"]), "or" in lowered_words(row["answer"])
        if not any(_is_met(text, names, said, hedges) for text, names in zip(references, keys, strict=True)):
            return False
    if len(row["answer"].split()) > _WORDS_OF_A_NAME:
        return None
    new = _terms(row["answer"]) - _terms(row["question"] or "")
    return True if new and any(new <= _terms(text) for text in references) and not _needs_several(references) else None


def _is_met(reference: str, names: tuple[frozenset[str], ...], said: frozenset[str], hedges: bool) -> bool:
    found = (name <= said for name in names)
    return any(found) if _OFFERS_A_CHOICE.search(reference) else all(found) and not hedges


def _needs_several(references: Sequence[str]) -> bool:
    return all(len(_names(text)) > 1 and not _OFFERS_A_CHOICE.search(text) for text in references)


@lru_cache(maxsize=4096)
def _names(reference: str) -> tuple[frozenset[str], ...]:
    """The terms of each thing that a reference names, if naming is all that it does."""
    items = _JOINT.split(reference)
    if any(len(word_spans(it)) > _WORDS_OF_A_NAME for it in items):
        return ()
    return tuple(filter(None, map(_terms, items)))


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    """Whole words, since "transcription" and "translation" share their stem."""
    return frozenset(word.removesuffix("s") for word in lowered_words(text) if word not in _STOP_WORDS)
