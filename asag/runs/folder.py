"""The run folder, on a local disk or in object storage. No reader ever sees half a file in it."""

import json
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset as pads
import pyarrow.fs as pafs
import pyarrow.parquet as pq

from asag.data.records import listed
from asag.errors import InputError, causes
from asag.locations import locate, without_credentials
from asag.tables import SCHEMAS

PARTITION_COLUMNS = {"attributions": "method", "attacks": "attack", "attack_attributions": "attack", "errors": "stage"}
_RECEIPT = b"asag.receipt"


_CHECKED_PARQUET = pads.ParquetFileFormat(
    default_fragment_scan_options=pads.ParquetFragmentScanOptions(page_checksum_verification=True)
)
# Those whose tables this process has read. An error from deep in a query does not say which file it met.
_opened: dict[str, "RunFolder"] = {}


class RunFolder:
    """Names are relative to the folder, with forward slashes."""

    def __init__(self, location: str | PathLike[str]) -> None:
        self.filesystem, root = locate(str(location))
        self.root = root.rstrip("/")
        self.is_local = isinstance(self.filesystem, pafs.LocalFileSystem)
        self.location = self.root if self.is_local else str(location).rstrip("/")

    def __reduce__(self) -> tuple[type, tuple[str]]:
        # Each node opens the storage with its own credentials.
        return RunFolder, (self.location,)

    def __str__(self) -> str:
        """Without a URI's options, which may hold secrets."""
        return self.root if self.is_local else f"{self.location.partition('://')[0]}://{self.root}"

    def child(self, name: str) -> "RunFolder":
        place, mark, options = (self.location, "", "") if self.is_local else self.location.partition("?")
        return RunFolder(f"{place.rstrip('/')}/{name}{mark}{options}")

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def exists(self, name: str) -> bool:
        return bool(self.filesystem.get_file_info(self.path(name)).type != pafs.FileType.NotFound)

    def files(self, folder: str) -> list[str]:
        selector = pafs.FileSelector(self.path(folder), recursive=True, allow_not_found=True)
        found = (info for info in self.filesystem.get_file_info(selector) if info.is_file)
        return sorted(info.path.removeprefix(f"{self.root}/") for info in found if info.base_name[0] != ".")

    def remove(self, name: str) -> None:
        kind = self.filesystem.get_file_info(self.path(name)).type
        if kind != pafs.FileType.NotFound:
            remove = self.filesystem.delete_file if kind == pafs.FileType.File else self.filesystem.delete_dir
            remove(self.path(name))

    def read_bytes(self, name: str) -> bytes:
        with self.filesystem.open_input_file(self.path(name)) as file:
            return bytes(file.read())

    def write_bytes(self, name: str, content: bytes | memoryview | pa.Buffer) -> None:
        target = self.path(name)
        if not self.is_local:
            # Cut short by Ctrl-C, pyarrow would publish what it has so far. Signals reach only the main thread.
            with ThreadPoolExecutor(1) as elsewhere:
                elsewhere.submit(self._upload, target, content).result()
            return
        Path(target).parent.mkdir(parents=True, exist_ok=True)
        draft = Path(target).with_name(f".{uuid.uuid4().hex}.draft")
        try:
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            with suppress(FileNotFoundError):
                draft.unlink()

    def _upload(self, target: str, content: bytes | memoryview | pa.Buffer) -> None:
        with self.filesystem.open_output_stream(target) as stream:
            stream.write(content)

    def read_json(self, name: str) -> Any:
        return json.loads(self.read_bytes(name))

    def write_json(self, name: str, value: Any) -> None:
        self.write_bytes(name, json.dumps(value, indent=2, ensure_ascii=False).encode())

    def write_table(self, name: str, table: pa.Table, receipt: dict[str, Any] | None = None) -> None:
        """A `receipt` goes into the file's footer, so that a shard and the record of its work cannot part."""
        if partition := PARTITION_COLUMNS.get(name.partition("/")[0]):
            table = table.drop_columns(partition)
        buffer = pa.BufferOutputStream()
        with pq.ParquetWriter(buffer, table.schema, compression="zstd", write_page_checksum=True) as writer:
            writer.write_table(table)
            if receipt:
                writer.add_key_value_metadata({_RECEIPT: json.dumps(receipt)})
        self.write_bytes(name, buffer.getvalue())

    def next_part(self, table: str) -> str:
        """A name after every one in use, even where earlier files have been removed."""
        numbers = [int(found[1]) for name in self.files(table) if (found := re.search(r"/part-(\d+)\.parquet$", name))]
        return f"{table}/part-{max(numbers, default=-1) + 1:05d}.parquet"

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        with self._open(name) as file:
            return file.read(columns, use_threads=False)

    def receipts(self, folder: str, prefix: str = "") -> Iterator[dict[str, Any]]:
        for name in self.files(folder):
            if name.startswith(prefix):
                with self._open(name) as file:
                    receipt = (file.metadata.metadata or {}).get(_RECEIPT)
                if receipt is None:
                    raise InputError(f"{self}/{name} was not written by asag. Move it out of the run folder.")
                yield json.loads(receipt)

    def damaged(self, folders: Iterable[str]) -> list[str]:
        """The files in these folders that cannot be read to the end."""
        found = []
        for name in (name for folder in folders for name in self.files(folder)):
            # Fetched first, so that storage which has gone away is not taken for damage.
            content = pa.BufferReader(self.read_bytes(name))
            try:
                pq.ParquetFile(content, page_checksum_verification=True).read().validate(full=True)
            except (pa.ArrowException, OSError):
                found.append(name)
        return found

    def _open(self, name: str) -> pq.ParquetFile:
        _opened[self.location] = self
        return pq.ParquetFile(self.path(name), filesystem=self.filesystem, page_checksum_verification=True)

    def dataset(self, table: str) -> pads.Dataset:
        _opened[self.location] = self
        schema, partitioning = SCHEMAS.get(table), None
        if schema and table in PARTITION_COLUMNS:
            partitioning = pads.partitioning(pa.schema([schema.field(PARTITION_COLUMNS[table])]), flavor="hive")
        return pads.dataset(
            [self.path(name) for name in self.files(table)],
            schema=schema,
            format=_CHECKED_PARQUET,
            filesystem=self.filesystem,
            partitioning=partitioning,
            partition_base_dir=self.path(table),
        )

    def datasets(self) -> dict[str, pads.Dataset]:
        """The tables that have been written."""
        return {table: self.dataset(table) for table in SCHEMAS if self.files(table)}


