"""Keeping a marker to one question at a time. The order changes what a marking costs, and never whether it holds."""

import numpy as np

from asag.exam.learning.audit import Plan

# Draws teach less than doubtful answers do, and prove little while many guesses are wrong, so they come late.
_LATENESS_OF_DRAWS = 8
# Until every question has marks, a plan asks for too many. So a first visit takes only this share of it.
_FIRST_VISIT = 0.6
_DRAWS_WORTH_STAYING_FOR = 0.3


class Order:
    """`questions` numbers each group's. The marker is `at` one, and has `seen` those that have marks.

    They may be asked the groups that are `wanted`. With no `at`, any question will do.
    """

    def __init__(self, questions: np.ndarray, wanted: np.ndarray, at: int | None, seen: np.ndarray) -> None:
        self._questions, self._wanted, self._at, self._seen = questions, wanted, at, seen

    def first(self, groups: np.ndarray) -> int | None:
        """Of groups that must all be marked, best first."""
        groups = groups[self._wanted[groups]]
        return next(iter([*self._here(groups), *groups[:1].tolist()]), None)

    def next(self, certain: np.ndarray, stopped: np.ndarray, plan: Plan | None, uniform: float) -> int | Plan | None:
        """One of the groups that are `certain` to be needed or that were `stopped`, or else a plan to draw from."""
        certain, draws = certain[self._wanted[certain]], self._draws(plan)
        if self._at is None:
            if plan and draws.any() and uniform < (draws.sum() / (draws.sum() + len(certain))) ** _LATENESS_OF_DRAWS:
                return plan.among(self._wanted[plan.pool])
            return self.first(certain)
        stopped = stopped[self._wanted[stopped]]
        unseen = [it for it in self._questions[np.append(certain, stopped)].tolist() if not self._seen[it]]
        if unseen:
            early = certain[: int(np.ceil(_FIRST_VISIT * len(certain)))]
            if here := self._here(np.append(early, stopped)):
                return here[0]
            self._at = min(unseen)
            return self.first(np.append(certain, stopped))
        work = draws + np.bincount(self._questions[np.append(certain, stopped)], minlength=len(draws))
        if work[self._at] < min(_DRAWS_WORTH_STAYING_FOR, work.max()):
            self._at = int(work.argmax())
        if here := self._here(np.append(certain, stopped)):
            return here[0]
        return (
            plan.among(self._wanted[plan.pool] & (self._questions[plan.pool] == self._at))
            if plan and draws[self._at]
            else None
        )

    def _here(self, groups: np.ndarray) -> list[int]:
        return groups[self._questions[groups] == self._at][:1].tolist()

    def _draws(self, plan: Plan | None) -> np.ndarray:
        """How many the plan expects in each question."""
        if not plan:
            return np.zeros(len(self._seen))
        weights = plan.draws * plan.chances * self._wanted[plan.pool]
        return np.bincount(self._questions[plan.pool], weights, len(self._seen)).astype(float)
