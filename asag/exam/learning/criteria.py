"""Guessing a rubric's criteria. Each has a learner of its own, for which the answers are items."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from asag.data.rubrics import items_of, points_for, with_evidence
from asag.exam.exam import Exam
from asag.exam.grades import Judge
from asag.exam.learning.adapted import first_guess
from asag.exam.learning.impressions import NOT_READ_YET, Impressions
from asag.exam.learning.learner import Learner
from asag.exam.learning.likeness import Likeness
from asag.review.unreadable import UNREADABLE
from asag.scale import Scale
from asag.tables import VERDICTS, Row

Reader = Callable[[Sequence[Row]], Impressions]

_MET_OR_NOT = Judge(Scale())
# So many sets of verdicts are drawn to see how often their sum is off.
_SUPPOSED = 128


class Ticks(NamedTuple):
    """A person's verdicts on a group. They teach only if they were judged one by one, under today's key."""

    batch: int
    met: Mapping[str, bool]
    teaches: bool


def rubric_items(rows: Sequence[Row]) -> list[Row]:
    return [item for row in rows for item in items_of(row)]


class CriterionLearners:
    """One question's criteria. Arrays have a row for each of its `groups`, and a column for each criterion."""

    def __init__(self, exam: Exam, groups: list[int], read: Reader) -> None:
        self.groups, self._judge, rows = np.array(groups), exam.judge, [exam.rows[group] for group in groups]
        self._criteria, self._maxima = rows[0]["criteria"], exam.maxima[groups]
        self._place, self._learners = {group: place for place, group in enumerate(groups)}, []
        impressions = read(items := rubric_items(rows))
        for first in range(count := len(self._criteria)):
            own = impressions.take(slice(first, None, count))
            likeness, prior = Likeness(items[first::count], own), first_guess(own, _MET_OR_NOT)
            self._learners.append(Learner(likeness, prior, np.ones(len(rows)), _MET_OR_NOT))
        found = {UNREADABLE: impressions.unreadable, NOT_READ_YET: impressions.waiting}
        self.unjudged = {reason: self.groups[it.reshape(-1, count).any(1)] for reason, it in found.items()}
        self._described = pa.array([it for row in rows for it in with_evidence(row)], VERDICTS.value_type)
        self._uniform = np.random.default_rng(0).random((_SUPPOSED, 1, count))
        self._ticks: dict[int, Ticks] | None = None
        self.teach({})

    def teach(self, ticks: Mapping[int, Ticks]) -> None:
        if (own := {group: it for group, it in ticks.items() if group in self._place}) == self._ticks:
            return
        self._ticks, in_order = own, sorted(own.items(), key=lambda it: (it[1].batch, it[0]))
        self.met = np.zeros((len(self.groups), len(self._criteria)), bool)
        self._doubts = np.zeros(self.met.shape)
        for column, (criterion, learner) in enumerate(zip(self._criteria, self._learners, strict=True)):
            text = criterion["text"]
            known = [(self._place[group], it.met[text], it.teaches) for group, it in in_order if text in it.met]
            learner.teach([(place, _MET_OR_NOT.labels[met]) for place, met, teaches in known if teaches])
            self.met[:, column], _, self._doubts[:, column] = learner.guesses()
            for place, met, teaches in known:
                doubt = self._doubts[place, column]
                self._doubts[place, column] = 0 if teaches else doubt if met == self.met[place, column] else 0.5
                self.met[place, column] = met
        for name in ("credits", "doubts"):
            vars(self).pop(name, None)

    def credit_of(self, met: np.ndarray) -> np.ndarray:
        return (points_for(self._criteria, self._maxima, met) / self._maxima).round(9)

    @cached_property
    def credits(self) -> np.ndarray:
        return self.credit_of(self.met)

    @cached_property
    def doubts(self) -> np.ndarray:
        """The chance that each sum is wrong, if the criteria err apart from each other."""
        off = np.abs(self.credit_of(self.met ^ (self._uniform < self._doubts)) - self.credits)
        tolerance = 0 if self._judge.by_label else self._judge.scale.tolerance
        return ((off > tolerance + 1e-9).sum(0) + 1) / (_SUPPOSED + 2)

    def fitted_to(self, credits: np.ndarray) -> np.ndarray:
        """Where only a total is known, the likeliest criteria are met until their sum comes nearest to it."""
        if (is_sum := np.isclose(credits, self.credits)).all():
            return self.met
        gains = np.array([it["points"] > 0 for it in self._criteria])
        ranks = np.where(self.met == gains, self._doubts, 1 - self._doubts).argsort(1, kind="stable").argsort(1)
        options = (ranks < np.arange(len(gains) + 1)[:, None, None]) == gains
        nearest = np.abs(self.credit_of(options) - credits).argmin(0)
        return np.where(is_sum[:, None], self.met, options[nearest, np.arange(len(credits))])

    def verdicts(self, credits: np.ndarray) -> pa.Array:
        met = self.fitted_to(credits)
        columns = {name: self._described.field(name) for name in ("text", "points", "evidence")}
        columns |= {"met": pa.array(met.ravel()), "graded_by": pa.repeat("model", met.size)}
        columns["doubt"] = pa.array(np.where(met == self.met, self._doubts, 1 - self._doubts).ravel())
        fields = VERDICTS.value_type.fields
        flat = pa.StructArray.from_arrays([columns[it.name] for it in fields], fields=fields)
        return pa.ListArray.from_arrays(np.arange(0, met.size + 1, met.shape[1], dtype=np.int32), flat)


def rubrics_of(exam: Exam, read: Reader) -> list[CriterionLearners]:
    groups = defaultdict(list)
    for group, row in enumerate(exam.rows):
        if row["criteria"] and exam.sizes[group]:
            groups[row["question_id"], row["question_key"]].append(group)
    return [CriterionLearners(exam, own, read) for own in groups.values()]
