"""Reads a person's grades from the report's download, or from a sheet that asag wrote."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from math import isclose
from numbers import Real
from typing import Any, NamedTuple

from asag.data import cells
from asag.data.columns import plain
from asag.data.files import read_sheet
from asag.data.files.sheet import COMPLETE, WantedTable, without_summary
from asag.data.label_sets import find_label
from asag.data.records import counted, listed, shown
from asag.data.storage import stored_file
from asag.errors import InputError
from asag.scale import Scale, own_labels
from asag.tables import CORRECT, INCORRECT

Answer = Mapping[str, Any]

ACCEPT, WITHDRAW = "accept", "withdraw"
_NAMES = {"key", "answerid"}
_STUDENTS, _QUESTIONS = ("studentid", "student", "email", "name"), ("questionid", "question")
_GRADES = {"correction", "label", "grade", "score", "points"}
# These mark an exported sheet, whose `grade` and `points` are not a person's unless they were changed.
_OF_AN_EXPORT = {"gradedby", "modelgrade", "asexported"}
_MOST_FAULTS = 10


class Mark(NamedTuple):
    """With no label, the answer goes back to the model's grade."""

    label: str | None
    score: float | None = None
    comment: str | None = None


def as_exported(grade: str | None, points: float | None) -> str:
    """Goes into the sheet beside them, to show later whether someone has typed over them."""
    return f"{grade or ''}|{'' if points is None else format(points, '.6g')}"


def read_corrections(location: str, encoding: str | None, answers: Sequence[Answer], scale: Scale) -> dict[str, Mark]:
    """By key. Rows with nothing filled in are passed over.

    `answers` have `key`, `answer_id` and `max_points`, and may name their student and their question.
    """
    sheet = read_sheet(stored_file(location), WantedTable(_rank, encoding, is_ours=True))
    headers = list(map(plain, sheet.headers))
    if _rank(sheet.headers) < COMPLETE:
        raise InputError(
            f"{location} needs a `correction` column, and either `key`, `answer_id`, or `student` and `question`. "
            f"It has {listed(sheet.headers) or 'no headers'}."
        )
    find = _by_id(answers) if _NAMES & set(headers) else _by_student(answers)
    marks: dict[str, Mark] = {}
    faults = []
    for where, values in without_summary(sheet, notes=[]):
        try:
            row = {header: cells.verbatim(header, value).strip() for header, value in zip(headers, values, strict=True)}
            if not _is_filled_in(row):
                continue
            answer = find(row)
            mark = _mark(row, answer["max_points"], scale)._replace(comment=row.get("comment") or None)
            if marks.setdefault(answer["key"], mark) != mark:
                raise InputError("an earlier row gives this answer another grade. Keep one.")
        except InputError as fault:
            faults.append(f"{where}: {fault}")
    if faults:
        verdict = f"Nothing was stored, because of {counted(len(faults), 'row')}."
        if len(faults) > _MOST_FAULTS:
            faults = [*faults[:_MOST_FAULTS], "..."]
        raise InputError("\n".join([verdict, *faults]))
    return marks


def is_excuse(typed: object) -> bool:
    return str(typed).strip().casefold() in ("ex", "excuse", "excused")


def typed_mark(typed: object, maximum: float, scale: Scale, bonus: bool = False) -> Mark:
    """A label or points, read as under `correction` in a sheet. Only a `bonus` may exceed the maximum."""
    text = cells.verbatim("mark", typed).strip()
    if own_labels(scale.labels) and isinstance(typed, Real):
        # A number is points, even where a label has its name.
        text = f"{text}/{maximum}"
    try:
        mark = _mark({"correction": text}, maximum, scale) if text and not _accepts(text, scale) else Mark(None)
    except InputError as fault:
        reason = str(fault).partition(" Correct it, or pick")[0]
        raise InputError(reason[0].upper() + reason[1:]) from None
    if not bonus and (mark.score or 0) > maximum:
        raise InputError(f"The score {shown(text)} is not between 0 and the maximum of {maximum:g}.")
    if not mark.label:
        raise InputError(f"{shown(text)} is no grade. Write {', '.join(reversed(scale.labels))}, or the points.")
    return mark


def _by_id(answers: Sequence[Answer]) -> Callable[[dict[str, str]], Answer]:
    known = {(plain(name), answer[name]): answer for answer in answers for name in ("key", "answer_id")}

    def find(row: dict[str, str]) -> Answer:
        name = "key" if "key" in row else "answerid"
        if not (answer := known.get((name, row[name]))):
            raise InputError(
                f"{shown(row[name])} names no answer of this run. "
                "The sheet is of another run, or the answer has changed since. Export again, and correct it there."
            )
        return answer

    return find


