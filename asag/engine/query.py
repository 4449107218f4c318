"""SQL over a run's tables."""

import csv
import json
import sys
from collections.abc import Iterator
from typing import Any

import duckdb

from asag.engine.manifest import read_manifest
from asag.engine.results import run_tables
from asag.engine.run_folder import RunFolder
from asag.errors import InputError

_ROWS_SHOWN = 200
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def print_query(run: RunFolder, sql: str, output: str) -> None:
    """The run's tables go by their names, and each topic of the metrics by `metrics_TOPIC`."""
    read_manifest(run)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        for name, table in run_tables(run).items():
            connection.register(name, table)
        for name in run.files("metrics"):
            connection.register(name.removesuffix(".parquet").replace("/", "_"), run.read_table(name))
        try:
            result = connection.sql(sql)
            if result is not None:
                _print(result, output)
        except duckdb.Error as error:
            raise InputError(str(error)) from None


def _print(result: duckdb.DuckDBPyRelation, output: str) -> None:
    if output == "table":
        result.show(max_rows=_ROWS_SHOWN)
    elif output == "jsonl":
        for row in _rows(result):
            print(json.dumps(dict(zip(result.columns, row, strict=True)), default=str))
    else:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(result.columns)
        writer.writerows(map(_as_text, row) for row in _rows(result))


def _rows(result: duckdb.DuckDBPyRelation) -> Iterator[tuple[Any, ...]]:
    for batch in result.to_arrow_reader(1024):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def _as_text(value: Any) -> Any:
    """A spreadsheet would run an answer such as "=1+1" as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
