"""How far a marking is from its aim, by the audit's bound or else by the estimate, and what it would take."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np

from asag.exam.learning.audit import Audit, Plan, Position, plan_marks
from asag.exam.learning.estimate import Estimate, error_in_totals, estimate_wrong
from asag.exam.outlook import Outlook
from asag.exam.settings import Aim
from asag.tables import Row


class Proof:
    """It holds as long as its `outlook` does."""

    def __init__(self, aim: Aim, outlook: Outlook, audit: Audit) -> None:
        self.aim, self.outlook, self._audit = aim, outlook, audit
        self._exam, self._coverage = outlook.exam, outlook.coverage
        self.allowed = math.floor(aim.max_error * len(self._exam.answers) + 1e-9)
        self._needed, self.odd = -math.log(1 - (aim.confidence or 0)), int(self._coverage.odd.sum())
        self.has_marks = np.bincount(self._exam.questions, self._coverage.read + (self._exam.sizes == 0)) > 0

    @cached_property
    def position(self) -> Position:
        position = self._audit.position(self.outlook.grades_in_use, self.outlook.given)
        return replace(position, evidence=position.evidence + self._coverage.evidence.sum())

    @cached_property
    def likely_wrong(self) -> np.ndarray:
        """How many answers of each group."""
        return self.outlook.doubts * self._coverage.open + self._coverage.odd

    @cached_property
    def _estimate(self) -> Estimate | None:
        """Marks of some questions say too little of the others, so it waits until each that is open has one."""
        if (np.bincount(self._exam.questions, self._coverage.is_guessed) * ~self.has_marks).any():
            return None
        outlook = self.outlook
        return estimate_wrong(outlook.adapted.learner, outlook.whole.margins, outlook.doubts, self._coverage.open)

    @property
    def is_finished(self) -> bool:
        return self.is_within_aim(self.position, self.odd) and not self.outlook.needs_a_person.any()

    def is_within_aim(self, position: Position, odd: int = 0) -> bool:
        if self.aim.confidence is None:
            return (self._estimate.high if self._estimate else self._coverage.open.sum()) + odd <= self.allowed
        return position.most_wrong(self._needed) + odd <= self.allowed

    def plan(self, taken: Collection[int] = ()) -> Plan:
        """For the groups that nobody has `taken`. With no proof, it is the most doubtful, until the range would do."""
        position = self.position.without(taken)
        if self.is_within_aim(position) or not len(position.groups):
            return Plan.only(position.groups[:0])
        if self.aim.confidence is not None:
            return plan_marks(position, self.outlook.doubts, self.allowed, self._needed)
        caution = self._estimate.high / self._estimate.expected if self._estimate else 1
        count = (np.sort(self.likely_wrong).cumsum() * caution > self.allowed).sum()
        return Plan.only(position.groups[np.argsort(-self.likely_wrong[position.groups], kind="stable")[: count or 1]])

    @property
    def outstanding(self) -> np.ndarray:
        """The groups that have been drawn, and still wait for their mark."""
        return np.intersect1d(self.position.groups, np.array(list(self._audit.drawn), int))

    def draw(self, plan: Plan) -> int:
        group = self._audit.draw(plan, self.outlook.grades_in_use, self.outlook.given, self.uniform(1))
        vars(self).pop("position", None)
        return group

    def uniform(self, which: int) -> float:
        """With the count of draws, no two share their random numbers, even across an undo."""
        seed = [self.aim.seed, self.outlook.standings.next_batch, self._audit.draws]
        return float(np.random.default_rng(seed).random(2)[which])

    def progress(self) -> Row:
        """The row of the `marking` table."""
        outlook, sizes, total = self.outlook, self._coverage.open, len(self._exam.answers)
        most = self.odd + (sizes.sum() if self.aim.confidence is None else self.position.most_wrong(self._needed))
        low = error = high = in_totals = None
        if self._estimate:
            low, error, high = (float(min(wrong + self.odd, most) / total) for wrong in self._estimate)
        if self._estimate and not outlook.by_criteria:
            in_totals = error_in_totals(self._exam, outlook.adapted.learner, outlook.whole, self.position.groups)
        return self.aim.model_dump() | {
            "answers": total,
            "marked": int(self._coverage.marked.sum()),
            "read": int(self._coverage.read.sum()),
            "marks_left": self._marks_left() if self._estimate or self.is_finished else None,
            "to_review": int((sizes + self._coverage.odd)[outlook.needs_a_person].sum()),
            **{"error": error, "error_low": low, "error_high": high, "total_error": in_totals},
            "bound": None if self.aim.confidence is None else most / total,
            "tolerance": self._exam.judge.tolerance_among(outlook.guessable),
            "finished": self.is_finished,
            "second_look": len(outlook.standings.having["second_look"]),
            "exam": self._exam.fingerprint,
        }

    def _marks_left(self) -> int:
        """As if further marks taught nothing, so it falls faster than by one a mark at first."""
        odd = 0 if self.is_within_aim(self.position, self.odd) else int(np.count_nonzero(self._coverage.odd))
        planned = len(drawn := self.outstanding) + self.plan(drawn.tolist()).marks
        return max(int(self.outlook.needs_a_person.sum()), planned + odd)
