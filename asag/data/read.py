"""Picks the reader for a source, and returns its answers."""

import re
from collections.abc import Callable, Iterable
from os import PathLike, fspath
from typing import Any

import pyarrow as pa
from pyarrow import fs
from pydantic import ValidationError

from asag.data.arrow import read_parquet, read_shards, read_table
from asag.data.delimited import read_delimited
from asag.data.download import fetch_corpus
from asag.data.json_lines import read_json_lines
from asag.data.limits import check_bytes
from asag.data.normalise import is_normalised, normalise
from asag.data.records import Record
from asag.data.selection import keep_corpus, keep_sample
from asag.data.settings import DataSettings
from asag.data.storage import StoredFile, files_under, locate
from asag.data.xml_corpora import read_xml_files, read_zip
from asag.errors import InputError, unknown_name

READERS: dict[str, Callable[[StoredFile, DataSettings], Iterable[Record]]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".txt": read_delimited,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".parquet": read_parquet,
    ".xml": lambda file, settings: read_xml_files([file], settings),
    ".zip": read_zip,
}

_INSIDE_ZIP = re.compile(r"(.+?\.zip)/(.+)", re.IGNORECASE)


def read_answers(
    source: str | PathLike[str] | pa.Table | None = None, settings: DataSettings | None = None, **overrides: Any
) -> pa.Table:
    """The answers in a file, folder, URI or Arrow table, with the schema `asag.tables.ANSWERS`.

    Without `source`, reads `settings.path`, or else the corpus `settings.download`. Keywords override `settings`.
    """
    settings = _overridden(settings or DataSettings(), overrides)
    if isinstance(source, pa.Table):
        name = "The table"
        ready = is_normalised(source, settings)
        answers = source if ready else normalise(read_table(source, name, settings), name, settings)
    else:
        name = _default_location(settings) if source is None else fspath(source)
        try:
            answers = normalise(_read_records(name, settings), name, settings)
        except OSError as error:
            raise InputError(f"Cannot read {name}: {error}") from error
    if settings.corpus is not None:
        answers = keep_corpus(answers, settings.corpus, name)
    return answers if settings.limit is None else keep_sample(answers, settings.limit)


def unread_headers(settings: DataSettings) -> list[str]:
    """The headers that `read_answers` makes no use of. Of a folder, those of its first file."""
    first = next(iter(_read_records(_default_location(settings), settings)))
    return first.cells.get("unread_headers", [])


def _overridden(settings: DataSettings, overrides: dict[str, Any]) -> DataSettings:
    for key in overrides:
        if key not in DataSettings.model_fields:
            raise unknown_name("data setting", key, DataSettings.model_fields)
    try:
        return DataSettings.model_validate(settings.model_dump() | overrides)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"The data setting {fault['loc'][0]} cannot be {fault['input']!r}. {fault['msg']}.") from error


def _default_location(settings: DataSettings) -> str:
    if settings.path is not None:
        return settings.path
    if settings.download is not None:
        return str(fetch_corpus(settings.download))
    raise InputError("No answers were given. Name a file or folder with --data PATH.")


def _read_records(name: str, settings: DataSettings) -> Iterable[Record]:
    filesystem, path = locate(name)
    entry = filesystem.get_file_info(path)
    if entry.type == fs.FileType.Directory:
        return _read_folder(filesystem, path, name, settings)
    if entry.is_file:
        file = StoredFile(filesystem, path, name, entry.size)
        if file.suffix not in READERS:
            raise InputError(f"{name} is not a kind of file that asag reads. Save it as one of: {', '.join(READERS)}.")
        return READERS[file.suffix](file, settings)
    if inside := _INSIDE_ZIP.fullmatch(name):
        filesystem, path = locate(inside[1])
        if (entry := filesystem.get_file_info(path)).is_file:
            return read_zip(StoredFile(filesystem, path, inside[1], entry.size), settings, inside[2])
    raise InputError(f"No such file or folder: {name}")


def _read_folder(filesystem: fs.FileSystem, path: str, name: str, settings: DataSettings) -> Iterable[Record]:
    files = files_under(filesystem, path, name)
    shards = [file for file in files if file.suffix == ".parquet"]
    documents = [file for file in files if file.suffix == ".xml"]
    if bool(shards) == bool(documents):
        held = "both Parquet and XML files" if shards else "neither Parquet shards nor SemEval or SAF XML"
        raise InputError(f"The folder {name} holds {held}. Name the file or subfolder that has the answers.")
    check_bytes(f"The folder {name}", sum(file.size for file in shards + documents))
    return read_shards(shards, path, settings) if shards else read_xml_files(documents, settings)
