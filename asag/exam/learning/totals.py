"""What the wrong guesses do to students' totals."""

import numpy as np

from asag.exam.exam import Exam
from asag.exam.learning.learner import Guesses, Learner

_GRADEBOOKS = 16


def error_in_totals(exam: Exam, learner: Learner, guesses: Guesses, unmarked: np.ndarray) -> float | None:
    """In points, as a mean over students and over gradebooks that are drawn from the learner's beliefs."""
    if not exam.students.shape[0]:
        return None
    given, doubts = guesses.given[unmarked], guesses.doubts[unmarked, None]
    is_wrong, beliefs = learner.is_wrong[given], learner.beliefs[unmarked].clip(min=1e-3)
    # The doubt is calibrated and the beliefs are not, so they only say which grade it would be.
    chances = sum(
        share * beliefs * side / (beliefs * side).sum(1, keepdims=True).clip(min=1e-9)
        for share, side in ((doubts, is_wrong), (1 - doubts, ~is_wrong))
    )
    luck = np.random.default_rng(0).random((len(unmarked), _GRADEBOOKS, 1))
    true = (np.cumsum(chances, axis=1)[:, None, :-1] < luck).sum(2)
    credits = np.array([grade.credit for grade in learner.grades])
    return float(np.abs(exam.students[:, unmarked] @ (credits[true] - credits[given, None])).mean())
