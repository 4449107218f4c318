"""SHAP: Shapley values of an answer's words, estimated by shap."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import shap

from asag.attribution.game import Game
from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject, baseline_id
from asag.grader.scoring import Grader


def explain(grader: Grader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    games = [Game(grader, subject, subject.player_of_token, baseline_id(grader, settings)) for subject in subjects]
    budgets = [settings.coalitions or 40 + 3 * game.players for game in games]
    return [game.attribution(kernel_values(game, n, settings.seed)) for game, n in zip(games, budgets, strict=True)]


def kernel_values(game: Game, coalitions: int, seed: int) -> np.ndarray:
    """Kernel SHAP, which is exact once `coalitions` covers them all."""
    explainer = shap.KernelExplainer(game, np.zeros((1, game.players)))
    with _seeded(seed), warnings.catch_warnings(action="ignore"):
        return explainer.shap_values(np.ones(game.players), nsamples=coalitions, l1_reg=False, silent=True)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """shap draws from NumPy's global generator."""
    state = np.random.get_state()
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        np.random.set_state(state)
