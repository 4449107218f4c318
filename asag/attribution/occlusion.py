"""Occlusion: how far the output falls when one word is masked."""

import torch

from asag.attribution.game import Games
from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import baseline_id
from asag.attribution.subjects import Attributions, Subjects
from asag.grader.interface import ScoringGrader


def explain(grader: ScoringGrader, subjects: Subjects, settings: ExplainSettings) -> Attributions:
    games = Games(subjects, "player_of_token", baseline_id(grader, settings))
    without_each = ~torch.eye(games.players.max(), dtype=torch.bool, device=subjects.device)
    worth = games.worth(without_each.expand(len(subjects), -1, -1), 0 * games.players, games.players)
    return games.attributions(subjects.outputs[:, None] - worth, games.players + 1, error=0.0)
