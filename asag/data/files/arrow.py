"""Parquet files, and Arrow tables in memory."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from asag.data.files.sheet import Sheet, SheetRow
from asag.data.limits import check_answer_count, check_bytes
from asag.data.storage import StoredFile
from asag.errors import InputError

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def sheet_of(table: pa.Table, name: str) -> Sheet:
    check_answer_count(name, table.num_rows)
    return Sheet(name, table.column_names, _rows(table, name))


def read_parquet(file: StoredFile) -> Sheet:
    """Folders named `column=value`, between the file and the folder that was named, give columns."""
    table = _load(file)
    for part in PurePosixPath(file.within).parent.parts:
        column, is_partition, value = part.partition("=")
        if is_partition and column not in table.column_names and value != _HIVE_NULL:
            table = table.append_column(column, pa.repeat(unquote(value), table.num_rows))
    return sheet_of(table, file.name)


def _rows(table: pa.Table, name: str) -> Iterator[SheetRow]:
    batches = table.to_batches(max_chunksize=10_000)
    rows = (row for batch in batches for row in zip(*map(_values, batch.columns), strict=True))
    return (SheetRow(f"{name}, row {number}", row) for number, row in enumerate(rows, start=1))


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
