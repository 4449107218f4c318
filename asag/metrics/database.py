"""SQL over a run's tables, so that the large ones are aggregated as they stream and never held whole."""

from collections.abc import Iterator, Mapping
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from asag.tables import ANSWERS, ATTACKS, ATTRIBUTIONS, DEV, GRADES, OMISSIONS, ROLES, TIMINGS, TRAIN, TRIALS

Tables = Mapping[str, ds.Dataset | pa.Table]
Database = duckdb.DuckDBPyConnection
Row = dict[str, Any]

SET_FIELDS = [("corpus", pa.string()), ("split", pa.string()), ("independent", pa.bool_())]

_SCHEMAS = {
    "answers": ANSWERS,
    "roles": ROLES,
    "trials": TRIALS,
    "grades": GRADES,
    "attributions": ATTRIBUTIONS,
    "omissions": OMISSIONS,
    "attacks": ATTACKS,
    "timings": TIMINGS,
}
_OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_access": False,
}
_BATCH_ROWS = 512


def connect(tables: Tables) -> Database:
    """Every table by its name, an absent one as empty, and `set_answers`: the answers with their evaluation set."""
    database = duckdb.connect(config=_OFFLINE)
    database.execute("SET enable_progress_bar = false")
    for name, schema in _SCHEMAS.items():
        table = tables.get(name)
        # A dataset over a folder with no shards has no columns either.
        database.register(name, table if table is not None and table.schema.names else schema.empty_table())
    database.execute(f"CREATE MACRO is_independent(split) AS split NOT IN ('{TRAIN}', '{DEV}')")
    database.execute(
        """
        CREATE VIEW set_answers AS
        SELECT answers.* REPLACE (coalesce(role, split, 'all') AS split),
               is_independent(coalesce(role, answers.split, 'all')) AS independent
        FROM answers LEFT JOIN roles USING (answer_id)
        """
    )
    return database


def rows(database: Database, sql: str, parameters: Mapping[str, Any] | None = None) -> Iterator[Row]:
    """A query's rows, a batch at a time. Read them to the end before the next query."""
    for batch in database.sql(sql, params=parameters).to_arrow_reader(_BATCH_ROWS):
        yield from batch.to_pylist()
