"""A table file of any kind, to a sheet of headers and rows."""

from collections.abc import Callable
from dataclasses import replace

from asag.data.files.arrow import read_parquet
from asag.data.files.delimited import read_delimited
from asag.data.files.json_rows import read_json, read_json_lines
from asag.data.files.sheet import Sheet, WantedTable, unheaded
from asag.data.files.workbook import is_workbook, read_workbook
from asag.data.storage import StoredFile
from asag.errors import InputError


def _read_spreadsheet(file: StoredFile, wanted: WantedTable) -> Sheet:
    """By content, since Blackboard calls its tab-separated text .xls."""
    return (read_workbook if is_workbook(file) else read_delimited)(file, wanted)


READERS: dict[str, Callable[[StoredFile, WantedTable], Sheet]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods"), _read_spreadsheet),
    ".json": read_json,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".parquet": lambda file, _: read_parquet(file),
}


def read_sheet(file: StoredFile, wanted: WantedTable) -> Sheet:
    if file.suffix not in READERS:
        raise InputError(f"{file.name} is not a kind of file that asag reads. Save it as one of: {', '.join(READERS)}.")
    sheet = READERS[file.suffix](file, wanted)
    if wanted.is_ours and wanted.rank(sheet.headers):
        sheet = replace(sheet, rows=list(sheet.rows))
        if cell := next(unheaded(sheet.headers, sheet.rows), None):
            raise InputError(f"{cell}. Give it one, such as `reference 2` or `comment`, or empty the column.")
    return sheet
