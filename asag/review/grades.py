"""The grades table: each answer's grade, and the reasons for a person to look at it."""

from functools import partial
from typing import Any

import pyarrow as pa

from asag.data import as_answers
from asag.data.peers import Peers
from asag.grader.interface import Profile, ScoringGrader
from asag.grader.scores import Score
from asag.grader.steps import Steps, scores_in, scoring_steps
from asag.review.safeguards import safeguard_reasons, with_truncation
from asag.review.thresholds import ReviewSettings, thresholds
from asag.review.unreadable import UNREADABLE, is_unreadable
from asag.tables import GRADES, NO_BOUND, UNCERTAIN, Row

_CARRIED = ["answer_id", "question_id", "question", "references", "answer", "max_score"]


def grade(grader: ScoringGrader, answers: Any, peers: Any = None, **review: Any) -> pa.Table:
    """One row for each answer, in the same order. `peers` is the whole table that `answers` were taken from, if any.

    `review` takes the settings under that name in a recipe, such as `max_error`.
    """
    steps, answers = grading_steps(ReviewSettings.checked(review)), as_answers(answers, grader.scale)
    return steps.run(grader, answers, Peers(answers if peers is None else as_answers(peers, grader.scale)))


def grading_steps(settings: ReviewSettings) -> Steps:
    return scoring_steps(_with_safeguards, partial(_grades, settings=settings))


def _with_safeguards(grader: Profile, answers: pa.Table, peers: Peers) -> pa.Table:
    table = answers.select(_CARRIED)
    rows = table.to_pylist()
    found = zip(rows, safeguard_reasons(rows, peers), strict=True)
    reasons = [[UNREADABLE] * is_unreadable(row["answer"], grader.encoder) + others for row, others in found]
    added = {
        "review_reasons": pa.array(reasons, GRADES.field("review_reasons").type),
        "has_reference": pa.array([bool(row["references"]) for row in rows], pa.bool_()),
        "has_question": pa.array([bool(row["question"]) for row in rows], pa.bool_()),
    }
    for name, column in added.items():
        table = table.append_column(name, column)
    return table


def _grades(grader: Profile, table: pa.Table, peers: Peers, settings: ReviewSettings) -> pa.Table:
    found = thresholds(grader.calibration, settings).to_pylist() if settings.max_error else []
    limits = {row["seen_question"]: row["threshold"] for row in found if row["requested"]}
    rows = table.select(["answer_id", "max_score", "review_reasons", "has_reference", "has_question"]).to_pylist()
    grades = []
    for row, score in zip(rows, scores_in(grader, table), strict=True):
        reasons = with_truncation(row["review_reasons"], score.truncated)
        reasons += _missing_context(grader, row) + _doubt(score, limits, settings)
        added = {
            "answer_id": row["answer_id"],
            "predicted_score": None if row["max_score"] is None else round(row["max_score"] * score.credit, 9),
            "probabilities": dict(reversed(list(zip(grader.scale.labels, score.probabilities, strict=True)))),
            "needs_review": bool(reasons),
            "review_reasons": reasons,
            "trained": grader.trained,
        }
        grades.append(score._asdict() | added)
    return pa.Table.from_pylist(grades, GRADES)


def _doubt(score: Score, limits: dict[bool, float | None], settings: ReviewSettings) -> list[str]:
    """A blank answer is no judgement of the model's, so there is nothing to doubt."""
    if not score.windows:
        return []
    limit = limits.get(score.seen_question, 0.0)
    if limit is None:
        return [NO_BOUND]
    return [UNCERTAIN] if score.raw_confidence <= limit or score.confidence < settings.min_confidence else []


def _missing_context(grader: Profile, row: Row) -> list[str]:
    inputs = grader.encoder.inputs
    applies = {
        "no-reference": inputs in ("reference", "both") and not row["has_reference"],
        "no-question": inputs in ("question", "both") and not row["has_question"],
    }
    return [reason for reason, holds in applies.items() if holds]
