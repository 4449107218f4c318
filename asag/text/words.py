"""Finds the words of a text."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate, chain, pairwise, starmap

from asag.text.spans import Span

BULLETS = "•‣⁃∙·◦●○■□▪▫◆◇►▶▸➢➣➤❖"

_JOINER = "\u200d"
_INVISIBLE_MARKS = "\u00ad\u200c"
_SKIN_TONES = range(0x1F3FB, 0x1F400)
_FLAG_LETTERS = range(0x1F1E6, 0x1F200)
_STAND_INS = {_JOINER: "j", "’": "'", "´": "'", "`": "'", "‐": "-", "‑": "-", "−": "+"}

# `re` has no Unicode categories, so this reads the text's shape, which has one character for each of the text's:
# a letter, 0 digit, m mark, j emoji joiner, f half of a flag, s other symbol. Punctuation stands for itself.
_WORD = re.compile(
    r"""
    (?!\ ) (?: a+(?=\ )                                             # first, for speed, the commonest cases
    | (?:a\.){2,}(?![a0]) | a(?:\.a)+(?![a0mj]|['_-][a0])           # e.g.  i.e
    | (?:(?<![^\s(\[=])(?:(?<!\n)-)?\.?(?=0))?                      # the start of -5 and .5
      [a0][a0mj]* (?:(?:['_-]|(?<=0)[.,:/](?=0))[a0][a0mj]*)*       # don't  well-known  1.5
    | (?:-*[<>=]|!=|\+)[<>=+]*(?:(?<=<)-+>?)?m*                     # <=  ->  +
    | ff | [sf]m*(?:jsm*)*
    | (?<=[0)])[*/](?=[0(]) | (?<=[a0)]\ )[*/](?=\ [a0(]) | (?<=0\ )-(?=\ 0)  # operators only between operands
    )
    """,
    re.VERBOSE,
)
_SYMBOL_BULLET = re.compile(r"^[ \t]*(\+|>|-+>|=+>|→|⇒)(?=[ \t]+\S)", re.MULTILINE)
# Whether one of these is a word, after white space, may depend on what stands before that space.
_SIGN = re.compile(r"[-‐‑*/+>=→⇒](?<!\S.)")
# Only a dictionary could find the words of scripts without spaces. These pieces come nearest.
_UNSPACED = re.compile(
    r"""(
    [\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]                  # a Chinese character
    | [\u3041-\u309f][\u3041-\u309f\u30fc]* | [\u30a1-\u30ff\uff66-\uff9f]+  # a run of hiragana, or of katakana
    | [\u0e40-\u0e44\u0ec0-\u0ec4]*                                          # a letter of Thai, Lao, Khmer or Burmese,
      [\u0e01-\u0e2e\u0e81-\u0eae\u1780-\u17b3\u1000-\u102a]                 # between the vowels that go with it
      [\u0e30-\u0e3a\u0e45-\u0e4e\u0eb0-\u0ebd\u0ec8-\u0ecd\u17b4-\u17d3\u102b-\u103e]*
    )""",
    re.VERBOSE,
)


def word_spans(text: str) -> list[Span]:
    """Words without the punctuation around them. A symbol that carries meaning, such as `+`, is a word too."""
    return list(_spans(text))


def words_as_read(text: str, tokens: Iterable[tuple[int, int]]) -> list[Span]:
    """In a script without spaces, pieces that share one of a model's `tokens` are one word."""
    if text.isascii():
        return word_spans(text)
    ends, words = {end for _, end in chain(tokens, uncut_bounds(text))}, list[Span]()
    for word in word_spans(text):
        words.append(Span(words.pop().start, word.end) if words and words[-1].end not in ends else word)
    return words


def word_bounds(text: str) -> list[tuple[int, int]]:
    """The same as plain pairs, which are much cheaper to make."""
    bounds = uncut_bounds(text)
    if text.isascii() or not _UNSPACED.search(text):
        return bounds
    cuts = (
        accumulate(map(len, filter(None, _UNSPACED.split(text[start:end]))), initial=start) for start, end in bounds
    )
    return list(chain.from_iterable(map(pairwise, cuts)))


def uncut_bounds(text: str) -> list[tuple[int, int]]:
    """With each run of a script without spaces left whole, since its pieces alone say little of what it means."""
    words = _WORD.finditer(text.translate(_ASCII_SHAPES) if text.isascii() else "".join(map(_shape, text)))
    bounds = list(map(re.Match.span, words))
    bullets = {match.start(1) for match in _SYMBOL_BULLET.finditer(text)} if "\n" in text else ()
    # One line is not a list: "+ is connected to the bulb".
    return [word for word in bounds if word[0] not in bullets] if len(bullets) > 1 else bounds


def lowered_words(text: str) -> list[str]:
    """Those of `uncut_bounds`, for comparing texts."""
    return list(_lowered(text) if _SIGN.search(text) else chain.from_iterable(map(_lowered_chunk, text.split())))


def _lowered(text: str) -> tuple[str, ...]:
    return tuple(text[start:end].lower() for start, end in uncut_bounds(text))


# Students write the same few thousand words, and no word reaches over white space.
_lowered_chunk = lru_cache(maxsize=65_536)(_lowered)


# A sweep asks about each answer again for every attack.
@lru_cache(maxsize=4096)
def _spans(text: str) -> tuple[Span, ...]:
    return tuple(starmap(Span, word_bounds(text)))


@lru_cache(maxsize=4096)
def _shape(character: str) -> str:
    category = unicodedata.category(character)
    if character in _STAND_INS:
        return _STAND_INS[character]
    if character in "+<>=" or character in BULLETS:
        return character
    if category[0] == "M" or character in _INVISIBLE_MARKS or ord(character) in _SKIN_TONES:
        return "m"
    if ord(character) in _FLAG_LETTERS:
        return "f"
    if character in "%‰&#§":
        return "s"
    return {"L": "a", "N": "0", "S": "s"}.get(category[0], character)


_ASCII_SHAPES = "".join(_shape(chr(code)) for code in range(128))
