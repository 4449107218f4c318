"""Occlusion: how far the output falls when one word is masked."""

from collections.abc import Sequence

import numpy as np

from asag.attribution.game import Game, Solution, play
from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject, baseline_id
from asag.grader.interface import ScoringGrader


def explain(grader: ScoringGrader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    games = [Game(subject, subject.player_of_token) for subject in subjects]
    return play(grader, games, _falls, baseline_id(grader, settings))


def _falls(game: Game) -> Solution:
    without_each = yield 1 - np.eye(game.players)
    return game.subject.output - without_each
