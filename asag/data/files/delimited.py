"""CSV and its relatives."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from asag.data.files.decoding import read_text
from asag.data.files.sheet import Sheet, SheetRow, WantedTable
from asag.data.records import shown
from asag.data.storage import StoredFile
from asag.errors import InputError

SEPARATORS = ",;\t|"
_HEADER_SEARCH_CHARACTERS = 1_000_000


def read_delimited(file: StoredFile, wanted: WantedTable) -> Sheet:
    text, notes = read_text(file, wanted.encoding)
    start = text[:_HEADER_SEARCH_CHARACTERS]
    found = {separator: wanted.best_header(_leading_rows(start, separator)) for separator in SEPARATORS}
    separator = max(found, key=lambda separator: found[separator].likeness)
    header_index = found[separator].position
    typed_header = next(islice(_rows(text, separator, file.name), header_index, None), None)
    if typed_header is None:
        return Sheet(file.name, [], [])
    # Where the header has a space after each separator, the space is layout. Elsewhere a student typed it.
    spaced = all(cell.startswith(" ") for cell in typed_header.cells[1:])
    header, *body = islice(_rows(text, separator, file.name, spaced), header_index, None)
    named = max(position for position, cell in enumerate(header.cells) if cell.strip()) + 1
    return Sheet(file.name, list(header.cells[:named]), _of_one_width(body, header, named, separator), notes)


def _of_one_width(body: list[SheetRow], header: SheetRow, named: int, separator: str) -> Iterator[SheetRow]:
    # Some programs end every row but the header with a separator, or the header alone.
    widths = {len(row.cells) for row in body}
    width = widths.pop() if len(widths) == 1 and min(widths) >= named else len(header.cells)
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


def _leading_rows(text: str, separator: str) -> Iterator[list[str]]:
    # The wrong separator trips over quotes. A true fault is reported when the whole file is read.
    with suppress(InputError):
        yield from (list(row.cells) for row in _rows(text, separator, ""))


def _rows(text: str, separator: str, name: str, spaced: bool = False) -> Iterator[SheetRow]:
    """The rows that are not empty, numbered as a spreadsheet shows them."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced, strict=True)
    number = line = 1

    def where() -> str:
        return f"{name}, row {number}" + (f" (line {line})" if line != number else "")

    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield SheetRow(where(), cells)
            number, line = number + 1, reader.line_num + 1
    except csv.Error as error:
        start = next(islice(io.StringIO(text, newline=""), line - 1, None), "").rstrip()
        cause = "a cell is too long, or a quote" if "limit" in str(error) else "a quote"
        raise InputError(
            f"{where()}: {cause} is not closed where its cell ends, in {shown(start)} ({error}). "
            'Close it, and write a quote inside a quoted cell twice ("").'
        ) from error
