"""How many grades are probably wrong, and what that does to students' totals. None of it is proven."""

from typing import NamedTuple

import numpy as np
from scipy.special import gammaincinv

from asag.exam.exam import Exam
from asag.exam.learning.learner import Guesses, Learner

# With fewer marks, the range missed too often on training questions.
FEWEST_MARKS = 30
# The guesses that are left fare otherwise than those that were marked, by about this share.
_MISFIT = 0.3
_TAILS = np.array([0.05, 0.95])
_GRADEBOOKS = 16


class Estimate(NamedTuple):
    """Numbers of wrong grades. The true one should be from `low` to `high` nine times in ten."""

    low: float
    expected: float
    high: float


def estimate_wrong(learner: Learner, margins: np.ndarray, doubts: np.ndarray, sizes: np.ndarray) -> Estimate | None:
    """`sizes` count the answers of each group whose grade is not certain. None until the marks can tell."""
    if not sizes.any():
        return Estimate(0, 0, 0)
    if len(learner.marks) < FEWEST_MARKS:
        return None
    expected = float(doubts @ sizes)
    variance = learner.doubt.variance(margins, sizes) + sizes**2 @ (doubts * (1 - doubts)) + (_MISFIT * expected) ** 2
    # A gamma distribution, since a count that is small can be far too low but not far too high.
    low, high = gammaincinv(expected**2 / variance, _TAILS) * variance / expected
    return Estimate(np.floor(low), expected, min(np.ceil(max(high, expected)), sizes.sum()))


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
    uniform = np.random.default_rng(0).random((len(unmarked), _GRADEBOOKS, 1))
    true = (np.cumsum(chances, axis=1)[:, None, :-1] < uniform).sum(2)
    credits = np.array([grade.credit for grade in learner.grades])
    return float(np.abs(exam.students[:, unmarked] @ (credits[true] - credits[given, None])).mean())
