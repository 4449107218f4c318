"""Shapley values of whole sentences: exact for up to eight, and sampled beyond."""

from collections.abc import Sequence
from dataclasses import replace

from asag.attribution.game import Game, Solution, play
from asag.attribution.settings import ExplainSettings
from asag.attribution.shapley import kernel_values
from asag.attribution.subject import Attribution, Subject, baseline_id
from asag.grader.interface import ScoringGrader

_EXACT_UP_TO = 8
_COALITIONS_FOR_A_SENTENCE = 8


def explain(grader: ScoringGrader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    def solve(game: Game) -> Solution:
        return kernel_values(game, max(2**_EXACT_UP_TO, _COALITIONS_FOR_A_SENTENCE * game.players), settings.seed)

    games = [Game(subject, subject.sentence_of_token) for subject in subjects]
    return [replace(found, of_sentences=True) for found in play(grader, games, solve, baseline_id(grader, settings))]
