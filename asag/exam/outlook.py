"""The grades of an exam as the marks so far leave them: what each group would get, and how doubtful that is."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from asag.data.rubrics import points_for
from asag.exam.coverage import Coverage
from asag.exam.exam import Exam
from asag.exam.grades import Grade
from asag.exam.learning.adapted import Adapted
from asag.exam.learning.criteria import CriterionLearners
from asag.exam.learning.learner import Guesses
from asag.runs.standing import Standings
from asag.tables import LEARNED, VERDICTS

# The key may be wrong, or the person may give points for a near miss.
_DOUBT_OF_A_RULE = 0.02


@dataclass
class Outlook:
    """It holds until the next entry of the ledger. Arrays have a place for each group."""

    exam: Exam
    standings: Standings
    coverage: Coverage
    adapted: Adapted
    rubrics: Sequence[CriterionLearners]

    def grade_of(self, key: str) -> Grade | None:
        """What stands, which is None for an answer that is excused."""
        if not (now := self.standings.of(key)).graded_by:
            return self.guess_of(key)
        return Grade(now.label, now.credit or 0.0) if now.label else None

    def guess_of(self, key: str) -> Grade:
        if self.standings.of(key).partial:
            answer, met = self.standings.answers[key], list(self.verdicts_of(key).values())
            return self._grade_at(points_for(answer["criteria"], answer["max_points"], met) / answer["max_points"])
        group = self.exam.group_of_key.get(key)
        return self.exam.judge.labels[0] if group is None else self.grades_in_use[self._learned[group]]

    def verdicts_of(self, key: str) -> dict[str, bool]:
        """A person's where there are any, and else the guesses. A blank is guessed to meet nothing."""
        group, ticked = self.exam.group_of_key.get(key), self.standings.of(key).ticked
        guessed = {it["text"]: it["met"] for it in ([] if group is None else self._verdicts[group].as_py() or [])}
        met = guessed | (ticked.verdicts if ticked else {})
        return {it["text"]: met.get(it["text"], False) for it in self.standings.answers[key]["criteria"] or ()}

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
            "doubt": np.append(np.where(self.coverage.is_known, 0, self.doubts), 0),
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
    def has_reasons(self) -> np.ndarray:
        """A sum of criteria has their evidence instead, and a released grade may no longer be the learner's."""
        is_automatic = (
            ~self.coverage.is_known & (self.coverage.marked < self.exam.sizes) & (self.given == self._learned)
        )
        for rubric in self.by_criteria:
            is_automatic[rubric.groups] = False
        is_automatic[list(self._ruled)] = False
        return is_automatic

    @cached_property
    def whole(self) -> Guesses:
        return self.adapted.learner.guesses()

    @cached_property
    def by_criteria(self) -> list[CriterionLearners]:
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
            sums += found if rubric in self.by_criteria else (it for it in found if it[0] in self.coverage.ticks)
        return sums

    @cached_property
    def _ruled(self) -> dict[int, Grade]:
        return self.adapted.ruled()

    def _grade_at(self, credit: float) -> Grade:
        return self.exam.judge.grade_at(round(float(credit), 9))

    @cached_property
    def guessable(self) -> list[Grade]:
        return list(dict.fromkeys([*self.adapted.learner.grades, *(grade for _, grade in self._sums)]))

    @cached_property
    def grades_in_use(self) -> list[Grade]:
        return list(dict.fromkeys([*self.guessable, *self.coverage.fixed.values()]))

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
        doubts, grades = self.whole.doubts.copy(), self.grades_in_use
        doubts[list(self._ruled)] = _DOUBT_OF_A_RULE
        # Until the first mark shows how the person marks, a rubric leaves the order as it would be without one.
        for rubric in self.by_criteria if self.coverage.ticks else ():
            doubts[rubric.groups] = rubric.doubts
        differs = self.exam.judge.wrong(grades, grades)[self.given, self._learned]
        return np.where(differs, np.maximum(1 - doubts, 0.5), doubts)

    @cached_property
    def _learned(self) -> np.ndarray:
        return self._with(self._with(self.whole.given, [*self._sums, *self._ruled.items()]), self.adapted.learner.marks)

    def _with(self, given: np.ndarray, grades: Collection[tuple[int, Grade]]) -> np.ndarray:
        given, column_of = given.copy(), {grade: column for column, grade in enumerate(self.grades_in_use)}
        given[[group for group, _ in grades]] = [column_of[grade] for _, grade in grades]
        return given

    @cached_property
    def needs_a_person(self) -> np.ndarray:
        return (self.adapted.needs_a_person() & self.coverage.is_guessed) | self.coverage.is_flagged
