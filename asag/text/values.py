"""Grading by value, where a question wants a number, and noticing a number that contradicts the reference."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from asag.tables import Row
from asag.text.quantities import Quantity, is_close, quantities_in, spelled_plainly

RIGHT, UNCLEAR = "right", "unclear"
WRONG_NUMBER, WRONG_UNIT, WRONG_SIGN, WRONG_POWER = "wrong_number", "wrong_unit", "wrong_sign", "wrong_power"
_MOST_CHARACTERS, _MOST_OF_PROSE = 300, 5000
# With no tolerance given, an answer this near may only have been rounded.
_NEAR = 0.02
# A reference with more shows working, which right answers do in many ways.
_MOST_MEASURES = 2
_TOLERANCE = re.compile(r"\s*(?:±|\+/?-)\s*(\d{1,15}(?:[.,]\d{1,15})?)\s*(%?)$")
# Only these may stand beside the number. Any other word may turn its meaning, as "not" and "less than" do.
_FILLERS = frozenset(
    [
        "the",
        "a",
        "answer",
        "result",
        "it",
        "its",
        "s",
        "is",
        "are",
        "equals",
        "about",
        "approximately",
        "exactly",
        "so",
        "there",
        "you",
        "need",
        "we",
        "i",
        "get",
    ]
)


class _Key(NamedTuple):
    quantity: Quantity
    reach: float | None


def by_value(row: Row) -> str | None:
    """None unless every reference is a quantity and nothing else. Any one of them will do."""
    if not (keys := _keys(*row["references"] or ())):
        return None
    found = [_compare(row["answer"], key, row["question"] or "") for key in keys]
    return next((it for it in (RIGHT, UNCLEAR) if it in found), found[0])


def with_tolerance(reference: str, tolerance: str) -> str | None:
    """None unless the reference is a quantity, and the tolerance a number or a percentage."""
    joined = f"{reference} ± {tolerance.lstrip('±+/- ')}"
    return joined if any(key.reach is not None for key in _keys(joined)) else None


def has_other_number(row: Row) -> bool:
    """The answer lacks a measure that each reference gives, and has one that neither they nor the question has."""
    measures = [_measures(it) for it in row["references"] or ()]
    if not measures or not all(0 < len(it) <= _MOST_MEASURES for it in measures) or _keys(*row["references"]):
        return False
    own, known = _measures(row["answer"]), [*_measures(row["question"] or ""), *(it for one in measures for it in one)]
    lacks = all(any(not any(it.equals(wanted) for it in own) for wanted in one) for one in measures)
    return lacks and any(not any(it.equals(other) for other in known) for it in own)


@lru_cache(maxsize=4096)
def _measures(text: str) -> list[Quantity]:
    """Written in figures, with a unit. "Bulb 2" and "two parts" are left to the model."""
    plain = spelled_plainly(text[:_MOST_OF_PROSE]) if re.search(r"\d", text) else ""
    return [
        it for it in quantities_in(plain) if it.unit is not None and re.search(r"\d", plain[it.start : it.start + 2])
    ]


@lru_cache(maxsize=4096)
def _keys(*references: str) -> list[_Key]:
    keys = []
    for reference in references:
        text = spelled_plainly(reference[: _MOST_CHARACTERS + 1]).strip().removesuffix(".")
        tolerance = _TOLERANCE.search(text)
        text = text[: tolerance.start()] if tolerance else text
        found = quantities_in(text) if len(text.split()) < 8 else []
        # A string of bits, or a word that is no unit, is not a quantity.
        if len(found) != 1 or found[0][3:] != (0, len(text)) or re.match(r"0\d", text):
            return []
        if (quantity := found[0]).label and quantity.unit is None:
            return []
        reach = float(tolerance[1].replace(",", ".")) if tolerance else None
        keys.append(
            _Key(quantity, reach * abs(quantity.values[0]) / 100 if reach and tolerance and tolerance[2] else reach)
        )
    return keys


def _compare(answer: str, key: _Key, question: str) -> str:
    """Of working that is shown, only what follows the last `=` counts."""
    text, wanted = spelled_plainly(answer[:_MOST_CHARACTERS]).rpartition("=")[2], key.quantity
    if len(answer) > _MOST_CHARACTERS or len(found := quantities_in(text)) != 1:
        return UNCLEAR
    [given], asked = found, quantities_in(spelled_plainly(question[:_MOST_OF_PROSE]))
    beside = text[: given.start] + " " + text[given.end :] + " " + given.label * (given.unit is None)
    if (
        set(re.findall(r"\w+|[^\w\s.:'’≈]", beside.lower()))
        - _FILLERS
        - ({*re.findall(r"\w{4,}", question.lower())} & {given.label.lower()})
    ):
        return UNCLEAR
    # The question may name the unit, which the answer or the key then leaves out.
    if (given.unit is None) != (wanted.unit is None):
        is_named = (given.label or wanted.label) in re.findall(r"[^\s.,?:()]+", question)
        if not is_named and (
            given.unit is not None or any(is_close(it, wanted.values[0], _NEAR * abs(it)) for it in given.values)
        ):
            return UNCLEAR
        given = given._replace(unit=wanted.unit)
    values, target = given.in_unit_of(wanted), wanted.values[0]
    if values and is_close(values[0], target, key.reach or 0):
        # Asked to convert, the student may only have copied the question.
        is_copied = given.values[0] != target and any(it[:2] == given[:2] for it in asked)
        return UNCLEAR if is_copied else RIGHT
    reach = _NEAR * abs(target) if key.reach is None else key.reach
    if any(is_close(value, it, reach) for value in values for it in wanted.values):
        return UNCLEAR
    if is_close(given.values[0], target, key.reach or 0):
        return WRONG_UNIT
    if values and is_close(-values[0], target, key.reach or 0):
        return WRONG_SIGN
    power = math.log10(values[0] / target) if values and values[0] * target > 0 else 0.5
    return WRONG_POWER if math.isclose(power, round(power)) else WRONG_NUMBER
