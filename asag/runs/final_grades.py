"""The grades that stand, as tables: of each answer, and of each criterion."""

from collections.abc import Mapping
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from asag.runs.folder import RunFolder
from asag.runs.standing import Standings
from asag.tables import CRITERION_GRADES, FINAL_GRADES, SCHEMAS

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
# Released verdicts stand as they were. Otherwise a person's takes the place of the guess at the same criterion.
BY_CRITERION = """
    SELECT answer_id, it.text AS criterion, it.met, if(it.met, it.points, 0) AS points, it.graded_by,
           if(it.met, coalesce(it.evidence, guess.evidence), NULL) AS evidence, it.points AS worth, it.doubt
    FROM (
        SELECT answer_id, guess, coalesce(list_filter(own, lambda it: it.text = guess.text)[1], guess) AS it
        FROM (
            SELECT answer_id, decided.criteria AS own, unnest(
                CASE WHEN closed THEN decided.criteria WHEN learned.key NOTNULL THEN learned.criteria
                     ELSE grades.criteria END
            ) AS guess
            FROM keyed LEFT JOIN decided USING (answer_id) LEFT JOIN grades USING (answer_id)
                 LEFT JOIN learned USING (key)
            WHERE decided.max_points IS DISTINCT FROM 0
        )
    )
"""


def final_grades(
    standings: Standings, tables: Mapping[str, Any], unreleased: bool = False
) -> tuple[pa.Table, pa.Table]:
    """Of answers and of criteria, in the answers' order. `tables` are any of `grades`, `learned` and `scale`."""
    absent = {name: SCHEMAS[name].empty_table() for name in ("grades", "learned", "scale")}
    has_rubric = any(row["criteria"] for row in standings.answers.values())
    with duckdb.cursor() as database:
        given = {"keyed": standings.keyed, "decided": (decided := standings.decided(unreleased)), **tables}
        for name, table in (absent | given).items():
            database.register(name, table)
        whole = database.sql(FINAL).to_arrow_table().cast(FINAL_GRADES)
        has_rubric = has_rubric or decided["criteria"].null_count < len(decided)
        parts = database.sql(BY_CRITERION).to_arrow_table() if has_rubric else CRITERION_GRADES.empty_table()
    ids = standings.keyed["answer_id"].combine_chunks()
    whole, parts = (it.take(pc.sort_indices(pc.index_in(it["answer_id"], ids))) for it in (whole, parts))
    return whole, parts.cast(CRITERION_GRADES)


def write_final_grades(run: RunFolder, whole: pa.Table, parts: pa.Table) -> None:
    """`final_grades` comes last, since a folder that has it is taken to be current."""
    if len(parts):
        run.write_table("criterion_grades/part-00000.parquet", parts)
    else:
        run.remove("criterion_grades")
    run.write_table("final_grades/part-00000.parquet", whole)
