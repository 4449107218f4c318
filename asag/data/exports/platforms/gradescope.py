"""Gradescope: the submissions to an online assignment."""

import json
import re
from collections.abc import Iterator
from typing import Any

from asag.data.cells import structure
from asag.data.columns import plain
from asag.data.exports.headers import Headers, cell_of
from asag.data.exports.submission import Cells, Layout, Platform, Response, Submission, by_row
from asag.data.placeholders import attachment

_COLUMN = r"question (\d\S*?) "
# A question's boxes are a hash as Ruby prints it, such as {"0"=>"text", "1"=>nil}. These parts of it are not JSON.
_RUBY = re.compile(r'"(?:[^"\\]|\\.)*+"?|=>|nil', re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u\{(?P<wide>[0-9A-F]{1,5})\}|x(?P<byte>[0-9A-F]{2})|(?P<sign>.))")
_NOT_IN_JSON = {"#": "#", "e": r"\u001b", "a": r"\u0007", "v": r"\u000b"}


def _layout(headers: Headers) -> Layout | None:
    answers, scores, weights, graded = (
        headers.numbered(_COLUMN + name) for name in ("response", "score", "weight", r"graded\??")
    )

    def response(row: Cells, number: str) -> Response:
        mark = "" if plain(cell_of(row, graded, number)) in ("false", "no") else cell_of(row, scores, number)
        at = answers[number]
        return Response(at, number, "", _written(row[at]), mark=mark, points=cell_of(row, weights, number))

    def is_absent(row: Cells) -> bool:
        return plain(headers.cell(row, "status")) == "missing"

    def read(row: Cells) -> Submission:
        given = [it for it, at in answers.items() if it not in weights or (row[at] + row[weights[it]]).strip()]
        details = {
            "name": headers.full_name(row),
            "email": headers.cell(row, "email"),
            "sis_id": headers.cell(row, "student id", "sid"),
            "section": headers.cell(row, "sections"),
        }
        student = details["sis_id"] or details["email"] or details["name"]
        responses = [] if is_absent(row) else [response(row, number) for number in given]
        return Submission(student, responses, details, time=headers.cell(row, "submission time"))

    beside = headers.numbered(rf"({_COLUMN}(score|weight|graded\??|submitted at))").values()
    return Layout(by_row(read), list(answers.values()), beside, is_absent) if answers else None


def _written(cell: str) -> str:
    boxes = structure(_RUBY.sub(_as_json, cell.strip())) if cell.lstrip().startswith("{") else None
    if isinstance(boxes, dict) and all(isinstance(key, str) and key.isdigit() for key in boxes):
        return "\n".join(_texts(list(boxes.values())))
    return cell


def _as_json(token: re.Match[str]) -> str:
    def escape(found: re.Match[str]) -> str:
        code = found["wide"] or found["byte"]
        return json.dumps(chr(int(code, 16)))[1:-1] if code else _NOT_IN_JSON.get(found["sign"], found[0])

    return {"=>": ":", "nil": "null"}.get(token[0]) or _ESCAPE.sub(escape, token[0]).replace("\n", r"\n")


def _texts(box: Any) -> Iterator[str]:
    """A box holds text, a list of choices, or a list of files, each of which is a hash."""
    if isinstance(box, list):
        yield from (text for item in box for text in _texts(item))
    elif box not in (None, "", {}):
        yield attachment() if isinstance(box, dict) else str(box)


PLATFORM = Platform("Gradescope", _layout)
