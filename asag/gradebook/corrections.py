"""Reads a person's grades from the report's download, or from a sheet that asag wrote."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from asag.data import cells
from asag.data.columns import plain
from asag.data.files import read_sheet
from asag.data.files.sheet import COMPLETE, Sought
from asag.data.label_sets import find_label
from asag.data.records import listed, reported_at, shown
from asag.data.storage import stored_file
from asag.errors import InputError
from asag.scale import Scale
from asag.tables import CORRECT, INCORRECT, LABELS

ACCEPT, WITHDRAW = "accept", "withdraw"
_NAMES = {"key", "answerid"}
_GRADES = {"correction", "label", "grade", "score", "points"}
# These mark an exported sheet, whose `grade` and `points` are not a person's unless they were changed.
_OF_AN_EXPORT = {"gradedby", "modelgrade", "asexported"}


class Mark(NamedTuple):
    """With no label, the answer goes back to the model's grade."""

    label: str | None
    score: float | None = None


def as_exported(grade: str | None, points: float | None) -> str:
    """Goes into the sheet beside them, to show later whether someone has typed over them."""
    return f"{grade or ''}; {'' if points is None else format(points, '.6g')}"


def read_corrections(
    location: str, encoding: str | None, answers: Sequence[Mapping[str, Any]], scale: Scale
) -> dict[str, Mark]:
    """By key. `answers` have `key`, `answer_id` and `max_points`. Rows with nothing filled in are passed over."""
    sheet = read_sheet(stored_file(location), Sought(_rank, encoding))
    headers = list(map(plain, sheet.headers))
    if _rank(sheet.headers) < COMPLETE:
        raise InputError(
            f"{location} needs a `key` or `answer_id` column, and one of `correction`. It has {listed(sheet.headers)}."
        )
    known = {(plain(name), answer[name]): answer for answer in answers for name in ("key", "answer_id")}
    marks: dict[str, Mark] = {}
    for where, values in sheet.rows:
        with reported_at(where):
            row = {header: cells.verbatim(header, value).strip() for header, value in zip(headers, values, strict=True)}
            if not any(typed := _typed(row)):
                continue
            name = "key" if "key" in row else "answerid"
            if not (answer := known.get((name, row[name]))):
                raise InputError(
                    f"{shown(row[name])} names no answer of this run. "
                    "The sheet is of another run, or the answer has changed since. Nothing was stored."
                )
            mark = _mark(*typed, answer["max_points"], scale)
            if marks.setdefault(answer["key"], mark) != mark:
                raise InputError("an earlier row gives this answer another grade. Keep one.")
    return marks


def _rank(headers: Sequence[str]) -> int:
    names = set(map(plain, headers))
    return COMPLETE if names & _NAMES and names & _GRADES else 0


def _typed(row: dict[str, str]) -> tuple[str, str, str]:
    """What a person wrote: as a label or points, as a label, and as points."""
    label, points = row.get("label") or row.get("grade", ""), row.get("score") or row.get("points", "")
    correction = row.get("correction", "")
    if correction.casefold() in (ACCEPT, "ok"):
        if not (label or points):
            raise InputError(f"there is no grade in this row to {ACCEPT}. Write the grade itself.")
    elif correction:
        return correction, "", ""
    elif not row.keys() & _OF_AN_EXPORT:
        return "", label, points
    elif not row.get("asexported"):
        return "", "", ""
    old_label, _, old_points = row.get("asexported", "").lstrip("'").rpartition(";")
    new_label = label * (label.lstrip("'") != old_label)
    new_points = points * (as_exported(None, cells.number("points", points)) != f"; {old_points.strip()}")
    return ("", label, points) if correction and not (new_label or new_points) else ("", new_label, new_points)


def _mark(either: str, label: str, points: str, maximum: float, scale: Scale) -> Mark:
    if either.casefold() == WITHDRAW:
        return Mark(None)
    # Of two labels, 1 is a point and not "correct".
    if either and (found := find_label(either, scale.labels) or (_is_two_way(scale) and cells.label_word(either))):
        return Mark(found)
    if either[:1].isalpha():
        raise InputError(f"{shown(either)} is no grade. Write {', '.join(reversed(scale.labels))}, or the points.")
    score = _points(either or points, maximum)
    given = cells.label(label) if _is_two_way(scale) else cells.own_label(label, list(scale.labels))
    if given:
        return Mark(given, score)
    if score is None:
        raise InputError(f"{shown(either or label or points)} is no grade. Leave the cell empty to give none.")
    return Mark(_label_of(score / maximum, scale), score)


def _points(typed: str, maximum: float) -> float | None:
    score, out_of = cells.score(typed)
    if score is not None and out_of:
        score *= maximum / out_of
    if score is not None and not 0 <= score <= maximum + 1e-9:
        raise InputError(f"the score {shown(typed)} is not between 0 and the maximum of {maximum:g}.")
    return score if score is None else min(score, maximum)


def _label_of(credit: float, scale: Scale) -> str:
    if _is_two_way(scale):
        return CORRECT if scale.passes(credit) else INCORRECT
    return min(zip(scale.labels, scale.credits, strict=True), key=lambda pair: abs(pair[1] - credit))[0]


def _is_two_way(scale: Scale) -> bool:
    """A grader of scores has these two labels too."""
    return set(scale.labels) == set(LABELS)
