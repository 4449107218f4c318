"""JSON: a list of objects, or one object a line."""

import io
import json
from typing import Any

from asag.data.files.decoding import read_text
from asag.data.files.sheet import Sheet, SheetRow, WantedTable
from asag.data.records import reported_at, shown
from asag.data.storage import StoredFile
from asag.errors import InputError


def read_json(file: StoredFile, wanted: WantedTable) -> Sheet:
    text, notes = read_text(file, wanted.encoding)
    with reported_at(file.name):
        items = _parse(text.strip(), "one JSON value", "For one object a line, name the file .jsonl.")
    # The list may be wrapped, as in {"answers": [...]}.
    if isinstance(items, dict) and len(lists := [it for it in items.values() if _holds_objects(it)]) == 1:
        items = lists[0]
    if not _holds_objects(items) and items != []:
        raise InputError(f"{file.name} is not a JSON list of objects, one a row. In pandas, use orient='records'.")
    return _sheet(file.name, {f"{file.name}, item {number}": item for number, item in enumerate(items, 1)}, notes)


def read_json_lines(file: StoredFile, wanted: WantedTable) -> Sheet:
    text, notes = read_text(file, wanted.encoding)
    rows = {}
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if line.strip():
            where = f"{file.name}, line {number}"
            with reported_at(where):
                rows[where] = _parse(line.strip(), "one JSON object on one line", "Write one object a line.")
                if not isinstance(rows[where], dict):
                    raise InputError(f"{shown(line.strip())} is not a JSON object. Write one object a line.")
    return _sheet(file.name, rows, notes)


def _sheet(name: str, objects: dict[str, dict[str, Any]], notes: list[str]) -> Sheet:
    keys = list(dict.fromkeys(key for item in objects.values() for key in item))
    return Sheet(
        name, keys, (SheetRow(where, [item.get(key) for key in keys]) for where, item in objects.items()), notes
    )


def _holds_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _parse(text: str, expected: str, advice: str) -> Any:
    try:
        # Numbers stay as they were typed: the answer 1.50 is not the answer 1.5.
        value = json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=_without_repeats)
        # JSON can spell half of a surrogate pair, which no UTF-8 string can hold.
        json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) and "\n" not in text else error
        raise InputError(f"{shown(text)} is not {expected} ({reason}). {advice}") from error
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in pairs:
        if key in row:
            raise ValueError(f"the key {key!r} occurs twice")
        row[key] = value
    return row
