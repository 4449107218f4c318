"""Moodle keeps its marks in a second file, the Grades report."""

from collections.abc import Sequence
from dataclasses import replace

from asag.data.cells import verbatim
from asag.data.exports.attempts import Attempt
from asag.data.exports.headers import Headers
from asag.data.exports.platforms import moodle
from asag.data.exports.submission import as_mark
from asag.data.files import read_sheet
from asag.data.files.sheet import COMPLETE, Sheet, WantedTable, without_summary
from asag.data.storage import stored_file
from asag.errors import InputError

# "Q. 2a /1.00", or in another language "F. 2a /1,00".
_MARK = r"(?:q\.? ?(?=\d)|[^\W\d]{1,8}\. ?)(?P<question>[^/]+?) ?/ ?(?P<points>\d[\d.,]*)"


def refuse_marks_alone(sheet: Sheet) -> None:
    if _rank(sheet.headers):
        raise InputError(
            f"{sheet.name} is Moodle's Grades report, which holds marks and no answers. Download the quiz's Responses "
            "report too. To use these marks as labels, give this file with --set data.marks=FILE."
        )


def _rank(headers: Sequence[str]) -> int:
    return COMPLETE if any(Headers(headers).matching(_MARK)) else 0


def with_marks(attempts: list[Attempt], report: str, encoding: str | None) -> list[Attempt]:
    sheet = read_sheet(stored_file(report), WantedTable(_rank, encoding))
    rows = [[verbatim("cell", cell) for cell in row.cells] for row in without_summary(sheet, notes=[])]
    headers = Headers(sheet.headers)
    if not (columns := {match["question"]: (at, match["points"]) for at, match in headers.matching(_MARK)}):
        raise InputError(f"{report} is not Moodle's Grades report: it has no column such as 'Q. 1 /1.00'.")
    headers = headers.renamed(moodle.attempt_in_english(headers, rows))
    by_attempt = {(moodle.student(headers, row).lower(), moodle.started(headers, row)): row for row in rows}

    def marked(attempt: Attempt) -> Attempt:
        submission = attempt.submission
        if (row := by_attempt.get((submission.student_id.lower(), submission.time))) is None:
            raise InputError(f"{attempt.where}: this attempt is not in {report}. Download both reports together.")
        responses = []
        for response in submission.responses:
            if response.question_id not in columns:
                raise InputError(f"{report} has no marks for question {response.question_id}. Is it of the same quiz?")
            at, points = columns[response.question_id]
            responses.append(response._replace(mark=as_mark(row[at]), points=points))
        return attempt._replace(submission=replace(submission, responses=responses))

    return list(map(marked, attempts))
