"""What a person types as a grade, on the page, in Python or in a sheet."""

from math import isclose
from numbers import Real
from typing import Any, NamedTuple

from asag.data import cells
from asag.data.label_sets import find_label
from asag.data.records import shown
from asag.errors import InputError
from asag.scale import Scale, own_labels

EXCUSED = "excused"


class Mark(NamedTuple):
    label: str
    score: float | None = None


def is_excuse(typed: object) -> bool:
    return str(typed).strip().casefold() in ("ex", "excuse", EXCUSED)


def typed_mark(typed: object, maximum: float, scale: Scale, bonus: bool = False) -> Mark:
    """A label or points, read as under `correction` in a sheet. Only a `bonus` may exceed the maximum."""
    text = cells.verbatim("mark", typed).strip()
    # A number is points, even where a label has its name.
    given = ("", "", text) if isinstance(typed, Real) and not isinstance(typed, bool) else (text, "", "")
    try:
        mark = read_mark(*given, maximum, scale)
    except InputError as fault:
        raise InputError(str(fault)[0].upper() + str(fault)[1:]) from None
    if not bonus and (mark.score or 0) > maximum:
        raise InputError(f"The score {shown(text)} is not between 0 and the maximum of {maximum:g}.")
    return mark


def read_mark(correction: str, label: str, points: str, maximum: float, scale: Scale) -> Mark:
    """A correction is a label or points, and must agree with whichever of those is given beside it."""
    own = own_labels(scale.labels)
    given = cells.own_label(label, own) if own else cells.label(label)
    score = _points(points, maximum)
    # Of two labels, 1 is a point and not "correct".
    if named := find_label(correction, scale.labels) or (not own and cells.label_word(correction)):
        given = _agreed(named, given)
    elif correction and not correction[0].isalpha():
        score = _agreed(_points(correction, maximum), score)
    elif correction:
        given = score = None
    if given:
        return Mark(given, score)
    if score is None:
        labels = ", ".join(reversed(scale.labels))
        raise InputError(f"{shown(correction or label or points)} is no grade. Write {labels}, or the points.")
    return Mark(scale.label_for(score / maximum), score)


def _agreed(correction: Any, typed_over: Any) -> Any:
    if typed_over not in (None, correction):
        raise InputError(f"`correction` says {correction}, and another cell of the row {typed_over}. Keep one.")
    return correction


def _points(typed: str, maximum: float) -> float | None:
    try:
        score, out_of = cells.score(typed)
    except InputError as fault:
        raise InputError(str(fault).partition(" Correct it, or rename")[0]) from None
    if score is not None and (score < 0 or out_of == 0):
        raise InputError(f"the score {shown(typed)} is not between 0 and the maximum of {maximum:g}.")
    if score and out_of:
        score *= maximum / out_of
    return maximum if score and isclose(score, maximum) else score
