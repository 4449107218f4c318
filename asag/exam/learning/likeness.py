"""How alike two answers are: the learner's kernel. Its weights were chosen on training questions."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.preprocessing import StandardScaler, normalize

from asag.exam.learning.impressions import Impressions
from asag.review.safeguards import misses_narrowly
from asag.tables import Row
from asag.text import Span
from asag.text.words import lowered_words, uncut_bounds


class _Weights(NamedTuple):
    """`traits` weigh a constant, the grader's log-odds, the answer's length, and whether it misses narrowly.

    The last is large, so that the mark of such an answer is put down to its slip, and not to the words around it.
    """

    wording: float
    details: float
    state: float
    traits: np.ndarray


# The first holds between any two answers, so that a mark also tells how strict the person is on other questions.
_ACROSS = _Weights(0.4, 0.0, 1.0, np.array([0.3, 0.1, 0.08, 30]))
_WITHIN_A_QUESTION = _Weights(1.9, 1.0, 1.7, np.array([0.6, 0.25, 0.08, 30]))
# What the wording blurs or drops, though a grade may hang on it. The marks show where one does.
_DETAIL = re.compile(
    r"""
    (?<=\n) [ \t]+ \w+                       # indentation
    | (?:(?<!\w)[-−+])? \d+ (?:[.,/]\d+)*    # a number, with its sign
    | [^\W\d]+                               # a word, if it has capitals
    | [^\w\s.,'’]+                           # signs
    """,
    re.VERBOSE,
)
_LONGEST_SYMBOL = 2


class Features(NamedTuple):
    """A row for each answer. Those of `wording`, `details` and `states` have length 1, or 0 if they are empty."""

    questions: np.ndarray
    wording: Any
    details: Any
    states: np.ndarray
    traits: np.ndarray


class Likeness:
    def __init__(self, rows: Sequence[Row], impressions: Impressions) -> None:
        self._numbers = {name: number for number, name in enumerate(dict.fromkeys(row["question_id"] for row in rows))}
        questions = self._questions(rows)
        self._pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True, dtype=np.float32)
        self._pieces.fit(map(_words, rows))
        states, questions = impressions.states[~impressions.waiting], questions[~impressions.waiting]
        by_question = (states[questions == number] for number in self._numbers.values())
        self._centres = np.array([own.sum(0) / max(len(own), 1) for own in by_question])
        # A state that never varies here must not drown the others in an answer that comes later.
        self._deviations = np.where((spread := states.std(0)) > 1e-6, spread, 1) if len(states) else 1
        self._traits = StandardScaler().fit(_traits(rows, impressions))
        self.own = self.describe(rows, impressions)
        self._by_piece, self._by_detail = self.own.wording.T.tocsr(), self.own.details.T.tocsr()

    def describe(self, rows: Sequence[Row], impressions: Impressions) -> Features:
        questions = self._questions(rows)
        states = (impressions.states - self._centres[questions]) / self._deviations * ~impressions.waiting[:, None]
        scaled = self._traits.transform(_traits(rows, impressions))
        traits = np.column_stack([np.ones(len(rows)), scaled, list(map(misses_narrowly, rows))])
        wording = self._pieces.transform(map(_words, rows))
        details = HashingVectorizer(analyzer=_details, n_features=2**18, binary=True).transform(rows)
        return Features(questions, wording, details, normalize(states) if states.size else states, traits)

    def column(self, group: int) -> np.ndarray:
        """Between one group and all of them."""
        pieces, details = self.own.wording[group], self.own.details[group]
        shared = pieces.data @ self._by_piece[pieces.indices], details.data @ self._by_detail[details.indices]
        (column,) = self._kernel([group], self.own, *shared)
        return column

    def between(self, groups: Sequence[int], others: Features) -> np.ndarray:
        wording, details = self.own.wording[groups] @ others.wording.T, self.own.details[groups] @ others.details.T
        return self._kernel(groups, others, wording.toarray(), details.toarray())

    def variances(self) -> np.ndarray:
        own, weights = self.own, _WITHIN_A_QUESTION
        text = weights.wording * own.wording.power(2).sum(1).A1 + weights.details * own.details.power(2).sum(1).A1
        return text + weights.state * (own.states**2).sum(1) + own.traits**2 @ weights.traits

    def nearest(self, groups: np.ndarray, others: Features, chosen: np.ndarray) -> np.ndarray:
        """For each of the `chosen` others, the most wording that it shares with one of `groups` of its question."""
        found = np.zeros(len(chosen))
        for question in np.intersect1d(self.own.questions[groups], others.questions[chosen]):
            places, own = others.questions[chosen] == question, groups[self.own.questions[groups] == question]
            found[places] = (others.wording[chosen[places]] @ self.own.wording[own].T).toarray().max(1)
        return found

    def piece_votes(self, question: int, groups: np.ndarray, votes: np.ndarray) -> np.ndarray:
        """From how much each of `groups` speaks for each grade, how much each piece of a word does."""
        weights = np.where(self.own.questions[groups] == question, _WITHIN_A_QUESTION.wording, _ACROSS.wording)
        return self.own.wording[groups].T @ (weights[:, None] * votes)

    def word_scores(self, group: int, answer: str, piece_votes: np.ndarray) -> tuple[list[Span], np.ndarray]:
        """The part of a belief that comes from the wording, shared out among the words."""
        spans, pieces = [Span(*it) for it in uncut_bounds(answer)], self.own.wording[group]
        split, column_of = self._pieces.build_analyzer(), self._pieces.vocabulary_
        place_of = dict(zip(pieces.indices.tolist(), range(pieces.nnz), strict=True))
        counts = np.zeros((len(spans), pieces.nnz))
        for row, (start, end) in zip(counts, spans, strict=True):
            np.add.at(row, [place_of[column_of[piece]] for piece in split(answer[start:end].lower())], 1)
        return spans, counts @ (pieces.data * piece_votes[pieces.indices] / counts.sum(0).clip(min=1))

    def _kernel(self, groups: Sequence[int], others: Features, wording: np.ndarray, details: np.ndarray) -> np.ndarray:
        states, traits = self.own.states[groups] @ others.states.T, self.own.traits[groups]
        within, across = (
            it.wording * wording + it.details * details + it.state * states + traits * it.traits @ others.traits.T
            for it in (_WITHIN_A_QUESTION, _ACROSS)
        )
        return np.where(self.own.questions[groups, None] == others.questions, within, across)

    def _questions(self, rows: Sequence[Row]) -> np.ndarray:
        return np.array([self._numbers[row["question_id"]] for row in rows])


def _words(row: Row) -> str:
    return " ".join(lowered_words(row["answer"])) or "?"


def _details(row: Row) -> list[str]:
    """A capital counts inside a word, as in mW, and in one as short as Co. Elsewhere it only starts a sentence."""
    found = _DETAIL.findall(row["answer"])
    return [it for it in found if not (it.isalpha() and (it if len(it) <= _LONGEST_SYMBOL else it[1:]).islower())]


def _traits(rows: Sequence[Row], impressions: Impressions) -> np.ndarray:
    return np.column_stack([impressions.log_odds(), np.log1p([len(row["answer"].split()) for row in rows])])
