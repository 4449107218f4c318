"""Shapley values of whole sentences: exact for up to eight, and sampled beyond."""

from collections.abc import Sequence
from dataclasses import replace

from asag.attribution.game import Game
from asag.attribution.settings import ExplainSettings
from asag.attribution.shapley import kernel_values
from asag.attribution.subject import Attribution, Subject, baseline_id
from asag.grader.interface import ScoringGrader

_EXACT_UP_TO = 8
_COALITIONS_FOR_A_SENTENCE = 8


def explain(grader: ScoringGrader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    attributions = []
    for subject in subjects:
        game = Game(grader, subject, subject.sentence_of_token, baseline_id(grader, settings))
        coalitions = max(2**_EXACT_UP_TO, _COALITIONS_FOR_A_SENTENCE * game.players)
        values = kernel_values(game, coalitions, settings.seed)
        attributions.append(replace(game.attribution(values), of_sentences=True))
    return attributions
