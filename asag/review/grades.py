"""The grades table."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from asag.grader import Grader
from asag.grader.scores import Score
from asag.review.safeguards import Safeguards
from asag.review.thresholds import ReviewSettings, thresholds
from asag.tables import GRADES, NO_BOUND, UNCERTAIN, Row


def grade(grader: Grader, answers: pa.Table, peers: pa.Table | None = None, **review: Any) -> pa.Table:
    """One row for each answer, in the same order. `peers` is the whole table that `answers` were taken from, if any.

    `review` takes the settings under that name in a recipe, such as `max_error`.
    """
    settings = ReviewSettings.checked(review)
    found = thresholds(grader.calibration, settings).to_pylist() if settings.max_error else []
    limits = {row["seen_question"]: row["threshold"] for row in found if row["requested"]}
    rows = answers.to_pylist()
    scores = grader.score(rows)
    flags = review_flags(grader, rows, scores, answers if peers is None else peers)
    grades = [
        _grade(row, score, flagged + _doubt(score, limits, settings), grader.scale.labels) | {"trained": grader.trained}
        for row, score, flagged in zip(rows, scores, flags, strict=True)
    ]
    return pa.Table.from_pylist(grades, GRADES)


def review_flags(grader: Grader, rows: Sequence[Row], scores: Sequence[Score], peers: pa.Table) -> list[list[str]]:
    """The reasons for review that do not depend on how sure the grader is."""
    safeguards = Safeguards(peers, [row["question_id"] for row in rows])
    pairs = zip(rows, scores, strict=True)
    return [safeguards.reasons(row, score.truncated) + _missing_context(grader, row) for row, score in pairs]


def _grade(row: Row, score: Score, reasons: list[str], labels: Sequence[str]) -> dict[str, Any]:
    return score._asdict() | {
        "answer_id": row["answer_id"],
        "predicted_score": None if row["max_score"] is None else round(row["max_score"] * score.credit, 9),
        "probabilities": dict(reversed(list(zip(labels, score.probabilities, strict=True)))),
        "needs_review": bool(reasons),
        "review_reasons": reasons,
    }


def _doubt(score: Score, limits: dict[bool, float | None], settings: ReviewSettings) -> list[str]:
    """A blank answer is no judgement of the model's, so there is nothing to doubt."""
    if not score.windows:
        return []
    limit = limits.get(score.seen_question, 0.0)
    if limit is None:
        return [NO_BOUND]
    return [UNCERTAIN] * (score.raw_confidence <= limit or score.confidence < settings.min_confidence)


def _missing_context(grader: Grader, row: Row) -> list[str]:
    inputs = grader.encoder.inputs
    applies = {
        "no-reference": inputs != "question" and not row["references"],
        "no-question": inputs != "reference" and not row["question"],
    }
    return [reason for reason, holds in applies.items() if holds]
