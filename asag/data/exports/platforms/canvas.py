"""Canvas's classic quizzes: the Student Analysis report. Canvas has already turned the answers into text."""

import re
from collections.abc import Sequence

from asag.data.exports.headers import MOMENT, NUMBER, Headers, holding
from asag.data.exports.submission import Cells, Layout, Platform, Response, Submission, by_row, unnamed
from asag.data.placeholders import is_picture, link, picture

_QUESTION = r"(?P<id>\d+) ?: ?(?P<text>.*)"
# What may come before `submitted`. An anonymous survey, and a teacher who may not see SIS ids, get fewer columns.
_BEFORE_SUBMITTED = [
    ["section", "section_id"],
    ["section", "section_id", "section_sis_id"],
    ["name", "id", "section", "section_id"],
    ["name", "id", "root_account", "section", "section_id"],
    ["name", "id", "sis_id", "section", "section_id", "section_sis_id"],
    ["name", "id", "sis_id", "root_account", "section", "section_id", "section_sis_id"],
]
_ADDRESS = r"(?:https?://|mailto:|data:|/\w)(?:[^\s()]|\([^\s()]*\))*+"
_TEXT = r"LaTeX: .{0,2000}?|(?:[^\[\]]|\[[^\[\]]*\]){0,2000}+"
# A picture or a link is "[text] (address)". A picture with no description is its address alone.
_LINKED = re.compile(rf"\[(?P<text>{_TEXT})\] \((?P<address>{_ADDRESS})\)")
_BARE_UPLOAD = re.compile(r"(?<!\S)(?:(?:https?:/)?/\S*?/files/\d+/(?:preview|download)\S*|data:image/\S+)")
_HEADING = re.compile(r"^(?:[*-]{3,}\n)?(?=.*\w)(?P<text>.++)\n(?P<rule>\*{3,}|-{3,})$", re.MULTILINE)


def _layout(headers: Headers) -> Layout | None:
    """A question's header is followed by its points. One that the student was not given leaves both cells blank."""
    typed, found = [*headers.typed, ""], dict(headers.matching(_QUESTION))

    def read(row: Cells) -> Submission:
        row = [*row, ""]
        responses = [
            Response(at, match["id"], match["text"], _written(row[at]), mark=row[at + 1], points=typed[at + 1])
            for at, match in found.items()
            if (row[at] or row[at + 1]) and (row[at] + row[at + 1]).strip()
        ]
        details = {name: headers.cell(row, name) for name in ("name", "sis_id", "section")}
        attempt, time = headers.cell(row, "attempt"), headers.cell(row, "submitted")
        if headers.has("id", "sis_id", "name"):
            return Submission(headers.cell(row, "id", "sis_id", "name"), responses, details, attempt, time=time)
        return Submission(unnamed(time, [it.answer for it in responses]), responses, details, attempt, time=time)

    return Layout(by_row(read), list(found)) if any(re.fullmatch(NUMBER, typed[at + 1]) for at in found) else None


def _in_english(headers: Headers, rows: Sequence[Cells]) -> dict[int, str]:
    first = next((at for at, _ in headers.matching(_QUESTION)), 0)
    if headers.has("submitted"):
        return {}
    submitted = holding(MOMENT, rows, range(first))
    before = next((names for names in _BEFORE_SUBMITTED if [len(names)] == submitted), None)
    return dict(zip(range(first), [*before, "submitted", "attempt"], strict=False)) if before else {}


def _written(cell: str) -> str:
    """Without the addresses, and the lines around a heading, that Canvas adds."""
    text = _HEADING.sub(lambda it: it["text"] if len(it["text"]) == len(it["rule"]) else it[0], cell)
    return _BARE_UPLOAD.sub(picture(), _LINKED.sub(_without_address, text))


def _without_address(found: re.Match[str]) -> str:
    text, pictures_within = _LINKED.subn(_without_address, found["text"])
    return picture(text) if is_picture(found["address"]) and not pictures_within else link(text, found["address"])


PLATFORM = Platform("Canvas", _layout, _in_english)
