"""The marking loop: which answer comes next, and what the grades are so far."""

import math
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asag.data import as_answers
from asag.errors import InputError
from asag.exam.coverage import Coverage
from asag.exam.exam import Exam
from asag.exam.gradebook.marks import typed_mark
from asag.exam.grades import Grade
from asag.exam.learning.adapted import Adapted
from asag.exam.learning.audit import Audit, Plan, Position, plan_marks
from asag.exam.learning.estimate import Estimate, error_in_totals, estimate_wrong
from asag.exam.learning.impressions import Impressions, impressions_of
from asag.exam.learning.learner import Guesses
from asag.exam.settings import Aim, checked_aim, default_grader
from asag.grader.interface import ScoringGrader
from asag.grader.kinds import Model, load_grader
from asag.runs.final_grades import final_grades
from asag.runs.ledger import AFTER_GUESS, ALONE, MARK, Change, Entry
from asag.runs.standing import Receipt, Standings
from asag.tables import LEARNED, Row

# Draws teach less than doubtful answers do, and prove little while many guesses are wrong, so they come late.
_LATENESS_OF_DRAWS = 8
# An answer is not asked again within this many actions of its last mark, while there is another to ask.
_REST = 8


def start_marking(
    grader: ScoringGrader | Model | None,
    answers: Any,
    max_error: float = 0.05,
    confidence: float | None = 0.9,
    seed: int = 0,
) -> "Marking":
    """`grader` None is the model that `asag mark` takes. Answers that have a label count as marked."""
    aim = checked_aim({"max_error": max_error, "confidence": confidence, "seed": seed})
    if not isinstance(grader, ScoringGrader):
        grader = default_grader() if grader is None else load_grader(grader)
    exam = Exam(as_answers(answers, grader.scale, to_mark=True), grader.scale)
    return Marking(exam, impressions_of(grader, exam.rows), aim, grader)


