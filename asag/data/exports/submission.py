"""What every platform's export is read into: one submission a row, with its responses."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from asag.data.columns import plain


@dataclass(frozen=True)
class Response:
    """Cells as they were exported. A `mark` is empty until the platform or a person has given one."""

    question_id: str
    question: str
    answer: str
    reference: str = ""
    mark: str = ""
    points: str = ""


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


class Headers:
    def __init__(self, typed: Sequence[str]) -> None:
        self.typed = [" ".join(header.split()) for header in typed]
        self._positions = {plain(header): at for at, header in reversed(list(enumerate(typed)))}

    def has(self, name: str) -> bool:
        return plain(name) in self._positions

    def cell(self, row: Sequence[str], *names: str) -> str:
        """The first of these columns that is there and filled."""
        cells = (row[self._positions[plain(name)]] for name in names if self.has(name))
        return next((cell for cell in cells if cell.strip()), "")

    def matching(self, pattern: str) -> Iterator[tuple[int, re.Match[str]]]:
        matches = (re.fullmatch(pattern, header, re.IGNORECASE) for header in self.typed)
        return ((at, match) for at, match in enumerate(matches) if match)

    def full_name(self, row: Sequence[str]) -> str:
        parts = self.cell(row, "first name").strip(), self.cell(row, "last name", "surname").strip()
        return " ".join(filter(None, parts)) or self.cell(row, "name", "full name", "student name", "your name")


RowReader = Callable[[Sequence[str]], Submission]


class Export(NamedTuple):
    platform: str
    read: RowReader


class Platform(NamedTuple):
    """`recognise` gives None for the headers of any other table."""

    name: str
    recognise: Callable[[Headers], RowReader | None]
