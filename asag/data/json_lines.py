"""JSON Lines: one object a line."""

import io
import json
from collections.abc import Iterator
from typing import Any

from asag.data.columns import find_layout
from asag.data.decoding import read_text
from asag.data.records import Record, reported_at, shown
from asag.data.settings import DataSettings
from asag.data.storage import StoredFile
from asag.errors import InputError


def read_json_lines(file: StoredFile, settings: DataSettings) -> Iterator[Record]:
    rows = {}
    for number, line in enumerate(io.StringIO(read_text(file, settings.encoding), newline=None), start=1):
        if line.strip():
            where = f"{file.name}, line {number}"
            with reported_at(where):
                rows[where] = _parse(line.strip())
    if not rows:
        return
    keys = list(dict.fromkeys(key for row in rows.values() for key in row))
    with reported_at(file.name):
        layout = find_layout(keys, settings.columns)
    for where, row in rows.items():
        yield Record(where, layout.cells([row.get(key) for key in keys]))


def _parse(line: str) -> dict[str, Any]:
    try:
        # Numbers stay as they were typed: the answer 1.50 is not the answer 1.5.
        row = json.loads(line, parse_int=str, parse_float=str, object_pairs_hook=_without_repeats)
        # JSON can spell half of a surrogate pair, which no UTF-8 string can hold.
        json.dumps(row, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        reason = error.msg if isinstance(error, json.JSONDecodeError) else error
        raise InputError(f"{shown(line)} is not one JSON object on one line ({reason}).") from error
    if not isinstance(row, dict):
        raise InputError(f"{shown(line)} is not a JSON object. Write one object a line.")
    return row


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    row: dict[str, Any] = {}
    for key, value in pairs:
        if key in row:
            raise ValueError(f"the key {key!r} occurs twice")
        row[key] = value
    return row
