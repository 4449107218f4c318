"""Quiz exports, which have a row for each student, to a record for each answer."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from asag.data.cells import verbatim
from asag.data.columns import chosen_position, unread_questions
from asag.data.exports.attempts import Attempt, attempts_that_count
from asag.data.exports.moodle_marks import with_marks
from asag.data.exports.platforms import PLATFORMS
from asag.data.exports.recognition import Export
from asag.data.exports.submission import Layout
from asag.data.files.sheet import Sheet, SheetRow
from asag.data.limits import check_answer_count
from asag.data.names import UNNAMED, question_name
from asag.data.records import Record, counted, reported_at, shown, some
from asag.data.settings import DataSettings
from asag.draws import digest
from asag.errors import InputError

_MAY_BE_NAMED = ("student_id", "group", "split")
_WHERE_QUESTIONS_MOVE = {platform.name for platform in PLATFORMS if platform.move}


def export_records(sheet: Sheet, export: Export, settings: DataSettings, notes: list[str]) -> Iterator[Record]:
    platform = export.platform.name
    notes += _on_headers(sheet, export)
    found = list(_attempts(sheet, export.layout, settings, notes))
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
    for where, submission, number, replaced in attempts_that_count(found, settings, notes):
        for response in submission.responses:
            cells = submission.details | {
                "platform": platform,
                "student_id": submission.student_id,
                "attempt": number,
                "question_id": response.question_id.strip(),
                "question": response.question.strip(),
                "reference": response.reference,
                "answer": response.answer,
                "is_html": response.is_html,
                "score": response.mark if settings.marks else None,
                "max_score": response.points,
                "is_retry": bool(replaced),
                "was_answered": (response.question_id, response.question) in replaced,
            }
            yield Record(f"{where}, question {question_name(cells)}", cells)


def _on_headers(sheet: Sheet, export: Export) -> Iterator[str]:
    platform, layout, translated = export
    pairs = [(sheet.headers[at], name) for at, name in translated.items() if name and name != sheet.headers[at]]
    if pairs:
        yield (
            f"{sheet.name} has {platform.name}'s layout in another language, so columns were known by their places: "
            f"{some([f'{shown(typed)} as {shown(name)}' for typed, name in pairs])}. "
            "If that is wrong, download it in English."
        )
    read = {*layout.answers, *layout.beside, *translated}
    yield from unread_questions(sheet.name, [header for at, header in enumerate(sheet.headers) if at not in read])


def _attempts(sheet: Sheet, layout: Layout, settings: DataSettings, notes: list[str]) -> Iterator[Attempt]:
    with reported_at(sheet.name):
        if others := settings.columns.keys() - set(_MAY_BE_NAMED):
            raise InputError(f"in a quiz export, --column takes {', '.join(_MAY_BE_NAMED)}, and not {min(others)}.")
        named = {column: chosen_position(sheet.headers, column, header) for column, header in settings.columns.items()}
    seen = Counter[str]()
    by_student, whose = defaultdict(list), named.get("student_id") if layout.joins_rows else None
    for typed in _as_text(sheet, layout):
        by_student["" if whose is None else typed.cells[whose].strip()].append(typed)
    for (where, row), submission in (found for rows in by_student.values() for found in layout.read(rows, notes)):
        chosen = {column: row[at] for column, at in named.items()}
        student = chosen.pop("student_id", submission.student_id).strip()
        # People type their address now with capitals and now without.
        student = student.lower() if "@" in student else student
        seen[student] += 1
        # Two people who are not named may hand in the same words in the same minute.
        if student.startswith(UNNAMED) and seen[student] > 1:
            student += f"-{seen[student]}"
        # A form asks for a student's number or group as it asks any other question.
        responses = [response for response in submission.responses if response.column not in named.values()]
        if responses and not student:
            raise InputError(f"{where}: no student is named. Fill that in, or use --column student_id=HEADER.")
        details = submission.details | chosen
        yield Attempt(where, replace(submission, student_id=student, responses=responses, details=details))


def _as_text(sheet: Sheet, layout: Layout) -> list[SheetRow]:
    """Too many answers are refused here, before any work is spent on them."""
    rows, written = [], 0
    for where, values in sheet.rows:
        with reported_at(where):
            row = [value if isinstance(value, str) else verbatim("cell", value) for value in values]
        written += sum(map(bool, map(row.__getitem__, layout.answers)))
        check_answer_count(sheet.name, written)
        rows.append(SheetRow(where, row))
    return rows


def with_questions_told_apart(records: Iterator[Record]) -> Iterator[Record]:
    """Records are held back from the first export on, since a later one may show that a question moves."""
    for record in records:
        if record.cells.get("platform"):
            rest = [record, *records]
            _tell_questions_apart(rest)
            yield from rest
        else:
            yield record


def _tell_questions_apart(records: Sequence[Record]) -> None:
    """Where questions are shuffled or drawn from a bank, a column's number names none of them. Their text does."""
    exported = [row for _, row in records if row.get("platform") in _WHERE_QUESTIONS_MOVE and row["question"]]
    texts = defaultdict(set)
    for row in exported:
        texts[row["question_id"]].add(row["question"])
    moving = {text for found in texts.values() if len(found) > 1 for text in found}
    for row in exported:
        if row["question"] in moving or not row["question_id"]:
            row["question_id"] = f"q-{digest(row['question'])[:8]}"
