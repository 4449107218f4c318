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

from asag.data.own_columns import IDS, OwnColumns, with_text_ids
from asag.data.records import listed
from asag.errors import InputError, causes
from asag.locations import locate, without_credentials
from asag.tables import CRITERION_GRADES, FINAL_GRADES, SCHEMAS

PARTITION_COLUMNS = {
    "attributions": "method",
    "wrong_attributions": "method",
    "attacks": "attack",
    "attack_attributions": "attack",
    "errors": "stage",
}
OWN_COLUMNS = "own_columns/part-00000.parquet"
# On disk these have the user's own columns and types of id. They are read back without either.
WITH_OWN_COLUMNS = {
    **{name: SCHEMAS[name] for name in ("answers", "roles", "grades", "out_of_fold", "omissions", "wrong_omissions")},
    **{name: SCHEMAS[name] for name in PARTITION_COLUMNS},
    "criterion_grades": CRITERION_GRADES,
    "final_grades": FINAL_GRADES,
}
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
        self._own: tuple[object, OwnColumns] | None = None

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
        while True:
            with self.filesystem.open_input_file(self.path(name)) as file:
                size, content = file.size(), bytes(file.read())
            # Arrow asks for an object's size and then for that many bytes, which garbles one replaced in between.
            if self.is_local or self.filesystem.get_file_info(self.path(name)).size == size:
                return content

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
        self.write_bytes(name, self._parquet(name, table, receipt))
        if name == OWN_COLUMNS:
            self._own = None

    def holds(self, name: str, table: pa.Table) -> bool:
        return self.exists(name) and self.read_bytes(name) == self._parquet(name, table, None)

    def renew(self, name: str) -> None:
        """Gives a stored file today's own columns."""
        self.write_table(name, self.read_table(name), self._receipt(name))

    def _parquet(self, name: str, table: pa.Table, receipt: dict[str, Any] | None) -> bytes:
        folder = name.partition("/")[0]
        if folder in WITH_OWN_COLUMNS and (own := self._own_columns()):
            table = own.added_to(table, WITH_OWN_COLUMNS[folder].names)
        if (partition := PARTITION_COLUMNS.get(folder)) in table.column_names:
            table = table.drop_columns(partition)
        buffer = pa.BufferOutputStream()
        # Arrow fails on a filter that compares an id as text with statistics that are numbers.
        numbered = [it.name for it in table.schema if it.name in IDS and pa.types.is_integer(it.type)]
        counted = [it for it in table.column_names if it not in numbered] if numbered else True
        with pq.ParquetWriter(
            buffer, table.schema, compression="zstd", write_page_checksum=True, write_statistics=counted
        ) as writer:
            writer.write_table(table)
            if receipt:
                writer.add_key_value_metadata({_RECEIPT: json.dumps(receipt)})
        return bytes(buffer.getvalue())

    def _own_columns(self) -> OwnColumns | None:
        found = self.filesystem.get_file_info(self.path(OWN_COLUMNS))
        if not found.is_file:
            return None
        if self._own is None or self._own[0] != (found.mtime_ns, found.size):
            self._own = (found.mtime_ns, found.size), OwnColumns.stored(self.read_table(OWN_COLUMNS))
        return self._own[1]

    def next_part(self, table: str) -> str:
        """A name after every one in use, even where earlier files have been removed."""
        numbers = [int(found[1]) for name in self.files(table) if (found := re.search(r"/part-(\d+)\.parquet$", name))]
        return f"{table}/part-{max(numbers, default=-1) + 1:05d}.parquet"

    def read_table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        with self._open(name) as file:
            if schema := WITH_OWN_COLUMNS.get(name.partition("/")[0]):
                ours = [it for it in file.schema_arrow.names if it in schema.names]
                return with_text_ids(file.read(columns or ours, use_threads=False))
            return file.read(columns, use_threads=False)

    def receipts(self, folder: str, prefix: str = "") -> Iterator[dict[str, Any]]:
        for name in self.files(folder):
            if name.startswith(prefix):
                if (receipt := self._receipt(name)) is None:
                    raise InputError(f"{self}/{name} was not written by asag. Move it out of the run folder.")
                yield receipt

    def _receipt(self, name: str) -> Any:
        with self._open(name) as file:
            return json.loads((file.metadata.metadata or {}).get(_RECEIPT, "null"))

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
            if damaged := run.damaged([*SCHEMAS, "metrics", "own_columns"]):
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
