"""CSV and its relatives."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from asag.data import limits
from asag.data.files.decoding import TextFile
from asag.data.files.sheet import Sheet, SheetRow, WantedTable
from asag.data.records import shown
from asag.data.storage import StoredFile
from asag.errors import InputError
from asag.spreadsheets import as_typed

SEPARATORS = ",;\t|"


@dataclass(frozen=True)
class _Dialect:
    """Where the header is `spaced`, with a space after each separator, that is layout. Elsewhere a student typed it."""

    text: TextFile
    separator: str
    spaced: bool = False
    quoted: bool = True

    def reader(self) -> Any:
        return csv.reader(
            self.text.lines(newline=""),
            delimiter=self.separator,
            skipinitialspace=self.spaced,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            strict=True,
        )


def read_delimited(file: StoredFile, wanted: WantedTable) -> Sheet:
    # The limit is the whole process's, so one that a caller has raised stays.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_CELL_CHARACTERS))
    text = TextFile(file, wanted.encoding)
    found = {separator: wanted.best_header(_leading_rows(_Dialect(text, separator))) for separator in SEPARATORS}
    separator = max(found, key=lambda separator: found[separator].likeness)
    dialect, header_index, notes = _Dialect(text, separator), found[separator].position, list[str]()
    typed_header = next(islice(_rows(dialect), header_index, None), None)
    if typed_header is None:
        return Sheet(file.name, [], [])
    dialect = replace(dialect, spaced=all(cell.startswith(" ") for cell in typed_header.cells[1:]))
    if separator == "\t" and _quotes_are_text(dialect, len(typed_header.cells)):
        dialect = replace(dialect, quoted=False)
        notes = [f"{file.name} does not quote its cells, so each line is a row, and its quotes are text."]
    rows = islice(_rows(dialect), header_index, None)
    header = next(rows)
    named = max(position for position, cell in enumerate(header.cells) if cell.strip()) + 1
    widths = _widths(dialect, header_index + 1)
    # Some programs end every row but the header with a separator, or the header alone.
    whole = [width for width in widths if width >= named]
    width = whole[0] if len(whole) == 1 else len(header.cells)
    body = _of_width((row for row in rows if row.cells != header.cells), header.cells[:named], width, separator, wanted)
    if wanted.is_ours:
        body = (SheetRow(where, list(map(as_typed, cells))) for where, cells in body)
    return Sheet(file.name, list(header.cells[:named]), body, notes, widths.total())


def _quotes_are_text(dialect: _Dialect, width: int) -> bool:
    """Much tab-separated text has no quoting. There, a student's quote does not close, or joins lines that are rows."""
    if next(dialect.text.lines(newline="")).startswith('"'):
        return False
    joined = (
        text for text in map("\t".join, islice(dialect.reader(), limits.MAX_ANSWERS)) if "\n" in text or "\r" in text
    )
    try:
        return any(all(line.count("\t") >= width - 1 for line in re.split("[\r\n]+", text)) for text in joined)
    except csv.Error:
        return True


def _widths(dialect: _Dialect, skipped: int) -> Counter[int]:
    """A quick first pass, which refuses too many rows before any work is spent on them."""
    filled = (cells for cells in dialect.reader() if "".join(cells).strip())
    try:
        rows = Counter(map(len, islice(filled, skipped, skipped + limits.MAX_ANSWERS + 1)))
    except csv.Error:
        # Only the slower reader can say where the fault lies.
        rows = Counter(len(row.cells) for row in _rows(dialect))
    limits.check_answer_count(dialect.text.name, rows.total())
    return rows


def _of_width(
    body: Iterator[SheetRow], headers: Sequence[str], width: int, separator: str, wanted: WantedTable
) -> Iterator[SheetRow]:
    named = len(headers)
    for where, cells in body:
        filled = cells[:named] if len(cells) >= named else [*cells, *[""] * (named - len(cells))]
        fits = len(cells) == width or wanted.may_end_early(headers, filled)
        if not fits or any(cell.strip() for cell in cells[named:]):
            raise InputError(
                f"{where}: expected {named} cells but found {len(cells)}, in {shown(separator.join(cells))}. "
                f"Give every column a header and a cell, and put double quotes around text that holds {separator!r}."
            )
        yield SheetRow(where, filled)


def _leading_rows(dialect: _Dialect) -> Iterator[Sequence[str]]:
    # The wrong separator trips over quotes. A true fault is reported when the whole file is read.
    with suppress(InputError):
        yield from (row.cells for row in _rows(dialect))


def _rows(dialect: _Dialect) -> Iterator[SheetRow]:
    """The rows that are not empty, numbered as a spreadsheet shows them."""
    text, reader = dialect.text, dialect.reader()
    number = line = 1

    def where() -> str:
        return f"{text.name}, row {number}" + (f" (line {line})" if line != number else "")

    try:
        for cells in reader:
            if "".join(cells).strip():
                yield SheetRow(where(), cells)
            number, line = number + 1, reader.line_num + 1
    except csv.Error as error:
        start = shown(next(islice(text.lines(newline=""), line - 1, None), "").rstrip())
        if "limit" in str(error):
            raise InputError(
                f"{where()}: a cell is past the limit of {csv.field_size_limit():,} characters, in {start}. "
                "Shorten it, or close its quote if that is open."
            ) from error
        raise InputError(
            f"{where()}: a quote is not closed where its cell ends, in {start} ({error}). "
            'Close it, and write a quote inside a quoted cell twice ("").'
        ) from error
