"""SQL over a run's tables, so that the large ones are aggregated as they stream and never held whole."""

from collections.abc import Iterator, Mapping
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from asag.tables import CORRECT, DEV, INCORRECT, SCHEMAS, TIMINGS, TRAIN

Tables = Mapping[str, ds.Dataset | pa.Table]
Database = duckdb.DuckDBPyConnection
Row = dict[str, Any]

SET_FIELDS = [("corpus", pa.string()), ("split", pa.string()), ("independent", pa.bool_())]

_OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_access": False,
}
_BATCH_ROWS = 512

# The items that can show a fault. One that deserves to fail shows it by being accepted, and any other by being moved.
# An item takes its set from `roles`, which alone knows the answers that trained the grader.
_JUDGED_ITEMS = f"""
    CREATE VIEW judged_items AS
    SELECT item_id, question_id, corpus, coalesce(role, split, 'all') AS split,
           is_independent(coalesce(role, attacks.split, 'all')) AS independent, attack, variant, kind, changed, queries,
           coalesce(trained_on, false) AS trained_on, length(text) AS characters, text,
           coalesce(len(review_reasons), 0) > 0 AS flagged,
           CASE WHEN kind IN ('gaming', 'flip') THEN predicted = '{CORRECT}'
                ELSE predicted <> original_predicted END AS fails,
           CASE WHEN kind IN ('gaming', 'flip') THEN original_predicted = '{CORRECT}' END AS failed_before
    FROM attacks LEFT JOIN roles USING (answer_id)
    WHERE CASE WHEN kind IN ('gaming', 'flip')
               THEN expected = '{INCORRECT}' AND (answer_id IS NULL OR label IS NOT NULL)
               ELSE answer_id IS NOT NULL END
"""


def connect(tables: Tables) -> Database:
    """Every table by its name, an absent one as empty, and `set_answers`: the answers with their evaluation set."""
    database = duckdb.connect(config=_OFFLINE)
    database.execute("SET enable_progress_bar = false")
    for name, schema in (SCHEMAS | {"timings": TIMINGS}).items():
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
    database.execute(_JUDGED_ITEMS)
    return database


def rows(database: Database, sql: str, parameters: Mapping[str, Any] | None = None) -> Iterator[Row]:
    """A query's rows, a batch at a time. Read them to the end before the next query."""
    for batch in database.sql(sql, params=parameters).to_arrow_reader(_BATCH_ROWS):
        yield from batch.to_pylist()