def _by_student(answers: Sequence[Answer]) -> Callable[[dict[str, str]], Answer]:
    """By the student's id, address or name, and the question's id or text. Of several attempts, the last counts."""
    known = defaultdict(list)
    for answer in answers:
        students = {_loosely(answer[name]) for name in ("student_id", "email", "name") if answer[name]}
        for pair in product(students, {_loosely(answer[name]) for name in ("question_id", "question") if answer[name]}):
            known[pair].append(answer)

    def find(row: dict[str, str]) -> Answer:
        student, question = (next(filter(None, map(row.get, names)), "") for names in (_STUDENTS, _QUESTIONS))
        found = known.get((_loosely(student), _loosely(question)))
        if not found:
            raise InputError(f"the student {shown(student)} has no answer to the question {shown(question)}.")
        pairs, attempts = {(it["student_id"], it["question_id"]) for it in found}, {it["attempt"] for it in found}
        if len(pairs) > 1 or len(attempts) < len(found):
            raise InputError(f"{shown(student)} and {shown(question)} fit {len(found)} answers. Give their ids.")
        return max(found, key=lambda answer: answer["attempt"] or 0)

    return find


def _loosely(name: str) -> str:
    return " ".join(name.casefold().split())


def _rank(headers: Sequence[str]) -> int:
    names = set(map(plain, headers))
    finds_answers = names & _NAMES or (names.intersection(_STUDENTS) and names.intersection(_QUESTIONS))
    return COMPLETE if finds_answers and names & _GRADES else 0


def _is_filled_in(row: dict[str, str]) -> bool:
    return bool(row.get("correction")) or any(_typed_over(row))


def _label_and_points(row: dict[str, str]) -> tuple[str, str]:
    return (row.get("label") or row.get("grade", "")).lstrip("'"), row.get("score") or row.get("points", "")


def _typed_over(row: dict[str, str]) -> tuple[str, str]:
    """The label and the points, as far as they are a person's."""
    label, points = _label_and_points(row)
    if not row.keys() & _OF_AN_EXPORT:
        return label, points
    if not row.get("asexported"):
        return "", ""
    old_label, _, old_points = row["asexported"].lstrip("'").rpartition("|")
    score, out_of = cells.score(points)
    same_points = out_of is None and as_exported(None, score) == f"|{old_points}"
    return "" if label == old_label else label, "" if same_points else points


def _mark(row: dict[str, str], maximum: float, scale: Scale) -> Mark:
    correction, (label, points) = row.get("correction", ""), _typed_over(row)
    if correction.casefold() == WITHDRAW:
        return Mark(None)
    if _accepts(correction, scale):
        correction, (label, points) = "", (label, points) if label or points else _label_and_points(row)
    own = own_labels(scale.labels)
    given = cells.own_label(label, own) if own else cells.label(label)
    score = _points(points, maximum)
    # Of two labels, 1 is a point and not "correct".
    if named := find_label(correction, scale.labels) or (not own and cells.label_word(correction)):
        given = _agreed(named, given)
    elif correction[:1].isalpha():
        raise InputError(f"{shown(correction)} is no grade. Write {', '.join(reversed(scale.labels))}, or the points.")
    elif correction:
        score = _agreed(_points(correction, maximum), score)
    if given:
        return Mark(given, score)
    if score is None:
        raise InputError("this row holds no grade. Write a label or the points, or leave the cell empty.")
    return Mark(_label_of(score / maximum, scale), score)


def _accepts(correction: str, scale: Scale) -> bool:
    return correction.casefold() in (ACCEPT, "ok") and not find_label(correction, scale.labels)


def _agreed(correction: Any, typed_over: Any) -> Any:
    if typed_over not in (None, correction):
        raise InputError(f"`correction` says {correction}, and another cell of the row {typed_over}. Keep one.")
    return correction


def _points(typed: str, maximum: float) -> float | None:
    score, out_of = cells.score(typed)
    if score is not None and out_of:
        score *= maximum / out_of
    if score is not None and score < 0:
        raise InputError(f"the score {shown(typed)} is not between 0 and the maximum of {maximum:g}.")
    return maximum if score and isclose(score, maximum) else score


def _label_of(credit: float, scale: Scale) -> str:
    if not own_labels(scale.labels):
        return CORRECT if scale.passes(credit) else INCORRECT
    return min(scale.labels, key=lambda label: abs(scale.classes[label] - credit))
