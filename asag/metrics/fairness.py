"""Whether the grader errs more, or in one direction, for some students, some lengths of answer or some questions."""

import numpy as np
import pyarrow as pa

from asag.metrics.resampling import interval_fields, mean_with_interval, rate_with_interval, student_interval
from asag.runs.database import SET_FIELDS, Database, rows

FAIRNESS = pa.schema(
    [
        *SET_FIELDS,
        *((name, pa.string()) for name in ("by", "value")),
        *((name, pa.int64()) for name in ("answers", "questions")),
        *interval_fields("accuracy", "false_accepts", "false_rejects", "smd"),
    ]
)

# Lengths are cut at the quartiles of the set. The gap is in the spread of the whole set, so that groups compare.
_SUMS = r"""
    WITH measured AS (
        SELECT *, len(regexp_extract_all(answer, '[^\s\p{Z}]+')) AS words,
               sqrt((var_samp(credit) OVER whole + var_samp(true_credit) OVER whole) / 2) AS spread,
               (credit - true_credit) / nullif(spread, 0) AS gap,
               count("group") OVER whole > 0 AS grouped
        FROM judged_grades WINDOW whole AS (PARTITION BY corpus, split)
    ),
    ranked AS (
        SELECT *, (4 * (rank() OVER (PARTITION BY corpus, split ORDER BY words) - 1))
                  // count(*) OVER (PARTITION BY corpus, split) AS quarter
        FROM measured
    ),
    banded AS (
        SELECT *, concat(nullif(min(words) OVER band, max(words) OVER band) || ' to ', max(words) OVER band, ' words')
                  AS length
        FROM ranked WINDOW band AS (PARTITION BY corpus, split, quarter)
    )
    SELECT corpus, split, independent, "by", value, list(sums ORDER BY question_id) AS sums
    FROM (
        SELECT corpus, split, independent, "by", value, place, question_id,
               [count(*), count(*) FILTER (NOT wrong),
                count(*) FILTER (NOT passes(label)), count(*) FILTER (NOT passes(label) AND passes(predicted)),
                count(*) FILTER (passes(label)), count(*) FILTER (passes(label) AND NOT passes(predicted)),
                coalesce(sum(gap), 'nan'::DOUBLE), coalesce(sum(gap * gap), 'nan'::DOUBLE)]::DOUBLE[] AS sums
        FROM banded, LATERAL (VALUES
            ('group', CASE WHEN grouped THEN coalesce("group", '(none)') END, 0),
            ('length', length, quarter),
            ('question', question_id, 0)
        ) AS cuts("by", value, place)
        WHERE value IS NOT NULL
        GROUP BY corpus, split, independent, "by", value, place, question_id
    )
    GROUP BY corpus, split, independent, "by", place, value
    ORDER BY independent DESC, corpus, split, "by", place, value
"""


def fairness(database: Database) -> pa.Table:
    found = []
    for row in rows(database, _SUMS):
        answers, right, failing, accepted, passing, rejected, gaps, squared_gaps = np.array(row.pop("sums")).T
        row |= {"answers": int(answers.sum()), "questions": len(answers)}
        row |= rate_with_interval("accuracy", right, answers)
        row |= rate_with_interval("false_accepts", accepted, failing)
        row |= rate_with_interval("false_rejects", rejected, passing)
        by_answer = student_interval(gaps.sum(), answers.sum(), squared_gaps.sum())
        found.append(row | mean_with_interval("smd", gaps, answers, by_answer))
    return pa.Table.from_pylist(found, FAIRNESS)
