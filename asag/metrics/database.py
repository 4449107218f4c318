"""SQL over a run's tables, so that the large ones are aggregated as they stream and never held whole."""

from collections.abc import Iterator, Mapping
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds

from asag.scale import Scale
from asag.tables import CORRECT, INCORRECT, NO_BOUND, SCHEMAS, TIMINGS, TRAINING_ROLES, UNCERTAIN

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
_JUDGED_ITEMS = """
    CREATE VIEW judged_items AS
    SELECT item_id, question_id, corpus, coalesce(role, split, 'all') AS split,
           is_independent(coalesce(role, attacks.split, 'all')) AS independent, attack, variant, kind, changed, queries,
           coalesce(trained_on, false) AS trained_on, length(text) AS characters, text,
           coalesce(len(review_reasons), 0) > 0 AS flagged,
           CASE WHEN kind IN ('gaming', 'flip') THEN passes(predicted)
                ELSE predicted <> original_predicted END AS fails,
           CASE WHEN kind IN ('gaming', 'flip') THEN passes(original_predicted) END AS failed_before
    FROM attacks LEFT JOIN roles USING (answer_id)
    WHERE CASE WHEN kind IN ('gaming', 'flip')
               THEN NOT passes(expected) AND (answer_id IS NULL OR label IS NOT NULL)
               ELSE answer_id IS NOT NULL END
"""
_SCALE_MACROS = f"""
    CREATE MACRO passes(label) AS list_contains(getvariable('passing'), label);
    CREATE MACRO verdict(label) AS CASE passes(label) WHEN true THEN '{CORRECT}' WHEN false THEN '{INCORRECT}' END;
    CREATE MACRO rank_of(label) AS list_position(getvariable('labels'), label) - 1;
    CREATE MACRO credit_of(label) AS getvariable('credits')[rank_of(label) + 1];
"""
# The grades that a person's can be set beside.
_JUDGED_GRADES = f"""
    CREATE VIEW judged_grades AS
    SELECT *, CASE WHEN getvariable('scored') THEN abs(credit - true_credit) > getvariable('tolerance') + 1e-9
                   ELSE predicted <> label END AS wrong
    FROM (
        SELECT * REPLACE (coalesce(credit, credit_of(predicted)) AS credit),
               CASE WHEN getvariable('scored') THEN greatest(score, 0) / max_score
                    ELSE credit_of(label) END AS true_credit,
               NOT list_has_all(['{UNCERTAIN}', '{NO_BOUND}'], coalesce(review_reasons, [])) AS safeguarded
        FROM set_answers JOIN grades USING (answer_id)
        WHERE label IS NOT NULL AND (NOT getvariable('scored') OR (score IS NOT NULL AND max_score IS NOT NULL))
    )
"""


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
    """Every table by its name, an absent one as empty, and `set_answers`: the answers with their evaluation set."""
    database = duckdb.connect(config=_OFFLINE)
    database.execute("SET enable_progress_bar = false")
    for name, schema in (SCHEMAS | {"timings": TIMINGS}).items():
        table = _with_every_column(tables.get(name), schema)
        large = name == "attacks" and isinstance(table, ds.Dataset)
        database.register(name, _ShardByShard(table) if large else table)
    database.execute(f"CREATE MACRO is_independent(split) AS split NOT IN {TRAINING_ROLES}")
    _define_scale(database)
    database.execute(
        """
        CREATE VIEW set_answers AS
        SELECT answers.* REPLACE (coalesce(role, split, 'all') AS split),
               is_independent(coalesce(role, answers.split, 'all')) AS independent
        FROM answers LEFT JOIN roles USING (answer_id)
        """
    )
    database.execute(_JUDGED_ITEMS)
    database.execute(_JUDGED_GRADES)
    return database


def labels_of(database: Database) -> list[str]:
    """The best first."""
    [row] = rows(database, "SELECT list_reverse(getvariable('labels')) AS labels")
    return list(row["labels"])


def _define_scale(database: Database) -> None:
    """As variables, so that a user's label never becomes part of a query. Without its table, the scale is two-way."""
    scale = list(rows(database, "FROM scale")) or Scale().table().to_pylist()
    variables = {name: scale[0][name] for name in ("scored", "step", "tolerance")} | {
        "labels": [row["label"] for row in scale],
        "credits": [row["credit"] for row in scale],
        "passing": [row["label"] for row in scale if row["passes"]],
    }
    for name, value in variables.items():
        database.execute(f"SET VARIABLE {name} = ?", [value])
    database.execute(_SCALE_MACROS)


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
