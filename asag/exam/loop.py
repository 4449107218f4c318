"""The marking loop: which answer comes next, and what the grades are so far."""

import math
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asag.data import as_answers
from asag.errors import InputError
from asag.exam.exam import Exam
from asag.exam.gradebook.corrections import correction
from asag.exam.gradebook.marks import typed_mark
from asag.exam.grades import Grade
from asag.exam.learning.adapted import Adapted
from asag.exam.learning.audit import Audit, Plan, Position, plan_marks
from asag.exam.learning.impressions import Impressions, impressions_of
from asag.exam.learning.learner import Guesses
from asag.exam.learning.totals import error_in_totals
from asag.exam.settings import Aim, checked_aim, default_grader
from asag.grader.interface import ScoringGrader
from asag.grader.kinds import Model, load_grader
from asag.runs.database import connect
from asag.tables import CORRECTIONS, FINAL_GRADES, LEARNED, Row

# Draws teach less than doubtful answers do, and prove little while many guesses are wrong, so they come late.
_LATENESS_OF_DRAWS = 8
_NORMAL_95TH = 1.645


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
    exam = Exam(as_answers(answers, grader.scale), grader.scale)
    return Marking(exam, impressions_of(grader, exam.rows), aim, grader)


class Marking:
    """`marks` holds the grade that stands for each group that a person has marked, the latest last."""

    def __init__(self, exam: Exam, impressions: Impressions, aim: Aim, base: ScoringGrader | None = None) -> None:
        self.exam, self.aim, self._base = exam, aim, base
        self.adapted, self.audit = Adapted(exam, impressions), Audit(exam.sizes, exam.judge)
        self._corrections: list[Row] = []
        self._asked: int | None = None
        self.set_marks([])

    @property
    def max_error(self) -> float:
        return self.aim.max_error

    @max_error.setter
    def max_error(self, share: float) -> None:
        self.aim = checked_aim(self.aim.model_dump() | {"max_error": share})
        self._forget()

    def next(self) -> str | None:
        """The id of the answer to mark, the same until it is marked, or None once the error is within `max_error`."""
        if self._asked is None or self.is_marked[self._asked] or self.is_finished:
            self._asked = self.choose()
        return None if self._asked is None else self.exam.rows[self._asked]["answer_id"]

    def mark(self, answer_id: str, mark: str | float) -> None:
        """A label or points, for any answer. It holds for the answer's twins too, and replaces an earlier mark."""
        answer = self.exam.answer(answer_id)
        given = typed_mark(mark, answer["max_points"], self.exam.judge.scale)
        row = correction(answer, given) | {"batch": len(self._corrections)}
        self._corrections.append(row)
        self.set_marks([row], self.marks)

    def grades(self) -> pa.Table:
        """A row for each answer, in their order, with the columns of `final_grades`."""
        answers = self.exam.table
        tables = {"answers": answers, "scale": self.exam.judge.scale.table(), "learned": self.learned()}
        with connect(tables | {"corrections": pa.Table.from_pylist(self._corrections, CORRECTIONS)}) as database:
            grades = database.sql("FROM final_grades").to_arrow_table().cast(FINAL_GRADES)
        return grades.take(pc.index_in(answers["answer_id"], grades["answer_id"].combine_chunks()))

    def progress(self) -> Row:
        """The row of the `marking` table."""
        sizes, total, left = self.exam.sizes, len(self.exam.answers), self._position.groups
        doubtful = self.guesses.margins[left], sizes[left]
        spread = _NORMAL_95TH * self.adapted.learner.doubt.spread(*doubtful) if len(left) else 0.0
        most = sizes[left].sum() if self.aim.confidence is None else self._position.most_wrong(self._needed)
        low, error, high = np.clip(self._expected_wrong + np.array([-spread, 0, spread]), 0, most) / total
        return self.aim.model_dump() | {
            "answers": total,
            "marked": int(sizes[self.is_marked].sum()),
            "read": int((self.is_marked & (sizes > 0)).sum()),
            "marks_left": self._marks_left(),
            "to_review": int(sizes[self._needs_a_person].sum()),
            **{"error": float(error), "error_low": float(low), "error_high": float(high)},
            "bound": None if self.aim.confidence is None else most / total,
            "total_error": error_in_totals(self.exam, self.adapted.learner, self.guesses, left),
            "tolerance": self.exam.judge.tolerance_among(self.adapted.learner.grades),
            "finished": self.is_finished,
            "second_look": 0,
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

    def set_marks(self, corrections: Iterable[Row], earlier: dict[int, Grade] | None = None) -> None:
        """`corrections` stand oldest first, and go on top of the `earlier` marks. One with no label withdraws."""
        self.marks: dict[int, Grade] = earlier or {}
        for row in corrections:
            if (group := self.exam.group_of_key.get(row["key"])) is not None:
                self.marks.pop(group, None)
                if row["label"]:
                    self.marks[group] = self.exam.judge.grade_of_correction(row)
        taught = [(group, grade) for group, grade in self.exam.given.items() if group not in self.marks]
        self.adapted.learner.teach(taught + list(self.marks.items()))
        self.is_marked = np.zeros(len(self.exam.sizes), bool)
        self.is_marked[[*self.exam.given, *self.marks]] = True
        self._forget()

    def choose(self, taken: Collection[int] = ()) -> int | None:
        """A group that nobody has `taken`. A random draw counts in the audit from now on, so do not ask again."""
        position = self._position.without(taken)
        if self.is_finished or not len(position.groups):
            return None
        if len(unanswered := self.audit.drawn_among(position.groups)):
            return int(unanswered[0])
        worth = self.guesses.doubts * self.exam.sizes
        stopped = position.groups[self._needs_a_person[position.groups]]
        # They wait until the aim is in sight, since the marks before make most answers like a marked one.
        is_within_aim = self._is_within_aim(position)
        if len(stopped) and (is_within_aim or self._expected_wrong <= self._allowed):
            return int(stopped[worth[stopped].argmax()])
        if is_within_aim:
            return None
        if self.aim.confidence is None:
            return int(position.groups[worth[position.groups].argmax()])
        plan = self._plan(position)
        # With the count of draws, no two share their luck, even across an undo.
        which, luck = np.random.default_rng([self.aim.seed, len(self.marks), self.audit.draws]).random(2)
        if not plan.draws or which >= (plan.draws / (plan.draws + len(plan.certain))) ** _LATENESS_OF_DRAWS:
            return int(plan.certain[0]) if len(plan.certain) else None
        drawn = self.audit.draw(plan, self.adapted.learner.grades, self.guesses.given, luck)
        self._forget()
        return drawn

    def learned(self, with_reasons: bool = False) -> pa.Table:
        """The `learned` table. A marked answer has its mark there too, for twins that have none of their own."""
        exam, grades = self.exam, self.adapted.learner.grades
        columns: dict[str, list[Any]] = {
            "label": [grades[column].label for column in self.given],
            "credit": [grades[column].credit for column in self.given],
            "doubt": np.where(self.is_marked, 0, self.guesses.doubts).tolist(),
            "needs_review": self._needs_a_person.tolist(),
            "review_reasons": self.adapted.review_reasons(self._needs_a_person),
            **{name: [None] * len(exam.sizes) for name in ("leans_on", "phrase")},
        }
        groups = self._position.groups if with_reasons else self._position.groups[:0]
        for group, (leans_on, phrase) in zip(groups, self.adapted.reasons(groups), strict=True):
            columns["leans_on"][group] = [exam.rows[other]["answer"] for other in leans_on]
            columns["phrase"][group] = phrase and exam.rows[group]["answer"][phrase.start : phrase.end]
        blank = exam.judge.labels[0]._asdict() | {"doubt": 0.0, "needs_review": False}
        by_group = pa.table({name: [*values, blank.get(name)] for name, values in columns.items()})
        answers: Sequence[Row] = list(exam.answers.values())
        table = by_group.take([exam.group_of_key.get(row["key"], len(exam.sizes)) for row in answers])
        names = {name: [row[name] for row in answers] for name in ("key", "twins")}
        return pa.table(names | dict(zip(table.column_names, table.columns, strict=True))).cast(LEARNED)

    @property
    def is_finished(self) -> bool:
        return self._is_within_aim(self._position) and not self._needs_a_person.any()

    @cached_property
    def guesses(self) -> Guesses:
        return self.adapted.learner.guesses()

    @cached_property
    def given(self) -> np.ndarray:
        """Each group's place in the learner's grades: that of its mark, or else of its guess."""
        learner, given = self.adapted.learner, self.guesses.given.copy()
        column_of = {grade: column for column, grade in enumerate(learner.grades)}
        given[[group for group, _ in learner.marks]] = [column_of[grade] for _, grade in learner.marks]
        return given

    @cached_property
    def _position(self) -> Position:
        return self.audit.position(self.adapted.learner.grades, self.given, self.is_marked)

    @cached_property
    def _needs_a_person(self) -> np.ndarray:
        return self.adapted.needs_a_person() & ~self.is_marked

    def _forget(self) -> None:
        for name in ("guesses", "given", "_position", "_needs_a_person"):
            vars(self).pop(name, None)

    @property
    def _allowed(self) -> int:
        return math.floor(self.aim.max_error * len(self.exam.answers) + 1e-9)

    @property
    def _needed(self) -> float:
        return -math.log(1 - (self.aim.confidence or 0))

    @property
    def _expected_wrong(self) -> float:
        return float(self.guesses.doubts[self._position.groups] @ self._position.sizes)

    def _is_within_aim(self, position: Position) -> bool:
        wrong = self._expected_wrong if self.aim.confidence is None else position.most_wrong(self._needed)
        return wrong <= self._allowed

    def _plan(self, position: Position) -> Plan:
        return plan_marks(position, self.guesses.doubts, self._allowed, self._needed)

    def _marks_left(self) -> int:
        """As if further marks taught nothing, so it falls faster than by one a mark at first."""
        stopped, left = int(self._needs_a_person.sum()), self._position.groups
        if self._is_within_aim(self._position):
            return stopped
        if self.aim.confidence is not None:
            return max(stopped, self._plan(self._position).marks)
        wrong = np.sort(self.guesses.doubts[left] * self.exam.sizes[left]).cumsum()
        return max(stopped, int((wrong > self._allowed).sum()))
