"""Random scores: the floor that a real method must beat."""

from collections.abc import Sequence

import numpy as np

from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject
from asag.draws import random_for
from asag.grader.interface import ScoringGrader


def explain(grader: ScoringGrader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    masked = grader.log_odds([subject.without_answer(grader.encoder.mask_id) for subject in subjects]).tolist()
    return [
        Attribution(_draw(subject, settings.seed), empty, 0) for subject, empty in zip(subjects, masked, strict=True)
    ]


def _draw(subject: Subject, seed: int) -> np.ndarray:
    """One draw for each word, so that long words get no more extreme scores than short ones."""
    draws = random_for("random", seed, subject.encoded.input)
    sizes = np.bincount(subject.player_of_token)
    return np.array([draws.gauss() / size for size in sizes])[subject.player_of_token]
