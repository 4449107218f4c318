"""Quiz exports, which have a row for each student, to a record for each answer."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from asag.data.cells import verbatim
from asag.data.columns import chosen_position
from asag.data.exports.attempts import Attempt, attempts_that_count
from asag.data.exports.moodle_marks import is_grades_report, with_marks
from asag.data.exports.platforms import PLATFORMS
from asag.data.exports.submission import Export, Headers, RowReader
from asag.data.files.sheet import Sheet
from asag.data.html_text import html_to_text, looks_like_html
from asag.data.records import Record, counted, reported_at
from asag.data.settings import DataSettings
from asag.draws import digest
from asag.errors import InputError

_MAY_BE_NAMED = ("student_id", "group", "split")


def recognise(headers: Sequence[str]) -> Export | None:
    """The platform whose export has these headers, and the reader of its rows."""
    typed = Headers(headers)
    return next((Export(platform.name, read) for platform in PLATFORMS if (read := platform.recognise(typed))), None)


def refuse_marks_alone(sheet: Sheet) -> None:
    if is_grades_report(Headers(sheet.headers)):
        raise InputError(
            f"{sheet.name} is Moodle's Grades report, which holds marks and no answers. Download the quiz's Responses "
            "report too. To use these marks as labels, give this file with --set data.marks=FILE."
        )


def export_records(sheet: Sheet, export: Export, settings: DataSettings, notes: list[str]) -> Iterator[Record]:
    platform, read = export
    found = list(_attempts(sheet, read, settings))
    if empty := sum(not attempt.submission.responses for attempt in found):
        notes.append(f"Left out, with no submission: {counted(empty, 'row')}.")
    found = [attempt for attempt in found if attempt.submission.responses]
    if isinstance(settings.marks, str) != (platform == "Moodle") and settings.marks:
        raise InputError(
            "Moodle's marks are in its Grades report, named with --set data.marks=FILE. "
            f"Other platforms have them in the export, and take --marks. {sheet.name} is from {platform}."
        )
    if isinstance(settings.marks, str):
        found = with_marks(found, settings.marks, settings.encoding)
    for where, submission, number in attempts_that_count(found, settings, notes):
        for response in submission.responses:
            cells = submission.details | {
                "platform": platform,
                "student_id": submission.student_id,
                "attempt": number,
                "question_id": response.question_id.strip(),
                "question": _readable(response.question),
                "reference": _readable(response.reference),
                "answer": response.answer,
                "score": response.mark if settings.marks else None,
                "max_score": response.points,
            }
            yield Record(f"{where}, question {response.question_id}", cells)


def _attempts(sheet: Sheet, read: RowReader, settings: DataSettings) -> Iterator[Attempt]:
    with reported_at(sheet.name):
        if others := settings.columns.keys() - set(_MAY_BE_NAMED):
            raise InputError(f"in a quiz export, --column takes {', '.join(_MAY_BE_NAMED)}, and not {min(others)}.")
        named = {column: chosen_position(sheet.headers, column, header) for column, header in settings.columns.items()}
    # A form asks for a student's number or group as it asks any other question.
    not_questions = {" ".join(sheet.headers[at].split()) for at in named.values()}
    for where, values in sheet.rows:
        with reported_at(where):
            row = [verbatim("cell", value) for value in values]
        submission, chosen = read(row), {column: row[at] for column, at in named.items()}
        student = chosen.pop("student_id", submission.student_id).strip()
        # People type their address now with capitals and now without.
        student = student.lower() if "@" in student else student
        responses = [response for response in submission.responses if response.question not in not_questions]
        if responses and not student:
            raise InputError(f"{where}: no student is named. Fill that in, or use --column student_id=HEADER.")
        details = submission.details | chosen
        yield Attempt(where, replace(submission, student_id=student, responses=responses, details=details))


def _readable(text: str) -> str:
    return (html_to_text(text) if looks_like_html(text) else text).strip()


def with_questions_told_apart(records: Iterator[Record]) -> Iterator[Record]:
    """Records are held back from the first export on, since a later one may show that a question moves."""
    for record in records:
        if record.cells.get("platform"):
            held = [record, *records]
            _tell_questions_apart(held)
            yield from held
        else:
            yield record


def _tell_questions_apart(records: Sequence[Record]) -> None:
    """Where questions are shuffled or drawn from a bank, a column's number names none of them. Their text does."""
    exported = [row for _, row in records if row.get("platform") in ("Moodle", "Blackboard") and row["question"]]
    texts = defaultdict(set)
    for row in exported:
        texts[row["question_id"]].add(row["question"])
    moving = {text for found in texts.values() if len(found) > 1 for text in found}
    for row in exported:
        if row["question"] in moving or not row["question_id"]:
            row["question_id"] = f"q-{digest(row['question'])[:8]}"
