"""CSV and XLSX files in which a student's text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

from pyarrow import fs
from xlsxwriter import Workbook

from asag.errors import InputError
from asag.locations import locate, without_credentials
from asag.tables import Row

# Where the list separator is a semicolon or a tab, a spreadsheet begins a new cell after one. Apostrophes that are
# already there get one more, so that the guard can always be taken off again.
_STARTS, _WITHIN = r"(?='*[-=+@\t\r]|[\s']*=)", r"(?='*[-=+@])"
_FORMULA = re.compile(rf"\A{_STARTS}|(?<=[;\t]){_WITHIN}")
_GUARD = re.compile(rf"\A'{_STARTS}|(?<=[;\t])'{_WITHIN}")
_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_575, 16_384, 32_767
_CUT = " [cut at Excel's limit; a .csv export holds it whole]"
_NARROWEST, _WIDEST, _ROWS_MEASURED = 8, 50, 200
_FOR_ASAG = ("state", "as_exported")
_TO_FILL_IN = ("correction", "comment")


def csv_records(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    """Each row, without the line's end."""
    for row in chain([header], rows):
        record = io.StringIO()
        # Python quotes only those line breaks that are part of its own line end.
        csv.writer(record, lineterminator="\r\n").writerow(map(_as_text, row))
        yield record.getvalue().removesuffix("\r\n")


def csv_bytes(rows: Sequence[Row]) -> bytes:
    records = csv_records(list(rows[0]), (row.values() for row in rows))
    # Without the BOM, Excel reads the file in the machine's code page.
    return "".join(f"{record}\r\n" for record in records).encode("utf-8-sig")


def _as_text(value: Any) -> Any:
    """A spreadsheet would run an answer such as "=1+1" as a formula."""
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    # A run may hold a NUL, and a file that held one could not be read back.
    return _FORMULA.sub("'", value).replace("\0", "\ufffd") if isinstance(value, str) else value


def as_typed(cell: str) -> str:
    """Without the apostrophes that guard a CSV's cell."""
    return _GUARD.sub("", cell)


def xlsx_bytes(sheets: Mapping[str, Sequence[Row]]) -> bytes:
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as workbook:
        for name, rows in sheets.items():
            if len(rows) > _MOST_ROWS or len(rows[0]) > _MOST_COLUMNS:
                raise InputError(f"The sheet {name} is larger than Excel allows. Write a .csv file.")
            _write_sheet(workbook, name, rows)
    return content.getvalue()


def _write_sheet(workbook: Workbook, name: str, rows: Sequence[Row]) -> None:
    sheet, headers = workbook.add_worksheet(name), list(rows[0])
    plain, bold = workbook.add_format({"valign": "top"}), workbook.add_format({"bold": True, "bottom": 1})
    # The prefix keeps a cell text even after someone has edited it.
    text = workbook.add_format({"valign": "top", "text_wrap": True, "quote_prefix": True})
    # As text, or Excel would store 100% as 1, and 1/2 as a date.
    to_fill_in = workbook.add_format({"num_format": "@", "valign": "top", "bg_color": "#FFF4D6", "border": 4})
    for column, header in enumerate(headers):
        longest = max(len(str(row[header] or "")) for row in rows[:_ROWS_MEASURED])
        width = min(max(longest + 2, len(header) + 4, _NARROWEST), _WIDEST)
        sheet.set_column(column, column, width, None, {"hidden": header in _FOR_ASAG})
        sheet.write_string(0, column, header, bold)
    for number, row in enumerate(rows, start=1):
        for column, (header, value) in enumerate(row.items()):
            if not isinstance(value, str):
                sheet.write(number, column, value, to_fill_in if header in _TO_FILL_IN else plain)
            else:
                sheet.write_string(number, column, _fitted(value), text)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(rows), len(headers) - 1)


def _fitted(text: str) -> str:
    """Excel counts in UTF-16."""
    units = text.encode("utf-16-le")
    if len(units) <= 2 * _MOST_CHARACTERS:
        return text
    return units[: 2 * (_MOST_CHARACTERS - len(_CUT))].decode("utf-16-le", "ignore") + _CUT


def write_sheets(location: str, sheets: Mapping[str, Sequence[Row]], overwrite: bool = False) -> list[str]:
    """One workbook, or a CSV file for each sheet, the first under the given name. Returns the files' names."""
    filesystem, path = locate(location)
    target = PurePosixPath(path)
    if target.suffix.lower() == ".xlsx":
        files = {target: xlsx_bytes(sheets)}
    elif target.suffix.lower() == ".csv":
        names = [target, *(target.with_stem(f"{target.stem}-{name.lower()}") for name in list(sheets)[1:])]
        files = dict(zip(names, map(csv_bytes, sheets.values()), strict=True))
    else:
        raise InputError(f"{location} must end in .xlsx or .csv.")
    _write_whole(filesystem, files, overwrite)
    return [without_credentials(location), *(file.name for file in list(files)[1:])]


def write_folder(location: str, files: Mapping[str, bytes], overwrite: bool) -> None:
    filesystem, path = locate(location)
    _write_whole(filesystem, {PurePosixPath(path, name): content for name, content in files.items()}, overwrite)


def _write_whole(filesystem: fs.FileSystem, files: Mapping[PurePosixPath, bytes], overwrite: bool) -> None:
    """No file is replaced until all are written, so that a full disk leaves no mix of old and new."""
    for file in files:
        if not overwrite and filesystem.get_file_info(str(file)).is_file:
            raise InputError(f"{file} exists, and may hold someone's work. Give another name, or --overwrite.")
    drafts = {file: str(file.with_name(f".{file.name}.draft")) for file in files}
    try:
        for file, content in files.items():
            if filesystem.type_name == "local":
                filesystem.create_dir(str(file.parent))
            with filesystem.open_output_stream(drafts[file], compression=None) as stream:
                stream.write(content)
        for file, draft in drafts.items():
            filesystem.move(draft, str(file))
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error}") from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                filesystem.delete_file(draft)
