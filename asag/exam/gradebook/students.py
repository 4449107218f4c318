"""A page for each student, which holds nothing about anyone else."""

import re
from collections import Counter
from collections.abc import Sequence
from math import isclose

from jinja2 import Environment, PackageLoader, StrictUndefined

from asag.data.names import in_natural_order, is_derived
from asag.data.rubrics import own_references, points_for
from asag.draws import digest
from asag.errors import InputError
from asag.exam.gradebook.feedback import Feedback
from asag.exam.gradebook.words import Words
from asag.tables import Row
from asag.text.markers_notes import without_notes

_LONGEST_NAME = 60


def student_pages(
    totals: Sequence[Row], feedback: Feedback, words: Words, title: str, is_draft: bool, model_answers: bool
) -> dict[str, bytes]:
    """By the names of their files."""
    if not totals:
        raise InputError("No answer names its student, so there are no pages. Use --column student_id=HEADER.")
    environment = Environment(loader=PackageLoader(__package__, ""), autoescape=True, undefined=StrictUndefined)
    environment.filters["number"] = lambda value: f"{round(value, 2) + 0:g}"
    template, pages = environment.get_template("student.html"), {}
    for student, file in zip(totals, _file_names(totals), strict=True):
        own = sorted(student["answers"], key=lambda row: in_natural_order(row["question_id"]))
        answers = [_answer(row, place, feedback, model_answers) for place, row in enumerate(own, start=1)]
        name = student["name"] or student["student_id"]
        page = template.render(student=student, name=name, answers=answers, words=words, title=title, is_draft=is_draft)
        pages[file] = page.encode()
    return pages


def _answer(row: Row, place: int, feedback: Feedback, model_answers: bool) -> Row:
    """Criteria that do not add up to the points would mislead, so the hints take their place."""
    criteria = feedback.criteria.get(row["answer_id"], [])
    worth, met = [{"points": it["worth"]} for it in criteria], [it["met"] for it in criteria]
    adds_up = criteria and isclose(points_for(worth, row["max_points"], met), row["points"] or 0, abs_tol=1e-4)
    by_person = row["graded_by"] in ("correction", "input")
    # Nobody chose the criteria behind a total that a person typed.
    is_shown = adds_up and (not by_person or any(it["graded_by"] == "correction" for it in criteria))
    return row | {
        "number": place if is_derived(row["question_id"]) else row["question_id"],
        "is_limited": any(it["worth"] > 0 for it in criteria)
        and abs(sum(it["points"] for it in criteria) - (row["points"] or 0)) > 1e-4,
        "by_person": by_person,
        "criteria": [it for it in criteria if is_shown and (it["met"] or it["worth"] > 0)],
        "hints": [] if is_shown else feedback.hints(row),
        "model_answer": model_answers and without_notes(next(iter(own_references(row)), "")),
    }


def _file_names(students: Sequence[Row]) -> list[str]:
    """Some disks take no notice of case, so names that differ by little get a mark of their own."""
    named = (" ".join(dict.fromkeys(filter(None, [it["name"], it["student_id"]]))) for it in students)
    stems = [re.sub(r"[^\w@.]+", "-", name)[-_LONGEST_NAME:].strip("-.") for name in named]
    times = Counter(map(str.casefold, stems))
    return [
        f"{stem}.html"
        if stem and times[stem.casefold()] == 1
        else f"{stem or 'student'}-{digest(it['student_id'])[:8]}.html"
        for stem, it in zip(stems, students, strict=True)
    ]
