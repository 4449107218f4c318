"""The marking loop: it takes marks, teaches the learners, and asks for the next answer."""

from collections import deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from asag.data import as_answers, cells
from asag.data.frames import as_arrow
from asag.data.own_columns import OwnColumns
from asag.data.records import listed
from asag.errors import InputError, checked_call
from asag.exam.coverage import Coverage
from asag.exam.exam import Exam
from asag.exam.gradebook.marks import typed_mark
from asag.exam.learning.adapted import Adapted
from asag.exam.learning.audit import Audit
from asag.exam.learning.criteria import Reader, rubrics_of
from asag.exam.learning.impressions import impressions_of
from asag.exam.order import Order
from asag.exam.outlook import Outlook
from asag.exam.proof import Proof
from asag.exam.settings import Aim, checked_aim
from asag.grader.default import default_model
from asag.grader.interface import ScoringGrader
from asag.grader.kinds import Model, load_grader
from asag.pipeline.language import language_of
from asag.runs.final_grades import final_grades
from asag.runs.ledger import AFTER_GUESS, ALONE, MARK, Change, Entry
from asag.runs.standing import Receipt, Standings
from asag.scale import Scale
from asag.tables import Row

# An answer is not asked again within this many actions of its last mark, while there is another to ask.
_REST = 8


@checked_call
def start_marking(
    grader: ScoringGrader | Model | None,
    answers: Any,
    max_error: float = 0.05,
    confidence: float | None = 0.9,
    seed: int = 0,
    free_order: bool = False,
) -> "Marking":
    """`grader` None is the default one for the answers' language. Answers that have a label count as marked."""
    aim = checked_aim({"max_error": max_error, "confidence": confidence, "seed": seed})
    if not isinstance(free_order, bool):
        raise InputError(f"free_order must be True or False, not {type(free_order).__name__}.")
    given = as_arrow(answers)
    if grader is None:
        answers = as_answers(answers, Scale(), to_mark=True)
        grader = load_grader(default_model(language_of(ds.dataset(answers))))
    elif not isinstance(grader, ScoringGrader):
        grader = load_grader(grader)
    answers = as_answers(answers, grader.scale, to_mark=True)
    exam, own = Exam(answers, grader.scale), OwnColumns.of(given, answers)
    return Marking(exam, partial(impressions_of, grader), aim, grader, free_order=free_order, own=own)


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
        own: OwnColumns | None = None,
    ) -> None:
        self._own = own or OwnColumns(exam.table, pa.table({}))
        self.exam, self.aim, self._base, self._free_order = exam, aim, base, free_order
        self.standings = standings or Standings(list(exam.answers.values()), exam.judge.scale)
        self.adapted, self.coverage = Adapted(exam, read(exam.rows)), Coverage(exam, self.standings)
        self.rubrics = rubrics_of(exam, read)
        for rubric in self.rubrics:
            for reason, groups in rubric.unjudged.items():
                self.adapted.stop(groups, reason)
        self.audit = Audit(self.coverage.open, exam.judge)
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
        self.take([])

    def next(self) -> Any:
        """The id of the answer to mark, the same until it is marked, or None once the error is within `max_error`."""
        if self._asked is None or self.proof.is_finished:
            self._asked = None if (group := self.choose()) is None else self.coverage.to_ask(group)
        if self._asked is None:
            return None
        return self._own.added_to(pa.table({"answer_id": [self._asked["answer_id"]]}))["answer_id"][0].as_py()

    def mark(self, answer_id: Any, mark: str | float | Mapping[str, bool]) -> None:
        """A label, points, or whether criteria are met. A first mark reaches twins, and a changed one does not."""
        answer = self.exam.answer(cells.text("answer_id", answer_id) or "")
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
        table = final_grades(self.standings, {"learned": self.outlook.learned()})[which]
        order = pc.sort_indices(pc.index_in(table["answer_id"], self.exam.table["answer_id"].combine_chunks()))
        return self._own.added_to(table.take(order))

    def covered(self, key: str) -> list[Row]:
        """The answers that a shared mark of this one would grade."""
        group = self.exam.group_of_key.get(key)
        found = [(row, self.standings.of(row["key"])) for row in ([] if group is None else self.exam.members[group])]
        free = [row for row, now in found if not now.released and (now.borrowed or now.graded_by in (None, "model"))]
        return [self.standings.answers[key], *(row for row in free if row["key"] != key)]

    def progress(self) -> Row:
        return self.proof.progress()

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
        for rubric in self.rubrics:
            rubric.teach(self.coverage.ticks)
        if entries and entries[-1].kind == MARK:
            self._resting.append({self.exam.group_of_key.get(entry.key, -1) for entry in entries})
        if self._asked and self._asked["twins"] in twins:
            self._asked = None
        self.outlook = Outlook(self.exam, self.standings, self.coverage, self.adapted, self.rubrics)
        self.proof = Proof(self.aim, self.outlook, self.audit)

    def choose(self, taken: Collection[int] = (), at: str | None = None, among: Collection[str] = ()) -> int | None:
        """A group that nobody has `taken`, for a marker who is `at` a question, and keeps to any that they are `among`.

        With no `at`, it goes on from the last mark. A random draw counts in the audit from now on, so do not ask again.
        """
        if self.proof.is_finished:
            return None
        names, questions = self.exam.question_ids, self.exam.questions
        wanted, last = (
            np.array([name in among or not among for name in names])[questions],
            self.adapted.learner.marks[-1:],
        )
        start = (
            names.index(at) if at in names else int(questions[last[0][0]] if last else self.proof.has_marks.argmin())
        )
        resting = [it for groups in self._resting for it in groups if self.coverage.open[it] + self.coverage.odd[it]]
        for left_out in ([*taken, *resting], taken) if resting else [taken]:
            if (group := Order(self.proof, wanted, left_out, None if self._free_order else start).next()) is not None:
                return group
        return None
