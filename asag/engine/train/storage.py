"""The run folder's storage, as Ray Train and Ray Tune are given it."""

from typing import Any

import pyarrow.fs as pafs

from asag.runs.folder import RunFolder


def filesystem_for_ray(run: RunFolder) -> pafs.FileSystem:
    """Ray makes folders as it goes. Object storage needs none, and making one takes rights on the whole bucket."""
    return run.filesystem if run.is_local else pafs.PyFileSystem(_WithoutFolders(run))


@pafs.FileSystemHandler.register
class _WithoutFolders:
    def __init__(self, run: RunFolder) -> None:
        self._run = run

    def __reduce__(self) -> tuple[type, tuple[RunFolder]]:
        return _WithoutFolders, (self._run,)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._run.filesystem, name)

    def create_dir(self, path: str, recursive: bool) -> None:
        pass

    def get_type_name(self) -> str:
        return str(self._run.filesystem.type_name)

    def get_file_info_selector(self, selector: pafs.FileSelector) -> list[pafs.FileInfo]:
        return list(self._run.filesystem.get_file_info(selector))

    def open_output_stream(self, path: str, metadata: Any) -> Any:
        return self._run.filesystem.open_output_stream(path, compression=None, metadata=metadata)
