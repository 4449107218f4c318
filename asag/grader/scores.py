"""From the model's outputs to a grade, and to how sure that grade is."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from asag.grader.calibration import Calibration
from asag.grader.cross_encoder.encoding import Encoded
from asag.scale import SCORE_LEVELS, Scale
from asag.tables import CORRECT, INCORRECT, Row

# A blank answer never meets the model. Its log-odds are finite so that sums and means over a column still work.
BLANK_LOG_ODDS = -20.0


class Score(NamedTuple):
    """`probability` is that of passing, and `confidence` that of the grade being right. Both are calibrated."""

    log_odds: float
    truncated: bool
    context_truncated: bool
    windows: int
    predicted: str
    passes: bool
    credit: float
    probability: float
    confidence: float
    raw_confidence: float
    logits: list[float]
    probabilities: list[float]
    seen_question: bool
    calibrated: bool


def blank_outputs(scale: Scale) -> list[float]:
    return [BLANK_LOG_ODDS, 0.0, *[BLANK_LOG_ODDS] * (len(scale.classes) - 1)]


def read_scores(
    outputs: np.ndarray, rows: Sequence[Row], answers: Sequence[Encoded], scale: Scale, calibration: Calibration
) -> Iterator[Score]:
    """`outputs` holds the log-odds and then each class's logit. Grades come from the uncalibrated ones."""
    logits, passing = outputs[:, 1:], set(scale.passing)
    seen = [calibration.has_seen(row) for row in rows]
    temperatures = [calibration.held_out(kind).temperature for kind in seen]
    divisors = np.array([(it if answer.spans else None) or 1 for it, answer in zip(temperatures, answers, strict=True)])
    raw, softened = softmax(logits, axis=1), softmax(logits / divisors[:, None], axis=1)
    predicted, credits, right = (_points if scale.scored else _labels)(raw, rows, scale)
    passing_classes = [scale.passes(it) if scale.scored else name in passing for name, it in scale.classes.items()]
    chances = np.stack([softened @ passing_classes, (softened * right).sum(1), (raw * right).sum(1)], axis=1).tolist()
    for index, (answer, (log_odds, *own), label) in enumerate(zip(answers, outputs.tolist(), predicted, strict=True)):
        probability, confidence, raw_confidence = chances[index]
        yield Score(
            log_odds=log_odds,
            truncated=answer.truncated,
            context_truncated=answer.context_truncated,
            windows=answer.windows,
            predicted=label,
            passes=label in passing,
            credit=credits[index] if answer.spans else 0.0,
            probability=probability,
            confidence=confidence,
            raw_confidence=raw_confidence,
            logits=own,
            probabilities=[1 - probability, probability] if scale.scored else softened[index].tolist(),
            seen_question=seen[index],
            calibrated=temperatures[index] is not None,
        )


def _labels(probabilities: np.ndarray, rows: Sequence[Row], scale: Scale) -> tuple[list[str], list[float], np.ndarray]:
    """Each answer's label and credit, and the classes in which that grade would be right."""
    best = probabilities.argmax(1)
    return [scale.labels[it] for it in best], [scale.credits[it] for it in best], np.eye(len(scale.labels))[best]


def _points(probabilities: np.ndarray, rows: Sequence[Row], scale: Scale) -> tuple[list[str], list[float], np.ndarray]:
    expected = (probabilities @ SCORE_LEVELS).tolist()
    credits = [scale.rounded(mean, row.get("max_score")) for mean, row in zip(expected, rows, strict=True)]
    # A level stands for the scores around it, of which only a part may lie within the tolerance.
    distances = np.abs(np.subtract.outer(credits, SCORE_LEVELS))
    within = ((scale.tolerance - distances) / SCORE_LEVELS[1] + 1).clip(0, 1)
    return [CORRECT if scale.passes(credit) else INCORRECT for credit in credits], credits, within
