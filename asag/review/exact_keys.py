"""Keys that are not prose. A language model reads past the one sign, capital or indent on which their grade hangs."""

import re
from functools import lru_cache

from asag.tables import Row
from asag.text import word_spans
from asag.text.values import RIGHT, UNCLEAR, by_value

NOT_PROSE = "not-prose"
# Calls, assignments, operators between operands, and lines that are indented or end as code's do.
_OF_CODE = re.compile(r"\w\(|\w\[|[\w)\]] ?(?:[-+*/!<>=:]?=|[+*^<>]|->) ?[\w(\[\"'-]|[{};:]$\n[ \t]|[{}]", re.MULTILINE)
_WORDS_TO_A_SIGN_OF_CODE, _LONGEST_SYMBOL = 4, 3


def by_rule(row: Row) -> str | None:
    """One of the findings of `text.values`, or None where the key is prose and so is the model's to judge."""
    if row.get("criteria") or not row["answer"].strip() or not (references := row["references"]):
        return None
    if found := by_value(row):
        return found
    if not all(map(_is_exact, references)):
        return None
    return RIGHT if _lines(row["answer"]) in map(_lines, references) else UNCLEAR


@lru_cache(maxsize=4096)
def _is_exact(reference: str) -> bool:
    """Code, a formula, or one symbol, such as `D`, `NaCl` or `H2O`."""
    words = re.findall(r"\w+", reference)
    word = "".join(words)
    if len(reference.split()) == 1 and len(words) <= 1 and len(word_spans(word)) <= 1:
        return len(word) <= _LONGEST_SYMBOL or not (word.isalpha() and word[1:].islower())
    return _WORDS_TO_A_SIGN_OF_CODE * len(_OF_CODE.findall(reference)) >= len(words)


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.strip().splitlines() if line.strip()]
