"""The grader as the marks have adapted it: its guesses, the answers that it will not guess, and its reasons."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from asag.exam.exam import Exam
from asag.exam.grades import Grade, Judge
from asag.exam.learning.impressions import Impressions
from asag.exam.learning.learner import Learner
from asag.exam.learning.likeness import Likeness
from asag.review.exact_keys import NOT_PROSE, by_rule
from asag.tables import Row
from asag.text import Span
from asag.text.phrases import deciding_phrase
from asag.text.values import RIGHT, UNCLEAR

UNLIKE = "unlike-the-marked"
_LEAST_SHARED_WORDING, _MARKS_THAT_TEACH_A_KEY = 0.05, 10
# Graders are too sure on new questions, so their log-odds are shrunk: to this spread, and by at least this factor.
_PRIOR_SPREAD, _MOST_TRUST = 1.2, 0.6
_MOST_LEANED_ON, _LEAST_WEIGHT = 3, 0.03


class Reason(NamedTuple):
    """The marked groups that agree with a guess and weigh most in it, and the words that speak for it, if any do."""

    leans_on: list[int]
    phrase: Span | None


def first_guess(impressions: Impressions, judge: Judge, like: Impressions | None = None) -> np.ndarray:
    """The chance of each of the judge's labels. The grader is trusted as far as it is on the answers `like`."""
    trust = min(_MOST_TRUST, _PRIOR_SPREAD / ((like or impressions).log_odds().std() or 1))
    if judge.by_label:
        return softmax(trust * np.nan_to_num(impressions.outputs[:, 1:]), axis=1)
    passes = expit(trust * impressions.log_odds())
    return np.column_stack([1 - passes, passes])


class Adapted:
    def __init__(self, exam: Exam, impressions: Impressions) -> None:
        self._exam, self._impressions = exam, impressions
        self.likeness = Likeness(exam.rows, impressions)
        self.learner = Learner(self.likeness, first_guess(impressions, exam.judge), exam.maxima, exam.judge)
        self._safeguards = impressions.with_reasons(exam.safeguards_of(exam.rows))
        self._is_stopped = np.array(list(map(bool, self._safeguards)))
        self._is_unlike = np.ones(len(exam.rows), bool)
        self._compared: set[int] = set()
        self._findings = {group: found for group, row in enumerate(exam.rows) if (found := by_rule(row))}
        self._is_untaught = np.zeros(len(exam.rows), bool)

    def ruled(self) -> dict[int, Grade]:
        """Grades by value, or for the very key. A kind of finding goes once a mark of that question has belied it."""
        judge, questions = self._exam.judge, self._exam.questions
        ruled = {group: judge.labels[-(it == RIGHT)] for group, it in self._findings.items() if it != UNCLEAR}
        belied = {
            (questions[it], self._findings[it]) for it, grade in self.learner.marks if ruled.get(it, grade) != grade
        }
        return {group: it for group, it in ruled.items() if (questions[group], self._findings[group]) not in belied}

    def stop(self, groups: np.ndarray, reason: str) -> None:
        """The grader has not judged one of their items."""
        self._is_stopped[groups] = True
        for group in groups:
            self._safeguards[group] = list(dict.fromkeys([reason, *self._safeguards[group]]))

    def needs_a_person(self) -> np.ndarray:
        """Whether a safeguard stops each group, it is unlike every marked answer, or its key is no prose."""
        marked = {group for group, _ in self.learner.marks}
        if not self._compared <= marked:
            self._is_unlike[:], self._compared = True, set()
        new, unlike = np.array(sorted(marked - self._compared), int), np.flatnonzero(self._is_unlike)
        self._is_unlike[unlike] = self.likeness.nearest(new, self.likeness.own, unlike) < _LEAST_SHARED_WORDING
        self._compared = marked
        ruled, questions = list(self.ruled()), self._exam.questions
        taught = np.bincount(questions[list(marked)], minlength=len(self._exam.question_ids))
        self._is_untaught[list(self._findings)] = taught[questions[list(self._findings)]] < _MARKS_THAT_TEACH_A_KEY
        needs = self._is_stopped | self._is_unlike | self._is_untaught
        needs[ruled] = False
        return needs

    def review_reasons(self, wanted: np.ndarray) -> list[list[str]]:
        """Why each of the groups that are `wanted` needs a person, as `needs_a_person` last found."""
        found = zip(wanted, self._safeguards, self._is_unlike.tolist(), self._is_untaught.tolist(), strict=True)
        return [
            [*own, *[UNLIKE] * unlike, *[NOT_PROSE] * untaught] if asked else []
            for asked, own, unlike, untaught in found
        ]

    def guess_others(self, rows: Sequence[Row], impressions: Impressions) -> list[tuple[Grade, float, bool]]:
        """For further answers to the exam's questions: the guess, its doubt, and whether it needs a person."""
        maxima, others = self._exam.maxima_of(rows), self.likeness.describe(rows, impressions)
        guesses = self.learner.guesses_for(
            others, first_guess(impressions, self._exam.judge, self._impressions), maxima
        )
        nearest = self.likeness.nearest(self._marked(), others, np.arange(len(rows)))
        stopped = np.array(list(map(bool, impressions.with_reasons(self._exam.safeguards_of(rows)))))
        grades = [self.learner.grades[column] for column in guesses.given]
        return list(zip(grades, guesses.doubts, stopped | (nearest < _LEAST_SHARED_WORDING), strict=True))

    def reasons(self, groups: np.ndarray) -> list[Reason]:
        marked, questions = self._marked(), self.likeness.own.questions
        if not (len(marked) and len(groups)):
            return [Reason([], None)] * len(groups)
        given, votes, found = self.learner.guesses().given, self.learner.votes(), {}
        columns = [self.learner.grades.index(grade) for _, grade in self.learner.marks]
        for question in np.unique(questions[groups]):
            asked = groups[questions[groups] == question]
            on_pieces = self.likeness.piece_votes(question, marked, votes)
            weights = self.learner.weights(asked).T * (questions[marked] == question)
            for group, row in zip(asked, weights, strict=True):
                row[self.learner.is_wrong[given[group], columns]] = 0
                heaviest = np.argsort(-row)[:_MOST_LEANED_ON]
                answer = self._exam.rows[group]["answer"]
                phrase = deciding_phrase(answer, *self.likeness.word_scores(group, answer, on_pieces[:, given[group]]))
                found[group] = Reason(marked[heaviest[row[heaviest] > _LEAST_WEIGHT]].tolist(), phrase)
        return [found[group] for group in groups]

    def similar(self, group: int, among: np.ndarray, least: float) -> list[int]:
        """Those of `among` that answer the same question in nearly the same words, the nearest first."""
        shared = self.likeness.nearest(np.array([group]), self.likeness.own, among)
        return [int(among[place]) for place in np.argsort(-shared, kind="stable") if shared[place] >= least]

    def _marked(self) -> np.ndarray:
        return np.array([group for group, _ in self.learner.marks], int)
