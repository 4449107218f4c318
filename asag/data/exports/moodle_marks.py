"""Moodle keeps its marks in a second file, the Grades report."""

from collections.abc import Sequence
from dataclasses import replace

from asag.data.cells import verbatim
from asag.data.exports.attempts import Attempt
from asag.data.exports.platforms import moodle_start, moodle_student
from asag.data.exports.submission import Headers
from asag.data.files import read_sheet
from asag.data.files.sheet import COMPLETE, WantedTable
from asag.data.storage import stored_file
from asag.errors import InputError

_MARK = r"q\.? ?(?P<question>\d+) ?/ ?(?P<points>[\d.,]+)"


def is_grades_report(headers: Headers) -> bool:
    return any(headers.matching(_MARK))


def _rank(headers: Sequence[str]) -> int:
    return COMPLETE if is_grades_report(Headers(headers)) else 0


def with_marks(attempts: list[Attempt], report: str, encoding: str | None) -> list[Attempt]:
    sheet = read_sheet(stored_file(report), WantedTable(_rank, encoding))
    headers = Headers(sheet.headers)
    if not (columns := {match["question"]: (at, match["points"]) for at, match in headers.matching(_MARK)}):
        raise InputError(f"{report} is not Moodle's Grades report: it has no column such as 'Q. 1 /1.00'.")
    rows = ([verbatim("cell", cell) for cell in row.cells] for row in sheet.rows)
    by_attempt = {(moodle_student(headers, row).lower(), moodle_start(headers, row)): row for row in rows}

    def marked(attempt: Attempt) -> Attempt:
        submission = attempt.submission
        if (row := by_attempt.get((submission.student_id.lower(), submission.time))) is None:
            raise InputError(f"{attempt.where}: this attempt is not in {report}. Download both reports together.")
        responses = []
        for response in submission.responses:
            if response.question_id not in columns:
                raise InputError(f"{report} has no marks for question {response.question_id}. Is it of the same quiz?")
            at, points = columns[response.question_id]
            # An essay reads "Requires grading" or "Not yet graded" until it is marked.
            responses.append(replace(response, mark="" if row[at].strip()[:1].isalpha() else row[at], points=points))
        return attempt._replace(submission=replace(submission, responses=responses))

    return list(map(marked, attempts))
