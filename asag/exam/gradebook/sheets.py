"""The rows of the gradebook: by answer, by student, and of a sample to grade."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from asag.data.names import student_name
from asag.data.records import counted, listed
from asag.exam.gradebook.feedback import feedback, rationale
from asag.exam.gradebook.marks import as_exported
from asag.exam.gradebook.sampling import varied_sample
from asag.metrics.faithfulness import FLOOR_METHOD
from asag.runs.database import Database, rows
from asag.tables import Row

_HEADER_WIDTH = 40
# Past this many cells, a table of students by questions must be filled to this share.
_CELLS_AT_ANY_SHARE, _LEAST_FILLED = 100_000, 0.1

_ANSWERS = """
    WITH explained AS (
        SELECT answer_id, {
            'text': array_to_string([sentences[place + 1].text FOR place IN list_sort(rationale)], ' '),
            'sentences': len(sentences), 'words': if(len(sentences) = 1, words, NULL), 'passes': passes(predicted)
        } AS explanation
        FROM attributions WHERE method <> $floor
        QUALIFY row_number() OVER (
            PARTITION BY answer_id ORDER BY variant <> 'default', method <> 'ig', method, variant
        ) = 1
    )
    SELECT student_id, name, attempt, question_id, question, answer, grade, points, max_points, graded_by,
           if(by_person(graded_by), NULL, round(shown.confidence, 3)) AS confidence, final_grades.needs_review,
           array_to_string(final_grades.review_reasons, ', ') AS review_reasons, phrase AS rationale,
           NULL::VARCHAR AS correction, if(by_person(graded_by) AND doubt IS NOT NULL, NULL, predicted) AS model_grade,
           array_to_string(leans_on, chr(10)) AS leans_on, NULL::VARCHAR AS feedback, marker AS marked_by,
           strftime(make_timestamp(epoch_us(marked_at)), '%Y-%m-%d %H:%M UTC') AS marked_at, other_marks, key,
           if(doubt IS NULL, explanation, NULL) AS explanation, comment, "references",
           [parts[place + 1].text FOR place IN missing] AS omitted
    FROM answers JOIN standing AS final_grades USING (answer_id) LEFT JOIN shown_grades AS shown USING (answer_id)
         LEFT JOIN explained USING (answer_id) LEFT JOIN omissions USING (answer_id)
         LEFT JOIN students USING (student_id) LEFT JOIN learned USING (key)
    ORDER BY final_grades.needs_review DESC, if(final_grades.needs_review, shown.confidence, NULL),
             name, student_id, question_id, attempt, key
"""
_ONLY_FOR_TEXTS = ("explanation", "comment", "references", "omitted")
_COUNTED = """
    SELECT student_id, name, email, sis_id, section, platform, question_id, question, points, max_points, needs_review
    FROM answers JOIN final_grades USING (answer_id) LEFT JOIN students USING (student_id)
    WHERE student_id IS NOT NULL
    QUALIFY attempt IS NOT DISTINCT FROM max(attempt) OVER (PARTITION BY student_id, question_id)
    ORDER BY name, student_id, question_id
"""
_UNGRADED = """
    SELECT answer_id, question_id, question, "references", answer, max_points, key, probability
    FROM answers JOIN final_grades USING (answer_id) LEFT JOIN grades USING (answer_id)
    WHERE NOT by_person(graded_by)
"""


def answer_rows(database: Database) -> list[Row]:
    """Those that need review come first, the most doubtful at the top."""
    return list(map(_answer_row, rows(database, _ANSWERS, {"floor": FLOOR_METHOD})))


def _answer_row(row: Row) -> Row:
    return {name: value for name, value in row.items() if name not in _ONLY_FOR_TEXTS} | {
        "rationale": row["rationale"] or rationale(row["answer"], row["explanation"]),
        "feedback": feedback(row),
        "as_exported": as_exported(row["grade"], row["points"]),
    }


def student_totals(database: Database) -> list[Row]:
    """Each student's details and totals, and under `questions` their points for those that they were given.

    An ungraded answer leaves no total, and so do two answers to one question of which neither is the later.
    """
    by_student = defaultdict(list)
    for row in rows(database, _COUNTED):
        by_student[row["student_id"]].append(row)
    return list(map(_totals, by_student.values()))


def _totals(answers: list[Row]) -> Row:
    points = defaultdict(list)
    for answer in answers:
        points[answer["question_id"]].append(answer["points"])
    single = {question: given[0] if len(given) == 1 else None for question, given in points.items()}
    return answers[0] | {
        "questions": single,
        "headers": {answer["question_id"]: _question_header(answer) for answer in answers},
        "total": _sum(list(single.values())),
        "max_total": _sum(list({answer["question_id"]: answer["max_points"] for answer in answers}.values())),
        "answered_twice": len(answers) > len(points),
        "to_review": sum(answer["needs_review"] for answer in answers),
    }


def remarks_on_totals(database: Database, totals: list[Row]) -> Iterator[str]:
    if not totals:
        yield "No answer names its student, so there are no totals."
        return
    [nameless] = rows(database, "SELECT count(*) AS answers FROM answers WHERE student_id IS NULL")
    if nameless["answers"]:
        yield f"In no total, since they name no student: {counted(nameless['answers'], 'answer')}."
    if twice := [student_name(student) for student in totals if student["answered_twice"]]:
        yield f"These answered a question twice, and have no total without an `attempt` column: {listed(twice)}."
    if len(maxima := {student["max_total"] for student in totals}) > 1:
        yield f"Students have different questions, worth {min(maxima):g} to {max(maxima):g} points in all."
    if not _question_columns(totals):
        yield "Each student drew few of the questions, so the points by question are only in the sheet of answers."


def student_rows(totals: list[Row], warning: str | None) -> list[Row]:
    columns = _question_columns(totals)
    return [
        {name: student[name] for name in ("student_id", "name", "email", "total", "max_total", "to_review")}
        | ({"warning": warning} if warning else {})
        | {header: student["questions"].get(question) for question, header in columns.items()}
        for student in totals
    ]


def _question_columns(totals: list[Row]) -> dict[str, str]:
    """Each question's header. With questions drawn from a large bank, the table would be vast and nearly empty."""
    headers = {question: header for student in totals for question, header in student["headers"].items()}
    cells, filled = len(totals) * len(headers), sum(len(student["questions"]) for student in totals)
    return dict(sorted(headers.items())) if cells <= max(_CELLS_AT_ANY_SHARE, filled / _LEAST_FILLED) else {}


def sample_rows(database: Database, per_question: int) -> list[Row]:
    """Without the model's grade or the student's name, either of which would sway the marker."""
    return [
        {
            "question_id": row["question_id"],
            "question": row["question"],
            "reference": "\n".join(row["references"]),
            "answer": row["answer"],
            "correction": None,
            "max_points": row["max_points"],
            "key": row["key"],
        }
        for row in varied_sample(list(rows(database, _UNGRADED)), per_question)
    ]


def _question_header(row: Row) -> str:
    text = " ".join((row["question"] or "").split())
    if len(text) > _HEADER_WIDTH:
        text = f"{text[:_HEADER_WIDTH]}..."
    return f"{row['question_id']}: {text}"


def _sum(values: list[Any]) -> float | None:
    return None if None in values or not values else round(sum(values), 6)
