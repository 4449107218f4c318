"""Bytes to text."""

import io
from collections.abc import Iterator

from asag.data.limits import check_bytes
from asag.data.storage import BUFFER_BYTES, StoredFile
from asag.errors import InputError

# A file that states its encoding outranks --encoding, which is one setting for all the files of a command.
_BYTE_ORDER_MARKS = {b"\xef\xbb": "utf-8-sig", b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16"}
_ADVICE = "Save it as UTF-8, or name its encoding with --encoding NAME, such as cp1252 for a plain CSV from Excel."


class TextFile:
    """A file's text, to be read as often as needed."""

    def __init__(self, file: StoredFile, encoding: str | None) -> None:
        check_bytes(file.name, file.size)
        self.name, self._file = file.name, file
        with file.filesystem.open_input_stream(file.path, compression=None) as stream:
            self._encoding = _BYTE_ORDER_MARKS.get(stream.read(2), encoding or "utf-8")
        try:
            nul = next((number for number, line in enumerate(self.lines(None), start=1) if "\0" in line), None)
        except (UnicodeError, LookupError) as error:
            raise InputError(f"{file.name} cannot be read as {self._encoding}. {_ADVICE}") from error
        if nul:
            raise InputError(
                f"{file.name}, line {nul}: a NUL character, which text does not hold. "
                "Remove it, or if the file is UTF-16, pass --encoding utf-16-le."
            )

    def lines(self, newline: str | None) -> Iterator[str]:
        stream = self._file.filesystem.open_input_stream(self._file.path, compression=None, buffer_size=BUFFER_BYTES)
        with io.TextIOWrapper(stream, self._encoding, newline=newline) as text:
            yield from text
