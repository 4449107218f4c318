"""Comprehensiveness and sufficiency (DeYoung et al. 2020, ERASER): does the grade rest on what was highlighted?

Parts are deleted, not masked, so that a method which itself masks has no home advantage.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from asag.attribution.subject import Subject
from asag.grader.interface import ScoringGrader

# ERASER's shares for its area over the perturbation curve.
_TOP_SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)


def top_words(subject: Subject, scores: Sequence[float | None]) -> list[np.ndarray]:
    """For each share, which tokens belong to the words that push hardest toward the grade given."""
    sign = subject.sign
    ranked = [word for _, word in sorted((-sign * score, i) for i, score in enumerate(scores) if score is not None)]
    sizes = [math.ceil(share * len(ranked)) for share in _TOP_SHARES if ranked]
    return [np.isin(subject.word_of_token, ranked[:size]) for size in sizes]


def top_sentences(subject: Subject, rationale: Sequence[int]) -> list[np.ndarray]:
    """Nothing where the rationale is the whole answer, since every method then ties."""
    chosen = np.isin(subject.sentence_of_token, rationale)
    return [] if chosen.all() else [chosen]


def erasure_scores(
    grader: ScoringGrader, subjects: Sequence[Subject], selections: Sequence[Sequence[np.ndarray]]
) -> list[tuple[float, float] | tuple[None, None]]:
    """The mean fall in the probability of the grade given, without each selection and with only it."""
    inputs = [
        subject.encoded.keeping(kept)
        for subject, chosen in zip(subjects, selections, strict=True)
        for selection in chosen
        for kept in (~selection, selection)
    ]
    outputs = iter(grader.log_odds(inputs).reshape(-1, 2))
    scores: list[tuple[float, float] | tuple[None, None]] = []
    for subject, chosen in zip(subjects, selections, strict=True):
        sign = subject.sign
        falls = [expit(sign * subject.output) - expit(sign * next(outputs)) for _ in chosen]
        scores.append(tuple(np.mean(falls, axis=0).tolist()) if falls else (None, None))
    return scores