def name_damage(error: BaseException) -> None:
    """Raises an error that names the damaged files, if this one may have come from reading them."""
    opened = list(_opened.values())
    _opened.clear()
    if not any(map(_is_from_reading, causes(error))):
        return
    for run in reversed(opened):
        with suppress(OSError):
            if damaged := run.damaged([*SCHEMAS, "metrics"]):
                raise InputError(
                    f"These files of {run} are damaged: {listed(damaged)}. Results are computed again by the command "
                    "that made them, with --repair. People's grades and training's tables must come from a backup."
                ) from None


def _is_from_reading(error: BaseException) -> bool:
    """Arrow's errors about a file's content have no number. DuckDB passes them on as invalid input."""
    is_arrows = isinstance(error, pa.ArrowInvalid) or (type(error) is OSError and error.errno is None)
    return is_arrows or type(error).__name__ == "InvalidInputException"


def run_for_each(out: RunFolder, models: Sequence[str]) -> dict[str, RunFolder]:
    """Each run is named after the end of its model's name, with as many parts as it takes to tell them apart."""
    bare = {model: without_credentials(model).partition("?")[0].removesuffix("/") for model in models}
    paths = {model: re.findall(r"[^/]+", name.removesuffix("/model")) for model, name in bare.items()}
    for parts in range(1, max(map(len, paths.values())) + 1):
        names = [re.sub(r"[^\w.-]+", "-", "-".join(path[-parts:])).strip(".-") for path in paths.values()]
        if len(set(names) - {""}) == len(paths):
            return {model: out.child(name) for model, name in zip(paths, names, strict=True)}
    return {model: out.child(f"grader-{number}") for number, model in enumerate(paths, start=1)}
