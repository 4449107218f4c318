"""Bytes to text."""

import math

from charset_normalizer import from_bytes

from asag.data.storage import StoredFile
from asag.errors import InputError

# Only these identify themselves. A wrong guess at a code page would silently alter students' words.
_UNICODE = ["utf_8", "utf_16", "utf_32"]
_ADVICE = (
    "Name its encoding with --encoding NAME (Excel on Windows writes cp1252 in Western Europe and the Americas), "
    "or save it as UTF-8."
)


def read_text(file: StoredFile, encoding: str | None) -> str:
    content = file.read()
    try:
        if encoding is not None:
            text = content.decode(encoding)
        elif (match := from_bytes(content, cp_isolation=_UNICODE, threshold=math.inf).best()) is not None:
            text = str(match)
        else:
            raise InputError(f"{file.name} is not text in UTF-8 or UTF-16. {_ADVICE}")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{file.name} cannot be read as {encoding or 'Unicode'}: {error}. {_ADVICE}") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{file.name}, line {line}: a NUL character, which text does not hold. "
            "Remove it, or if the file is UTF-16, pass --encoding utf-16-le."
        )
    return text.removeprefix("\ufeff")
