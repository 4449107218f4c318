"""How near the grader's scores, or the ranks of its labels, come to people's; and people's to each other."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from asag.metrics.database import SET_FIELDS, Database, rows
from asag.metrics.resampling import figure_with_interval, interval_fields
from asag.metrics.undefined import ratio
from asag.scale import usual_step

MODEL, MODEL_AND_ONE, PEOPLE = "model", "model and one person", "two people"

# Each takes the means of x, y, x², y², xy, the squared gap in points, and of being the same and being adjacent.
_FIGURES: dict[str, Callable[..., np.ndarray]] = {
    "qwk": lambda x, y, xx, yy, xy, *_: ratio(2 * (xy - x * y), _snapped(xx + yy - 2 * x * y)),
    "pearson": lambda x, y, xx, yy, xy, *_: ratio(xy - x * y, np.sqrt(_snapped(xx - x * x) * _snapped(yy - y * y))),
    "rmse": lambda x, y, xx, yy, xy, *_: np.sqrt(_snapped(xx + yy - 2 * xy)),
    "rmse_points": lambda *means: np.sqrt(means[5]),
    "exact": lambda *means: means[6],
    "adjacent": lambda *means: means[7],
}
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
        for name, figure in _FIGURES.items():
            row |= figure_with_interval(name, sums, lambda totals, it=figure: it(*(totals.T[1:] / totals.T[0])))  # type: ignore[misc]
        answers = int(sums[:, 0].sum()) // (2 if row["pair"] == MODEL_AND_ONE else 1)
        found.append(row | {"answers": answers, "questions": len(sums)})
    return pa.Table.from_pylist(found, SCORE_AGREEMENT)


def _snapped(variance: np.ndarray) -> np.ndarray:
    """Rounding must not turn scores that never vary into a figure."""
    return np.where(variance < 1e-12, 0, variance)
