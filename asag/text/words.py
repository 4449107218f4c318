"""Finds the words of a text."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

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


def word_spans(text: str) -> list[Span]:
    """Words without the punctuation around them. A symbol that carries meaning, such as `+`, is a word too."""
    return list(_spans(text))


def lowered_words(text: str) -> list[str]:
    return [text[word.start() : word.end()].lower() for word in _matches(text)]


# A sweep asks about each answer again for every attack.
@lru_cache(maxsize=4096)
def _spans(text: str) -> tuple[Span, ...]:
    return tuple(Span(*word.span()) for word in _matches(text))


def _matches(text: str) -> Iterator[re.Match[str]]:
    words = _WORD.finditer(text.translate(_ASCII_SHAPES) if text.isascii() else "".join(map(_shape, text)))
    bullets = {match.start(1) for match in _SYMBOL_BULLET.finditer(text)}
    # One line is not a list: "+ is connected to the bulb".
    return (word for word in words if word.start() not in bullets) if len(bullets) > 1 else words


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
