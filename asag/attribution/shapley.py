"""SHAP: Shapley values of an answer's words, estimated by shap."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import shap

from asag.attribution.game import Game
from asag.attribution.settings import ExplainSettings
from asag.attribution.subject import Attribution, Subject, baseline_id
from asag.grader.interface import ScoringGrader

# All chosen on dev answers. Kernel SHAP comes nearer the exact values than a tree does, given six coalitions a player.
# Where that is too dear, a tree is the more faithful, at three.
_KERNEL_COALITIONS_EACH, _TREE_COALITIONS_EACH = 6, 3
_FEWEST_COALITIONS, _MOST_COALITIONS = 66, 160
_TREE_BATCH = 16


def explain(grader: ScoringGrader, subjects: Sequence[Subject], settings: ExplainSettings) -> list[Attribution]:
    attributions = []
    for subject in subjects:
        game = Game(grader, subject, subject.player_of_token, baseline_id(grader, settings))
        usual = min(max(_TREE_COALITIONS_EACH * game.players, _FEWEST_COALITIONS), _MOST_COALITIONS)
        budget = settings.coalitions or usual
        if budget >= min(_KERNEL_COALITIONS_EACH * game.players, 2**game.players - 2):
            values = kernel_values(game, budget, settings.seed)
        else:
            values = tree_values(game, subject.sentence_of_token[game.first_tokens], budget, settings.seed)
        attributions.append(game.attribution(values))
    return attributions


def kernel_values(game: Game, coalitions: int, seed: int) -> np.ndarray:
    """Kernel SHAP, which is exact once `coalitions` covers them all."""
    explainer = shap.KernelExplainer(game, np.zeros((1, game.players)))
    with _seeded(seed), warnings.catch_warnings(action="ignore"):
        return explainer.shap_values(np.ones(game.players), nsamples=coalitions, l1_reg=False, silent=True)


def tree_values(game: Game, sentence_of_player: np.ndarray, coalitions: int, seed: int) -> np.ndarray:
    """Splits the credit down a tree of sentences and their words, opening first the branches that matter most.

    Owen values would weigh each branch in every context of the branches above it. The two extremes, with the rest of
    the answer masked and with it present, are as faithful on dev answers at a third of the cost.
    """
    explainer = shap.PartitionExplainer(game, _TreeMasker(sentence_of_player))
    split = partial(
        explainer, np.ones((1, game.players)), max_evals=coalitions // 2, batch_size=_TREE_BATCH, silent=True
    )
    with _seeded(seed):
        return np.mean([split(fixed_context=context).values[0] for context in (0, 1)], axis=0)


class _TreeMasker(shap.maskers.Masker):
    """Hands coalitions to the game as they are. `clustering` is the tree, in SciPy's linkage form."""

    def __init__(self, sentence_of_player: np.ndarray) -> None:
        self.shape = (1, len(sentence_of_player))
        self._breaks = np.flatnonzero(np.diff(sentence_of_player)) + 1
        self._merges: list[tuple[int, int, int, int]] = []
        self._branch(0, len(sentence_of_player))
        self.clustering = np.array(self._merges, dtype=float)

    def __call__(self, mask: np.ndarray, players: np.ndarray) -> tuple[np.ndarray]:
        return (mask[None].copy(),)

    def _branch(self, start: int, end: int) -> int:
        if end - start == 1:
            return start
        middle = (start + end) // 2
        inside = self._breaks[(start < self._breaks) & (self._breaks < end)]
        cut = int(min(inside, key=lambda place: abs(place - middle), default=middle))
        self._merges.append((self._branch(start, cut), self._branch(cut, end), end - start, end - start))
        return self.shape[1] + len(self._merges) - 1


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """shap draws from NumPy's global generator."""
    state = np.random.get_state()
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        np.random.set_state(state)
