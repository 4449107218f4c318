"""What every kind of file is read into: headers and rows, whatever they mean."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

HEADER_SEARCH_ROWS = 50
# The rank of a row that has every header which the table needs. Lesser ranks count the names that are known.
COMPLETE = 1000


class SheetRow(NamedTuple):
    where: str
    cells: Sequence[Any]


@dataclass(frozen=True)
class Sheet:
    name: str
    headers: list[str]
    rows: Iterable[SheetRow]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sought:
    """The table to look for in a file. `rank` says how much a row looks like its header."""

    rank: Callable[[Sequence[str]], int]
    encoding: str | None = None
    sheet: str | None = None

    def best_header(self, rows: Iterable[Sequence[str]]) -> tuple[tuple[int, int], int]:
        """The best row's rank and width, and its index."""
        best, best_index = (0, 0), 0
        for index, cells in zip(range(HEADER_SEARCH_ROWS), rows, strict=False):
            known = self.rank(cells)
            if (merit := (known, len(cells) if known or index == 0 else 0)) > best:
                best, best_index = merit, index
            # Rows below one with two known names are answers, however much they look like a header.
            if known >= 2:
                break
        return best, best_index
