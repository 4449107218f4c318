"""Excel and OpenDocument workbooks."""

import datetime
import io
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from asag.data.cells import verbatim
from asag.data.files.sheet import COMPLETE, Sheet, SheetRow, WantedTable, unheaded
from asag.data.limits import check_bytes, check_cell_count
from asag.data.records import listed
from asag.data.storage import StoredFile
from asag.errors import InputError, unknown_name

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(file: StoredFile) -> bool:
    with file.filesystem.open_input_file(file.path) as stream:
        return stream.read(4) in (_ZIP, _OLD_EXCEL)


def read_workbook(file: StoredFile, wanted: WantedTable) -> Sheet:
    content = file.read()
    try:
        if content.startswith(_ZIP):
            _check_expansion(content, file.name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        grids = {
            name: list(_rows(workbook.get_sheet_by_name(name), f"{file.name}, sheet {name!r}"))
            for name in _candidates(workbook, wanted.sheet)
        }
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{file.name} cannot be read as a workbook: {error}") from error
    found = {name: wanted.best_header(row.cells for row in rows) for name, rows in grids.items() if rows}
    if not found:
        return Sheet(file.name, [], [])
    if len(complete := [name for name, header in found.items() if header.rank >= COMPLETE]) > 1:
        raise InputError(
            f"{file.name}: the sheets {listed(complete)} could each be meant. Keep one, "
            "or name that of the answers with --set data.sheet=NAME."
        )
    best = max(found, key=lambda name: found[name].likeness)
    header, *body = grids[best][found[best].position :]
    notes = [f"{cell}, which is not read." for cell in islice(unheaded(header.cells, body), 1)]
    return Sheet(file.name, list(header.cells), [row for row in body if row.cells != header.cells], notes)


def _candidates(workbook: CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if not (named := [sheet.name for sheet in sheets if sheet.name.casefold() == wanted.casefold()]):
        raise unknown_name("sheet", wanted, [sheet.name for sheet in sheets])
    return named


def _check_expansion(content: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        check_bytes(f"{name}, unpacked,", sum(member.file_size for member in archive.infolist()))
        # zipfile stops at the declared size, so a member that understates it fails its checksum.
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"{damaged} is damaged")


def _rows(sheet: CalamineSheet, name: str) -> Iterator[SheetRow]:
    last_row, last_column = sheet.end or (-1, -1)
    check_cell_count(name, (last_row + 1) * (last_column + 1))
    grid = sheet.to_python(skip_empty_area=False)
    # A question that is merged down over its answers belongs to each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in grid[top + 1 : bottom + 1] if left <= last_column else ():
            row[left] = grid[top][left]
    for number, values in enumerate(grid, start=1):
        cells = list(map(_as_shown, values))
        if any(cell.strip() for cell in cells):
            yield SheetRow(f"{name}, row {number}", cells)


def _as_shown(value: Any) -> str:
    """A spreadsheet keeps 15 digits, and shows the sum of 0.1 and 0.2 as 0.3."""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return verbatim("cell", float(f"{value:.15g}") if isinstance(value, float) else value)
