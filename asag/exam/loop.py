"""The marking loop: which answer comes next, and what the grades are so far."""

import math
from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from asag.data import as_answers
from asag.data.records import listed
from asag.data.rubrics import points_for
from asag.errors import InputError
from asag.exam.coverage import Coverage
from asag.exam.exam import Exam
from asag.exam.gradebook.marks import typed_mark
from asag.exam.grades import Grade
from asag.exam.learning.adapted import Adapted
from asag.exam.learning.audit import Audit, Plan, Position, plan_marks
from asag.exam.learning.criteria import Reader, Rubric, rubrics_of
from asag.exam.learning.estimate import Estimate, error_in_totals, estimate_wrong
from asag.exam.learning.impressions import impressions_of
from asag.exam.learning.learner import Guesses
from asag.exam.order import Order
from asag.exam.settings import Aim, checked_aim, default_grader
from asag.grader.interface import ScoringGrader
from asag.grader.kinds import Model, load_grader
from asag.runs.final_grades import final_grades
from asag.runs.ledger import AFTER_GUESS, ALONE, MARK, Change, Entry
from asag.runs.standing import Receipt, Standings
from asag.tables import LEARNED, VERDICTS, Row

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
    free_order: bool = False,
) -> "Marking":
    """`grader` None is the model that `asag mark` takes. Answers that have a label count as marked."""
    aim = checked_aim({"max_error": max_error, "confidence": confidence, "seed": seed})
    if not isinstance(grader, ScoringGrader):
        grader = default_grader() if grader is None else load_grader(grader)
    exam = Exam(as_answers(answers, grader.scale, to_mark=True), grader.scale)
    return Marking(exam, partial(impressions_of, grader), aim, grader, free_order=free_order)


