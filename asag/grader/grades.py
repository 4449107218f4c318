"""The grades table."""

from typing import Any

import pyarrow as pa

from asag.grader.encoding import Row
from asag.grader.safeguards import Safeguards
from asag.grader.scoring import Grader, Score
from asag.tables import CORRECT, GRADES, INCORRECT


def grade(grader: Grader, answers: pa.Table, peers: pa.Table | None = None) -> pa.Table:
    """One row for each answer, in the same order. `peers` is the whole table that `answers` were taken from, if any."""
    rows = answers.to_pylist()
    scores = grader.score(rows)
    safeguards = Safeguards(answers if peers is None else peers, answers["question_id"].to_pylist())
    return pa.Table.from_pylist([_grade(grader, safeguards, *pair) for pair in zip(rows, scores, strict=True)], GRADES)


def _grade(grader: Grader, safeguards: Safeguards, row: Row, score: Score) -> dict[str, Any]:
    reasons = safeguards.reasons(row, score.truncated) + _missing_context(grader, row)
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


def _missing_context(grader: Grader, row: Row) -> list[str]:
    inputs = grader.encoder.inputs
    applies = {
        "no-reference": inputs != "question" and not row["references"],
        "no-question": inputs != "reference" and not row["question"],
    }
    return [reason for reason, holds in applies.items() if holds]
