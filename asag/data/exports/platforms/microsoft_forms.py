"""Microsoft Forms: the workbook of responses."""

from collections.abc import Sequence

from asag.data.exports.forms import Identity, form_layout, marks_in_english
from asag.data.exports.headers import MOMENT, Headers, holding
from asag.data.exports.submission import Cells, Layout, Platform, Response, Submission, unless, unnamed
from asag.data.names import UNNAMED

_FIRST = ["ID", "Start time", "Completion time", "Email", "Name"]
_OF_A_QUIZ = ["Total points", "Quiz feedback"]
_OWN = {"id", "starttime", "completiontime", "totalpoints", "quizfeedback", "lastmodifiedtime", "gradepostedtime"}


def _layout(headers: Headers) -> Layout | None:
    def submission(row: Cells, responses: list[Response], identity: Identity) -> Submission:
        known = {"name": headers.full_name(row), "email": unless("anonymous", headers.cell(row, "email"))}
        details, serial = identity.details(row, known), headers.cell(row, "id")
        # In any language, the word that stands for no address has no @.
        email = details["email"] if "@" in details["email"] else ""
        student = email or details["sis_id"] or (f"{UNNAMED}{serial}" if serial else unnamed(list(row)))
        time = headers.cell(row, "completion time")
        return Submission(student, responses, details | {"email": email}, serial=serial, time=time)

    is_form = headers.has("start time") and headers.has("completion time")
    return form_layout(headers, _OWN, r"points ?[-–] ?(.*)", r"feedback ?[-–].*", submission) if is_form else None


def _in_english(headers: Headers, rows: Sequence[Cells]) -> dict[int, str]:
    if headers.has("start time") or len(headers.typed) <= len(_FIRST):
        return {}
    if holding(r"\d+", rows, range(1)) + holding(MOMENT, rows, range(1, 3)) != [0, 1, 2]:
        return {}
    marks = marks_in_english(
        headers, lambda header, title: header.endswith((f"- {title}", f"– {title}")), "Points - {}", "Feedback - {}"
    )
    return dict(enumerate(_FIRST + _OF_A_QUIZ * bool(marks))) | marks


PLATFORM = Platform("Microsoft Forms", _layout, _in_english)