class Marking:
    """`standings` hold what people have done so far. `read` gives what the grader makes of answers, or of items."""

    def __init__(
        self,
        exam: Exam,
        read: Reader,
        aim: Aim,
        base: ScoringGrader | None = None,
        standings: Standings | None = None,
        free_order: bool = False,
    ) -> None:
        self.exam, self.aim, self._base, self._free_order = exam, aim, base, free_order
        self.standings = standings or Standings(list(exam.answers.values()), exam.judge.scale)
        self.adapted, self.coverage = Adapted(exam, read(exam.rows)), Coverage(exam, self.standings)
        self.rubrics = rubrics_of(exam, read)
        for rubric in self.rubrics:
            self.adapted.stop(rubric.groups[rubric.is_unreadable])
        self.audit, self.is_marked = Audit(self.coverage.open, exam.judge), self.coverage.is_known
        self._asked: Row | None = None
        self._drawn: set[int] = set()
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
            self._asked = None if (group := self.choose()) is None else self.coverage.to_ask(group)
        return None if self._asked is None else self._asked["answer_id"]

    def mark(self, answer_id: str, mark: str | float | Mapping[str, bool]) -> None:
        """A label, points, or whether criteria are met. A first mark reaches twins, and a changed one does not."""
        answer = self.exam.answer(answer_id)
        now, is_asked = self.standings.of(answer["key"]), answer is self._asked
        basis = ALONE if is_asked or not self._has_shown_guesses else AFTER_GUESS
        change = Change(answer["key"], shared=is_asked or not now.graded_by, basis=basis)
        if not isinstance(mark, Mapping):
            label, score = typed_mark(mark, answer["max_points"], self.exam.judge.scale)
            self.write([replace(change, label=label, score=score)])
            return
        if not mark or not all(it in (True, False) for it in mark.values()):
            raise InputError("A mark by rubric gives True or False for each criterion.")
        if now.partial and now.ticked and mark.items() <= now.ticked.verdicts.items():
            lacking = [it["text"] for it in answer["criteria"] if it["text"] not in now.ticked.verdicts]
            raise InputError(f"This answer has that mark already. It still needs True or False for {listed(lacking)}.")
        self.write([replace(change, criteria=[{"text": text, "met": bool(met)} for text, met in mark.items()])])

    def write(self, changes: Iterable[Change], marker: str | None = None) -> Receipt:
        receipt = self.standings.receipt_for(changes, marker, None)
        self.take(receipt.stored)
        return receipt

    def grades(self) -> pa.Table:
        """A row for each answer, in their order, with the columns of `final_grades`."""
        return self._shown(0)

    def criterion_grades(self) -> pa.Table:
        """A row for each answer and criterion."""
        return self._shown(1)

    def _shown(self, which: int) -> pa.Table:
        self._has_shown_guesses = True
        table = final_grades(self.standings, {"learned": self.learned()})[which]
        return table.take(
            pc.sort_indices(pc.index_in(table["answer_id"], self.exam.table["answer_id"].combine_chunks()))
        )

    def grade_of(self, key: str) -> Grade | None:
        """What stands, which is None for an answer that is excused."""
        if not (now := self.standings.of(key)).graded_by:
            return self.guess_of(key)
        return Grade(now.label, now.credit or 0.0) if now.label else None

    def guess_of(self, key: str) -> Grade:
        if (group := self.exam.group_of_key.get(key)) is None:
            return self.exam.judge.labels[0]
        if not self.standings.of(key).partial:
            return self.grades_in_use[self._learned[group]]
        answer, met = self.standings.answers[key], self.verdicts_of(key)
        return self._grade_at(
            points_for(answer["criteria"], answer["max_points"], [*met.values()]) / answer["max_points"]
        )

    def verdicts_of(self, key: str) -> dict[str, bool]:
        """A person's where there are any, and else the guesses."""
        group, ticked = self.exam.group_of_key.get(key), self.standings.of(key).ticked
        guessed = [] if group is None else self._verdicts[group].as_py() or []
        return {it["text"]: (ticked.verdicts if ticked else {}).get(it["text"], it["met"]) for it in guessed}

    def covered(self, key: str) -> list[Row]:
        """The answers that a shared mark of this one would grade."""
        group = self.exam.group_of_key.get(key)
        found = [(row, self.standings.of(row["key"])) for row in ([] if group is None else self.exam.members[group])]
        free = [row for row, now in found if not now.released and (now.borrowed or now.graded_by in (None, "model"))]
        return [self.standings.answers[key], *(row for row in free if row["key"] != key)]

    def progress(self) -> Row:
        """The row of the `marking` table."""
        sizes, total = self.coverage.open, len(self.exam.answers)
        most = self._odd + (sizes.sum() if self.aim.confidence is None else self._position.most_wrong(self._needed))
        low = error = high = in_totals = None
        if self._estimate:
            low, error, high = (float(min(wrong + self._odd, most) / total) for wrong in self._estimate)
        if self._estimate and not self._by_criteria:
            in_totals = error_in_totals(self.exam, self.adapted.learner, self.guesses, self._position.groups)
        return self.aim.model_dump() | {
            "answers": total,
            "marked": int(self.coverage.marked.sum()),
            "read": int(self.coverage.read.sum()),
            "marks_left": self._marks_left() if self._estimate or self.is_finished else None,
            "to_review": int((sizes + self.coverage.odd)[self.needs_a_person].sum()),
            **{"error": error, "error_low": low, "error_high": high, "total_error": in_totals},
            "bound": None if self.aim.confidence is None else most / total,
            "tolerance": self.exam.judge.tolerance_among(self._guessable),
            "finished": self.is_finished,
            "second_look": len(self.standings.having["second_look"]),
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
        self._drawn -= {it for it in groups if not self.coverage.open[it]}
        for rubric in self.rubrics:
            rubric.teach(self.coverage.ticks)
        if entries and entries[-1].kind == MARK:
            self._resting.append({self.exam.group_of_key.get(entry.key, -1) for entry in entries})
        if self._asked and self._asked["twins"] in twins:
            self._asked = None
        self._forget()

    def choose(self, taken: Collection[int] = (), at: str | None = None, among: Collection[str] = ()) -> int | None:
        """A group that nobody has `taken`, for a marker who is `at` a question, and keeps to any that they are `among`.

        With no `at`, it goes on from the last mark. A random draw counts in the audit from now on, so do not ask again.
        """
        if self.is_finished:
            return None
        names, questions = self.exam.question_ids, self.exam.questions
        wanted = np.array([name in among or not among for name in names])[questions]
        seen, last = self._seen, self.adapted.learner.marks[-1:]
        start = names.index(at) if at in names else int(questions[last[0][0]] if last else seen.argmin())
        resting = [it for groups in self._resting for it in groups if self.coverage.open[it] + self.coverage.odd[it]]
        for left_out in ([*taken, *resting], taken) if resting else [taken]:
            group = self._choose(left_out, Order(questions, wanted, None if self._free_order else start, seen))
            if group is not None:
                return group
        return None

    def _choose(self, taken: Collection[int], order: Order) -> int | None:
        is_free = np.ones(len(self.exam.rows), bool)
        is_free[list(taken)] = False
        drawn = self.outstanding[is_free[self.outstanding]]
        if self._free_order and (group := order.first(drawn)) is not None:
            return group
        position = self._position.without([*taken, *drawn])
        by_worth = np.argsort(-(self.doubts * self.coverage.open + self.coverage.odd), kind="stable")
        stopped, odd = (by_worth[(is_free & it)[by_worth]] for it in (self.needs_a_person, self.coverage.odd > 0))
        if self._is_within_aim(position, 0) or not len(position.groups):
            # People have seen the odd ones, so they are asked only if all else is done and the aim is not met.
            group = order.first(np.append(drawn, stopped))
            return group if group is not None or self._is_within_aim(position, self._odd) else order.first(odd)
        plan = None if self.aim.confidence is None else self._plan(position)
        certain = plan.certain if plan else by_worth[np.isin(by_worth, position.groups)][: self._likely_enough() or 1]
        if self._free_order:
            # They wait until the aim is in sight, since the marks before make most answers like a marked one.
            if self._expected_wrong <= self._allowed and (group := order.first(stopped)) is not None:
                return group
            is_late = plan and self._uniform(0) < (plan.draws / (plan.draws + len(certain))) ** _LATENESS_OF_DRAWS
            return order.first(np.array([self._draw(plan)]) if plan and is_late else certain)
        if not len(drawn) and (group := order.before_draws(certain, stopped)) is not None:
            return group
        # As many draws as would do if their guesses were right are made at once, to be asked by question.
        while plan and plan.draws and not self._is_within_aim(position.without(certain), 0):
            drawn = np.append(drawn, self._draw(plan))
            position = self._position.without([*taken, *drawn])
            plan = None if self._is_within_aim(position, 0) else self._plan(position)
            certain = plan.certain if plan else certain[:0]
        return order.first(np.concatenate([certain, stopped, drawn]))

    def _draw(self, plan: Plan) -> int:
        self._drawn.add(group := self.audit.draw(plan, self.grades_in_use, self.given, self._uniform(1)))
        vars(self).pop("_position")
        return group

    def _uniform(self, which: int) -> float:
        """With the count of draws, no two share their random numbers, even across an undo."""
        return float(
            np.random.default_rng([self.aim.seed, self.standings.next_batch, self.audit.draws]).random(2)[which]
        )

    def learned(self, with_reasons: bool = False) -> pa.Table:
        """The `learned` table: what each answer would get if the ledger said nothing of it."""
        exam, needs_a_person = self.exam, self.needs_a_person & self.coverage.is_guessed
        leans_on, phrases = np.full((2, len(exam.rows) + 1), None, object)
        groups = np.flatnonzero(with_reasons & self.has_reasons)
        for group, (others, phrase) in zip(groups, self.adapted.reasons(groups), strict=True):
            leans_on[group] = [exam.rows[other]["answer"] for other in others]
            phrases[group] = phrase and exam.rows[group]["answer"][phrase.start : phrase.end]
        # The last row is that of the blank answers.
        by_group = {
            "doubt": np.append(np.where(self.is_marked, 0, self.doubts), 0),
            "needs_review": np.append(needs_a_person, False),
            "review_reasons": [*self.adapted.review_reasons(needs_a_person), []],
            "leans_on": leans_on,
            "phrase": phrases,
        }
        table = pa.table(by_group, pa.schema(map(LEARNED.field, by_group))).take(
            places := exam.places["group"].to_numpy()
        )
        grades, given = [*self.grades_in_use], np.append(self._learned, 0)[places]
        for key in self.standings.having["partial"]:
            given[exam.place_of_key[key]] = len(grades)
            grades.append(self.guess_of(key))
        labels, credits = (pa.array(column).take(given) for column in zip(*grades, strict=True))
        verdicts = pa.concat_arrays([self._verdicts, exam.unmet]).take(exam.places["verdicts"].combine_chunks())
        return pa.table(
            [exam.places["key"], exam.places["twins"], labels, credits, *table.columns, verdicts], schema=LEARNED
        )

    @property
    def outstanding(self) -> np.ndarray:
        """The groups that have been drawn, and still wait for their mark."""
        groups = self._position.groups
        return np.union1d(self.audit.drawn_among(groups), groups[np.isin(groups, list(self._drawn))])

    @property
    def has_reasons(self) -> np.ndarray:
        """A sum of criteria has their evidence instead, and a released grade may no longer be the learner's."""
        is_automatic = ~self.is_marked & (self.coverage.marked < self.exam.sizes) & (self.given == self._learned)
        for rubric in self._by_criteria:
            is_automatic[rubric.groups] = False
        return is_automatic

    @property
    def is_finished(self) -> bool:
        return self._is_within_aim(self._position, self._odd) and not self.needs_a_person.any()

    @cached_property
    def guesses(self) -> Guesses:
        return self.adapted.learner.guesses()

    @cached_property
    def _by_criteria(self) -> list[Rubric]:
        """Totals cannot teach criteria. So where people mostly give totals, the answer is guessed whole."""
        votes = np.zeros(len(self.exam.rows))
        votes[[group for group, _ in self.adapted.learner.marks]] = -1
        votes[list(self.coverage.ticks)] = 1
        own = [votes[rubric.groups].sum() for rubric in self.rubrics]
        return [rubric for rubric, it in zip(self.rubrics, own, strict=True) if (it or sum(own)) >= 0]

    @cached_property
    def _sums(self) -> list[tuple[int, Grade]]:
        """Of those guessed by criteria, and of any that have a person's verdicts."""
        sums = list[tuple[int, Grade]]()
        for rubric in self.rubrics:
            found = zip(rubric.groups.tolist(), map(self._grade_at, rubric.credits.tolist()), strict=True)
            sums += found if rubric in self._by_criteria else (it for it in found if it[0] in self.coverage.ticks)
        return sums

    def _grade_at(self, credit: float) -> Grade:
        return self.exam.judge.grade_at(round(float(credit), 9))

    @cached_property
    def _guessable(self) -> list[Grade]:
        return list(dict.fromkeys([*self.adapted.learner.grades, *(grade for _, grade in self._sums)]))

    @cached_property
    def grades_in_use(self) -> list[Grade]:
        return list(dict.fromkeys([*self._guessable, *self.coverage.fixed.values()]))

    @cached_property
    def _verdicts(self) -> pa.Array:
        """For each group, in keeping with its total."""
        credits = np.array([grade.credit for grade in self.grades_in_use])
        totals, ticked = credits[self.given], list(self.coverage.ticks)
        totals[ticked] = credits[self._learned[ticked]]
        parts, places = [pa.nulls(1, VERDICTS)], np.zeros(len(self.exam.rows), int)
        for rubric in self.rubrics:
            places[rubric.groups] = sum(map(len, parts)) + np.arange(len(rubric.groups))
            parts.append(rubric.verdicts(totals[rubric.groups]))
        return pa.concat_arrays(parts).take(places)

    @cached_property
    def given(self) -> np.ndarray:
        """Each group's place in `grades_in_use`, for the grade that stands."""
        return self._with(self._learned, self.coverage.fixed.items())

    @cached_property
    def doubts(self) -> np.ndarray:
        """The chance that each group's grade is wrong, which is high where it is not the learner's guess."""
        doubts, grades = self.guesses.doubts.copy(), self.grades_in_use
        for rubric in self._by_criteria:
            doubts[rubric.groups] = rubric.doubts
        differs = self.exam.judge.wrong(grades, grades)[self.given, self._learned]
        return np.where(differs, np.maximum(1 - doubts, 0.5), doubts)

    @cached_property
    def _learned(self) -> np.ndarray:
        return self._with(self._with(self.guesses.given, self._sums), self.adapted.learner.marks)

    def _with(self, given: np.ndarray, grades: Collection[tuple[int, Grade]]) -> np.ndarray:
        given, column_of = given.copy(), {grade: column for column, grade in enumerate(self.grades_in_use)}
        given[[group for group, _ in grades]] = [column_of[grade] for _, grade in grades]
        return given

    @cached_property
    def _position(self) -> Position:
        position = self.audit.position(self.grades_in_use, self.given)
        return replace(position, evidence=position.evidence + self.coverage.evidence.sum())

    @cached_property
    def _seen(self) -> np.ndarray:
        """Whether a person has marked anything of each question."""
        return np.bincount(self.exam.questions, self.coverage.read + (self.exam.sizes == 0)) > 0

    @cached_property
    def _estimate(self) -> Estimate | None:
        """Marks of some questions say too little of the others, so it waits until each that is open has one."""
        if (np.bincount(self.exam.questions, self.coverage.is_guessed) * ~self._seen).any():
            return None
        return estimate_wrong(self.adapted.learner, self.guesses.margins, self.doubts, self.coverage.open)

    @cached_property
    def needs_a_person(self) -> np.ndarray:
        return (self.adapted.needs_a_person() & self.coverage.is_guessed) | self.coverage.is_flagged

    @property
    def _odd(self) -> int:
        return int(self.coverage.odd.sum())

    def _forget(self) -> None:
        for name, attribute in vars(Marking).items():
            if isinstance(attribute, cached_property):
                vars(self).pop(name, None)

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
        stopped, odd = int(self.needs_a_person.sum()), int(np.count_nonzero(self.coverage.odd))
        if self._is_within_aim(self._position, 0):
            return stopped if self._is_within_aim(self._position, self._odd) else max(stopped, odd)
        if self.aim.confidence is not None:
            return max(stopped, self._plan(self._position).marks + odd)
        return max(stopped, self._likely_enough())

    def _likely_enough(self) -> int:
        """How many of the most doubtful must be marked before the likely range is within the aim."""
        wrong = np.sort(self.doubts * self.coverage.open + self.coverage.odd).cumsum()
        caution = self._estimate.high / self._estimate.expected if self._estimate else 1
        return int((wrong * caution > self._allowed).sum())
