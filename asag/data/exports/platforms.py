"""Each learning platform's layout. docs/reference/exports.md shows their headers."""

import re
from collections.abc import Callable, Sequence

from asag.data.columns import plain
from asag.data.exports.submission import Headers, Platform, Response, RowReader, Submission
from asag.draws import digest

_NUMBER = re.compile(r"\d+([.,]\d+)*")
_ABOUT_THE_STUDENT = re.compile(
    r"(whatis|enter)?(your)?(student)?((full|first|last|sur|given|family|user)?name|email(address)?|id|number|no)"
)
# Stands for the student in a form that asked for none.
UNNAMED = "response "
WITH_EDITOR = ("Canvas", "Moodle", "Blackboard")


def canvas(headers: Headers) -> RowReader | None:
    """A question's header is followed by its points. One that the student was not given leaves both cells blank."""
    typed = [*headers.typed, ""]
    found = list(headers.matching(r"(?P<id>\d+) ?: ?(?P<text>.*)"))

    def read(row: Sequence[str]) -> Submission:
        row = [*row, ""]
        responses = [
            Response(match["id"], match["text"], row[at], mark=row[at + 1], points=typed[at + 1])
            for at, match in found
            if (row[at] + row[at + 1]).strip()
        ]
        details = {name: headers.cell(row, name) for name in ("name", "sis_id", "section")}
        student = headers.cell(row, "id", "sis_id", "name")
        return Submission(
            student, responses, details, headers.cell(row, "attempt"), time=headers.cell(row, "submitted")
        )

    return read if any(_NUMBER.fullmatch(typed[at + 1]) for at, _ in found) else None


def moodle(headers: Headers) -> RowReader | None:
    found = list(headers.matching(r"response[ _-]?(\d+)"))

    def read(row: Sequence[str]) -> Submission:
        def cell(name: str) -> str:
            return _unless("-", headers.cell(row, name))

        responses = [
            Response(slot[1], cell(f"question {slot[1]}"), _unless("-", row[at]), cell(f"right answer {slot[1]}"))
            for at, slot in found
            if row[at].strip() not in ("", "-") or cell(f"question {slot[1]}") or not headers.has(f"question {slot[1]}")
        ]
        state = plain(headers.cell(row, "state", "status"))
        details = {"name": headers.full_name(row), "email": cell("email address"), "sis_id": cell("id number")}
        started, finished = moodle_start(headers, row), state in ("", "finished", "submitted")
        # A user who never began is listed with a dash in every cell.
        if headers.cell(row, "state", "status").strip() == "-":
            responses = []
        return Submission(moodle_student(headers, row), responses, details, time=started, finished=finished)

    return read if found else None


def moodle_student(headers: Headers, row: Sequence[str]) -> str:
    names = ("email address", "username", "id number", "student id", "student")
    return next(filter(None, (_unless("-", headers.cell(row, name)) for name in names)), headers.full_name(row)).strip()


def moodle_start(headers: Headers, row: Sequence[str]) -> str:
    return " ".join(headers.cell(row, "started on", "started").split())


def blackboard(headers: Headers) -> RowReader | None:
    """Its other layout has one row a question, and no numbers in the headers."""
    slots = [match[1] for _, match in headers.matching(r"answer[ _-]?(\d*)") if headers.has(f"question {match[1]}")]
    slots = [slot for slot in slots if slot or headers.has("auto score")]

    def response(row: Sequence[str], slot: str) -> Response:
        def cell(*names: str) -> str:
            return headers.cell(row, *(f"{name} {slot}" for name in names))

        marks = (_unless("needs grading", cell(name)) for name in ("manual score", "auto score"))
        return Response(
            question_id=re.sub(r"(?i)^\s*question id\s*", "", cell("question id")) or slot,
            question=cell("question"),
            answer=_unless("<unanswered>", cell("answer")),
            mark=next(filter(None, marks), ""),
            points=cell("possible points"),
        )

    def read(row: Sequence[str]) -> Submission:
        responses = [it for it in (response(row, slot) for slot in slots) if (it.question + it.answer).strip()]
        name, part = (
            headers.full_name(row),
            "" if slots[0] else " ".join(headers.cell(row, it) for it in ("question id", "question")),
        )
        return Submission(headers.cell(row, "username", "student id") or name, responses, {"name": name}, part=part)

    return read if slots else None


