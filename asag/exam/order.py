"""Keeping a marker to one question at a time. The order changes what a marking costs, and never whether it holds."""

import numpy as np

# Until every question has marks, a plan asks for too many. So a first visit takes only this share of it.
_FIRST_VISIT = 0.6
# Marks teach, so a second round comes before the draws, for each question that still needs this many.
_WORTH_A_VISIT = 5


class Order:
    """`questions` numbers each group's. The marker is `at` one, and has `seen` those that have marks.

    They may be asked the groups that are `wanted`. With no `at`, any question will do.
    """

    def __init__(self, questions: np.ndarray, wanted: np.ndarray, at: int | None, seen: np.ndarray) -> None:
        self._questions, self._wanted, self._at, self._seen = questions, wanted, at, seen

    def first(self, groups: np.ndarray) -> int | None:
        """Of groups that must all be marked, the best first. With none here, the question that has most comes next."""
        if not len(groups := groups[self._wanted[groups]]):
            return None
        if self._at is None:
            return int(groups[0])
        own = self._questions[groups]
        return int(groups[own == (self._at if self._at in own else np.bincount(own).argmax())][0])

    def before_draws(self, certain: np.ndarray, stopped: np.ndarray) -> int | None:
        """`certain` is the plan's list of groups to mark, and those that are `stopped` need a person."""
        certain, stopped = (it[self._wanted[it]] for it in (certain, stopped))
        needed = np.append(certain, stopped)
        own = self._questions[needed]
        if not len(unseen := needed[~self._seen[own]]):
            return (
                self.first(needed) if self._at in own or np.bincount(own, minlength=1).max() >= _WORTH_A_VISIT else None
            )
        early = np.append(certain[: int(np.ceil(_FIRST_VISIT * len(certain)))], stopped)
        here = early[self._questions[early] == self._at]
        return int(here[0] if len(here) else unseen[self._questions[unseen].argmin()])
