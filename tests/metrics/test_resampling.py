import numpy as np
import pytest
from scipy.stats import binom

from asag.metrics import question_interval


def share(totals):
    return totals[:, 0] / totals[:, 1]


@pytest.mark.parametrize("questions", [200, 3000], ids=["at once", "in chunks"])
def test_one_answer_a_question_gives_the_binomial_interval(questions):
    counts = np.array([[index % 10 < 3, 1] for index in range(questions)])
    expected = binom.ppf([0.025, 0.975], questions, 0.3) / questions
    assert question_interval(counts, share) == pytest.approx(expected, abs=0.05 * (expected[1] - expected[0]))


def test_the_seed_decides_the_interval():
    counts = np.random.default_rng(0).integers(1, 50, size=(30, 2))
    assert question_interval(counts, share) == question_interval(counts, share)
    assert question_interval(counts, share) != question_interval(counts, share, seed=1)


def test_questions_with_nothing_counted_do_not_make_an_interval():
    assert question_interval(np.array([[3, 4], [0, 0]]), share) == (None, None)
    assert question_interval(np.empty((0, 2)), share) == (None, None)
