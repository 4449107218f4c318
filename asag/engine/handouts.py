"""Sheets that are written for people, outside the run folder."""

from collections.abc import Mapping
from pathlib import PurePosixPath

from asag.data.storage import locate, without_credentials
from asag.errors import InputError
from asag.spreadsheets import Rows, csv_bytes, xlsx_bytes


def write_sheets(location: str, sheets: Mapping[str, Rows], overwrite: bool = False) -> list[str]:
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
    for file in files:
        if not overwrite and filesystem.get_file_info(str(file)).is_file:
            raise InputError(f"{file} exists, and may hold someone's work. Give another name, or --overwrite.")
    for file, content in files.items():
        draft = str(file.with_name(f".{file.name}.draft"))
        try:
            filesystem.create_dir(str(file.parent))
            with filesystem.open_output_stream(draft, compression=None) as stream:
                stream.write(content)
            filesystem.move(draft, str(file))
        except OSError as error:
            raise InputError(f"Cannot write {file}: {error}") from None
    return [without_credentials(location), *(file.name for file in list(files)[1:])]
