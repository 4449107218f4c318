"""Occlusion: how far the output falls when one word is masked."""

from collections.abc import Sequence

import numpy as np

from asag.attribution.game import Game
from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject, baseline_id
from asag.grader.interface import ScoringGrader


def explain(grader: ScoringGrader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    attributions = []
    for subject in subjects:
        game = Game(grader, subject, subject.player_of_token, baseline_id(grader, settings))
        attributions.append(game.attribution(subject.output - game(1 - np.eye(game.players))))
    return attributions
