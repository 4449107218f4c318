"""Where things are: local paths and URIs, behind one file system interface."""

import re
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated

import pyarrow as pa
from pyarrow import fs
from pydantic import PlainSerializer, SerializationInfo

from asag.errors import InputError

_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# Azure takes its signed token among the options.
_SIGNATURE = re.compile(r"(?<=[?&])sig=[^&\s\"]*&?")


def without_credentials(text: str) -> str:
    """pyarrow takes keys inside a URI, as in s3://KEY:SECRET@bucket. They must reach no file and no message."""
    return _SIGNATURE.sub("", re.sub(r"(?<=://)[^/@\s]*:[^@\s]*@", "", text))


def _written_out(location: str, dump: SerializationInfo, may_be_a_name: bool = False) -> str:
    """As JSON, a location has no credentials. With a `folder` in the dump's context, a path counts from there."""
    if location and dump.context and not _URI.match(location):
        path = (dump.context["folder"] / Path(location).expanduser()).absolute()
        return location if may_be_a_name and not path.exists() else str(path)
    return without_credentials(location) if dump.mode_is_json() else location


# The type of every setting that says where something is. A model's may also be a hub name or a function's.
Location = Annotated[str, PlainSerializer(lambda location, dump: _written_out(location, dump), str)]
ModelLocation = Annotated[str, PlainSerializer(lambda location, dump: _written_out(location, dump, True), str)]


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
