"""The bound, by simulation: answers are drawn from populations whose true error is known at every threshold."""

import numpy as np
import pytest

from asag.review.bound import fewest_answers, find_threshold

RUNS = 400
# Two standard errors above the 10% of runs that 90% confidence allows to fail.
MOST_FAILURES = 0.13


def outcomes(draw, true_error, max_error=0.1):
    """For each run, whether the bound was broken, and the share graded. Certainty is uniform from 0 to 1."""
    random, results = np.random.default_rng(0), []
    for _ in range(RUNS):
        certainty, chance = draw(random)
        wrong = (random.random(len(chance)) < chance).astype(float)
        threshold = find_threshold(certainty, wrong, max_error, 0.9)
        results.append((0, 0) if threshold is None else (true_error(threshold) > max_error, 1 - threshold))
    return np.mean(results, axis=0)


@pytest.mark.parametrize("answers", [30, 120, 1000])
@pytest.mark.parametrize(("floor", "slope"), [(0, 0.4), (0.09, 0.05), (0.101, 0)], ids=["sharp", "flat", "just over"])
def test_the_bound_fails_no_more_often_than_its_confidence_allows(answers, floor, slope):
    def draw(random):
        certainty = random.random(answers)
        return certainty, floor + slope * (1 - certainty)

    failures, _ = outcomes(draw, lambda threshold: floor + slope * (1 - threshold) / 2)
    assert failures <= MOST_FAILURES


def test_it_grades_most_of_what_the_true_error_allows():
    def draw(random):
        certainty = random.random(2000)
        return certainty, 0.4 * (1 - certainty)

    _, share = outcomes(draw, lambda threshold: 0.2 * (1 - threshold))
    assert 0.35 < share < 0.5


def test_a_few_slips_among_the_very_surest_do_not_end_the_search():
    wrong = np.zeros(900)
    wrong[[3, 10, 20, 30]] = 1
    assert find_threshold(np.linspace(1, 0.5, 900), wrong, 0.05, 0.9) == 0


def test_the_fewest_answers_are_those_whose_clean_run_would_be_a_surprise():
    assert 0.95**45 < 0.1 < 0.95**44
    assert fewest_answers(0.05, 0.9) == 45
    thresholds = [find_threshold(np.linspace(0.5, 1, size), np.zeros(size), 0.05, 0.9) for size in (0, 44, 45)]
    assert thresholds == [None, None, 0]


def test_answers_that_tie_are_graded_together_or_not_at_all():
    wrong = np.r_[np.zeros(200), np.ones(100)]
    assert find_threshold(np.full(300, 0.9), wrong, 0.05, 0.9) is None