def gradescope(headers: Headers) -> RowReader | None:
    found = list(headers.matching(r"question[ _-]?([\d.]+)[ _-]?response"))
    # `Headers` ignores punctuation, which would make one question of 1.11 and 11.1.
    columns = {
        (it["number"], plain(it["name"])): at
        for at, it in headers.matching(r"question[ _-]?(?P<number>[\d.]+)[ _-]?(?P<name>\D+)")
    }

    def response(row: Sequence[str], at: int, number: str) -> Response:
        score, weight, graded = (
            row[columns[number, name]] if (number, name) in columns else "" for name in ("score", "weight", "graded")
        )
        return Response(number, "", row[at], mark="" if plain(graded) in ("false", "no") else score, points=weight)

    def read(row: Sequence[str]) -> Submission:
        responses = [response(row, at, match[1]) for at, match in found]
        given = [it for it in responses if (it.answer + it.points).strip() or (it.question_id, "weight") not in columns]
        details = {
            "name": headers.full_name(row),
            "email": headers.cell(row, "email"),
            "sis_id": headers.cell(row, "student id", "sid"),
            "section": headers.cell(row, "sections"),
        }
        student = details["sis_id"] or details["email"] or details["name"]
        submitted = plain(headers.cell(row, "status")) != "missing"
        return Submission(student, given if submitted else [], details, time=headers.cell(row, "submission time"))

    return read if found else None


def microsoft_forms(headers: Headers) -> RowReader | None:
    if not (headers.has("start time") and headers.has("completion time")):
        return None
    own = {"id", "starttime", "completiontime", "totalpoints", "quizfeedback", "lastmodifiedtime", "gradepostedtime"}
    responses = _form_questions(headers, own, mark=r"points ?[-–] ?(.*)", feedback=r"feedback ?[-–].*")

    def read(row: Sequence[str]) -> Submission:
        email, serial = _unless("anonymous", headers.cell(row, "email")), headers.cell(row, "id")
        details = {"name": headers.full_name(row), "email": email}
        student = email or headers.cell(row, "student id") or f"{UNNAMED}{serial or digest(list(row))}"
        return Submission(student, responses(row), details, serial=serial, time=headers.cell(row, "completion time"))

    return read


def google_forms(headers: Headers) -> RowReader | None:
    is_quiz = headers.has("timestamp") and any(headers.matching(r".*\[score\]"))
    if not (is_quiz or (headers.typed and plain(headers.typed[0]) == "timestamp")):
        return None
    own = {"timestamp", "totalscore", "score"}
    responses = _form_questions(headers, own, mark=r"(.*?) ?\[score\]", feedback=r".*\[feedback\]")

    def read(row: Sequence[str]) -> Submission:
        email = headers.cell(row, "username", "email address", "email")
        given, time = responses(row), headers.cell(row, "timestamp")
        student = email or headers.cell(row, "student id") or f"{UNNAMED}{digest(time, [it.answer for it in given])}"
        return Submission(student, given, {"name": headers.full_name(row), "email": email}, time=time)

    return read


def _form_questions(
    headers: Headers, own: set[str], mark: str, feedback: str
) -> Callable[[Sequence[str]], list[Response]]:
    """Every header that is not the form's `own` is a question. The header of its mark repeats it."""
    marks = {at: match[1].casefold() for at, match in headers.matching(mark)}
    others = marks.keys() | {at for at, _ in headers.matching(feedback)}
    questions = [
        (at, header)
        for at, header in enumerate(headers.typed)
        if header and at not in others and plain(header) not in own and not _ABOUT_THE_STUDENT.fullmatch(plain(header))
    ]
    texts = [header for _, header in questions]
    # Several questions may read "Explain your answer".
    ids = [f"q-{digest(text.casefold(), texts[:index].count(text))[:8]}" for index, text in enumerate(texts)]

    def place_of_mark(at: int, question: str) -> int:
        named = [place for place, text in marks.items() if text == question.casefold()]
        return named[0] if len(named) == 1 == texts.count(question) else at + 1

    mark_at = {at: place for at, question in questions if (place := place_of_mark(at, question)) in marks}

    def response(row: Sequence[str], at: int, question: str, question_id: str) -> Response:
        given, _, points = (row[mark_at[at]] if at in mark_at else "").partition("/")
        return Response(question_id, question, row[at], mark=_unless("--", given), points=points)

    return lambda row: [response(row, *question, name) for question, name in zip(questions, ids, strict=True)]


def _unless(blank_marker: str, cell: str) -> str:
    return "" if cell.strip().casefold() == blank_marker else cell


PLATFORMS = [
    Platform("Canvas", canvas),
    Platform("Gradescope", gradescope),
    Platform("Moodle", moodle),
    Platform("Blackboard", blackboard),
    Platform("Microsoft Forms", microsoft_forms),
    Platform("Google Forms", google_forms),
]
