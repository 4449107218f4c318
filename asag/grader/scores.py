"""From the model's outputs to a grade, and to how sure that grade is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from asag.grader.calibration import Calibration
from asag.scale import SCORE_LEVELS, Scale
from asag.tables import CORRECT, INCORRECT

# A blank answer never meets the model. Its log-odds are finite so that sums and means over a column still work.
BLANK_LOG_ODDS = -20.0


@dataclass(slots=True)
class Prepared:
    """An answer as its grader takes it. `input` is hashable, and `windows` is 0 for a blank answer."""

    input: Any
    truncated: bool
    context_truncated: bool
    windows: int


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
    outputs: np.ndarray,
    answers: Sequence[Prepared],
    seen: Sequence[bool],
    max_scores: Sequence[float | None],
    scale: Scale,
    calibration: Calibration,
) -> list[Score]:
    written = np.array([answer.windows > 0 for answer in answers], bool)
    found = score_columns(outputs, written, np.array(seen, bool), max_scores, scale, calibration)
    columns: dict[str, list[Any]] = {name: column.tolist() for name, column in found.items()}
    columns |= {
        "truncated": [answer.truncated for answer in answers],
        "context_truncated": [answer.context_truncated for answer in answers],
        "windows": [answer.windows for answer in answers],
    }
    return list(map(Score, *(columns[name] for name in Score._fields)))


def score_columns(
    outputs: np.ndarray,
    written: np.ndarray,
    seen: np.ndarray,
    max_scores: Sequence[float | None],
    scale: Scale,
    calibration: Calibration,
) -> dict[str, np.ndarray]:
    """The fields of `Score` that come from the model, as an array each.

    `outputs` holds the log-odds and then each class's logit. Grades come from the uncalibrated ones.
    """
    logits, passing = outputs[:, 1:], scale.passing
    if_seen, if_unseen = calibration.seen.temperature, calibration.unseen.temperature
    divisors = np.where(written, np.where(seen, if_seen or 1, if_unseen or 1), 1)
    raw, softened = softmax(logits, axis=1), softmax(logits / divisors[:, None], axis=1)
    predicted, credits, right = _points(raw, max_scores, scale) if scale.scored else _labels(raw, scale)
    passing_classes = [scale.passes(it) if scale.scored else name in passing for name, it in scale.classes.items()]
    probability = softened @ passing_classes
    return {
        "log_odds": outputs[:, 0],
        "predicted": predicted,
        "passes": np.isin(predicted, passing),
        "credit": np.where(written, credits, 0.0),
        "probability": probability,
        "confidence": (softened * right).sum(1),
        "raw_confidence": (raw * right).sum(1),
        "logits": logits,
        "probabilities": np.column_stack([1 - probability, probability]) if scale.scored else softened,
        "seen_question": seen,
        "calibrated": np.where(seen, if_seen is not None, if_unseen is not None),
    }


def _labels(probabilities: np.ndarray, scale: Scale) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each answer's label and credit, and the classes in which that grade would be right."""
    best = probabilities.argmax(1)
    return np.array(scale.labels, object)[best], np.array(scale.credits)[best], np.eye(len(scale.labels))[best]


def _points(
    probabilities: np.ndarray, max_scores: Sequence[float | None], scale: Scale
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    expected = (probabilities @ SCORE_LEVELS).tolist()
    credits = list(map(scale.rounded, expected, max_scores))
    # A level stands for the scores around it, of which only a part may lie within the tolerance.
    distances = np.abs(np.subtract.outer(credits, SCORE_LEVELS))
    within = ((scale.tolerance - distances) / SCORE_LEVELS[1] + 1).clip(0, 1)
    predicted = [CORRECT if scale.passes(credit) else INCORRECT for credit in credits]
    return np.array(predicted, object), np.array(credits), within
