"""A Gaussian process that corrects the frozen grader by the person's marks.

It regresses, for each grade, whether an answer was given that grade. All grades share one factor of the kernel, which
grows by a row with each mark, so a mark costs one pass over the answers and nothing is refitted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from asag.exam.grades import Grade, Judge
from asag.exam.learning.doubt import Doubt
from asag.exam.learning.likeness import Features, Likeness


class Guesses(NamedTuple):
    """`given` is each group's place in the learner's `grades`. A larger `margin` is a surer guess."""

    given: np.ndarray
    margins: np.ndarray
    doubts: np.ndarray


class Learner:
    """`prior` has a column for each of the scale's labels. `maxima` are the most points that each group can earn."""

    beliefs: np.ndarray
    _variances: np.ndarray

    def __init__(self, likeness: Likeness, prior: np.ndarray, maxima: np.ndarray, judge: Judge) -> None:
        self._likeness, self._prior, self._maxima, self._judge = likeness, prior, maxima, judge
        self.marks: list[tuple[int, Grade]] = []
        self._factor = np.empty((64, len(prior)), np.float32)
        self._diagonal: list[float] = []
        self._doubts = [Doubt()]
        self._surprises = np.empty((0, len(judge.labels)))
        self.grades = list(judge.labels)
        self._keep(0)

    def teach(self, marks: Sequence[tuple[int, Grade]]) -> None:
        """Takes all the marks, oldest first, and redoes its work from the first that differs."""
        if list(marks[: len(self.marks)]) != self.marks:
            pairs = enumerate(zip(marks, self.marks, strict=False))
            self._keep(next((place for place, (new, old) in pairs if new != old), len(marks)))
        for group, grade in marks[len(self.marks) :]:
            self._add(group, grade)

    @property
    def doubt(self) -> Doubt:
        return self._doubts[-1]

    def guesses(self) -> Guesses:
        return self._guesses(self.beliefs, self._maxima)

    def guesses_for(self, others: Features, prior: np.ndarray, maxima: np.ndarray) -> Guesses:
        """For answers that are not in the exam."""
        likeness = self._likeness.between([group for group, _ in self.marks], others)
        return self._guesses(self._widened(prior) + likeness.T @ self.votes(), maxima)

    def weights(self, groups: np.ndarray) -> np.ndarray:
        """How much each mark, as a row, counts in the beliefs about each of these groups."""
        factor = self._factor[: len(self.marks), groups]
        return solve_triangular(self._lower(), factor, lower=True, trans="T", check_finite=False)

    def votes(self) -> np.ndarray:
        """How much likeness to each marked answer, as a row, adds to the belief in each grade."""
        return solve_triangular(self._lower(), self._surprises, lower=True, trans="T", check_finite=False)

    def _lower(self) -> np.ndarray:
        lower = self._factor[: len(self.marks), [group for group, _ in self.marks]].T.copy()
        np.fill_diagonal(lower, self._diagonal)
        return lower

    def _guesses(self, beliefs: np.ndarray, maxima: np.ndarray) -> Guesses:
        given, margins = self._choose(beliefs, maxima)
        return Guesses(given, margins, self.doubt.of(margins))

    def _choose(self, beliefs: np.ndarray, maxima: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The likeliest label, or the points that should be least far off, of those that the person gives."""
        right = beliefs @ ~self.is_wrong.T
        credits = np.array([grade.credit for grade in self.grades])
        merit = right + beliefs / 100 if self._judge.by_label else -beliefs @ np.abs(credits[:, None] - credits)
        for column in range(len(self._judge.labels), len(self.grades)):
            merit[~np.isin(maxima, list(self._given_out_of[column])), column] = -np.inf
        given = merit.argmax(1)
        return given, right[np.arange(len(given)), given] - 0.5

    def _add(self, group: int, grade: Grade) -> None:
        (guess,), (margin,) = self._choose(self.beliefs[[group]], self._maxima[[group]])
        if grade not in self.grades:
            self.grades.append(grade)
            self.beliefs, self._surprises = self._widened(self.beliefs), self._widened(self._surprises)
            self.is_wrong = self._judge.wrong(self.grades, self.grades)
        column, count = self.grades.index(grade), len(self.marks)
        self._given_out_of.setdefault(column, set()).add(self._maxima[group])
        if count == len(self._factor):
            self._factor = np.concatenate([self._factor, np.empty_like(self._factor)])
        # The kernel is in units of the noise in a mark.
        diagonal = np.sqrt(1 + self._variances[group])
        row = (self._likeness.column(group) - self._factor[:count, group] @ self._factor[:count]) / diagonal
        surprise = (np.eye(len(self.grades))[column] - self.beliefs[group]) / diagonal
        self._factor[count] = row
        self._surprises = np.vstack([self._surprises, surprise])
        self.beliefs += np.outer(row, surprise)
        self._variances -= row**2
        self._diagonal.append(diagonal)
        self._doubts.append(self.doubt.after(margin, self.is_wrong[guess, column]))
        self.marks.append((group, grade))

    def _keep(self, count: int) -> None:
        """Goes back to the first `count` marks."""
        del self.marks[count:], self._diagonal[count:], self._doubts[count + 1 :]
        self.grades = list(dict.fromkeys([*self._judge.labels, *(grade for _, grade in self.marks)]))
        self.is_wrong = self._judge.wrong(self.grades, self.grades)
        self._given_out_of: dict[int, set[float]] = {}
        for group, grade in self.marks:
            self._given_out_of.setdefault(self.grades.index(grade), set()).add(self._maxima[group])
        self._surprises, factor = self._surprises[:count, : len(self.grades)], self._factor[:count]
        self.beliefs = self._widened(self._prior) + factor.T @ self._surprises.astype(np.float32)
        self._variances = self._likeness.variances() - np.einsum("ij,ij->j", factor, factor)

    def _widened(self, values: np.ndarray) -> np.ndarray:
        return np.pad(values, [(0, 0), (0, len(self.grades) - values.shape[1])])
