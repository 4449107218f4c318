"""Numbers and units as students write them. Nothing that they write is evaluated: Pint only looks units up."""

import math
import re
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple

_ONES = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_SMALL = {word: value for value, word in enumerate(f"{_ONES} seventeen eighteen nineteen".split())}
_SMALL |= {
    word: 10 * tens
    for tens, word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2)
}
_LARGE = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_WORD = rf"(?:{'|'.join([*_SMALL, *_LARGE])})\b"
_SPELLINGS = str.maketrans(
    {"−": "-", "–": "-", "⁄": "/", "\u00a0": " ", "\u202f": " ", "\u2009": " ", "·": "*", "×": "*", "μ": "µ", "º": "°"}
    | {"½": " 1/2", "⅓": " 1/3", "⅔": " 2/3", "¼": " 1/4", "¾": " 3/4", "⅕": " 1/5", "⅖": " 2/5", "⅗": " 3/5"}
)
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_SYMBOL = r"[^\W\d_]{1,20}(?:\^?-?[1-4](?![\d.,]\d))?"
_QUANTITY = re.compile(
    rf"""
    (?<![\w.,^/]) (?P<minus>-|(?i:minus|negative)\ )?\+?
    (?: (?:(?P<whole>\d{{1,15}})\ +)? (?P<over>\d{{1,15}})\ ?/\ ?(?P<under>[1-9]\d{{0,14}}) (?![.,]\d)
      | (?P<digits>\d{{1,3}}(?:[ ,.'’]\d{{3}}){{1,5}}(?:[.,]\d{{1,15}})?(?!\d)
                   | \d{{1,20}}(?:[.,]\d{{1,20}})? | \.\d{{1,20}})
        (?:(?:[eE]|\ ?[*x]\ ?10\^)\(?(?P<power>[-+]?\d{{1,2}})\)?)? (?:\ (?P<times>{"|".join(_LARGE)})\b)?
      | (?P<words>(?i:{_WORD}(?:(?:[ -]|\ and\ ){_WORD}){{0,12}}))
    ) (?!\d)
    (?:\ ?(?P<unit>%|(?:°\ ?|degrees?\ )[CF]\w*|°|{_SYMBOL}(?:(?:\ ?[/*]\ ?|\ per\ ){_SYMBOL}){{0,3}}))?
    """,
    re.VERBOSE,
)
# Pint knows these as units, such as "a" for a year.
_NO_UNITS = frozenset(
    [
        "a",
        "am",
        "an",
        "are",
        "as",
        "at",
        "in",
        "is",
        "it",
        "pm",
        "us",
        "and",
        "or",
        "to",
        "by",
        "of",
        "on",
        "so",
        "the",
        "than",
        "then",
        "has",
        "was",
        "not",
        "no",
    ]
)


class Quantity(NamedTuple):
    """`values` has a second reading, the less usual, where "4,000" or "4.000" allows one.

    `unit` is Pint's, or None. `label` is what stood in its place, which may be a plain word.
    """

    values: tuple[float, ...]
    unit: Any
    label: str
    start: int
    end: int

    def in_unit_of(self, other: "Quantity") -> list[float]:
        """Empty if the two measure different things."""
        if self.unit is None or other.unit is None:
            return list(self.values) if self.unit is other.unit else []
        if not self.unit.is_compatible_with(other.unit):
            return []
        return [_registry().Quantity(value, self.unit).m_as(other.unit) for value in self.values]

    def equals(self, other: "Quantity") -> bool:
        return any(is_close(value, it) for value in self.in_unit_of(other) for it in other.values)


def is_close(value: float, other: float, reach: float = 0) -> bool:
    return math.isclose(value, other, rel_tol=1e-9, abs_tol=reach * (1 + 1e-9) + 1e-300)


def spelled_plainly(text: str) -> str:
    return re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda it: f"^{it[0].translate(_RAISED)}", text.translate(_SPELLINGS))


@lru_cache(maxsize=4096)
def quantities_in(plain: str) -> list[Quantity]:
    """Of a text that is `spelled_plainly`."""
    found = []
    for match in _QUANTITY.finditer(plain):
        label = match["unit"] or ""
        unit = _unit(label) if (label and label.lower() not in _NO_UNITS) or label == "A" else None
        values = tuple(float(-it if match["minus"] else it) for it in _readings(match))
        found += [Quantity(values, unit, label, *match.span())] if values else []
    return found


def _readings(match: re.Match[str]) -> list[Fraction]:
    if match["over"]:
        return [int(match["whole"] or 0) + Fraction(int(match["over"]), int(match["under"]))]
    if match["words"]:
        total = part = 0
        for word in re.findall(_WORD, match["words"].lower()):
            part = part + _SMALL[word] if word in _SMALL else (part or 1) * _LARGE[word]
            total, part = (total + part, 0) if _LARGE.get(word, 0) > 100 else (total, part)
        return [Fraction(total + part)]
    factor = Fraction(10) ** int(match["power"] or 0) * _LARGE.get(match["times"], 1)
    *groups, last = re.split(r"[ ,.'’]", digits := match["digits"])
    marks = re.findall(r"[ ,.'’]", digits)
    grouped, decimal = Fraction("".join([*groups, last])), Fraction(f"{''.join(groups) or 0}.{last}")
    if not marks or marks[-1] not in ",." or marks.count(marks[-1]) > 1:
        return [grouped * factor]
    if len(marks) > 1 or len(last) != 3 or not re.fullmatch(r"[1-9]\d{0,2}", groups[0]):
        return [decimal * factor]
    return [it * factor for it in ((grouped, decimal) if marks == [","] else (decimal, grouped))]


@lru_cache(maxsize=4096)
def _unit(label: str) -> Any:
    from pint import PintError

    name = re.sub(r"^(?:°\ ?|degrees?\ )([CF])\w*", r"deg\1", label).replace(" per ", "/")
    name = re.sub(r"(?<=[^\W\d_])(-?\d)", r"^\1", name)
    # Case tells mW from MW, but not "Litres" from "litres".
    for spelling in (name, *[name.lower()] * (len(name) > 3)):
        try:
            return _registry().parse_units(spelling)
        except (PintError, ValueError, TypeError):
            continue
    return None


@cache
def _registry() -> Any:
    from pint import UnitRegistry

    return UnitRegistry()
