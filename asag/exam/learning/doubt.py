"""How likely a guess is to be wrong, learned from how the guesses fared that the person has since marked.

The log-odds of a wrong guess are a curve over its margin. Most marks fall on doubtful guesses and say little of the
sure ones, so the curve may bend, and stays as uncertain where nothing was marked as it is between exams.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

# The usual curve, and how far exams differ from it, are those of training questions.
_MARGINS = np.array([-0.3, 0.0, 0.15, 0.3, 0.45, 0.7])
_USUAL = np.array([0.8, -0.1, -1.0, -1.9, -2.8, -4.0])
_SPREADS = np.array([0.5, 0.4, 0.5, 0.6, 0.8, 1.0])
_COVARIANCE = np.outer(_SPREADS, _SPREADS) * np.exp(-np.abs(_MARGINS[:, None] - _MARGINS) / 0.8)
# The guesses improve as the person marks, so each mark fades the earlier outcomes.
_KEPT = 0.993
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(9)


class Doubt(NamedTuple):
    """A normal belief about the curve's height at each of `_MARGINS`."""

    heights: np.ndarray = _USUAL
    covariance: np.ndarray = _COVARIANCE

    def after(self, margin: float, was_wrong: bool) -> "Doubt":
        """The normal belief with the mean and variance that Bayes's rule gives."""
        (mix,) = _mixes(np.array([margin]))
        shared = self.covariance @ mix
        deviation = np.sqrt(mix @ shared)
        weights = _WEIGHTS * expit((mix @ self.heights + deviation * _NODES) * (1 if was_wrong else -1))
        mean, square = np.array([_NODES, _NODES**2]) @ weights / weights.sum()
        heights = self.heights + shared / deviation * mean
        covariance = self.covariance - np.outer(shared, shared) / deviation**2 * (1 - square + mean**2)
        return Doubt(_USUAL + _KEPT * (heights - _USUAL), _COVARIANCE + _KEPT**2 * (covariance - _COVARIANCE))

    def of(self, margins: np.ndarray) -> np.ndarray:
        return expit(np.interp(margins, _MARGINS, self.heights))

    def variance(self, margins: np.ndarray, sizes: np.ndarray) -> float:
        """Of the number of wrong guesses, from not knowing the curve."""
        doubts = self.of(margins)
        slopes = sizes * doubts * (1 - doubts) @ _mixes(margins)
        return float(slopes @ self.covariance @ slopes)


def _mixes(margins: np.ndarray) -> np.ndarray:
    """How much each height counts at each margin."""
    return np.column_stack([np.interp(margins, _MARGINS, unit) for unit in np.eye(len(_MARGINS))])
