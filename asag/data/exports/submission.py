"""What every platform's export is read into: submissions, each with its responses."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from asag.data.exports.headers import Headers
from asag.data.files.sheet import SheetRow
from asag.data.names import UNNAMED
from asag.draws import digest

Cells = Sequence[str]


class Response(NamedTuple):
    """The `answer` stood in `column`. A `mark` is empty until the platform or a person has given one."""

    column: int
    question_id: str
    question: str
    answer: str
    reference: str = ""
    mark: str = ""
    points: str = ""
    is_html: bool = False


@dataclass(frozen=True)
class Submission:
    """Attempts are ordered by `attempt`, else by `serial`, else by `time`. They are attempts at the same `part`."""

    student_id: str
    responses: list[Response]
    details: dict[str, str] = field(default_factory=dict)
    attempt: str = ""
    serial: str = ""
    time: str = ""
    finished: bool = True
    part: str = ""


# Each submission comes with the row in which it begins. A reader may add to the notes that it is given.
Reader = Callable[[list[SheetRow], list[str]], Iterable[tuple[SheetRow, Submission]]]


class Layout(NamedTuple):
    """`answers` are the columns that hold answers, and `beside` those that say more about them.

    A row that `is_absent` stands for a student who handed nothing in, and may end early.
    A reader that `joins_rows` makes one submission of several.
    """

    read: Reader
    answers: Sequence[int]
    beside: Iterable[int] = ()
    is_absent: Callable[[Cells], bool] = lambda row: False
    joins_rows: bool = False


class Platform(NamedTuple):
    """`layout` gives None for the headers of any other table.

    `in_english` names translated headers by their places, given the first rows, or gives nothing.
    Where questions `move`, they are shuffled or drawn from a bank, and only their text tells them apart.
    One that is `like_a_table` has headers that a plain table of answers might have.
    """

    name: str
    layout: Callable[[Headers], Layout | None]
    in_english: Callable[[Headers, Sequence[Cells]], dict[int, str]] = lambda headers, rows: {}
    move: bool = False
    like_a_table: bool = False


def by_row(read: Callable[[Cells], Submission]) -> Reader:
    return lambda rows, notes: ((row, read(row.cells)) for row in rows)


def unnamed(*content: object) -> str:
    """From the content, so that a re-sorted file keeps it."""
    return f"{UNNAMED}{digest(*content)}"


def unless(blank_marker: str, cell: str) -> str:
    return "" if cell.strip().casefold() == blank_marker else cell


def as_mark(cell: str) -> str:
    """Until it is marked, an answer has words such as "Needs Grading" in place of its points."""
    return "" if cell.strip()[:1].isalpha() else cell
