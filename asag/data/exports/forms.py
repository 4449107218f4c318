"""What forms share: every column that is not the form's own is a question, and some ask who the student is."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping

from asag.data.columns import plain
from asag.data.exports.headers import Headers
from asag.data.exports.submission import Cells, Layout, Response, Submission, unless
from asag.data.files.sheet import SheetRow
from asag.data.records import listed
from asag.draws import digest

_WHOSE = (
    r"(please)?(whatis|whats|enter|write|type|provide|give|state)?(in|down)?(your)?"
    r"(?P<student>(student|pupil|candidate|learner|school|college|university)s?)?"
)
_DETAILS = {
    "first": r"(first|given|fore)name",
    "last": r"(last|sur|family)name",
    "name": r"(full|preferred|first(name)?(and)?last)?name(andsurname)?",
    "email": r"email(address|id)?",
    # "Number" alone may well be the number of a seat or of a question, which students share.
    "sis_id": r"(id|sid|netid|userid)(number|no)?|(roll|registration|matric(ulation)?)(number|no)"
    r"|(?(student)(number|no)|(?!))",
    "other": r"number|no|username",
}
# Microsoft Forms numbers a title that stands twice, as in "Name2".
_ABOUT_THE_STUDENT = {detail: re.compile(rf"{_WHOSE}({it})(here|below|please)?\d?") for detail, it in _DETAILS.items()}
# Forms keeps these itself, so nobody need be told that they are no questions.
_COLLECTED = ("name", "email", "emailaddress", "username")


class Identity:
    """The columns among `titles` that ask who the student is."""

    def __init__(self, titles: Mapping[int, str], notes: list[str]) -> None:
        self.columns = {at: detail for at, title in titles.items() if (detail := _detail(title))}
        if asked := [titles[at] for at in self.columns if plain(titles[at]) not in _COLLECTED]:
            notes.append(f"Taken to say who the student is: {listed(asked)}. To have one graded, reword its header.")

    def details(self, row: Cells, known: Mapping[str, str]) -> dict[str, str]:
        """What the form itself knows comes before what was typed."""
        typed: dict[str, str] = defaultdict(str)
        for at, detail in self.columns.items():
            typed[detail] = typed[detail] or unless("anonymous", row[at]).strip()
        both = f"{typed['first']} {typed['last']}"
        typed["name"] = both if typed["first"] and typed["last"] else typed["name"] or both.strip()
        return {detail: known.get(detail) or typed[detail] for detail in ("name", "email", "sis_id")}


def _detail(title: str) -> str | None:
    words = plain(re.sub(r"\(.*\)\W*$", "", title))
    return next((detail for detail, pattern in _ABOUT_THE_STUDENT.items() if pattern.fullmatch(words)), None)


def form_layout(
    headers: Headers,
    own: set[str],
    mark: str,
    feedback: str,
    submission: Callable[[Cells, list[Response], Identity], Submission],
) -> Layout:
    """The header of a question's `mark` repeats the question."""
    marks = {at: match[1].casefold() for at, match in headers.matching(mark)}
    beside = marks.keys() | {at for at, _ in headers.matching(feedback)}
    titles = {at: it for at, it in enumerate(headers.typed) if it and at not in beside and plain(it) not in own}
    mark_at = _places_of_marks(titles, marks)

    def response(row: Cells, at: int, question_id: str) -> Response:
        given, _, points = (row[mark_at[at]] if at in mark_at else "").partition("/")
        return Response(at, question_id, titles[at], row[at], mark=unless("--", given), points=points)

    def read(rows: list[SheetRow], notes: list[str]) -> Iterator[tuple[SheetRow, Submission]]:
        identity = Identity(titles, notes)
        ids = dict(_ids({at: title for at, title in titles.items() if at not in identity.columns}))
        return (
            (row, submission(row.cells, [response(row.cells, *it) for it in ids.items()], identity)) for row in rows
        )

    return Layout(read, list(titles), beside)


def _ids(titles: Mapping[int, str]) -> Iterator[tuple[int, str]]:
    """Several questions may read "Explain your answer"."""
    earlier = Counter[str]()
    for at, title in titles.items():
        yield at, f"q-{digest(title.casefold(), earlier[title])[:8]}"
        earlier[title] += 1


def _places_of_marks(titles: Mapping[int, str], marks: Mapping[int, str]) -> dict[int, int]:
    """By the title where that is unique, and else in the next column."""
    asked, marked = Counter(titles.values()), Counter(marks.values())
    by_title = {title: at for at, title in marks.items() if marked[title] == 1}
    places = {at: by_title.get(it.casefold(), at + 1) if asked[it] == 1 else at + 1 for at, it in titles.items()}
    return {at: place for at, place in places.items() if place in marks}


def marks_in_english(headers: Headers, repeats: Callable[[str, str], bool], mark: str, feedback: str) -> dict[int, str]:
    """In a quiz, the two headers after a question's repeat it. `mark` and `feedback` take its title."""
    typed, found = headers.typed, dict[int, str]()
    for at, title in enumerate(typed):
        for place, name in enumerate((mark, feedback), start=at + 1):
            if title and place < len(typed) and repeats(typed[place], title):
                found[place] = name.format(title)
    return found
