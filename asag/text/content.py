"""Tells content words from stop words, by the rule of ExASAG (Törnqvist et al. 2023)."""

# Long lists of words read better as text.
# ruff: noqa: SIM905

import re
import unicodedata
from functools import cache, lru_cache

from asag.text.nltk_data import STOP_WORDS, require_nltk_data
from asag.text.settings import TextSettings
from asag.text.words import lowered_words

# Left out because they can decide a grade: negations, and words of state, direction and amount ("on", "up", "more").
_BUILTIN = frozenset(
    """
    a an the this that these those some any each every either such another
    i me my mine myself we us our ours ourselves you your yours yourself yourselves
    he him his himself she her hers herself it its itself they them their theirs themselves
    who whom whose which what when where why how there here
    am is are was were be been being have has had having do does did doing
    can could may might must shall should will would
    i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he's he'd he'll she's she'd she'll
    it's it'd it'll they're they've they'd they'll that's there's here's what's who's let's
    about across along among as at by during for from in into of onto per through to toward towards upon via with
    and or but so yet because since if then than though although while whereas whether
    also just very too quite rather really thus hence therefore however
    """.split()
)

# Enough to take "evaporates" and "evaporation" for one word.
_STEM = 5
_ENDING = re.compile(r"(?<=\w\w\w)(ing|ed|es|er|est|e|(?<!s)s|y|ie[sdr]|iest)$")


def stop_words(settings: TextSettings) -> frozenset[str]:
    return _BUILTIN if settings.stop_words == "builtin" else _nltk_stop_words()


def content_key(word: str, settings: TextSettings) -> str | None:
    """The word's letters in lower case, or None for a stop word or a word without letters."""
    return _key(word, stop_words(settings))


@lru_cache(maxsize=65_536)
def stem(word: str) -> str | None:
    """Of a word in lower case. A number stays as it is, and a stop word has none."""
    key = _key(word, _BUILTIN)
    return word if any(map(str.isdigit, word)) else key and _ENDING.sub("", key)[:_STEM]


@lru_cache(maxsize=8192)
def stems(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(stem, lowered_words(text))))


@lru_cache(maxsize=65_536)
def _key(word: str, stops: frozenset[str]) -> str | None:
    lowered = unicodedata.normalize("NFC", word.lower()).replace("’", "'")
    letters = "".join(filter(str.isalpha, lowered))
    # The lists spell contractions with their apostrophe, and must: "we'll" is a stop word and "well" is not.
    return None if not letters or lowered in stops or letters in stops else letters


@cache
def _nltk_stop_words() -> frozenset[str]:
    require_nltk_data(STOP_WORDS)
    from nltk.corpus import stopwords

    return frozenset(stopwords.words("english"))
