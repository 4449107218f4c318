"""Bytes to text."""

import io
import math
from collections.abc import Iterator
from typing import TextIO

from charset_normalizer import from_bytes

from asag.data.limits import check_bytes
from asag.data.storage import BUFFER_BYTES, StoredFile
from asag.errors import InputError

# In order of trust. Unicode identifies itself, and of the code pages only the one for English is assumed.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_MOST_CHAOS_IN_A_CODE_PAGE = 0.1
_CHECKED_AT_ONCE = 2**16
_ADVICE = "Name its encoding with --encoding NAME, such as cp1250 or cp1251, or save it as UTF-8."


class TextFile:
    """A file's text, to be read as often as needed. It is held whole only where its encoding has to be guessed."""

    def __init__(self, file: StoredFile, encoding: str | None) -> None:
        check_bytes(file.name, file.size)
        self.name, self._file, self._encoding = file.name, file, encoding or "utf-8-sig"
        self.notes: list[str] = []
        self._whole: str | None = None
        if not self._decodes():
            self._whole, self.notes = read_text(file, encoding)

    def _open(self, newline: str | None) -> TextIO:
        if self._whole is not None:
            return io.StringIO(self._whole, newline=newline)
        stream = self._file.filesystem.open_input_stream(self._file.path, compression=None, buffer_size=BUFFER_BYTES)
        return io.TextIOWrapper(stream, self._encoding, newline=newline)

    def lines(self, newline: str | None) -> Iterator[str]:
        with self._open(newline) as stream:
            yield stream.readline().removeprefix("\ufeff")
            yield from stream

    def _decodes(self) -> bool:
        try:
            with self._open(newline="") as stream:
                return not any("\0" in piece for piece in iter(lambda: stream.read(_CHECKED_AT_ONCE), ""))
        except (UnicodeError, LookupError):
            return False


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
