"""Moodle: a quiz's Responses report. Moodle has already turned the answers into text."""

import re
from collections.abc import Sequence

from asag.data.columns import plain
from asag.data.exports.headers import ADDRESS, NUMBER, Headers, cell_of, holding
from asag.data.exports.submission import Cells, Layout, Platform, Response, Submission, by_row
from asag.data.placeholders import SIZED_FILE, attachment

_STUDENT = ("email address", "username", "id number", "student id", "student")
_OF_AN_ATTEMPT = ("state", "started on", "started", "time taken")
_ATTACHED = re.compile(rf"Attachments: ((?:{SIZED_FILE}(?:, )?)++)\s*\Z")


def _layout(headers: Headers) -> Layout | None:
    """A teacher may number questions 2a, 3.1 or B. Elsewhere, "Response time" is no question."""
    number = r"(\d.*|(?<=\s).+)" if headers.has(*_OF_AN_ATTEMPT) else r"(\d\S*)"
    answers, questions, references = (
        headers.numbered(f"{it} {number}") for it in ("response", "question", "right answer")
    )
    # A row of data may well hold an id such as RESPONSE_1.
    is_header = headers.has(*_STUDENT, *_OF_AN_ATTEMPT) or not (0 in answers.values() or any(headers.matching(NUMBER)))

    def response(row: Cells, number: str) -> Response:
        question, answer, reference = (_filled(cell_of(row, it, number)) for it in (questions, answers, references))
        return Response(answers[number], number, question, _written(answer), reference)

    def read(row: Cells) -> Submission:
        responses = [response(row, number) for number in answers]
        given = [it for it in responses if (it.question + it.answer).strip() or it.question_id not in questions]
        details = {"name": headers.full_name(row), "email": _filled(headers.cell(row, "email address"))}
        details["sis_id"] = _filled(headers.cell(row, "id number"))
        state = headers.cell(row, "state", "status")
        finished = plain(state) in ("finished", "submitted") if state else headers.cell(row, "completed").strip() != "-"
        # A user who never began is listed with a dash in every cell.
        began = (state or started(headers, row)).strip() != "-"
        return Submission(student(headers, row), given * began, details, time=started(headers, row), finished=finished)

    beside = [at for columns in (questions, references) for number, at in columns.items() if number in answers]
    return Layout(by_row(read), list(answers.values()), beside) if answers and is_header else None


def student(headers: Headers, row: Cells) -> str:
    return next(filter(None, (_filled(headers.cell(row, name)) for name in _STUDENT)), headers.full_name(row)).strip()


def started(headers: Headers, row: Cells) -> str:
    return " ".join(headers.cell(row, "started on", "started").split())


def attempt_in_english(headers: Headers, rows: Sequence[Cells]) -> dict[int, str]:
    """The names come first, and "Grade/10.00" follows the state, the start, the end and the duration."""
    grade = next((at for at, _ in headers.matching(rf"\D+/ ?{NUMBER}")), 0)
    if grade < 6 or headers.has("started on", "started", "first name"):
        return {}
    email = dict.fromkeys(holding(ADDRESS, rows, range(2, grade - 4))[-1:], "Email address")
    # The state's words are translated too, so the end of an attempt has to say whether it was finished.
    return {0: "Last name", 1: "First name", **email, grade - 4: "", grade - 3: "Started", grade - 2: "Completed"}


def _in_english(headers: Headers, rows: Sequence[Cells]) -> dict[int, str]:
    kinds, attempt = headers.repeating(), attempt_in_english(headers, rows)
    if not (attempt and 1 <= len(kinds) <= 3):
        return {}
    names = ["Question", "Response", "Right answer"][_begins_with_response(kinds, rows) :]
    pairs = zip(names, kinds.values(), strict=False)
    return attempt | {at: f"{name} {number}" for name, columns in pairs for at, number in columns.items()}


def _begins_with_response(kinds: dict[str, dict[int, str]], rows: Sequence[Cells]) -> bool:
    """The question and the right answer are optional. "Richtige Antwort" holds "Antwort", and responses vary most."""
    if len(kinds) != 2:
        return len(kinds) == 1
    first, second = kinds
    variety = {kind: len({row[at] for row in rows for at in columns}) for kind, columns in kinds.items()}
    return first.casefold() in second.casefold() or variety[first] > variety[second]


def _filled(cell: str) -> str:
    """A blank is a dash, which may have been guarded against spreadsheets."""
    return "" if cell.strip() in ("-", "'-") else cell


def _written(cell: str) -> str:
    return _ATTACHED.sub(lambda found: " " * bool(found.start()) + attachment(found[1]), cell)


PLATFORM = Platform("Moodle", _layout, _in_english, move=True)
