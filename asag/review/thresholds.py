"""The error that the user can bear, and the thresholds that keep to it."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from asag.data.peers import Peers
from asag.grader.calibration import Calibration, HeldOut
from asag.review.bound import fewest_answers, find_threshold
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


def thresholds(calibration: Calibration, review: ReviewSettings, peers: Peers) -> pa.Table:
    """Errors differ much between questions, so the calibration speaks only for a table of all those that it saw."""
    errors, whole = sorted({*_USUAL_ERRORS, review.max_error or _USUAL_ERRORS[0]}), calibration.are_all_in(peers)
    rows = [
        {"seen_question": seen, "max_error": error, "confidence": review.confidence}
        | {"requested": error == review.max_error, "temperature": held_out.temperature, "held_out": len(held_out.wrong)}
        | (_bound(held_out, error, review) if seen and whole else {})
        for error in errors
        for seen, held_out in ((True, calibration.seen), (False, calibration.unseen))
    ]
    return pa.Table.from_pylist(rows, THRESHOLDS)


def _bound(held_out: HeldOut, max_error: float, review: ReviewSettings) -> dict[str, Any]:
    find = partial(find_threshold, np.array(held_out.certainty), np.array(held_out.wrong), confidence=review.confidence)
    threshold = find(max_error)
    is_refused = threshold is None and max_error == review.max_error
    looser = (percent / 100 for percent in range(1, 51) if is_refused and percent > 100 * max_error)
    return {
        "more_needed": max(0, fewest_answers(max_error, review.confidence) - len(held_out.wrong)),
        "threshold": threshold,
        "least_error": next((error for error in looser if find(error) is not None), None),
    }
