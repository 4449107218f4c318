"""Bytes to text."""

import math

import charset_normalizer

from asag.data.storage import StoredFile
from asag.errors import InputError


def read_text(file: StoredFile, encoding: str | None) -> str:
    # Only encodings that identify themselves are tried: a wrong guess at a code page would alter students' words.
    candidates = [encoding] if encoding else ["utf_8", "utf_16", "utf_32"]
    match = charset_normalizer.from_bytes(file.read(), cp_isolation=candidates, threshold=math.inf).best()
    text = None if match is None else str(match)
    if text is None or "\0" in text:
        raise InputError(
            f"{file.name} is not text in the encoding {encoding or 'UTF-8 or UTF-16'}. Name its encoding with "
            "--encoding NAME (Excel on Windows writes cp1252 in Western Europe and the Americas), or save it as UTF-8."
        )
    return text.removeprefix("\ufeff")
