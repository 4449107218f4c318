"""SHAP: Shapley values of an answer's words, by Kernel SHAP."""

import warnings
from collections.abc import Callable, Generator, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
import shap

from asag.attribution.game import Game, Solution, play
from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject, baseline_id
from asag.grader.interface import ScoringGrader

# All chosen on training answers. Sampled coalitions repay their cost from six a player.
_SAMPLED_COALITIONS_EACH = 6
_FEWEST_COALITIONS, _MOST_COALITIONS = 14, 60
_COALITIONS_FOR_A_FIRST_PHRASE, _PIECES_OF_A_PHRASE = 5, 5
_MOST_UNEXPLAINED, _COALITIONS_OF_A_SECOND_TRY = 0.75, 66


def explain(grader: ScoringGrader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    def solve(game: Game) -> Solution:
        budget = settings.coalitions or min(max(2 * game.players, _FEWEST_COALITIONS), _MOST_COALITIONS)
        if budget >= min(_SAMPLED_COALITIONS_EACH * game.players, 2**game.players - 2):
            return (yield from kernel_values(game, budget, settings.seed))
        values, unexplained = yield from paired_values(game, budget)
        values += unexplained / game.players
        # Much is left over where words act in threes or more, as when any two of four terms earn the mark.
        is_poor = abs(unexplained) > _MOST_UNEXPLAINED * np.abs(values).sum()
        is_short = _SAMPLED_COALITIONS_EACH * game.players <= _COALITIONS_OF_A_SECOND_TRY
        if is_poor and is_short and not settings.coalitions:
            return (yield from kernel_values(game, _COALITIONS_OF_A_SECOND_TRY, settings.seed))
        return values

    games = [Game(subject, subject.player_of_token) for subject in subjects]
    return play(grader, games, solve, baseline_id(grader, settings))


def kernel_values(game: Game, coalitions: int, seed: int) -> Solution:
    """Kernel SHAP through shap, which is exact once `coalitions` covers them all."""
    asked = _kernel_coalitions(game.players, coalitions, seed)
    worth = dict(zip(map(bytes, asked), (yield asked), strict=True))
    return _run_shap(lambda rows: np.array([worth[bytes(row)] for row in rows > 0]), game.players, coalitions, seed)


def paired_values(game: Game, coalitions: int) -> Generator[np.ndarray, np.ndarray, tuple[np.ndarray, float]]:
    """Kernel SHAP on the coalitions that it weighs most: each player alone, and all but that player.

    Its regression then has a closed form, which is exact if players act singly or in pairs. Where the budget cannot
    pay for every player, phrases play first, and those that matter most are cut smaller while it lasts.
    Returns the values, and the part of the output that they leave unexplained.
    """
    (empty,) = yield np.zeros((1, game.players))
    total, values = game.subject.output - empty, np.zeros(game.players)
    sentence_starts = np.flatnonzero(np.diff(game.subject.sentence_of_token[game.first_tokens])) + 1
    count = game.players if coalitions >= 2 * game.players else max(2, coalitions // _COALITIONS_FOR_A_FIRST_PHRASE)
    phrase = range(game.players)
    uncut: dict[range, float] = {}
    while count > 1:
        pieces = _cut(phrase, count, sentence_starts)
        coalitions -= 2 * len(pieces)
        for piece, gain in zip(pieces, (yield from _gains(game, pieces, total)), strict=True):
            values[piece] = gain / len(piece)
            if len(piece) > 1:
                uncut[piece] = abs(gain)
        if not uncut:
            break
        phrase = max(uncut, key=uncut.__getitem__)
        del uncut[phrase]
        count = min(len(phrase), _PIECES_OF_A_PHRASE, coalitions // 2)
    return values, total - values.sum()


def _gains(game: Game, phrases: Sequence[range], total: float) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
    """The mean of what each phrase adds to nothing, and of what it adds to the rest of the answer."""
    members = np.zeros((len(phrases), game.players), dtype=bool)
    for row, phrase in zip(members, phrases, strict=True):
        row[phrase] = True
    alone, without = np.split((yield np.concatenate([members, ~members])), 2)
    return (total + alone - without) / 2


def _cut(phrase: range, count: int, sentence_starts: np.ndarray) -> list[range]:
    """Into even pieces, but that a cut moves to the start of a sentence if one is within half a piece."""
    size, cuts = len(phrase) / count, []
    for even in phrase.start + size * np.arange(1, count):
        near = sentence_starts[np.abs(sentence_starts - even) < size / 2]
        cuts.append(int(near[np.abs(near - even).argmin()]) if len(near) else round(even))
    return [range(start, end) for start, end in pairwise(sorted({phrase.start, *cuts, phrase.stop}))]


@lru_cache(maxsize=256)
def _kernel_coalitions(players: int, coalitions: int, seed: int) -> np.ndarray:
    """What shap asks does not depend on what it is told, so a dry run lists it, to be batched with other answers."""
    asked = []

    def note(rows: np.ndarray) -> np.ndarray:
        asked.append(rows > 0)
        return np.zeros(len(rows))

    _run_shap(note, players, coalitions, seed)
    return np.concatenate(asked)


def _run_shap(worth: Callable[[np.ndarray], np.ndarray], players: int, coalitions: int, seed: int) -> np.ndarray:
    # shap draws from NumPy's global generator.
    state = np.random.get_state()
    np.random.seed(seed % 2**32)
    try:
        with warnings.catch_warnings(action="ignore"):
            explainer = shap.KernelExplainer(worth, np.zeros((1, players)))
            return explainer.shap_values(np.ones(players), nsamples=coalitions, l1_reg=False, silent=True)
    finally:
        np.random.set_state(state)
