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


def find_threshold(certainty: np.ndarray, wrong: np.ndarray, max_error: float, confidence: float) -> float | None:
    """The certainty above which answers like these may be graded, or None.

    Ever more of the surest answers are tested, up to the first test that fails, so no correction for many is needed.
    """
    fewest = fewest_answers(max_error, confidence)
    order = np.argsort(-certainty, kind="stable")
    ranked = np.append(certainty[order], 0.0)
    generous = min(fewest_answers(max_error, confidence, _ERRORS_FORGIVEN), math.ceil(_FIRST_SHARE * len(wrong)))
    threshold = None
    for size in [*range(max(fewest, generous), len(wrong), max(1, len(wrong) // _STEPS)), len(wrong)]:
        surest = order[: np.count_nonzero(ranked > ranked[size])]
        # Too few to pass even with no error, as ties can be: that is no test.
        if len(surest) < fewest:
            continue
        if scipy.stats.binom.cdf(wrong[surest].sum(), len(surest), max_error) > 1 - confidence:
            break
        threshold = float(ranked[size])
    return threshold
