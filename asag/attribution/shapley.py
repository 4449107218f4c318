"""SHAP: Shapley values of an answer's words, from few coalitions, with an estimate of their error."""

import numpy as np
import torch

from asag.attribution.aggregation import sums_by
from asag.attribution.coalitions import design_for
from asag.attribution.game import Games
from asag.attribution.regression import expected_error, fit_values, stacked
from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import baseline_id
from asag.attribution.subjects import Attributions, Subjects
from asag.grader.interface import GradientGrader, ScoringGrader

# All chosen on training answers. With a pair for each player, the spare ones go to their joint effects.
_SPARE_PAIRS, _MOST_PAIRS = 11, 250
# Past this many players, a few steps of IG tell more than further coalitions of the same cost, and take their place.
_PLAYERS_WITHOUT_CONTROL, _STEPS_OF_THE_CONTROL, _MOST_PAIRS_WITH_CONTROL = 24, 8, 42
# A short answer whose values are expected to be this far off gets more pairs. In a long one they would gain little.
_ERROR_AIMED_AT, _PLAYERS_OF_A_SECOND_TRY, _PAIRS_OF_A_SECOND_TRY = 0.1, 10, 32


def explain(grader: ScoringGrader, subjects: Subjects, settings: ExplainSettings) -> Attributions:
    games = Games(subjects, "player_of_token", baseline_id(grader, settings))
    is_controlled = (games.players > _PLAYERS_WITHOUT_CONTROL) & isinstance(grader, GradientGrader)
    if settings.coalitions:
        # The whole answer and the empty one come on top.
        pairs = most = np.full(len(subjects), 1 + settings.coalitions // 2)
    else:
        pairs = np.minimum(games.players + _SPARE_PAIRS, np.where(is_controlled, _MOST_PAIRS_WITH_CONTROL, _MOST_PAIRS))
        most = np.where(games.players <= _PLAYERS_OF_A_SECOND_TRY, _PAIRS_OF_A_SECOND_TRY, pairs)
    return shapley_values(games, pairs, most, settings.seed, np.flatnonzero(is_controlled))


def shapley_values(
    games: Games, pairs: np.ndarray, most: np.ndarray, seed: int, controlled: np.ndarray
) -> Attributions:
    """Each answer gets its `pairs` of coalitions, or its `most` if those leave it far off, or else all that there are.

    The answers at the places `controlled` get IG as a control variate.
    """
    subjects, every = games.subjects, 2 ** np.minimum(games.players - 1, 30)
    # A design that holds every pair has no most telling ones to try first.
    pairs, most = np.where(most >= every, every, pairs), np.minimum(most, every)
    kinds, places = np.unique(np.column_stack([games.players, most]), axis=0, return_inverse=True)
    designs = [design_for(players, count, seed) for players, count in kinds.tolist()]
    pairs, most = (np.minimum(it, np.array([len(design.signs) for design in designs])[places]) for it in (pairs, most))
    present = stacked([design.signs > 0 for design in designs], places, subjects.device)
    coalitions, control = torch.stack([present, ~present], 2).flatten(1, 2), _control(games, controlled)

    def half_gaps(start: np.ndarray, stop: np.ndarray) -> torch.Tensor:
        worth = games.worth(coalitions, 2 * start, 2 * stop)
        return (worth[:, ::2] - worth[:, 1::2]) / 2

    total, gaps = subjects.outputs - games.empty, half_gaps(np.ones_like(pairs), pairs)
    gaps[:, 0] = total / 2
    values, variances = fit_values(designs, places, pairs, gaps, control)
    if (pairs < most).any():
        more = np.where((expected_error(values, variances) > _ERROR_AIMED_AT).cpu().numpy(), most, pairs)
        values, variances = fit_values(designs, places, more, gaps + half_gaps(pairs, more), control)
        pairs = more
    # The regression allows for rounding, so its values miss their total by a little.
    values += ((total - values.sum(1)) / subjects.tensor(games.players))[:, None] * games.is_player
    evaluations = 2 * pairs
    evaluations[controlled] += _STEPS_OF_THE_CONTROL
    return games.attributions(values, evaluations, expected_error(values, variances))


def _control(games: Games, owners: np.ndarray) -> torch.Tensor:
    control = torch.zeros_like(games.is_player, dtype=torch.float64)
    if len(owners):
        from asag.attribution.integrated_gradients import rough_scores

        assert games.mask_id is not None
        tokens, places = (
            rough_scores(games.subjects, owners, _STEPS_OF_THE_CONTROL, games.mask_id),
            games.subjects.tensor(owners),
        )
        control[places] = sums_by(games.player_of_token[places], tokens, control.shape[1])
    return control
