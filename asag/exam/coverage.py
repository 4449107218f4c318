"""What the ledger means for each group of twins: what it teaches, and which grades the proof must still cover."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from asag.exam.exam import Exam
from asag.exam.grades import Grade
from asag.exam.learning.criteria import Ticks
from asag.runs.ledger import BULK
from asag.runs.standing import LabelAndCredit, Standing, Standings
from asag.tables import Row


def as_grade(label: str | None, credit: float | None) -> Grade:
    """A bonus is never guessed, so the learner and the proof see full points."""
    assert label
    return Grade(label, min(credit or 0.0, 1.0))


class Coverage:
    """Each array has a place for each group.

    `open` counts the answers that the audit may draw. They share the learner's guess, or else the grade in `fixed`.
    `odd` counts those that differ from their twins or from a blind mark of their text, and are taken to be wrong.
    """

    def __init__(self, exam: Exam, standings: Standings) -> None:
        self._exam, self._standings = exam, standings
        self.open, self.odd, self.marked, self.read = np.zeros((4, len(exam.rows)), int)
        self.is_known, self.is_guessed, self.is_flagged = np.zeros((3, len(exam.rows)), bool)
        self.fixed: dict[int, Grade] = {}
        # What the bets on each group that can no longer be drawn have won.
        self.evidence = np.zeros(len(exam.rows))
        self._taught: dict[int, tuple[int, int, Grade]] = {}
        self.ticks: dict[int, Ticks] = {}
        self._wrong: dict[tuple[Grade, Grade], bool] = {}

    def taught(self) -> list[tuple[int, Grade]]:
        """The oldest first."""
        return [(group, grade) for _, group, grade in sorted(self._taught.values())]

    def update(self, groups: Iterable[int], gains: Mapping[Grade, np.ndarray]) -> None:
        for group in groups:
            members = self._exam.members[group]
            found = [self._standings.of(row["key"]) for row in members]
            judged = self._standings.judgements(members[0]["twins"]) if members else []
            taught = self._teach(group, found)
            apart = self._take_ticks(group, found)
            guessed = sum(it.graded_by is None for it in found) - apart
            uncertain = Counter(as_grade(it.label, it.credit) for it in found if it.graded_by and not it.certain)
            is_known = not members or bool(judged and (not guessed or taught in [as_grade(*it) for it in judged]))
            self.fixed.pop(group, None)
            self.open[group] = 0 if is_known else guessed
            if uncertain and not (is_known or guessed):
                [(self.fixed[group], self.open[group])] = uncertain.most_common(1)
            self.odd[group] = apart + uncertain.total() - uncertain[self.fixed.get(group, Grade("", 0))]
            self.is_known[group], self.is_guessed[group] = is_known, guessed and not is_known
            self.is_flagged[group] = any(it.flagged for it in found)
            by_people = [it for it in found if it.mark or it.graded_by == "input"]
            self.marked[group] = len(by_people) + guessed * is_known
            self.read[group] = sum(not it.borrowed for it in by_people)
            bets = {} if self.open[group] else {grade: won[group] for grade, won in gains.items() if won[group]}
            self.evidence[group] = self.least_evidence(bets, judged)

    def least_evidence(self, gains: Mapping[Grade, float], judged: Sequence[LabelAndCredit]) -> float:
        """`gains` are won if that guess is wrong. Where nobody has judged, every bet that can be lost is."""
        sums = [sum(won for bet, won in gains.items() if self.is_wrong(bet, as_grade(*it))) for it in judged]
        return min(sums, default=sum(min(won, 0) for won in gains.values()))

    def is_wrong(self, given: Grade, true: Grade) -> bool:
        if (given, true) not in self._wrong:
            self._wrong[given, true] = bool(self._exam.judge.wrong([given], [true]).item())
        return self._wrong[given, true]

    def to_ask(self, group: int) -> Row:
        """The answer whose mark settles most, and that replaces no mark of one student's own if another will do."""

        def order(row: Row) -> tuple[bool, ...]:
            now = self._standings.of(row["key"])
            own = now.mark or now.ticked
            own = own if own and own.key == row["key"] else None
            return not now.flagged, now.certain, not (own and own.shared), bool(own)

        return min(self._exam.members[group], key=order)

    def _take_ticks(self, group: int, found: list[Standing]) -> int:
        """Returns how many answers have verdicts of their own beside guessed ones, and so differ from the rest."""
        marks = [it.ticked for it in found if it.ticked and (it.ticked.shared or len(found) == 1)]
        self.ticks.pop(group, None)
        if mark := max(marks, key=lambda it: it.batch, default=None):
            is_current = (mark.question_key or "").startswith(self._exam.rows[group]["wording"])
            self.ticks[group] = Ticks(mark.batch, mark.verdicts, is_current and mark.basis != BULK)
        return sum(it.partial and not it.graded_by and it.ticked is not mark for it in found)

    def _teach(self, group: int, found: list[Standing]) -> Grade | None:
        """One student's own mark teaches nothing while twins still have a guess, which it would move."""
        is_all_marked = all(it.mark or it.graded_by == "input" for it in found)
        marks = [
            (it.mark.shared, it.mark.batch, as_grade(it.mark.label, self._standings.grade_of(it.mark)[1]))
            for it in found
            if it.mark and it.mark.label and it.mark.basis != BULK and not (it.second_look or it.partial)
            if it.mark.shared or is_all_marked
        ]
        given = [(False, -1, as_grade(it.label, it.credit)) for it in found if it.graded_by == "input"]
        given += [(False, -2, self._exam.given[group])] if group in self._exam.given else []
        self._taught.pop(group, None)
        if not marks + given:
            return None
        _, batch, grade = max(marks + given)
        self._taught[group] = batch, group, grade
        return grade
