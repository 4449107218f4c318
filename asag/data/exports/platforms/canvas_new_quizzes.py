"""Canvas's New Quizzes: the Student Analysis report. It gives no question's maximum, and an essay is HTML."""

import re

from asag.data.columns import plain
from asag.data.exports.headers import Headers
from asag.data.exports.submission import Cells, Layout, Platform, Response, Submission, as_mark, by_row
from asag.data.html_text import html_to_text

_NOT_GRADED = re.compile(r"not ?graded|ungraded|needs|waiting|pending", re.IGNORECASE)


def _layout(headers: Headers) -> Layout | None:
    """Each question has five columns: ItemID, ItemType, its text, EarnedPoints and Status."""
    names = list(map(plain, headers.typed))
    found = [at for at in range(2, len(names) - 2) if (names[at - 1], names[at + 1]) == ("itemtype", "earnedpoints")]
    texts = {at: html_to_text(headers.typed[at]) for at in found}

    def response(row: Cells, at: int) -> Response:
        item, kind, answer, earned, status = row[at - 2 : at + 3]
        mark = "" if _NOT_GRADED.search(status) else as_mark(earned)
        return Response(at, item, texts[at], answer, mark=mark, is_html=plain(kind) in ("essay", ""))

    def read(row: Cells) -> Submission:
        responses = [response(row, at) for at in found if (row[at - 2] + row[at]).strip()]
        details = {name: headers.cell(row, name) for name in ("name", "sis_id")}
        details["section"] = headers.cell(row, "section names")
        attempt, time = headers.cell(row, "attempt"), headers.cell(row, "submitted")
        return Submission(headers.cell(row, "id", "sis_id", "name"), responses, details, attempt, time=time)

    return Layout(by_row(read), found) if found else None


PLATFORM = Platform("Canvas New Quizzes", _layout)
