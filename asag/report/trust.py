"""How often the grader is wrong on the headline sets taken together. For scores, wrong means too far off."""

import numpy as np

from asag.metrics.resampling import rate_with_interval
from asag.metrics.selection import headline
from asag.runs.database import Database, rows
from asag.tables import Row

# The plainest grader gives every answer the commonest label, or the middle score.
_COUNTS = """
    SELECT corpus, split, independent, question_id, count(*) AS answers, count(*) FILTER (wrong) AS wrong,
           count(*) FILTER (wrong AND credit > true_credit) AS too_high,
           count(*) FILTER (wrong AND credit < true_credit) AS too_low,
           count(*) FILTER (needs_review IS NOT TRUE) AS unflagged,
           count(*) FILTER (needs_review IS NOT TRUE AND wrong) AS unflagged_wrong,
           count(*) FILTER (is_wrong(usual_label, label, usual_credit, true_credit::DOUBLE)) AS wrong_if_all_alike,
           coalesce(sum(abs(credit - true_credit) * max_score), 0) AS points_off
    FROM judged_grades JOIN (
        SELECT independent, mode(label ORDER BY label) AS usual_label, median(true_credit)::DOUBLE AS usual_credit
        FROM judged_grades GROUP BY independent
    ) USING (independent)
    GROUP BY ALL ORDER BY question_id
"""
_SUMMED = (
    "answers",
    "wrong",
    "too_high",
    "too_low",
    "unflagged",
    "unflagged_wrong",
    "wrong_if_all_alike",
    "points_off",
)


def trust(database: Database) -> Row | None:
    counts = headline(list(rows(database, _COUNTS)))
    if not counts:
        return None
    _, question = np.unique([str(row["question_id"]) for row in counts], return_inverse=True)
    wrong, answers = (np.bincount(question, [row[name] for row in counts]) for name in ("wrong", "answers"))
    totals = {name: sum(row[name] for row in counts) for name in _SUMMED}
    return totals | rate_with_interval("error", wrong, answers) | {"independent": counts[0]["independent"]}
