"""The explainers, ranked by ERASER's comprehensiveness and sufficiency (DeYoung et al. 2020), with their cost."""

import pyarrow as pa

from asag.metrics.resampling import values_with_interval
from asag.runs.database import Database, rows

FLOOR_METHOD = "random"

_ERASER = ("word_comprehensiveness", "word_sufficiency", "sentence_comprehensiveness", "sentence_sufficiency")
_COST = ("evaluations", "seconds_per_answer", "median_abs_delta", "capped")

FAITHFULNESS = pa.schema(
    [
        ("rank", pa.int64()),
        ("method", pa.string()),
        ("variant", pa.string()),
        ("floor", pa.bool_()),
        ("answers", pa.int64()),
        ("measured", pa.int64()),
        *((name, pa.float64()) for name in ("faithfulness", *_ERASER, *_COST, "faithfulness_low", "faithfulness_high")),
    ]
)

_RANKED = f"""
    WITH measured_rows AS (
        SELECT answer_id, (method, variant) AS explainer FROM attributions WHERE word_comprehensiveness IS NOT NULL
    ), common AS (
        -- Methods are compared only on the answers that all of them were measured on.
        SELECT answer_id, true AS shared FROM measured_rows
        GROUP BY answer_id HAVING count(*) = (SELECT count(DISTINCT explainer) FROM measured_rows)
    ), means AS (
        SELECT method, variant, count(*) AS answers, count(word_comprehensiveness) FILTER (shared) AS measured,
               avg(word_comprehensiveness - word_sufficiency) FILTER (shared) AS faithfulness,
               list(if(shared, word_comprehensiveness - word_sufficiency, NULL) ORDER BY answer_id) AS by_answer,
               list(question_id ORDER BY answer_id) AS questions,
               {", ".join(f"avg({name}) FILTER (shared) AS {name}" for name in _ERASER)},
               avg(evaluations) AS evaluations, median(abs(delta)) AS median_abs_delta, avg(capped::INTEGER) AS capped
        FROM attributions LEFT JOIN common USING (answer_id) LEFT JOIN answers USING (answer_id)
        GROUP BY method, variant
    ), costs AS (
        SELECT name AS method, variant, sum(seconds) / nullif(sum("rows"), 0) AS seconds_per_answer
        FROM timings
        WHERE stage = 'explain'
        GROUP BY name, variant
    )
    SELECT *, method = '{FLOOR_METHOD}' AS floor,
           CASE WHEN faithfulness IS NOT NULL THEN rank() OVER (ORDER BY faithfulness DESC NULLS LAST) END AS rank
    FROM means LEFT JOIN costs USING (method, variant)
    ORDER BY rank NULLS LAST, method, variant
"""


def faithfulness(database: Database) -> pa.Table:
    ranked = []
    for row in rows(database, _RANKED):
        ranked.append(row | values_with_interval("faithfulness", row["by_answer"], row["questions"], limits=(-1, 1)))
    return pa.Table.from_pylist(ranked, FAITHFULNESS)
