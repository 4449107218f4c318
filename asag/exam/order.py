"""Which answer comes next. The order changes what a marking costs, and never whether its proof holds."""

from collections.abc import Collection

import numpy as np

from asag.exam.proof import Proof

# Until every question has marks, a plan asks for too many. So a first visit takes only this share of it.
_FIRST_VISIT = 0.6
# Marks teach, so a second round comes before the draws, for each question that still needs this many.
_WORTH_A_VISIT = 5
# In a free order, draws come late too: they teach little, and prove little while many guesses are wrong.
_LATENESS_OF_DRAWS = 8


class Order:
    """For one marker, who is `at` a question, and may be asked the groups that are `wanted` and not `taken`.

    With no `at`, any question will do. A random draw counts in the audit as soon as it is made.
    """

    def __init__(self, proof: Proof, wanted: np.ndarray, taken: Collection[int], at: int | None) -> None:
        self._proof, self._wanted, self._at = proof, wanted, at
        outlook, self._questions = proof.outlook, proof.outlook.exam.questions
        self._taken, self._drawn = list(taken), np.setdiff1d(proof.outstanding, list(taken)).tolist()
        free = np.argsort(-proof.likely_wrong, kind="stable")
        free = free[~np.isin(free, self._taken)]
        self._stopped, self._odd = free[outlook.needs_a_person[free]], free[outlook.coverage.odd[free] > 0]

    def next(self) -> int | None:
        if (group := self._freely() if self._at is None else self._by_question()) is not None:
            return group
        # People have seen the odd ones, so they are asked only if all else is done and the aim is not met.
        proof, left = self._proof, self._proof.position.without([*self._taken, *self._drawn])
        is_all_done = proof.is_within_aim(left) or not len(left.groups)
        return self._first(self._odd) if is_all_done and not proof.is_within_aim(left, proof.odd) else None

    def _freely(self) -> int | None:
        proof, plan = self._proof, self._proof.plan([*self._taken, *self._drawn])
        # They wait until the aim is in sight, since the marks before make most answers like a marked one.
        is_in_sight = not plan.marks or proof.likely_wrong.sum() <= proof.allowed
        if (group := self._first([*self._drawn, *(self._stopped if is_in_sight else ())])) is not None:
            return group
        is_late = (
            plan.draws and proof.uniform(0) < (plan.draws / (plan.draws + len(plan.certain))) ** _LATENESS_OF_DRAWS
        )
        return self._first([proof.draw(plan)] if is_late else plan.certain)

    def _by_question(self) -> int | None:
        proof, plan = self._proof, self._proof.plan([*self._taken, *self._drawn])
        # The draws wait for the other markers' first rounds too.
        if not self._drawn and self._before_draws(plan.certain, np.ones_like(self._wanted)) is not None:
            return self._before_draws(plan.certain, self._wanted)
        # As many draws as would do if their guesses were right are made at once, to be asked by question.
        while plan.draws and not proof.is_within_aim(
            proof.position.without([*self._taken, *self._drawn, *plan.certain])
        ):
            self._drawn.append(proof.draw(plan))
            plan = proof.plan([*self._taken, *self._drawn])
        # In the order in which a restart finds them, so that it asks the same answer.
        return self._first([*plan.certain, *self._stopped, *sorted(self._drawn)])

    def _before_draws(self, certain: np.ndarray, wanted: np.ndarray) -> int | None:
        certain, stopped = certain[wanted[certain]], self._stopped[wanted[self._stopped]]
        own = self._questions[needed := np.append(certain, stopped)]
        if len(unseen := needed[~self._proof.has_marks[own]]):
            early = np.append(certain[: int(np.ceil(_FIRST_VISIT * len(certain)))], stopped)
            here = early[self._questions[early] == self._at]
            return int(here[0] if len(here) else unseen[self._questions[unseen].argmin()])
        is_worth_it = self._at in own or np.bincount(own, minlength=1).max() >= _WORTH_A_VISIT
        return self._nearest(needed) if is_worth_it else None

    def _first(self, groups: Collection[int]) -> int | None:
        """Of groups that must all be marked, the best first."""
        found = np.array(list(groups), int)
        return self._nearest(found) if len(found := found[self._wanted[found]]) else None

    def _nearest(self, groups: np.ndarray) -> int:
        """With none in this question, the one that has most comes next."""
        own = self._questions[groups]
        at = own[0] if self._at is None else self._at if self._at in own else np.bincount(own).argmax()
        return int(groups[own == at][0])