class Marking:
    """`standings` hold what people have done so far."""

    def __init__(
        self,
        exam: Exam,
        impressions: Impressions,
        aim: Aim,
        base: ScoringGrader | None = None,
        standings: Standings | None = None,
    ) -> None:
        self.exam, self.aim, self._base = exam, aim, base
        self.standings = standings or Standings(list(exam.answers.values()), exam.judge.scale)
        self.adapted, self.coverage = Adapted(exam, impressions), Coverage(exam, self.standings)
        self.audit, self.is_marked = Audit(self.coverage.open, exam.judge), self.coverage.is_known
        self._asked: Row | None = None
        self._resting: deque[set[int]] = deque(maxlen=_REST)
        self._has_shown_guesses = False
        self.take([], everything=True)

    @property
    def max_error(self) -> float:
        return self.aim.max_error

    @max_error.setter
    def max_error(self, share: float) -> None:
        self.aim = checked_aim(self.aim.model_dump() | {"max_error": share})
        self._forget()

    def next(self) -> str | None:
        """The id of the answer to mark, the same until it is marked, or None once the error is within `max_error`."""
        if self._asked is None or self.is_finished:
            self._asked = None if (group := self.choose()) is None else self.to_ask(group)
        return None if self._asked is None else self._asked["answer_id"]

    def mark(self, answer_id: str, mark: str | float) -> None:
        """A label or points, for any answer. A first mark reaches its twins, and a changed one is for it alone."""
        answer = self.exam.answer(answer_id)
        given = typed_mark(mark, answer["max_points"], self.exam.judge.scale)
        is_asked, is_first = answer is self._asked, not self.standings.of(answer["key"]).graded_by
        basis = ALONE if is_asked or not self._has_shown_guesses else AFTER_GUESS
        self.write([Change(answer["key"], MARK, given.label, given.score, shared=is_asked or is_first, basis=basis)])

    def write(self, changes: Iterable[Change], marker: str | None = None) -> Receipt:
        receipt = self.standings.receipt_for(changes, marker, None)
        self.take(receipt.stored)
        return receipt

    def undo(self, marker: str | None = None) -> list[Entry]:
        undo, undone = self.standings.undo_for(marker, uuid4().hex, None)
        self.take(undo)
        return undone

    def grades(self) -> pa.Table:
        """A row for each answer, in their order, with the columns of `final_grades`."""
        self._has_shown_guesses = True
        grades = final_grades(self.standings, {"learned": self.learned()})
        return grades.take(pc.index_in(self.exam.table["answer_id"], grades["answer_id"].combine_chunks()))

    def grade_of(self, key: str) -> Grade | None:
        """What stands, which is None for an answer that is excused."""
        if not (now := self.standings.of(key)).graded_by:
            return self.guess_of(key)
        return Grade(now.label, now.credit or 0.0) if now.label else None

    def guess_of(self, key: str) -> Grade:
        group = self.exam.group_of_key.get(key)
        return self.exam.judge.labels[0] if group is None else self.adapted.learner.grades[self._learned[group]]

    def covered(self, key: str) -> list[Row]:
        """The answers that a shared mark of this one would grade."""
        group = self.exam.group_of_key.get(key)
        found = [(row, self.standings.of(row["key"])) for row in ([] if group is None else self.exam.members[group])]
        free = [row for row, now in found if not now.released and (now.borrowed or now.graded_by in (None, "model"))]
        return [self.standings.answers[key], *(row for row in free if row["key"] != key)]

    def to_ask(self, group: int) -> Row:
        return self.coverage.to_ask(group)

    def progress(self) -> Row:
        """The row of the `marking` table."""
        sizes, total = self.coverage.open, len(self.exam.answers)
        most = self._odd + (sizes.sum() if self.aim.confidence is None else self._position.most_wrong(self._needed))
        low = error = high = in_totals = None
        if self._estimate:
            low, error, high = (float(min(wrong + self._odd, most) / total) for wrong in self._estimate)
            in_totals = error_in_totals(self.exam, self.adapted.learner, self.guesses, self._position.groups)
        return self.aim.model_dump() | {
            "answers": total,
            "marked": int(self.coverage.marked.sum()),
            "read": int(self.coverage.read.sum()),
            "marks_left": self._marks_left() if self._estimate or self.is_finished else None,
            "to_review": int((sizes + self.coverage.odd)[self._needs_a_person].sum()),
            **{"error": error, "error_low": low, "error_high": high, "total_error": in_totals},
            "bound": None if self.aim.confidence is None else most / total,
            "tolerance": self.exam.judge.tolerance_among(self.adapted.learner.grades),
            "finished": self.is_finished,
            "second_look": self.standings.count("second_look"),
            "exam": self.exam.fingerprint,
        }

    @property
    def grader(self) -> ScoringGrader:
        """Grades further answers to these questions as the marks have taught it, so that it can be attacked.

        It passes no answer that would go to a person.
        """
        if (base := self._base) is None:
            raise InputError("This marking was opened without its model.")

        def passing(rows: list[Row]) -> Iterable[float]:
            for grade, doubt, needs_a_person in self.adapted.guess_others(rows, impressions_of(base, rows)):
                passes, doubt = grade.label in base.scale.passing, min(doubt, 0.49)
                yield 0.0 if needs_a_person else 1 - doubt if passes else doubt

        return load_grader(passing)

    def take(self, entries: Sequence[Entry], everything: bool = False) -> None:
        """New entries of the ledger."""
        twins, group_of = self.standings.add(entries), self.exam.group_of
        groups = {group_of[name] for name in twins if name in group_of}
        self.coverage.update(range(len(self.exam.rows)) if everything else groups, self.audit.gains)
        self.adapted.learner.teach(self.coverage.taught())
        if entries and entries[-1].kind == MARK:
            self._resting.append({self.exam.group_of_key.get(entry.key, -1) for entry in entries})
        if self._asked and self._asked["twins"] in twins:
            self._asked = None
        self._forget()

    def choose(self, taken: Collection[int] = ()) -> int | None:
        """A group that nobody has `taken`. A random draw counts in the audit from now on, so do not ask again."""
        if self.is_finished:
            return None
        resting = [it for groups in self._resting for it in groups if self.coverage.open[it] + self.coverage.odd[it]]
        group = self._choose([*taken, *resting])
        return self._choose(taken) if group is None and resting else group

    def _choose(self, taken: Collection[int]) -> int | None:
        position, is_free = self._position.without(taken), np.ones(len(self.exam.rows), bool)
        is_free[list(taken)] = False
        if len(unanswered := self.audit.drawn_among(position.groups)):
            return int(unanswered[0])
        worth = self.doubts * self.coverage.open + self.coverage.odd
        # They wait until the aim is in sight, since the marks before make most answers like a marked one.
        stopped, odd = (np.flatnonzero(is_free & it) for it in (self._needs_a_person, self.coverage.odd > 0))
        is_within_aim = self._is_within_aim(position, 0)
        if len(stopped) and (is_within_aim or self._expected_wrong <= self._allowed):
            return int(stopped[worth[stopped].argmax()])
        # People have seen these, so they are asked again only if all else is done and the aim is still not met.
        if is_within_aim or not len(position.groups):
            return int(odd[worth[odd].argmax()]) if len(odd) and not self._is_within_aim(position, self._odd) else None
        if self.aim.confidence is None:
            return int(position.groups[worth[position.groups].argmax()])
        plan = self._plan(position)
        # With the count of draws, no two share their random numbers, even across an undo.
        which, where = np.random.default_rng([self.aim.seed, self.standings.next_batch, self.audit.draws]).random(2)
        if not plan.draws or which >= (plan.draws / (plan.draws + len(plan.certain))) ** _LATENESS_OF_DRAWS:
            return int(plan.certain[0]) if len(plan.certain) else None
        drawn = self.audit.draw(plan, self.grades_in_use, self.given, where)
        vars(self).pop("_position")
        return drawn

    def learned(self, with_reasons: bool = False) -> pa.Table:
        """The `learned` table: what each answer would get if the ledger said nothing of it."""
        exam, needs_a_person = self.exam, self._needs_a_person & self.coverage.is_guessed
        leans_on, phrases = np.full((2, len(exam.rows) + 1), None, object)
        # A released grade that the learner would no longer give has none of its reasons.
        is_automatic = ~self.is_marked & (self.coverage.marked < exam.sizes)
        groups = np.flatnonzero(with_reasons & is_automatic & (self.given == self._learned))
        for group, (others, phrase) in zip(groups, self.adapted.reasons(groups), strict=True):
            leans_on[group] = [exam.rows[other]["answer"] for other in others]
            phrases[group] = phrase and exam.rows[group]["answer"][phrase.start : phrase.end]
        # The last row is that of the blank answers.
        labels, credits = zip(*self.adapted.learner.grades, strict=True)
        by_group = {
            "label": pa.array(labels).take(np.append(self._learned, 0)),
            "credit": pa.array(credits).take(np.append(self._learned, 0)),
            "doubt": np.append(np.where(self.is_marked, 0, self.doubts), 0),
            "needs_review": np.append(needs_a_person, False),
            "review_reasons": [*self.adapted.review_reasons(needs_a_person), []],
            "leans_on": leans_on,
            "phrase": phrases,
        }
        table = pa.table(by_group, pa.schema(list(LEARNED)[2:])).take(exam.places["group"])
        return pa.table([exam.places["key"], exam.places["twins"], *table.columns], schema=LEARNED)

    @property
    def is_finished(self) -> bool:
        return self._is_within_aim(self._position, self._odd) and not self._needs_a_person.any()

    @cached_property
    def guesses(self) -> Guesses:
        return self.adapted.learner.guesses()

    @cached_property
    def grades_in_use(self) -> list[Grade]:
        return list(dict.fromkeys([*self.adapted.learner.grades, *self.coverage.fixed.values()]))

    @cached_property
    def given(self) -> np.ndarray:
        """Each group's place in `grades_in_use`, for the grade that stands."""
        return self._with(self._learned, self.coverage.fixed.items())

    @cached_property
    def doubts(self) -> np.ndarray:
        """The chance that each group's grade is wrong, which is high where it is not the learner's guess."""
        guesses, grades = self.guesses, self.grades_in_use
        differs = self.exam.judge.wrong(grades, grades)[self.given, self._learned]
        return np.where(differs, np.maximum(1 - guesses.doubts, 0.5), guesses.doubts)

    @cached_property
    def _learned(self) -> np.ndarray:
        return self._with(self.guesses.given, self.adapted.learner.marks)

    def _with(self, given: np.ndarray, grades: Collection[tuple[int, Grade]]) -> np.ndarray:
        given, column_of = given.copy(), {grade: column for column, grade in enumerate(self.grades_in_use)}
        given[[group for group, _ in grades]] = [column_of[grade] for _, grade in grades]
        return given

    @cached_property
    def _position(self) -> Position:
        position = self.audit.position(self.grades_in_use, self.given)
        return replace(position, evidence=position.evidence + self.coverage.evidence.sum())

    @cached_property
    def _estimate(self) -> Estimate | None:
        return estimate_wrong(self.adapted.learner, self.guesses.margins, self.doubts, self.coverage.open)

    @cached_property
    def _needs_a_person(self) -> np.ndarray:
        return (self.adapted.needs_a_person() & self.coverage.is_guessed) | self.coverage.is_flagged

    @property
    def _odd(self) -> int:
        return int(self.coverage.odd.sum())

    def _forget(self) -> None:
        for name in ("guesses", "grades_in_use", "given", "doubts", "_learned", "_position", "_needs_a_person"):
            vars(self).pop(name, None)
        vars(self).pop("_estimate", None)

    @property
    def _allowed(self) -> int:
        return math.floor(self.aim.max_error * len(self.exam.answers) + 1e-9)

    @property
    def _needed(self) -> float:
        return -math.log(1 - (self.aim.confidence or 0))

    @property
    def _expected_wrong(self) -> float:
        return float(self.doubts @ self.coverage.open) + self._odd

    def _is_within_aim(self, position: Position, odd: int) -> bool:
        if self.aim.confidence is None:
            return (self._estimate.high if self._estimate else self.coverage.open.sum()) + odd <= self._allowed
        return position.most_wrong(self._needed) + odd <= self._allowed

    def _plan(self, position: Position) -> Plan:
        return plan_marks(position, self.doubts, self._allowed, self._needed)

    def _marks_left(self) -> int:
        """As if further marks taught nothing, so it falls faster than by one a mark at first."""
        stopped, odd = int(self._needs_a_person.sum()), int(np.count_nonzero(self.coverage.odd))
        if self._is_within_aim(self._position, 0):
            return stopped if self._is_within_aim(self._position, self._odd) else max(stopped, odd)
        if self.aim.confidence is not None:
            return max(stopped, self._plan(self._position).marks + odd)
        wrong = np.sort(self.doubts * self.coverage.open + self.coverage.odd).cumsum()
        caution = self._estimate.high / self._estimate.expected if self._estimate else 1
        return max(stopped, int((wrong * caution > self._allowed).sum()))
