"""How likely a guess is to be wrong, learned from how the guesses fared that the person has since marked."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, log_expit, softmax

# The chance of a wrong guess is expit(offset - slope * tanh(2 * margin)), which levels off, since even the plainest
# answer is sometimes marked otherwise. The usual slope, and how far exams differ, are those of training questions.
_USUAL_SLOPE, _SLOPE_SPREAD, _OFFSET_SPREAD = 3.6, 0.18, 0.2
_DEVIATIONS = np.linspace(-3.5, 3.5, 21)
_OF_SLOPE, _OF_OFFSET = (grid.ravel() for grid in np.meshgrid(_DEVIATIONS, _DEVIATIONS))
_SLOPES, _OFFSETS = _USUAL_SLOPE * np.exp(_SLOPE_SPREAD * _OF_SLOPE), _OFFSET_SPREAD * _OF_OFFSET
_PRIOR = -(_OF_SLOPE**2 + _OF_OFFSET**2) / 2
_BINS = 64


def _sureness(margins: np.ndarray | float) -> np.ndarray:
    return np.tanh(2 * margins)


def outcome(margin: float, was_wrong: bool) -> np.ndarray:
    """Its log-likelihood under each curve."""
    return log_expit((_OFFSETS - _SLOPES * _sureness(margin)) * (1 if was_wrong else -1))


class Doubt:
    def __init__(self, outcomes: Sequence[np.ndarray]) -> None:
        self._belief = softmax(_PRIOR + np.sum(outcomes, axis=0))

    def of(self, margins: np.ndarray) -> np.ndarray:
        return expit(self._belief @ _OFFSETS - self._belief @ _SLOPES * _sureness(margins))

    def spread(self, margins: np.ndarray, sizes: np.ndarray) -> float:
        """The standard deviation of the number of wrong guesses: from not knowing the curve, and from chance."""
        counts, edges = np.histogram(_sureness(margins), _BINS, weights=sizes)
        wrong = expit(_OFFSETS[:, None] - _SLOPES[:, None] * (edges[1:] + edges[:-1]) / 2) @ counts
        doubts = self.of(margins)
        return float(np.sqrt(self._belief @ (wrong - self._belief @ wrong) ** 2 + sizes**2 @ (doubts * (1 - doubts))))
