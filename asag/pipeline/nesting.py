"""Several tables as the columns of one row, which is how steps hand them on through Ray Data.

Each table becomes a list of structs over the same buffers. So Ray sees its true size, a worker reads it from shared
memory without decoding it, and no cut between rows parts what belongs together.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

_SCHEMAS = "asag_schemas"


def nested(tables: Mapping[str, pa.Table], **values: Any) -> pa.Table:
    """`values` become plain columns beside the tables."""
    columns = {name: pa.array([value]) for name, value in values.items()}
    for name, table in tables.items():
        arrays = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        rows = pa.StructArray.from_arrays(arrays, table.column_names)
        columns[name] = pa.LargeListArray.from_arrays([0, len(rows)], rows)
    schemas = [{"name": name, "schema": table.schema.serialize().to_pybytes()} for name, table in tables.items()]
    return pa.table(columns | {_SCHEMAS: pa.array([schemas])})


def unnested(rows: Any) -> Iterator[dict[str, Any]]:
    """The tables and values of each row. Unless it is told otherwise, Ray hands rows over as NumPy's objects."""
    is_arrow = isinstance(rows, pa.Table)
    names = rows.column_names if is_arrow else list(rows)
    for cells in zip(*(rows[name] for name in names), strict=True):
        row = dict(zip(names, cells, strict=True))
        listed = row.pop(_SCHEMAS).as_py() if is_arrow else row.pop(_SCHEMAS)
        schemas = {it["name"]: pa.ipc.read_schema(pa.py_buffer(it["schema"])) for it in listed}
        yield {
            name: _table(cell, schemas[name]) if name in schemas else cell.as_py() if is_arrow else cell
            for name, cell in row.items()
        }


def _table(cell: Any, schema: pa.Schema) -> pa.Table:
    rows = cell.values if isinstance(cell, pa.Scalar) else pa.array(cell, pa.struct(schema), from_pandas=True)
    return pa.Table.from_arrays([rows.field(name) for name in schema.names], schema=schema)
