"""SHAP's default against exact values, which come from stock shap."""

import numpy as np
import pytest
import shap
from scipy.special import expit

import asag
from asag.attribution.coalitions import design_for
from tests.tiny_models import answers_of

WORDS = ["sun", "air", "ice", "rain", "wind", "heat", "light", "water", "cloud", "salt", "sand", "rock"]


def game(seed, players):
    """Log-odds that level off at both ends, as a trained grader's do, with some words that need each other."""
    draws = np.random.default_rng(seed)
    own, joint = draws.exponential(size=players) - 0.3, draws.normal(size=(players, players)) * 0.12
    return lambda present: 4 * np.tanh(present @ own - own.sum() / 2 + ((present @ joint) * present).sum(1))


def explained(worth, players, **settings):
    def grader(rows):
        return expit(worth(np.array([[word in row["answer"].split() for word in WORDS[:players]] for row in rows])))

    answers = answers_of(" ".join(WORDS[:players]))
    (row,) = asag.explain(asag.load_grader(grader), answers, "shap", faithfulness=False, **settings).to_pylist()
    return row, error_of([word["score"] for word in row["words"]], worth, players)


def kernel_shap(worth, players, coalitions):
    np.random.seed(0)
    explainer = shap.KernelExplainer(worth, np.zeros((1, players)))
    return explainer.shap_values(np.ones(players), nsamples=coalitions, l1_reg=False, silent=True)


def error_of(values, worth, players):
    exact = kernel_shap(worth, players, 2**players)
    return np.abs(values - exact).sum() / np.abs(exact).sum()


@pytest.mark.parametrize(("players", "coalitions"), [(1, None), (2, None), (6, None), (8, 254)])
def test_a_budget_that_covers_every_coalition_gives_exact_values_and_says_so(players, coalitions):
    row, error = explained(game(0, players), players, coalitions=coalitions)
    assert (error, row["error"], row["evaluations"]) == (pytest.approx(0, abs=1e-9), 0, 2**players)


@pytest.mark.parametrize("players", [7, 9, 12])
def test_the_default_is_closer_than_kernel_shap_at_the_same_cost_and_knows_how_close(players):
    games = [game(seed, players) for seed in range(15)]
    rows, errors = zip(*(explained(worth, players) for worth in games), strict=True)
    stock = [
        error_of(kernel_shap(it, players, row["evaluations"] - 2), it, players)
        for it, row in zip(games, rows, strict=True)
    ]
    ratios = np.array(errors) / [row["error"] for row in rows]
    assert np.median(errors) < np.median(stock)
    assert 0.5 < np.median(ratios) < 1.5
    assert np.mean(ratios < 2) >= 0.9
    assert [row["delta"] for row in rows] == pytest.approx([0] * 15, abs=1e-9)


def test_only_an_answer_that_is_left_far_off_gets_more_coalitions():
    smooth, _ = explained(lambda present: present.sum(1) / 4, 8)
    rugged, _ = explained(lambda present: np.sin(present @ 3.0 ** np.arange(8)), 8)
    assert (smooth["evaluations"], rugged["evaluations"]) == (38, 64)


@pytest.mark.parametrize("players", [7, 11, 40])
def test_no_pair_of_coalitions_is_paid_for_twice(players):
    signs = design_for(players, 42, seed=3).signs
    assert len(np.unique(signs * signs[:, :1], axis=0)) == 42
