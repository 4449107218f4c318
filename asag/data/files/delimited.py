"""CSV and its relatives."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from asag.data import limits
from asag.data.files.decoding import TextFile
from asag.data.files.sheet import Sheet, SheetRow, WantedTable
from asag.data.records import shown
from asag.data.storage import StoredFile
from asag.errors import InputError

SEPARATORS = ",;\t|"


def read_delimited(file: StoredFile, wanted: WantedTable) -> Sheet:
    text = TextFile(file, wanted.encoding)
    found = {separator: wanted.best_header(_leading_rows(text, separator)) for separator in SEPARATORS}
    separator = max(found, key=lambda separator: found[separator].likeness)
    header_index = found[separator].position
    typed_header = next(islice(_rows(text, separator), header_index, None), None)
    if typed_header is None:
        return Sheet(file.name, [], [])
    # Where the header has a space after each separator, the space is layout. Elsewhere a student typed it.
    spaced = all(cell.startswith(" ") for cell in typed_header.cells[1:])
    rows = islice(_rows(text, separator, spaced), header_index, None)
    header = next(rows)
    named = max(position for position, cell in enumerate(header.cells) if cell.strip()) + 1
    # Some programs end every row but the header with a separator, or the header alone.
    widths = _widths(text, separator, spaced, header_index + 1)
    width = widths.pop() if len(widths) == 1 and min(widths) >= named else len(header.cells)
    return Sheet(file.name, list(header.cells[:named]), _of_width(rows, header, named, width, separator), text.notes)


def _widths(text: TextFile, separator: str, spaced: bool, skipped: int) -> set[int]:
    """A quick first pass, which refuses too many rows before any work is spent on them."""
    filled = (cells for cells in _reader(text, separator, spaced) if "".join(cells).strip())
    try:
        rows = Counter(map(len, islice(filled, skipped, skipped + limits.MAX_ANSWERS + 1)))
    except csv.Error:
        # Only the slower reader can say where the fault lies.
        rows = Counter(len(row.cells) for row in _rows(text, separator, spaced))
    limits.check_answer_count(text.name, rows.total())
    return set(rows)


def _of_width(body: Iterator[SheetRow], header: SheetRow, named: int, width: int, separator: str) -> Iterator[SheetRow]:
    for row in body:
        if row.cells == header.cells:
            continue
        if len(row.cells) != width or any(cell.strip() for cell in row.cells[named:]):
            raise InputError(
                f"{row.where}: expected {named} cells but found {len(row.cells)}, "
                f"in {shown(separator.join(row.cells))}. "
                f"Give every column a header and a cell, and put double quotes around text that holds {separator!r}."
            )
        yield SheetRow(row.where, row.cells[:named])


def _leading_rows(text: TextFile, separator: str) -> Iterator[Sequence[str]]:
    # The wrong separator trips over quotes. A true fault is reported when the whole file is read.
    with suppress(InputError):
        yield from (row.cells for row in _rows(text, separator))


def _reader(text: TextFile, separator: str, spaced: bool) -> Any:
    return csv.reader(text.lines(newline=""), delimiter=separator, skipinitialspace=spaced, strict=True)


def _rows(text: TextFile, separator: str, spaced: bool = False) -> Iterator[SheetRow]:
    """The rows that are not empty, numbered as a spreadsheet shows them."""
    reader = _reader(text, separator, spaced)
    number = line = 1

    def where() -> str:
        return f"{text.name}, row {number}" + (f" (line {line})" if line != number else "")

    try:
        for cells in reader:
            if "".join(cells).strip():
                yield SheetRow(where(), cells)
            number, line = number + 1, reader.line_num + 1
    except csv.Error as error:
        start = next(islice(text.lines(newline=""), line - 1, None), "").rstrip()
        cause = "a cell is too long, or a quote" if "limit" in str(error) else "a quote"
        raise InputError(
            f"{where()}: {cause} is not closed where its cell ends, in {shown(start)} ({error}). "
            'Close it, and write a quote inside a quoted cell twice ("").'
        ) from error
