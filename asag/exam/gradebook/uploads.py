"""The CSV that a platform's gradebook imports: a column of its own with each student's total, and any feedback."""

import html
import re

from asag.data.names import UNNAMED, student_name
from asag.data.records import listed
from asag.errors import InputError
from asag.tables import Row

# Canvas replaces the assignment that has a column's name, or the id in brackets at its end. This ending fits neither.
_ENDING = ", written"
_MOODLE_IDS = {"Email address": "email", "ID number": "sis_id", "Username": "student_id"}
# Canvas takes a column with one of these anywhere in its name for a total of its own, and drops it without a word.
_CANVAS_TOTAL = re.compile(r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade|Status)")


def upload(platform: str, students: list[Row], item: str | None, run: str, caveat: str) -> tuple[list[Row], list[str]]:
    """The rows, and what the user must be told. A column has one maximum, so each total keeps its share of that."""
    if not students or any(student["student_id"].startswith(UNNAMED) for student in students):
        raise InputError("An upload needs an id or an address for every student. Use --column student_id=HEADER.")
    if item and platform == "canvas":
        item = item.removesuffix(_ENDING) + _ENDING
    name = (item or f"{run} written answers") + caveat
    maximum = max(student["max_total"] for student in students)
    scaled = [student | {"total": _scaled(student, maximum)} for student in students]
    rows, advice = (_canvas if platform == "canvas" else _moodle)(scaled, name, maximum)
    if fewer := [student_name(student) for student in students if 0 < student["max_total"] < maximum]:
        return rows, [f"Scaled to {maximum:g} points, since their questions were worth less: {listed(fewer)}.", advice]
    return rows, [advice]


def _scaled(student: Row, maximum: float) -> float | None:
    if student["total"] is None or not student["max_total"]:
        return None
    return round(student["total"] / student["max_total"] * maximum, 6)


def _canvas(students: list[Row], item: str, maximum: float) -> tuple[list[Row], str]:
    """Canvas wants these columns in this order, and finds a student by any one of the ids."""
    if found := _CANVAS_TOTAL.search(item):
        raise InputError(f"Canvas does not import a column whose name holds {found[0]!r}. Give another with --item.")

    def row(student: Row) -> Row:
        known_as = student["student_id"]
        own = (student["platform"] or "").startswith("Canvas") and known_as.isdigit() and known_as != student["sis_id"]
        return {
            "Student": student["name"] or known_as,
            "ID": known_as if own else None,
            "SIS User ID": student["sis_id"] or (None if own or student["email"] else known_as),
            "SIS Login ID": student["email"],
            "Section": student["section"],
            item: student["total"] if student["max_total"] else "EX",
        }

    rows = list(map(row, students))
    advice = f"In Canvas, this fills the column {item!r}, and leaves the quiz's own column as it is."
    return [dict.fromkeys(rows[0]) | {"Student": "Points Possible", item: maximum}, *rows], advice


def _moodle(students: list[Row], item: str, maximum: float) -> tuple[list[Row], str]:
    """Moodle asks which column names the student, so there is one that every student has."""
    if item in _MOODLE_IDS:
        raise InputError(f"--item {item} is the name of another column. Choose another.")
    header, known_by = next(it for it in _MOODLE_IDS.items() if all(student[it[1]] for student in students))
    advice = (
        f"In Moodle, first add a grade item {item!r} with a maximum grade of {maximum:g}, "
        "and import into it. A total above an item's maximum stops the import."
    )
    rows = [{header: student[known_by], item: student["total"]} for student in students]
    if not any(student["feedback"] for student in students):
        return rows, advice
    # Moodle shows imported feedback as HTML.
    told = (html.escape(student["feedback"], quote=False) for student in students)
    rows = [row | {f"{item} feedback": text} for row, text in zip(rows, told, strict=True)]
    return rows, f'{advice} Map the last column to "Feedback for {item}".'
