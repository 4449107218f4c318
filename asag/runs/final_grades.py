"""The grades that stand, as a table."""

from collections.abc import Mapping
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from asag.runs.standing import Standings
from asag.tables import FINAL_GRADES, SCHEMAS

FINAL_GRADES_FILE = "final_grades/part-00000.parquet"
# Where the ledger and the input have decided nothing, what was learned from the marks stands, or else the model's own.
FINAL = """
    SELECT answer_id, key, grade, round(share * max_points, 6) AS points, max_points, graded_by, needs_review
    FROM (
        SELECT answer_id, key, coalesce(decided.max_points, max_score, 1) AS max_points,
               if(decider IS NULL, coalesce(learned.label, predicted), decided.label) AS grade,
               coalesce(decided.credit, learned.credit, grades.credit, scale.credit) AS share,
               CASE WHEN decider IS NOT NULL THEN decider WHEN learned.label IS NOT NULL THEN 'model'
                    WHEN NOT trained THEN 'untrained model' WHEN predicted IS NOT NULL THEN 'model' END AS graded_by,
               coalesce(waits, false) OR decider IS NULL AND coalesce(
                   learned.needs_review, grades.needs_review OR EXISTS (FROM learned), true
               ) AS needs_review
        FROM keyed LEFT JOIN decided USING (answer_id) LEFT JOIN grades USING (answer_id) LEFT JOIN learned USING (key)
             LEFT JOIN scale ON scale.label = predicted
    )
"""


def final_grades(standings: Standings, tables: Mapping[str, Any], unreleased: bool = False) -> pa.Table:
    """In the order of the answers. `tables` are those of `grades`, `learned` and `scale` that there are."""
    with duckdb.cursor() as database:
        given = {"keyed": standings.keyed, "decided": standings.decided(unreleased), **tables}
        for name, table in (
            {name: SCHEMAS[name].empty_table() for name in ("grades", "learned", "scale")} | given
        ).items():
            database.register(name, table)
        found = database.sql(FINAL).to_arrow_table().cast(FINAL_GRADES)
    return found.take(pc.index_in(standings.keyed["key"], found["key"].combine_chunks()))
