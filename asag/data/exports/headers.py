"""Finding an export's columns: by name, by number, or by what they hold where their names are translated."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from asag.data.columns import plain

NUMBER = r"\d+([.,]\d+)*"
MOMENT = r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}\.?[ T,]+.{0,5}\d[:.]\d\d.*"
ADDRESS = r"\S+@\S+"

_plain = lru_cache(maxsize=256)(plain)


class Headers:
    def __init__(self, typed: Sequence[str]) -> None:
        self.typed = [" ".join(header.split()) for header in typed]
        self._positions = {plain(header): at for at, header in reversed(list(enumerate(typed)))}

    def renamed(self, names: dict[int, str]) -> "Headers":
        return Headers([names.get(at, header) for at, header in enumerate(self.typed)])

    def has(self, *names: str) -> bool:
        """Any of them."""
        return bool(self.positions(*names))

    def positions(self, *names: str) -> list[int]:
        return [self._positions[name] for name in map(_plain, names) if name in self._positions]

    def cell(self, row: Sequence[str], *names: str) -> str:
        """The first of these columns that is there and filled."""
        return next((row[at] for at in self.positions(*names) if row[at].strip()), "")

    def matching(self, pattern: str) -> Iterator[tuple[int, re.Match[str]]]:
        matches = map(re.compile(pattern, re.IGNORECASE).fullmatch, self.typed)
        return ((at, match) for at, match in enumerate(matches) if match)

    def numbered(self, pattern: str) -> dict[str, int]:
        """By the pattern's first group as it was typed, since 1.11 is not 11.1. A space in it may be left out."""
        found, times = {}, Counter[str]()
        for at, match in self.matching(pattern.replace(" ", "[ _-]?")):
            times[number := match[1]] += 1
            found[number if times[number] == 1 else f"{number} ({times[number]})"] = at
        return found

    def repeating(self) -> dict[str, dict[int, str]]:
        """For the headers such as "Frage 1" that end the row: by their words, each one's place and number."""
        found: dict[str, dict[int, str]] = {}
        numbered = dict(self.matching(r"([^\d/]+?) ?(\d[^\s/]*)"))
        start = max((at + 1 for at in range(len(self.typed)) if at not in numbered), default=0)
        for at in range(start, len(self.typed)):
            found.setdefault(numbered[at][1], {})[at] = numbered[at][2]
        return found

    def full_name(self, row: Sequence[str]) -> str:
        parts = self.cell(row, "first name").strip(), self.cell(row, "last name", "surname").strip()
        return " ".join(filter(None, parts)) or self.cell(row, "name", "full name", "student name", "your name")


def cell_of(row: Sequence[str], columns: dict[str, int], number: str) -> str:
    return row[columns[number]] if number in columns else ""


def holding(pattern: str, rows: Sequence[Sequence[str]], among: range) -> list[int]:
    """The columns in which something is filled in, and all of it fits the pattern."""
    filled = {at: [row[at].strip() for row in rows if row[at].strip()] for at in among}
    return [at for at, cells in filled.items() if cells and all(re.fullmatch(pattern, cell) for cell in cells)]
