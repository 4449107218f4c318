"""What the page opens on: how good the grader is, how many answers need a person, and the worst attack."""

from dataclasses import dataclass

from asag.metrics.classification import MACRO
from asag.metrics.database import Database, labels_of, rows
from asag.metrics.marking import marking_notes
from asag.metrics.selection import Metrics, headline, select, worst_outcomes
from asag.review.notes import review_notes
from asag.tables import Row

_TOTALS = """
    SELECT count(*) AS answers, count(DISTINCT question_id) AS questions, count(predicted) AS graded,
           count(*) FILTER (grades.needs_review) AS flagged, count(*) FILTER (context_truncated) AS context_cut,
           count(*) FILTER (grades.needs_review AND final_grades.needs_review) AS to_review,
           count(*) FILTER (graded_by = 'correction') AS reviewed,
           count(*) FILTER (graded_by = 'correction' AND grade <> predicted) AS overturned,
           if(getvariable('scored'), getvariable('tolerance'), NULL) AS tolerance
    FROM answers JOIN final_grades USING (answer_id) LEFT JOIN grades USING (answer_id)
"""
_REVIEW_REASONS = """
    SELECT reason, count(*) AS answers
    FROM (SELECT unnest(review_reasons) AS reason FROM grades WHERE needs_review)
    GROUP BY reason
    ORDER BY answers DESC, reason
"""


@dataclass(frozen=True)
class Verdict:
    totals: Row
    review_reasons: list[Row]
    macro_f1: list[Row]
    labelled: int
    agreeing: int
    commonest_label: int
    worst_attacks: dict[str, Row]
    errors: list[Row]
    notes: list[str]
    bound: Row | None
    marking: Row | None


def verdict(database: Database, metrics: Metrics) -> Verdict:
    [totals] = rows(database, _TOTALS)
    cells = headline(select(metrics, "confusion"))
    by_label = [sum(cell["answers"] for cell in cells if cell["label"] == label) for label in labels_of(database)]
    return Verdict(
        totals=totals,
        review_reasons=list(rows(database, _REVIEW_REASONS)),
        macro_f1=headline(select(metrics, "classification", label=MACRO)),
        labelled=sum(by_label),
        agreeing=sum(cell["answers"] for cell in cells if cell["label"] == cell["predicted"]),
        commonest_label=max(by_label),
        worst_attacks={
            kind: row for kind in ("gaming", "flip", "harmless") for row in worst_outcomes(metrics, kind)[:1]
        },
        errors=select(metrics, "errors"),
        notes=review_notes(select(metrics, "thresholds")),
        bound=next(iter(select(metrics, "thresholds", requested=True)), None),
        marking=next((row | {"notes": marking_notes(row)} for row in select(metrics, "marking")), None),
    )
