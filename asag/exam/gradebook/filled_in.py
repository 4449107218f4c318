"""Reads what a person has typed into a sheet: one that asag wrote, an earlier report's download, or their own."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple
from unicodedata import normalize

from asag.data import cells
from asag.data.columns import plain
from asag.data.files import read_sheet
from asag.data.files.sheet import COMPLETE, WantedTable, without_summary
from asag.data.records import counted, listed, shown
from asag.data.storage import stored_file
from asag.draws import digest
from asag.errors import InputError
from asag.exam.gradebook.marks import Mark, is_excuse, read_mark
from asag.runs.ledger import COMMENT, EXCUSE, MARK, WITHDRAW
from asag.scale import Scale
from asag.tables import Row

Cells = dict[str, str]

EXPORT, SAMPLE, OWN = "export", "sample", "own"
_STUDENTS, _QUESTIONS = ("studentid", "student", "email", "name"), ("questionid", "question")
_TYPED = {"correction", "label", "grade", "score", "points", "comment", "feedback"}
# These mark an exported sheet, whose `grade`, `points` and `feedback` are not a person's unless they were changed.
_OF_AN_EXPORT = {"gradedby", "modelgrade", "asexported"}
_MOST_FAULTS = 10
_FORMER_HINT = "Compare with the model answer: "
# Excel cuts a longer cell.
_FEEDBACK_COMPARED = 16_000


class Typed(NamedTuple):
    """One row. `state` and `shown` are what it was exported with, if it says. One that `accepts` keeps that grade."""

    answer: Row
    kind: str
    mark: Mark | None
    comment: str | None
    state: str | None
    shown: str | None
    accepts: bool
    origin: str


def grade_stamp(grade: str | None, points: float | None) -> str:
    """Goes into the sheet beside them, to show later whether someone has typed over them."""
    return f"{grade or ''}|{'' if points is None else format(points, '.6g')}"


def state_stamp(state: str, feedback: str | None, hints: Sequence[str] = ()) -> str:
    """It shows later whether the feedback was changed, and which of its lines were not a person's."""
    return f"{state}|{'.'.join(map(_stamp, [feedback or '', *hints]))}"


def _stamp(text: str) -> str:
    return digest(text[:_FEEDBACK_COMPARED].split())[:8]


def read_filled_in(location: str, encoding: str | None, answers: Sequence[Row], scale: Scale) -> list[Typed]:
    """`answers` have `key`, `answer_id`, `worth` and `references`, and name their student and their question."""
    sheet = read_sheet(stored_file(location), WantedTable(_rank, encoding, is_ours=True))
    headers = list(map(plain, sheet.headers))
    if _rank(sheet.headers) < COMPLETE:
        raise InputError(
            f"{location} needs a `correction` or `comment` column, and either `key`, `answer_id`, or `student` and "
            f"`question`. It has {listed(sheet.headers) or 'no headers'}."
        )
    if twice := [header for header in sheet.headers if plain(header) in _TYPED and headers.count(plain(header)) > 1]:
        raise InputError(f"{location} has the headers {listed(twice)}. Keep one.")
    find = _by_id(answers) if {"key", "answerid"} & set(headers) else _by_student(answers)
    found: dict[str, Typed] = {}
    faults = []
    for where, values in without_summary(sheet, notes=[]):
        try:
            row = {header: cells.verbatim(header, value).strip() for header, value in zip(headers, values, strict=True)}
            if not (row.get("correction") or row.get("comment") or any(_typed_over(row)) or _feedback(row) is not None):
                continue
            typed = _typed(row, find(row), scale)
            if found.setdefault(typed.answer["key"], typed) != typed:
                raise InputError("an earlier row gives this answer another grade or comment. Keep one.")
        except InputError as fault:
            faults.append(f"{where}: {fault}")
    if faults:
        verdict = f"Nothing was stored, because of {counted(len(faults), 'row')}."
        raise InputError("\n".join([verdict, *faults[:_MOST_FAULTS], *["..."] * (len(faults) > _MOST_FAULTS)]))
    return list(found.values())


def _rank(headers: Sequence[str]) -> int:
    names = set(map(plain, headers))
    finds_answers = names & {"key", "answerid"} or (names.intersection(_STUDENTS) and names.intersection(_QUESTIONS))
    return COMPLETE if finds_answers and names & _TYPED else 0


def _by_id(answers: Sequence[Row]) -> Callable[[Cells], Row]:
    known = {(plain(name), answer[name]): answer for answer in answers for name in ("key", "answer_id")}

    def find(row: Cells) -> Row:
        name = "key" if "key" in row else "answerid"
        if not (answer := known.get((name, row[name]))):
            raise InputError(
                f"{shown(row[name])} names no answer of this run. "
                "The sheet is of another run, or the answer has changed since. Export again, and correct it there."
            )
        return answer

    return find


