"""Which of a student's answers count, and what they add up to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from asag.data.names import student_name
from asag.data.records import counted, listed
from asag.runs.database import Database, rows
from asag.runs.manifest import Manifest
from asag.tables import Row

_HEADER_WIDTH = 40
# Past this many cells, a table of students by questions must be filled to this share.
_CELLS_AT_ANY_SHARE, _LEAST_FILLED = 100_000, 0.1

# An attempt that is not wholly graded may be the best, so it counts, and leaves no total.
_ANSWERS = """
    SELECT *, 1 = if(
        $best, rank() OVER (PARTITION BY student_id ORDER BY is_open DESC, earned DESC, attempt DESC),
        rank() OVER (PARTITION BY student_id, question_id ORDER BY attempt DESC)
    ) AS counts
    FROM (
        SELECT answer_id, key, student_id, name, email, sis_id, section, platform, attempt, question_id, question,
               "references", criteria, answer, points, max_points, worth, needs_review, graded_by, comment,
               round(sum(points) OVER sitting, 6) AS earned, bool_or(points IS NULL) OVER sitting AS is_open
        FROM answers JOIN standing USING (answer_id) LEFT JOIN students USING (student_id)
        WINDOW sitting AS (PARTITION BY student_id, attempt)
    )
    ORDER BY name, student_id, question_id
"""


def answers_with_students(database: Database, manifest: Manifest) -> list[Row]:
    """An excused answer has no `max_points`, whatever its question is `worth`."""
    return list(rows(database, _ANSWERS, {"best": manifest.settings["data"].get("attempts") == "best"}))


def student_totals(answers: Sequence[Row]) -> list[Row]:
    """Each student's details and totals, and under `questions` their points for those that they were given.

    An ungraded answer leaves no total, and so do two answers to one question of which neither is the later.
    """
    by_student = defaultdict(list)
    for row in answers:
        by_student[row["student_id"]].append(row)
    return [_totals(given) for student, given in by_student.items() if student is not None]


def _totals(given: list[Row]) -> Row:
    answers = [row for row in given if row["counts"]]
    by_question = {row["question_id"]: row for row in answers}
    twice, points = len(answers) > len(by_question), [row["points"] for row in answers]
    return answers[0] | {
        "answers": answers,
        "questions": by_question,
        "total": None if twice or None in points else round(sum(points), 6),
        "max_total": round(sum(row["max_points"] for row in by_question.values()), 6),
        "worth": round(sum(row["worth"] for row in by_question.values()), 6),
        "answered_twice": twice,
        "emptied": any(row["answer"].strip() for row in given) and not any(row["answer"].strip() for row in answers),
        "to_review": sum(row["needs_review"] for row in answers),
    }


def remarks_on_totals(answers: Sequence[Row], totals: list[Row]) -> Iterator[str]:
    if not totals:
        yield "No answer names its student, so there are no totals."
        return
    if nameless := sum(row["student_id"] is None for row in answers):
        yield f"In no total, since they name no student: {counted(nameless, 'answer')}."
    if twice := [student_name(student) for student in totals if student["answered_twice"]]:
        yield f"These answered a question twice, and have no total without an `attempt` column: {listed(twice)}."
    if emptied := [student_name(student) for student in totals if student["emptied"] and student["total"] == 0]:
        yield f"The attempt that counts is empty, and another is not, for {listed(emptied)}. See --attempts best."
    if len(worth := {student["worth"] for student in totals}) > 1:
        yield f"Students were given different questions, worth {min(worth):g} to {max(worth):g} points in all."
    if not _question_columns(totals):
        yield "Each student drew few of the questions, so the points by question are only in the sheet of answers."


def student_rows(totals: list[Row], warning: str | None) -> list[Row]:
    columns = _question_columns(totals)
    return [
        {name: student[name] for name in ("student_id", "name", "email", "total", "max_total", "to_review")}
        | ({"warning": warning} if warning else {})
        | {header: _cell(student["questions"].get(question)) for question, header in columns.items()}
        for student in totals
    ]


def _cell(answer: Row | None) -> float | str | None:
    return None if answer is None else answer["points"] if answer["max_points"] else "EX"


def _question_columns(totals: list[Row]) -> dict[str, str]:
    """Each question's header. With questions drawn from a large bank, the table would be vast and nearly empty."""
    texts = {name: row["question"] or "" for student in totals for name, row in student["questions"].items()}
    cells, filled = len(totals) * len(texts), sum(len(student["questions"]) for student in totals)
    if cells > max(_CELLS_AT_ANY_SHARE, filled / _LEAST_FILLED):
        return {}
    lines = {name: " ".join(text.split()) for name, text in sorted(texts.items())}
    return {name: f"{name}: {it[:_HEADER_WIDTH]}{'...' * (len(it) > _HEADER_WIDTH)}" for name, it in lines.items()}
