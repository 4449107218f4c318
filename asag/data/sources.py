"""The files that a path, a folder or a glob names."""

import re
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from pyarrow import fs

from asag.data.files import READERS
from asag.data.limits import check_bytes
from asag.data.records import listed
from asag.data.storage import StoredFile, files_under
from asag.errors import InputError
from asag.locations import locate

# A URI's options follow a question mark, so that is no wildcard here.
_GLOB = re.compile(r"(?:(?P<folder>[^*\[]*)/)?(?P<pattern>[^/?]*[*\[][^?]*)(?P<options>\?.*)?")


def find_files(name: str, besides: list[str], notes: list[str]) -> list[StoredFile]:
    """`besides` are files with another purpose, such as the questions, which may lie among the answers."""
    filesystem, path = locate(name)
    entry = filesystem.get_file_info(path)
    if entry.is_file:
        return [StoredFile(filesystem, path, name, entry.size)]
    is_folder = entry.type == fs.FileType.Directory
    others = {path for _, path in map(locate, besides)}
    found = [
        it for it in (files_under(filesystem, path, name) if is_folder else _matching(name)) if it.path not in others
    ]
    if not (found or is_folder):
        raise InputError(f"No such file or folder: {name}")
    files = _data_files(found, name, notes) if is_folder else found
    check_bytes(name, sum(file.size for file in files))
    return files


def _data_files(files: list[StoredFile], name: str, notes: list[str]) -> list[StoredFile]:
    if any(file.within == "manifest.json" for file in files):
        raise InputError(f"{name} is a run folder. Its answers are in {name.rstrip('/')}/answers.")
    # In a folder, a .txt file is more often a note than a table.
    tables = [file for file in files if file.suffix in READERS.keys() - {".txt"}]
    documents = [file for file in files if file.suffix == ".xml"]
    if bool(tables) == bool(documents):
        found = "both tables and XML files" if tables else "neither tables nor SemEval or SAF XML"
        raise InputError(f"The folder {name} holds {found}. Name the file, subfolder or glob that has the answers.")
    if tables and (unread := [file.within for file in files if file not in tables]):
        notes.append(f"Files not read in {name}: {listed(unread)}.")
    return tables or documents


def _matching(name: str) -> list[StoredFile]:
    if not (glob := _GLOB.fullmatch(name)):
        return []
    folder = "." if glob["folder"] is None else glob["folder"] or "/"
    filesystem, path = locate(folder + (glob["options"] or ""))
    if filesystem.get_file_info(path).type != fs.FileType.Directory:
        return []
    pattern = PurePosixPath(glob["pattern"]).parts
    files = files_under(filesystem, path, folder, recursive=len(pattern) > 1)
    return [file for file in files if _fits(PurePosixPath(file.within).parts, pattern)]


def _fits(parts: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    if not (parts and pattern):
        return parts == pattern
    if pattern[0] == "**":
        return _fits(parts, pattern[1:]) or _fits(parts[1:], pattern)
    return fnmatchcase(parts[0], pattern[0]) and _fits(parts[1:], pattern[1:])
