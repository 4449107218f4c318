"""Parquet files, and Arrow tables in memory."""

from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from asag.data.columns import find_layout
from asag.data.limits import check_answer_count, check_bytes
from asag.data.records import Record, reported_at
from asag.data.settings import DataSettings
from asag.data.storage import StoredFile
from asag.errors import InputError

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def read_table(table: pa.Table, name: str, settings: DataSettings) -> Iterator[Record]:
    check_answer_count(name, table.num_rows)
    with reported_at(name):
        layout = find_layout(table.column_names, settings.columns)
    number = 0
    for batch in table.to_batches(max_chunksize=10_000):
        for row in zip(*map(_values, batch.columns), strict=True):
            number += 1
            yield Record(f"{name}, row {number}", layout.cells(row))


def read_parquet(file: StoredFile, settings: DataSettings) -> Iterator[Record]:
    return read_table(_load(file), file.name, settings)


def read_shards(shards: Sequence[StoredFile], folder: str, settings: DataSettings) -> Iterator[Record]:
    """Shard by shard, since a dataset would drop the columns that its first shard lacks."""
    for shard in shards:
        table = _load(shard)
        for part in PurePosixPath(shard.path.removeprefix(folder)).parent.parts:
            column, is_partition, value = part.partition("=")
            if is_partition and column not in table.column_names and value != _HIVE_NULL:
                table = table.append_column(column, pa.repeat(unquote(value), table.num_rows))
        yield from read_table(table, shard.name, settings)


def _values(column: pa.Array) -> list[object]:
    # By way of text, since a float32 score of 0.7 widens to 0.699999988, which misses a pass mark of 0.7.
    if pa.types.is_float32(column.type):
        column = column.cast(pa.string()).cast(pa.float64())
    return column.to_pylist()


def _load(file: StoredFile) -> pa.Table:
    try:
        parquet = pq.ParquetFile(pa.BufferReader(file.read()))
        metadata = parquet.metadata
        check_answer_count(file.name, metadata.num_rows)
        unpacked = sum(metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups))
        check_bytes(f"{file.name}, unpacked,", unpacked)
        return parquet.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name} cannot be read as Parquet: {error}") from error
