"""Blackboard: a test's downloaded results, which hold HTML. Its second layout has a row for each question."""

import re
from collections.abc import Sequence

from asag.data.exports.headers import Headers, cell_of
from asag.data.exports.submission import Cells, Layout, Platform, Response, Submission, as_mark, by_row, unless
from asag.data.html_text import html_to_text

_STUDENT = ("Username", "Last Name", "First Name")
_OF_A_QUESTION = ("Question ID", "Question", "Answer", "Possible Points", "Auto Score", "Manual Score")


def _layout(headers: Headers) -> Layout | None:
    columns = [headers.numbered(rf"{name} (\d*)") for name in _OF_A_QUESTION]
    ids, questions, answers, *_ = columns
    slots = [slot for slot in answers if slot in questions and (slot[:1].isdigit() or headers.has("auto score"))]

    def response(row: Cells, slot: str) -> Response:
        name, question, answer, points, automatic, manual = (cell_of(row, it, slot) for it in columns)
        return Response(
            answers[slot],
            question_id=re.sub(r"(?i)^\s*question id\s*|^\D+ (?=\d+$)", "", name) or slot,
            question=html_to_text(question),
            answer=unless("<unanswered>", answer),
            mark=as_mark(manual).strip() or as_mark(automatic),
            points=points,
            is_html=True,
        )

    def read(row: Cells) -> Submission:
        responses = [response(row, slot) for slot in slots if (row[questions[slot]] + row[answers[slot]]).strip()]
        name, part = headers.full_name(row), " ".join(cell_of(row, it, "") for it in (ids, questions))
        return Submission(headers.cell(row, "username", "student id") or name, responses, {"name": name}, part=part)

    beside = [it[slot] for it in columns for slot in slots if slot in it]
    return Layout(by_row(read), [answers[slot] for slot in slots], beside) if slots else None


def _in_english(headers: Headers, rows: Sequence[Cells]) -> dict[int, str]:
    kinds = list(headers.repeating().values())
    if len(kinds) != len(_OF_A_QUESTION) or min(kinds[0]) < len(_STUDENT) or headers.numbered(r"answer (\d+)"):
        return {}
    # Any table may end in numbered columns. Here the first of each six names its question, as "ID de pregunta 1" does.
    if not (rows and all(re.fullmatch(r"\D+ \d+", row[min(kinds[0])]) for row in rows)):
        return {}
    pairs = zip(_OF_A_QUESTION, kinds, strict=True)
    return dict(enumerate(_STUDENT)) | {at: f"{name} {number}" for name, it in pairs for at, number in it.items()}


PLATFORM = Platform("Blackboard", _layout, _in_english, move=True, like_a_table=True)
