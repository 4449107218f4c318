"""The CSV that a platform's gradebook imports: one new column, named `item`, with each student's total."""

import re
from collections.abc import Callable

from asag.data.names import UNNAMED
from asag.errors import InputError
from asag.tables import Row

_OTHER_COLUMNS = (
    *("Student", "LastName", "FirstName", "ID", "SIS User ID", "SIS Login ID", "Integration ID", "Root Account"),
    *("Section", "Email address", "ID number", "Username"),
)
# Canvas takes a column with one of these anywhere in its name for a total of its own, and drops it without a word.
_CANVAS_TOTAL = re.compile(r"(Current|Final) (Score|Points|Grade)|Override (Score|Grade|Status)")


def canvas(students: list[Row], item: str) -> list[Row]:
    """Canvas wants these columns in this order, and finds a student by any one of the ids."""
    if found := _CANVAS_TOTAL.search(item):
        raise InputError(f"Canvas does not import a column whose name holds {found[0]!r}. Give another with --item.")

    def row(student: Row) -> Row:
        known_as = student["student_id"]
        own = (student["platform"] or "").startswith("Canvas") and known_as.isdigit() and known_as != student["sis_id"]
        return {
            "Student": student["name"] or student["student_id"],
            "ID": student["student_id"] if own else None,
            "SIS User ID": student["sis_id"] or (None if own or student["email"] else student["student_id"]),
            "SIS Login ID": student["email"],
            "Section": student["section"],
            item: student["total"],
        }

    graded = list(map(row, students))
    return [dict.fromkeys(graded[0]) | {"Student": "Points Possible", item: _maximum(students)}, *graded]


def moodle(students: list[Row], item: str) -> list[Row]:
    """Moodle asks which column names the student, so there is one that every student has."""
    if all(student["email"] for student in students):
        return [{"Email address": student["email"], item: student["total"]} for student in students]
    if all(student["sis_id"] for student in students):
        return [{"ID number": student["sis_id"], item: student["total"]} for student in students]
    return [{"Username": student["student_id"], item: student["total"]} for student in students]


UPLOADS: dict[str, Callable[[list[Row], str], list[Row]]] = {"canvas": canvas, "moodle": moodle}


def upload_rows(platform: str, students: list[Row], item: str) -> list[Row]:
    if not students or any(student["student_id"].startswith(UNNAMED) for student in students):
        raise InputError("An upload needs an id or an address for every student. Use --column student_id=HEADER.")
    if item in _OTHER_COLUMNS:
        raise InputError(f"--item {item} is the name of another column. Choose another.")
    return UPLOADS[platform](students, item)


def remarks_on_upload(platform: str, students: list[Row], item: str) -> list[str]:
    """Canvas reads the maximum from the file. Moodle's file has no place for one."""
    if platform != "moodle":
        return []
    return [
        f"In Moodle, first add a grade item {item!r} with a maximum grade of {_maximum(students):g}, "
        "and import into it. A total above an item's maximum stops the import."
    ]


def _maximum(students: list[Row]) -> float:
    return max(student["max_total"] for student in students)
