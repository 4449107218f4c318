import itertools
import math

import numpy as np
import pytest

from asag.exam.grades import Grade, Judge
from asag.exam.learning.audit import Audit, plan_marks
from asag.scale import Scale

JUDGE = Judge(Scale())
NEEDED = math.log(10)


def audited(sizes, true, doubts, allowed, draws):
    """Audits guesses of `correct` until it is proven that at most `allowed` are wrong. Returns how many still are."""
    audit, given = Audit(unmarked := sizes.copy(), JUDGE), np.ones(len(sizes), int)
    while (position := audit.position(JUDGE.labels, given)).most_wrong(NEEDED) > allowed:
        plan = plan_marks(position, doubts, allowed, NEEDED)
        group = plan.certain[0] if len(plan.certain) else audit.draw(plan, JUDGE.labels, given, draws.random())
        given[group], unmarked[group] = true[group], 0
        if audit.draws and not true[group]:
            audit.settled += audit.gains[JUDGE.labels[1]][group]
    return sizes[given != true].sum(), (unmarked == 0).mean()


def test_errors_that_hide_among_the_surest_guesses_slip_through_at_most_one_time_in_ten():
    draws, sizes, doubts = np.random.default_rng(0), np.ones(100, int), np.linspace(0.001, 0.05, 100)
    true = (np.arange(100) > 5).astype(int)
    slipped = np.mean([audited(sizes, true, doubts, 5, draws)[0] > 5 for _ in range(200)])
    assert 0 < slipped <= 0.1 + 2 * math.sqrt(0.09 / 200)


def test_right_guesses_are_proven_with_little_more_than_the_least_sample():
    draws, ones = np.random.default_rng(0), np.ones(1000, int)
    _, share = audited(ones, ones, np.full(1000, 0.01), 50, draws)
    assert 1 - 0.1 ** (1 / 51) <= share < 0.08


@pytest.mark.parametrize("seed", range(5))
def test_each_draw_is_a_fair_bet_on_any_true_marks(seed):
    draws = np.random.default_rng(seed)
    sizes, true, given = draws.integers(1, 4, 300), draws.random(300) < 0.9, np.ones(300, int)
    position = Audit(sizes, JUDGE).position(JUDGE.labels, given)
    plan, wealth = plan_marks(position, draws.random(300) / 20, 30, NEEDED), []
    for uniform in plan.chances.cumsum() - plan.chances / 2:
        audit = Audit(sizes, JUDGE)
        audit.draw(plan, JUDGE.labels, given, uniform)
        wealth.append(math.exp(audit.gains[JUDGE.labels[1]][~true].sum()))
    assert plan.chances.sum() == pytest.approx(1)
    assert 0.99 < plan.chances @ wealth <= 1


@pytest.mark.parametrize("seed", range(20))
def test_the_bound_covers_every_set_of_points_that_the_evidence_allows(seed):
    draws, grades = np.random.default_rng(seed), [Grade("", credit) for credit in (0, 0.4, 0.5, 1)]
    sizes, given = draws.integers(1, 3, 4), draws.integers(0, 4, 4)
    audit = Audit(sizes, JUDGE)
    audit.gains = {grade: draws.normal(0.4, 0.4, 4) for grade in grades}
    wrong = JUDGE.wrong(grades, [Grade("", credit) for credit in (0, 0.15, 0.2, 0.25, 0.5, 0.7, 0.75, 0.9)])
    evidence = np.column_stack(list(audit.gains.values())) @ wrong
    allowed = [
        sizes @ wrong[given, true]
        for true in itertools.product(range(8), repeat=4)
        if evidence[range(4), true].sum() < NEEDED
    ]
    assert 0 <= audit.position(grades, given).most_wrong(NEEDED) - max(allowed, default=0) <= 1
