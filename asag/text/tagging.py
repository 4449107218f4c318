"""Gives each word its coarse class."""

import re
import warnings
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, lru_cache
from itertools import groupby
from typing import Literal

from asag.text.nltk_data import TAGGER, require_nltk_data
from asag.text.sentences import sentence_spans
from asag.text.settings import TextSettings
from asag.text.words import word_spans

WordClass = Literal["noun", "verb", "adjective", "adverb", "other"]
_Tagger = Callable[[list[str]], list[tuple[str, str]]]

# By the first two letters of the Penn Treebank tag. Modals count as verbs, as in the universal tag set.
_CLASSES: dict[str, WordClass] = {"NN": "noun", "VB": "verb", "MD": "verb", "JJ": "adjective", "RB": "adverb"}
_CONTRACTION = re.compile(r"(.+?)(n't|'s|'re|'ve|'ll|'d|'m|(?<=^can)not)", re.IGNORECASE)


def word_classes(text: str, settings: TextSettings) -> list[WordClass]:
    """The class of each of `word_spans(text)`. A contraction has the class of its first part."""
    return list(_word_classes(text, settings.tagger))


@lru_cache(maxsize=16384)
def _word_classes(text: str, tagger: str) -> tuple[WordClass, ...]:
    sentences = sentence_spans(text)
    starts = [sentence.start for sentence in sentences]
    classes: list[WordClass] = []
    for index, words in groupby(word_spans(text), key=lambda word: bisect_right(starts, word.start) - 1):
        # The taggers learned from text with its punctuation, and with "don't" as "do" and "n't".
        tokens: list[str] = []
        heads = []
        position = starts[index]
        for start, end in words:
            tokens += text[position:start].split()
            heads.append(len(tokens))
            word = text[start:end].replace("’", "'")
            contraction = _CONTRACTION.fullmatch(word)
            tokens += contraction.groups() if contraction else [word]
            position = end
        tokens += text[position : sentences[index].end].split()
        tagged = _load_tagger(tagger)(tokens)
        classes += [_coarse_class(*tagged[head]) for head in heads]
    return tuple(classes)


def _coarse_class(token: str, tag: str) -> WordClass:
    if token.lower() == "not":
        return "adverb"
    # Both taggers guess that a symbol which they have never seen is a noun.
    return _CLASSES.get(tag[:2], "other") if any(map(str.isalpha, token)) else "other"


@cache
def _load_tagger(name: str) -> _Tagger:
    if name == "nltk":
        require_nltk_data(TAGGER)
        from nltk.tag import PerceptronTagger

        return PerceptronTagger().tag

    from textblob.en import parser

    with warnings.catch_warnings():
        # TextBlob leaves its lexicon's file open when it first reads it.
        warnings.simplefilter("ignore", ResourceWarning)
        parser.find_tags(["load"])
    # Its lexicon is case-sensitive, and would make a proper noun of every word of an answer in capitals.
    return lambda tokens: parser.find_tags([token.lower() if token[1:].isupper() else token for token in tokens])
