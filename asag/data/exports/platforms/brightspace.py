"""Brightspace: a quiz's Attempt Details. Each written answer, blank and option of a question has a row of its own."""

import re
from collections import defaultdict
from collections.abc import Iterator

from asag.data.columns import plain
from asag.data.exports.headers import Headers
from asag.data.exports.submission import Cells, Layout, Platform, Response, Submission, as_mark
from asag.data.files.sheet import SheetRow
from asag.data.html_text import html_to_text
from asag.data.records import shown
from asag.errors import InputError

_WRITTEN, _PAIRED = ("wr", "la"), ("mat", "ord")
_BLANK = re.compile(r"(answer for )?blank\W*\d+\W*", re.IGNORECASE)


def _layout(headers: Headers) -> Layout | None:
    if not all(map(headers.has, ("q type", "q text", "answer", "answer match", "attempt"))):
        return None
    [column] = headers.positions("answer")

    def student(row: Cells) -> str:
        return headers.cell(row, "username", "org defined id") or headers.full_name(row)

    def written(row: Cells) -> str:
        kind, answer, match = plain(headers.cell(row, "q type")), row[column], headers.cell(row, "answer match")
        if kind in _WRITTEN:
            return answer
        if kind == "fib" or _BLANK.fullmatch(answer.strip()):
            return match
        if plain(match) in ("checked", "unchecked"):
            return html_to_text(answer) if plain(match) == "checked" else ""
        return f"{html_to_text(answer)}: {match}" if kind in _PAIRED and match else answer or match

    def response(number: str, text: str, rows: list[Cells]) -> Response:
        is_written = plain(headers.cell(rows[0], "q type")) in _WRITTEN
        if is_written and rows[1:] and student(rows[0]):
            raise InputError(
                f"{shown(student(rows[0]))} has {len(rows)} answers to question {number} in one attempt. "
                "If they are different people, use --column student_id=HEADER."
            )
        marks = {as_mark(headers.cell(row, "score")).strip() for row in rows} - {""}
        return Response(
            column,
            question_id=number,
            question=html_to_text(text),
            answer="\n".join(filter(None, map(written, rows))),
            # Each row repeats the question's score.
            mark=marks.pop() if len(marks) == 1 else "",
            points=headers.cell(rows[0], "out of"),
            is_html=is_written,
        )

    def submission(rows: list[Cells]) -> Submission:
        questions, first = defaultdict(list), rows[0]
        for row in rows:
            number = ".".join(filter(None, (headers.cell(row, name).strip() for name in ("section", "q"))))
            questions[number, headers.cell(row, "q text", "q title")].append(row)
        responses = [response(*question, parts) for question, parts in questions.items() if any(question)]
        details = {"name": headers.full_name(first), "sis_id": headers.cell(first, "org defined id")}
        finished = bool(headers.cell(first, "attempt end")) or not headers.has("attempt end")
        return Submission(student(first), responses, details, headers.cell(first, "attempt"), finished=finished)

    def read(rows: list[SheetRow], notes: list[str]) -> Iterator[tuple[SheetRow, Submission]]:
        attempts = defaultdict(list)
        for row in rows:
            attempt = headers.cell(row.cells, "attempt").strip()
            if not attempt and headers.cell(row.cells, "q text", "answer"):
                raise InputError(f"{row.where}: `Attempt #` is empty, so this row belongs to no attempt. Fill it in.")
            attempts[student(row.cells).strip(), attempt].append(row)
        return ((parts[0], submission([row.cells for row in parts])) for parts in attempts.values())

    return Layout(read, [column], headers.positions("bonus"), joins_rows=True)


PLATFORM = Platform("Brightspace", _layout, move=True, like_a_table=True)
