"""The grades table."""

from typing import Any

import pyarrow as pa

from asag.grader.encoding import Row
from asag.grader.scoring import Grader, Score
from asag.tables import CORRECT, GRADES, INCORRECT


def grade(grader: Grader, answers: pa.Table) -> pa.Table:
    """One row for each answer, in the same order."""
    rows = answers.to_pylist()
    scores = grader.score(rows)
    return pa.Table.from_pylist([_grade(grader, *pair) for pair in zip(rows, scores, strict=True)], GRADES)


def _grade(grader: Grader, row: Row, score: Score) -> dict[str, Any]:
    reasons = _review_reasons(grader, row, score)
    return {
        "answer_id": row["answer_id"],
        "predicted": score.predicted,
        "predicted_score": None if row["max_score"] is None else row["max_score"] * (score.predicted == CORRECT),
        "log_odds": score.log_odds,
        "probability": score.probability,
        "probabilities": {CORRECT: score.probability, INCORRECT: 1 - score.probability},
        "truncated": score.truncated,
        "context_truncated": score.context_truncated,
        "needs_review": bool(reasons),
        "review_reasons": reasons,
    }


def _review_reasons(grader: Grader, row: Row, score: Score) -> list[str]:
    inputs = grader.encoder.inputs
    applies = {
        "truncated": score.truncated,
        "no-reference": inputs != "question" and not row["references"],
        "no-question": inputs != "reference" and not row["question"],
    }
    return [reason for reason, holds in applies.items() if holds]
