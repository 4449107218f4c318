"""The error that the user can bear, and the thresholds that keep to it."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from asag.grader.calibration import Calibration
from asag.review.bound import answers_lacking, find_threshold
from asag.settings import Settings
from asag.tables import THRESHOLDS

# Every run shows what these would have given, to help in choosing one.
_USUAL_ERRORS = (0.05, 0.1)


class ReviewSettings(Settings):
    max_error: float | None = Field(default=None, gt=0, lt=1)
    confidence: float = Field(default=0.9, gt=0.5, lt=1)
    min_confidence: float = Field(default=0.0, ge=0, le=1)

    @field_validator("max_error", mode="wrap")
    @classmethod
    def _is_a_share(cls, given: Any, check: ValidatorFunctionWrapHandler) -> Any:
        try:
            return check(given)
        except ValidationError:
            raise ValueError("give a share between 0 and 1, such as 0.05 for 5%") from None


def thresholds(calibration: Calibration, review: ReviewSettings) -> pa.Table:
    errors = sorted({*_USUAL_ERRORS, review.max_error or _USUAL_ERRORS[0]})
    rows = [_threshold(calibration, seen, max_error, review) for max_error in errors for seen in (True, False)]
    return pa.Table.from_pylist(rows, THRESHOLDS)


def _threshold(calibration: Calibration, seen: bool, max_error: float, review: ReviewSettings) -> dict[str, Any]:
    held = calibration.held_out(seen)
    certainty, wrong = np.array(held.certainty), np.array(held.wrong, float)
    questions = None if seen else np.array(held.question)
    find = partial(find_threshold, certainty, wrong, questions, confidence=review.confidence)
    threshold, requested = find(max_error), max_error == review.max_error
    looser = (
        percent / 100 for percent in range(1, 51) if requested and threshold is None and percent > 100 * max_error
    )
    return {
        "seen_question": seen,
        "max_error": max_error,
        "confidence": review.confidence,
        "requested": requested,
        "temperature": held.temperature,
        "held_out": len(wrong),
        "more_needed": answers_lacking(wrong, questions, max_error, review.confidence),
        "threshold": threshold,
        "least_error": next((error for error in looser if find(error) is not None), None),
    }
