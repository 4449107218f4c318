"""Google Forms: the responses, from the form itself or from its sheet."""

from collections.abc import Sequence

from asag.data.exports.forms import Identity, form_layout, marks_in_english
from asag.data.exports.headers import ADDRESS, MOMENT, NUMBER, Headers, holding
from asag.data.exports.submission import Cells, Layout, Platform, Response, Submission, unnamed

_OWN = {"timestamp", "totalscore", "score"}


def _layout(headers: Headers) -> Layout | None:
    def submission(row: Cells, responses: list[Response], identity: Identity) -> Submission:
        known = {"name": headers.full_name(row), "email": headers.cell(row, "username", "email address", "email")}
        details, time = identity.details(row, known), headers.cell(row, "timestamp")
        student = details["email"] or details["sis_id"] or unnamed(time, [it.answer for it in responses])
        return Submission(student, responses, details, time=time)

    is_form = headers.positions("timestamp") == [0] or (
        headers.has("timestamp") and any(headers.matching(r".*\[score\]"))
    )
    return form_layout(headers, _OWN, r"(.*?) ?\[score\]", r".*\[feedback\]", submission) if is_form else None


def _in_english(headers: Headers, rows: Sequence[Cells]) -> dict[int, str]:
    """The time comes first, and then the address and the total, if the form has them.

    Many a plain table begins with a time too, so one of the others must be there, or a column of marks.
    """
    if headers.has("timestamp") or not holding(MOMENT, rows, range(1)):
        return {}
    after = range(1, min(3, len(headers.typed)))
    marks = marks_in_english(headers, lambda it, title: it.startswith(f"{title} ["), "{} [Score]", "{} [Feedback]")
    email = dict.fromkeys(holding(ADDRESS, rows, after)[:1], "Email Address")
    total = dict.fromkeys(holding(f"{NUMBER} / {NUMBER}", rows, after)[:1], "Score")
    return {0: "Timestamp"} | email | total | marks if email or total or marks else {}


PLATFORM = Platform("Google Forms", _layout, _in_english)