def _by_student(answers: Sequence[Row]) -> Callable[[Cells], Row]:
    """By the student's id, address or name, and the question's id or text. With no `attempt`, the one that `counts`."""
    known = defaultdict(list)
    for answer in answers:
        students = {_loosely(answer[name]) for name in ("student_id", "email", "name") if answer[name]}
        for pair in product(students, {_loosely(answer[name]) for name in ("question_id", "question") if answer[name]}):
            known[pair].append(answer)

    def find(row: Cells) -> Row:
        student, question = (next(filter(None, map(row.get, names)), "") for names in (_STUDENTS, _QUESTIONS))
        attempt, pair = cells.attempt(row.get("attempt")), (_loosely(student), _loosely(question))
        # pandas writes the id 12 as 12.0 once its column has a gap.
        given = known[pair] or known[pair[0].removesuffix(".0"), pair[1].removesuffix(".0")]
        found = [it for it in given if (it["counts"] if attempt is None else it["attempt"] == attempt)]
        if not found:
            raise InputError(f"the student {shown(student)} has no answer to the question {shown(question)}.")
        if found[1:]:
            raise InputError(f"{shown(student)} and {shown(question)} fit {len(found)} answers. Give their ids.")
        return found[0]

    return find


def _loosely(name: str) -> str:
    return " ".join(normalize("NFKC", name).casefold().split())


def _label_and_points(row: Cells) -> tuple[str, str]:
    return (row.get("label") or row.get("grade", "")).lstrip("'"), row.get("score") or row.get("points", "")


def _typed_over(row: Cells) -> tuple[str, str]:
    """The label and the points, as far as they are a person's."""
    label, points = _label_and_points(row)
    if not row.keys() & _OF_AN_EXPORT:
        return label, points
    if not row.get("asexported"):
        return "", ""
    old_label, _, old_points = row["asexported"].lstrip("'").rpartition("|")
    score, out_of = (None, 0) if points[:1].isalpha() else cells.score(points)
    same_points = out_of is None and grade_stamp(None, score) == f"|{old_points}"
    return "" if label == old_label else label, "" if same_points else points


def _feedback(row: Cells) -> str | None:
    """None where it is as it was exported. A sheet from before `state` cannot say, so there all of it is passed on."""
    if "feedback" not in row or "|" not in row.get("state", ""):
        return row.get("feedback") or None
    whole, *hints = row["state"].rpartition("|")[2].split(".")
    own = (line for line in row["feedback"].splitlines() if _stamp(line) not in hints)
    return None if whole == _stamp(row["feedback"]) else "\n".join(own).strip()


def without_former_hint(typed: str, references: list[str]) -> str:
    """A sheet from before `state` quoted the reference. A hint that a person has reworded is theirs."""
    before, opening, rest = typed.partition(_FORMER_HINT)
    lines, quoted = (opening + rest).splitlines(), " ".join(" ".join(references).split())
    parts = {line: line.removeprefix(_FORMER_HINT).split(" … ") for line in lines}
    return (
        before + "\n".join(it for it in lines if any(" ".join(part.split()) not in quoted for part in parts[it]))
    ).strip()


def _typed(row: Cells, answer: Row, scale: Scale) -> Typed:
    correction, (label, points) = row.get("correction", ""), _typed_over(row)
    word = "" if correction.casefold() in map(str.casefold, scale.labels) else correction.casefold().rstrip(".")
    accepts = word in ("accept", "ok") and not (label or points)
    if word in ("accept", "ok"):
        correction, (label, points) = "", _label_and_points(row) if accepts else (label, points)
    mark = None
    if word == "withdraw" or any(map(is_excuse, (word, label, points))):
        kind = WITHDRAW if word == "withdraw" else EXCUSE
    elif word or correction or label or points:
        # The question's points may have changed since, and the person went by those in the row.
        maximum = cells.score(row.get("maxpoints", ""))[0] or answer["worth"]
        kind, mark = MARK, read_mark(correction, label, points, maximum, scale)
        if mark.score and maximum != answer["worth"]:
            mark = mark._replace(score=round(mark.score * answer["worth"] / maximum, 6))
    else:
        kind = COMMENT
    feedback, state = _feedback(row), row.get("state", "").rpartition("|")[0] or None
    feedback = feedback if state or not feedback else without_former_hint(feedback, answer["references"])
    comment = "\n".join(filter(None, [feedback, row.get("comment")])) or (feedback if state else None)
    origin = EXPORT if row.keys() & _OF_AN_EXPORT else SAMPLE if {"key", "reference"} <= row.keys() else OWN
    return Typed(answer, kind, mark, comment, state, row.get("asexported", "").lstrip("'") or None, accepts, origin)
