"""Where things are: local paths and URIs, behind one file system interface."""

import re
from os import PathLike, fspath
from pathlib import Path

import pyarrow as pa
from pyarrow import fs

from asag.errors import InputError

_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")


def without_credentials(text: str) -> str:
    """pyarrow takes keys inside a URI, as in s3://KEY:SECRET@bucket. They must reach no file and no message."""
    return re.sub(r"(?<=://)[^/@\s]*:[^@\s]*@", "", text)


def locate(location: str | PathLike[str]) -> tuple[fs.FileSystem, str]:
    """The file system that holds `location`, and the absolute path within it. The path need not exist."""
    text = fspath(location)
    if not text.strip():
        raise InputError("The path is empty.")
    try:
        if _URI.match(text):
            filesystem, path = fs.FileSystem.from_uri(text)
            return filesystem, path.rstrip("/") or path
        return fs.LocalFileSystem(), Path(text).expanduser().resolve().as_posix()
    except (pa.ArrowException, OSError, ValueError, RuntimeError, ImportError) as error:
        raise InputError(f"Cannot open {text}: {error}") from error
