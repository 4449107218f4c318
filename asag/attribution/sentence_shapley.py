"""Shapley values of whole sentences: exact for up to eight, and estimated beyond."""

from dataclasses import replace

import numpy as np

from asag.attribution.game import Games
from asag.attribution.settings import ExplainSettings
from asag.attribution.shapley import shapley_values
from asag.attribution.subject import baseline_id
from asag.attribution.subjects import Attributions, Subjects
from asag.grader.interface import ScoringGrader

_EXACT_UP_TO = 8
_PAIRS_FOR_A_SENTENCE = 4


def explain(grader: ScoringGrader, subjects: Subjects, settings: ExplainSettings) -> Attributions:
    games = Games(subjects, "sentence_of_token", baseline_id(grader, settings))
    pairs = np.maximum(2 ** (_EXACT_UP_TO - 1), _PAIRS_FOR_A_SENTENCE * games.players)
    return replace(shapley_values(games, pairs, pairs, settings.seed, controlled=pairs[:0]), of_sentences=True)
