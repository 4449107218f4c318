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
    explainer = shap.KernelExplainer(worth, np.zeros((1, players)))
    exact = explainer.shap_values(np.ones(players), nsamples=2**players, l1_reg=False, silent=True)
    return row, np.abs([word["score"] for word in row["words"]] - exact).sum() / np.abs(exact).sum()


@pytest.mark.parametrize(("players", "coalitions"), [(1, None), (2, None), (6, None), (8, 254)])
def test_a_budget_that_covers_every_coalition_gives_exact_values_and_says_so(players, coalitions):
    row, error = explained(game(0, players), players, coalitions=coalitions)
    assert (error, row["error"], row["evaluations"]) == (pytest.approx(0, abs=1e-9), 0, 2**players)


@pytest.mark.parametrize(("players", "most_error"), [(7, 0.1), (9, 0.1), (12, 0.25)])
def test_the_default_is_close_and_knows_how_close(players, most_error):
    rows, errors = zip(*(explained(game(seed, players), players) for seed in range(15)), strict=True)
    ratios = np.array(errors) / [row["error"] for row in rows]
    assert np.median(errors) < most_error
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
