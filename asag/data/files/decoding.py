"""Bytes to text."""

import math

from charset_normalizer import from_bytes

from asag.data.storage import StoredFile
from asag.errors import InputError

# In order of trust. Unicode identifies itself, and of the code pages only the one for English is assumed.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_MOST_CHAOS_IN_A_CODE_PAGE = 0.1
_ADVICE = "Name its encoding with --encoding NAME, such as cp1250 or cp1251, or save it as UTF-8."


def read_text(file: StoredFile, encoding: str | None) -> tuple[str, list[str]]:
    """The text, and what the user should be told about how it was read."""
    content, notes = file.read(), []
    try:
        if encoding is not None:
            text = content.decode(encoding)
        else:
            matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
            match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
            if match is None or (match.encoding == "cp1252" and match.chaos > _MOST_CHAOS_IN_A_CODE_PAGE):
                raise InputError(f"{file.name} is not text in UTF-8 or UTF-16, or English in cp1252. {_ADVICE}")
            text = str(match)
            if match.encoding == "cp1252" and not text.isascii():
                notes = [f"{file.name} is not Unicode, and was read as cp1252. If letters look wrong, use --encoding."]
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{file.name} cannot be read as {encoding or 'Unicode'}: {error}. {_ADVICE}") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{file.name}, line {line}: a NUL character, which text does not hold. "
            "Remove it, or if the file is UTF-16, pass --encoding utf-16-le."
        )
    return text.removeprefix("\ufeff"), notes
