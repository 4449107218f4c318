"""Whether the grader errs more, or in one direction, for some students, some lengths of answer or some questions."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
from scipy import special

from asag.metrics.database import SET_FIELDS, Database, Row, rows
from asag.metrics.resampling import interval_fields, question_interval
from asag.metrics.undefined import or_none, ratio

# Each rate's count and total, as places among the sums.
_RATES = {"accuracy": (1, 0), "false_accepts": (3, 2), "false_rejects": (5, 4)}
_ANSWERS, _GAP, _SQUARED_GAP = 0, 6, 7
_FEWEST_TO_RESAMPLE = 5
_TAILS = (0.025, 0.975)

FAIRNESS = pa.schema(
    [
        *SET_FIELDS,
        *((name, pa.string()) for name in ("by", "value")),
        *((name, pa.int64()) for name in ("answers", "questions")),
        *interval_fields(*_RATES, "smd"),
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
        SELECT *, format('{} to {} words', min(words) OVER band, max(words) OVER band) AS length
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
        sums = np.array(row.pop("sums"))
        row |= {"answers": int(sums[:, _ANSWERS].sum()), "questions": len(sums)}
        for name, (part, whole) in (_RATES | {"smd": (_GAP, _ANSWERS)}).items():
            row |= _figure(name, sums, part, whole, _mean_interval if name == "smd" else _rate_interval)
        found.append(row)
    return pa.Table.from_pylist(found, FAIRNESS)


def _figure(name: str, sums: np.ndarray, part: int, whole: int, by_answer: Callable[..., np.ndarray]) -> Row:
    """Resampling needs several questions, and claims certainty where all their answers agree. So the wider counts."""
    totals = sums.sum(axis=0)
    low, high = by_answer(totals[part], totals[whole], totals[_SQUARED_GAP])
    if len(sums) >= _FEWEST_TO_RESAMPLE and not np.isnan(low):
        resampled = question_interval(sums[:, [part, whole]], lambda totals: ratio(*totals.T))
        ends = [low, high, *(end for end in resampled if end is not None)]
        low, high = min(ends), max(ends)
    figure = or_none(ratio(totals[part], totals[whole]))
    return {name: figure, f"{name}_low": or_none(low), f"{name}_high": or_none(high)}


def _rate_interval(count: float, total: float, _: float) -> np.ndarray:
    """Wilson's."""
    if not total:
        return np.full(2, np.nan)
    z = special.ndtri(_TAILS)
    return ((count + z**2 / 2 + z * np.sqrt(count * (total - count) / total + z**2 / 4)) / (total + z**2)).clip(0, 1)


def _mean_interval(gaps: float, answers: float, squared_gaps: float) -> np.ndarray:
    if answers < 2:
        return np.full(2, np.nan)
    variance = np.maximum(squared_gaps - gaps**2 / answers, 0) / (answers - 1)
    return gaps / answers + special.stdtrit(answers - 1, _TAILS) * np.sqrt(variance / answers)
