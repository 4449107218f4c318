"""CSV and its relatives."""

import csv
import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from asag.data.columns import count_known, find_layout
from asag.data.decoding import read_text
from asag.data.records import Record, reported_at, shown
from asag.data.settings import DataSettings
from asag.data.storage import StoredFile
from asag.errors import InputError

SEPARATORS = ",;\t|"
HEADER_SEARCH_ROWS = 50
_HEADER_SEARCH_CHARACTERS = 1_000_000


class _Row(NamedTuple):
    where: str
    cells: list[str]


def read_delimited(file: StoredFile, settings: DataSettings) -> Iterator[Record]:
    text = read_text(file, settings.encoding)
    separator, header_index = _find_header(text[:_HEADER_SEARCH_CHARACTERS], settings.columns)
    typed_header = next(islice(_rows(text, separator, file.name), header_index, None), None)
    if typed_header is None:
        return
    # Where the header has a space after each separator, the space is layout. Elsewhere a student typed it.
    spaced = all(cell.startswith(" ") for cell in typed_header.cells[1:])
    header, *body = islice(_rows(text, separator, file.name, spaced), header_index, None)
    with reported_at(file.name):
        layout = find_layout(header.cells, settings.columns)
    named = max(position for position, cell in enumerate(header.cells) if cell.strip()) + 1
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
        yield Record(row.where, layout.cells(row.cells))


def _find_header(text: str, chosen: Mapping[str, str]) -> tuple[str, int]:
    """The separator, and the index of the row, that together give the most column names that we know."""
    best, best_rank = (SEPARATORS[0], 0), (0, 0)
    for separator in SEPARATORS:
        # The wrong separator trips over quotes. A true fault is reported when the whole file is read.
        with suppress(InputError):
            for index, row in enumerate(islice(_rows(text, separator, ""), HEADER_SEARCH_ROWS)):
                known = count_known(row.cells, chosen)
                rank = (known, len(row.cells) if known or index == 0 else 0)
                if rank > best_rank:
                    best, best_rank = (separator, index), rank
                # A header needs two known names, so rows below one that has them are answers.
                if known >= 2:
                    break
    return best


def _rows(text: str, separator: str, name: str, spaced: bool = False) -> Iterator[_Row]:
    """The rows that are not empty, numbered as a spreadsheet shows them."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced, strict=True)
    number = line = 1

    def where() -> str:
        return f"{name}, row {number}" + (f" (line {line})" if line != number else "")

    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield _Row(where(), cells)
            number, line = number + 1, reader.line_num + 1
    except csv.Error as error:
        start = next(islice(io.StringIO(text, newline=""), line - 1, None), "").rstrip()
        cause = "a cell is too long, or a quote" if "limit" in str(error) else "a quote"
        raise InputError(
            f"{where()}: {cause} is not closed where its cell ends, in {shown(start)} ({error}). "
            'Close it, and write a quote inside a quoted cell twice ("").'
        ) from error
