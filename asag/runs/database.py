"""SQL over a run's tables, so that the large ones are aggregated as they stream and never held whole."""

from collections.abc import Iterator, Mapping
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
from duckdb.func import FunctionNullHandling, PythonUDFType
from duckdb.sqltypes import BOOLEAN, DOUBLE, VARCHAR

from asag.runs.views import DEFINITIONS
from asag.scale import Scale
from asag.tables import SCHEMAS, TIMINGS, Row

Tables = Mapping[str, ds.Dataset | pa.Table]
Database = duckdb.DuckDBPyConnection

SET_FIELDS = [("corpus", pa.string()), ("split", pa.string()), ("independent", pa.bool_())]

_OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_access": False,
}
_BATCH_ROWS = 512


class _ShardByShard:
    """Left to itself, pyarrow reads ahead of a slower query without limit, and ends up holding the whole table."""

    def __init__(self, dataset: ds.Dataset) -> None:
        self._dataset = dataset

    def __arrow_c_schema__(self) -> object:
        return self._dataset.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        schema, shards = self._dataset.schema, list(self._dataset.get_fragments())
        batches = (batch for shard in shards for batch in shard.to_table(schema=schema).to_batches())
        return pa.RecordBatchReader.from_batches(schema, batches).__arrow_c_stream__(requested_schema)


def connect(tables: Tables) -> Database:
    """Every table by its name, an absent one as empty, and the shared views."""
    database = duckdb.connect(config=_OFFLINE)
    database.execute("SET enable_progress_bar = false")
    for name, schema in (SCHEMAS | {"timings": TIMINGS}).items():
        table = _with_every_column(tables.get(name), schema)
        large = name == "attacks" and isinstance(table, ds.Dataset)
        database.register(name, _ShardByShard(table) if large else table)
    _define_scale(database)
    for definition in DEFINITIONS:
        database.execute(definition)
    return database


def labels_of(database: Database) -> list[str]:
    """The best first."""
    [row] = rows(database, "SELECT list_reverse(getvariable('labels')) AS labels")
    return list(row["labels"])


def scale_of(database: Database) -> Scale:
    """Its pass mark is not stored. The macro `passes` knows which labels pass."""
    return Scale.from_table(_stored_scale(database))


def _stored_scale(database: Database) -> pa.Table:
    """Without its table, the scale is two-way."""
    return database.sql("FROM scale").to_arrow_table() or Scale().table()


def _define_scale(database: Database) -> None:
    """As variables, so that a user's label never becomes part of a query."""
    stored = _stored_scale(database)
    scale = Scale.from_table(stored)
    variables = scale.model_dump(mode="json", exclude={"pass_mark"})
    variables["passing"] = stored.filter(stored["passes"])["label"].to_pylist()
    for name, value in variables.items():
        database.execute(f"SET VARIABLE {name} = ?", [value])
    database.create_function(
        "is_wrong",
        scale.are_wrong,
        [VARCHAR, VARCHAR, DOUBLE, DOUBLE],
        BOOLEAN,
        type=PythonUDFType.ARROW,
        null_handling=FunctionNullHandling.SPECIAL,
    )


def rows(database: Database, sql: str, parameters: Mapping[str, Any] | None = None) -> Iterator[Row]:
    """A query's rows, a batch at a time. Read them to the end before the next query."""
    for batch in database.sql(sql, params=parameters).to_arrow_reader(_BATCH_ROWS):
        yield from batch.to_pylist()


def _with_every_column(table: ds.Dataset | pa.Table | None, schema: pa.Schema) -> ds.Dataset | pa.Table:
    """Shards from before a column was added read as null in it."""
    # A dataset over a folder with no shards has no columns either.
    if table is None or not table.schema.names:
        return schema.empty_table()
    added = [field for field in schema if field.name not in table.schema.names]
    dataset = ds.dataset(table) if isinstance(table, pa.Table) else table
    return dataset.replace_schema(pa.schema([*table.schema, *added])) if added else table
