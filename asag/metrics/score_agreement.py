"""How near the grader's scores, or the ranks of its labels, come to people's; and people's to each other."""

from functools import partial

import numpy as np
import pyarrow as pa

from asag.metrics.resampling import figure_with_interval, interval_fields, ratio
from asag.runs.database import SET_FIELDS, Database, rows
from asag.scale import usual_step

MODEL, MODEL_AND_ONE, PEOPLE = "model", "model and one person", "two people"

_FIGURES = ("qwk", "pearson", "rmse", "rmse_points", "exact", "adjacent")
SCORE_AGREEMENT = pa.schema(
    [
        *SET_FIELDS,
        ("pair", pa.string()),
        ("answers", pa.int64()),
        ("questions", pa.int64()),
        *interval_fields(*_FIGURES),
    ]
)

# Labels are scores too: their ranks, in steps of one. Two labels alone have no order worth a table.
_SUMS = f"""
    WITH graded AS (SELECT * FROM set_answers JOIN grades USING (answer_id)),
    pairs AS (
        SELECT corpus, split, independent, question_id, '{MODEL}' AS pair, rank_of(predicted) AS x, rank_of(label) AS y,
               len(getvariable('labels')) - 1 AS most, 1.0::DOUBLE AS step
        FROM graded WHERE len(getvariable('labels')) > 2
        UNION ALL
        SELECT corpus, split, independent, question_id, pair,
               if(pair = '{MODEL_AND_ONE}', coalesce(round_even(x / $step, 0) * $step, x), x), y, max_score,
               if(pair = '{MODEL}', getvariable('step'), $step::DOUBLE)
        FROM graded, LATERAL (VALUES
            ('{MODEL}', predicted_score, score),
            ('{MODEL_AND_ONE}', predicted_score, human_scores[1]),
            ('{MODEL_AND_ONE}', predicted_score, human_scores[2]),
            ('{PEOPLE}', human_scores[1], human_scores[2])
        ) AS compared(pair, x, y)
        WHERE (getvariable('scored') OR len(human_scores) > 1) AND (pair = '{MODEL}' OR len(human_scores) > 1)
              AND (pair <> '{MODEL}' OR len(getvariable('labels')) = 2)
    ),
    shares AS (
        SELECT *, x / most AS a, y / most AS b, abs(x - y) / step AS steps
        FROM pairs WHERE x IS NOT NULL AND y IS NOT NULL AND most IS NOT NULL
    )
    SELECT corpus, split, independent, pair, list(sums ORDER BY question_id) AS sums
    FROM (
        SELECT corpus, split, independent, pair, question_id,
               [count(*), sum(a), sum(b), sum(a * a), sum(b * b), sum(a * b), sum((x - y) ** 2),
                sum((coalesce(steps, 1e6 * abs(x - y)) < 0.499)::INTEGER),
                coalesce(sum((steps < 1.499)::INTEGER)::DOUBLE, 'nan'::DOUBLE)]::DOUBLE[] AS sums
        FROM shares GROUP BY corpus, split, independent, pair, question_id
    )
    GROUP BY corpus, split, independent, pair
    ORDER BY independent DESC, corpus, split, pair
"""
_SOME_MARKS = """
    SELECT unnest(human_scores) AS mark
    FROM (FROM answers WHERE human_scores IS NOT NULL ORDER BY answer_id LIMIT 10000)
"""


def score_agreement(database: Database) -> pa.Table:
    # People's steps are coarser than those of their mean, which the grader learns.
    marks = [row["mark"] for row in rows(database, _SOME_MARKS)]
    found = []
    for row in rows(database, _SUMS, {"step": usual_step(marks) if marks else None}):
        sums = np.array(row.pop("sums"))
        for name in _FIGURES:
            row |= figure_with_interval(name, sums, partial(_figure, name))
        pairs, *_ = sums.sum(axis=0)
        answers = int(pairs) // (2 if row["pair"] == MODEL_AND_ONE else 1)
        found.append(row | {"answers": answers, "questions": len(sums)})
    return pa.Table.from_pylist(found, SCORE_AGREEMENT)


def _figure(name: str, totals: np.ndarray) -> np.ndarray:
    pairs, *sums = totals.T
    x, y, xx, yy, xy, squared_gap, exact, adjacent = (total / pairs for total in sums)
    return {
        "qwk": ratio(2 * (xy - x * y), _zero_if_tiny(xx + yy - 2 * x * y)),
        "pearson": ratio(xy - x * y, np.sqrt(_zero_if_tiny(xx - x * x) * _zero_if_tiny(yy - y * y))),
        "rmse": np.sqrt(_zero_if_tiny(xx + yy - 2 * xy)),
        "rmse_points": np.sqrt(squared_gap),
        "exact": exact,
        "adjacent": adjacent,
    }[name]


def _zero_if_tiny(variance: np.ndarray) -> np.ndarray:
    """Rounding must not turn scores that never vary into a figure."""
    return np.where(variance < 1e-12, 0, variance)
