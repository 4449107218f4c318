"""Rows that sum up a table, and are none of its entries."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from asag.data import cells
from asag.data.files.sheet import Sheet, SheetRow

_SUMMARY = re.compile(r"((grand|overall|class) )?(totals?|sum|average|mean):?", re.IGNORECASE)
_FIGURE = re.compile(r"[-+\d.,%/ ]*|na", re.IGNORECASE)


def without_summary(sheet: Sheet, notes: list[str], answer: int | None = None) -> Iterator[SheetRow]:
    """Rows such as "Total" or "Overall average", but only at the foot, where no answer follows them."""
    held: list[SheetRow] = []
    for row in sheet.rows:
        held.append(row)
        if not _is_summary(row.cells, answer):
            yield from held
            held = []
    notes += [f"{row.where} sums up the others, and is left out." for row in held]


def _is_summary(row: Sequence[Any], answer: int | None) -> bool:
    first = next((at for at, cell in enumerate(row) if cell not in (None, "")), None)
    if (
        first is None
        or first == answer
        or not isinstance(row[first], str)
        or not _SUMMARY.fullmatch(row[first].strip())
    ):
        return False
    rest = (cell for cell in row[first + 1 :] if not isinstance(cell, list | dict))
    return all(_FIGURE.fullmatch(cells.verbatim("cell", cell).strip()) for cell in rest)
