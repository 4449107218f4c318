"""How sure the grader must be for its error to stay within a stated bound. See docs/reference/review.md."""

import math

import numpy as np
import scipy

_STEPS = 20
# The first test decides whether any answer is graded, so it is made large enough to forgive some errors.
# In simulations with 400 and 2,000 answers, forgiving 10 graded a tenth and a fifth more than forgiving 2.
_ERRORS_FORGIVEN = 10
_FIRST_SHARE = 1 / 3


def fewest_answers(max_error: float, confidence: float, errors: int = 0) -> int:
    """The smallest sample in which this many errors still prove the bound."""
    return errors + 1 + int(scipy.stats.nbinom.ppf(confidence, errors + 1, max_error))


def answers_lacking(wrong: np.ndarray, questions: np.ndarray | None, max_error: float, confidence: float) -> int:
    """At least. With `questions`, answers count for less, and the further ones must be to other questions."""
    fewest, effective = fewest_answers(max_error, confidence), float(len(wrong))
    if questions is not None and len(wrong):
        effective = _effective_size(wrong, questions, _correlation_within(wrong, questions), confidence)
    return max(0, math.ceil(fewest - effective))


def find_threshold(
    certainty: np.ndarray, wrong: np.ndarray, questions: np.ndarray | None, max_error: float, confidence: float
) -> float | None:
    """The certainty above which answers may be graded, or None. Give `questions` if new answers will be to others.

    Ever more of the surest answers are tested, up to the first test that fails, so no correction for many is needed.
    """
    fewest = fewest_answers(max_error, confidence)
    if len(wrong) < fewest:
        return None
    order = np.argsort(-certainty, kind="stable")
    ranked = np.append(certainty[order], 0.0)
    correlation = 0.0 if questions is None else _correlation_within(wrong, questions)
    generous = min(fewest_answers(max_error, confidence, _ERRORS_FORGIVEN), math.ceil(_FIRST_SHARE * len(wrong)))
    first, threshold = max(fewest, generous), None
    sizes = [*range(first, len(wrong), max(1, len(wrong) // _STEPS)), len(wrong)]
    for size in sizes:
        surest = order[: np.count_nonzero(ranked > ranked[size])]
        effective = (
            len(surest)
            if questions is None
            else _effective_size(wrong[surest], questions[surest], correlation, confidence)
        )
        # Too few to pass even with no error, as ties or one question's answers can be: that is no test.
        if effective < fewest:
            continue
        if _upper_limit(wrong[surest].mean() * effective, effective, confidence) > max_error:
            break
        threshold = float(ranked[size])
    return threshold


def _upper_limit(errors: float, answers: float, confidence: float) -> float:
    """Clopper and Pearson's."""
    return 1.0 if errors >= answers else float(scipy.stats.beta.ppf(confidence, errors + 1, answers - errors))


def _effective_size(wrong: np.ndarray, questions: np.ndarray, correlation: float, confidence: float) -> float:
    """How many independent answers would tell as much, given that those to one question err together."""
    _, sizes = np.unique(questions, return_counts=True)
    if len(sizes) < 2:
        return 0.0
    design_effect = 1 + (sizes @ sizes / sizes.sum() - 1) * correlation
    few_questions = (scipy.stats.norm.ppf(confidence) / scipy.stats.t.ppf(confidence, len(sizes) - 1)) ** 2
    return float(len(wrong) / design_effect * few_questions)


def _correlation_within(wrong: np.ndarray, questions: np.ndarray) -> float:
    """Between the errors of two answers to one question. From all answers, since the surest make few errors."""
    _, question, sizes = np.unique(questions, return_inverse=True, return_counts=True)
    deviations = wrong - wrong.mean()
    products = (np.bincount(question, deviations) ** 2).sum() - deviations @ deviations
    pairs = sizes @ (sizes - 1)
    return float(np.clip(products / pairs / deviations.var(), 0, 1)) if pairs and deviations.any() else 0.0
