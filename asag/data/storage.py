"""The files that answers are read from, on a disk or in object storage."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from pyarrow import fs

from asag.data.limits import check_bytes
from asag.errors import InputError
from asag.locations import locate

BUFFER_BYTES = 2**20


@dataclass(frozen=True)
class StoredFile:
    """A file, with the name by which the user knows it, and its path `within` the folder that they named."""

    filesystem: fs.FileSystem
    path: str
    name: str
    size: int
    within: str = ""

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()

    def read(self) -> bytes:
        check_bytes(self.name, self.size)
        with self.filesystem.open_input_stream(self.path, compression=None) as stream:
            return stream.read()


def stored_file(location: str) -> StoredFile:
    filesystem, path = locate(location)
    entry = filesystem.get_file_info(path)
    if not entry.is_file:
        raise InputError(f"No such file: {location}")
    return StoredFile(filesystem, path, location, entry.size)


def is_hidden(relative_path: str) -> bool:
    """Completion marks, half-written shards, Excel's locks and the `__MACOSX` folder of a zip are not data."""
    return any(part.startswith((".", "_", "~$")) for part in PurePosixPath(relative_path).parts)


def files_under(filesystem: fs.FileSystem, folder: str, name: str, recursive: bool = True) -> list[StoredFile]:
    files = []
    for entry in filesystem.get_file_info(fs.FileSelector(folder, recursive=recursive)):
        relative = entry.path.removeprefix(folder).lstrip("/")
        if entry.is_file and not is_hidden(relative):
            files.append(StoredFile(filesystem, entry.path, f"{name.rstrip('/')}/{relative}", entry.size, relative))
    return sorted(files, key=lambda file: file.path)
