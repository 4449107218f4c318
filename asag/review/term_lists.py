"""Answers that hold a reference's words without making a sentence of them. The limits suit training answers."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from asag.text import TextSettings, stop_words
from asag.text.words import lowered_words

_STOP_WORDS = stop_words(TextSettings())
_FEWEST_WORDS, _MOSTLY, _FEW_PAIRS = 5, 0.9, 0.5
_FEWEST_TERMS, _SHARE_OF_THE_TERMS, _TERMS_THAT_SUFFICE, _MOSTLY_NEW = 3, 0.6, 8, 0.6
# A short sentence that is turned around has its terms out of order too.
_FEWEST_SCATTERED = 6
_JOINT = re.compile(r"[,;/\n•·&]| - |\b(?:and|or|plus|also|as well as|along with)\b", re.IGNORECASE)
_ARTICLES = ("a", "an", "the")
# Stands for any joint, among words.
_AND = "and"


class _Reference(NamedTuple):
    words: frozenset[str]
    pairs: frozenset[tuple[str, str]]
    terms: frozenset[str]
    links: frozenset[tuple[str, str, bool]]
    in_order: frozenset[tuple[str, str]]


def lists_terms(answer: str, words: list[str], references: Sequence[str]) -> bool:
    """`words` are the answer's `lowered_words`."""
    for reference in map(_reference, references):
        terms = len(reference.terms.intersection(words))
        if (
            _is_shuffled(words, reference)
            or _has_list(answer, terms, reference)
            or _is_scattered(words, terms, reference)
        ):
            return True
    return False


@lru_cache(maxsize=4096)
def _reference(text: str) -> _Reference:
    words = lowered_words(text)
    terms = frozenset(words) - _STOP_WORDS
    links = frozenset(link for run in _runs(text, terms) for link in _links(run))
    # What the reference lists itself may be listed in any order.
    listed = {term for one, other, is_joined in links if is_joined for term in (one, other)}
    links |= {(one, other, True) for one in listed for other in listed}
    said = [word for word in words if word in terms]
    in_order = {*pairwise(said), *zip(said, said[2:], strict=False), *(link[:2] for link in links)}
    return _Reference(frozenset(words), frozenset(pairwise(words)), terms, links, frozenset(in_order))


def _is_shuffled(words: list[str], reference: _Reference) -> bool:
    if len(words) < _FEWEST_WORDS or sum(map(reference.words.__contains__, words)) < _MOSTLY * len(words):
        return False
    return sum(pair in reference.pairs for pair in pairwise(words)) < _FEW_PAIRS * (len(words) - 1)


def _is_scattered(words: list[str], terms: int, reference: _Reference) -> bool:
    """Nearly all of the reference's terms, whatever stands between them, and mostly out of its order."""
    if terms < max(_FEWEST_SCATTERED, _MOSTLY * len(reference.terms)):
        return False
    said = [word for word in words if word in reference.terms]
    return sum(pair in reference.in_order for pair in pairwise(said)) < _FEW_PAIRS * (len(said) - 1)


def _has_list(answer: str, terms: int, reference: _Reference) -> bool:
    """A run of many of the reference's terms, mostly not linked as they are there."""
    needed = max(_FEWEST_TERMS, min(_SHARE_OF_THE_TERMS * len(reference.terms), _TERMS_THAT_SUFFICE))
    if terms < needed:
        return False
    long_runs = (_links(run) for run in _runs(answer, reference.terms) if len(set(run) - {_AND}) >= needed)
    return any(sum(link not in reference.links for link in links) >= _MOSTLY_NEW * len(links) for links in long_runs)


def _runs(text: str, terms: frozenset[str]) -> Iterator[list[str]]:
    """Stretches of nothing but terms, joints and articles, less the articles."""
    words = [word for word in lowered_words(_JOINT.sub(f" {_AND} ", text)) if word not in _ARTICLES]
    return (list(run) for is_in, run in groupby(words, lambda word: word in terms or word == _AND) if is_in)


def _links(run: list[str]) -> list[tuple[str, str, bool]]:
    """Each term with the next, and whether a joint stands between them."""
    places = [place for place, word in enumerate(run) if word != _AND]
    return [(run[one], run[other], other - one > 1) for one, other in pairwise(places)]
