"""Answers as cooperative games: a coalition's worth is the model's output with the other players hidden."""

import numpy as np
import torch

from asag.attribution.aggregation import sums_by
from asag.attribution.subject import NO_UNIT
from asag.attribution.subjects import Attributions, Subjects


class Games:
    """One game for each answer. Its players are the runs of tokens that have one value in the column `groups`."""

    def __init__(self, subjects: Subjects, groups: str, mask_id: int | None) -> None:
        self.subjects, self.mask_id = subjects, mask_id
        group = subjects.padded(groups)
        player = np.where(group == NO_UNIT, NO_UNIT, (np.diff(group, prepend=group[:, :1]) != 0).cumsum(1))
        self.players = player.max(1) + 1
        self.player_of_token = subjects.tensor(player)
        self.is_player = subjects.tensor(np.arange(self.players.max()) < self.players[:, None])
        self.empty = subjects.outputs_without_answer(mask_id)

    def worth(self, coalitions: torch.Tensor, starts: np.ndarray, stops: np.ndarray) -> torch.Tensor:
        """`coalitions` is [answers, coalitions, players]. Those from an answer's start to its stop are scored.

        The others get 0. The coalitions of all the answers share their batches.
        """
        places = np.arange(coalitions.shape[1])
        owners, numbers = np.nonzero((starts[:, None] <= places) & (places < stops[:, None]))
        asked = tuple(self.subjects.tensor(np.stack([owners, numbers])))
        keep = coalitions[asked].gather(1, self.player_of_token.clamp(min=0)[asked[0]])
        outputs = self.subjects.outputs_with(owners, keep, self.mask_id)
        return outputs.new_zeros(coalitions.shape[:2]).index_put_(asked, outputs)

    def attributions(self, values: torch.Tensor, evaluations: np.ndarray, error: torch.Tensor | float) -> Attributions:
        """Shares each player's value evenly among its tokens."""
        sizes = sums_by(self.player_of_token, self.subjects.is_token.double(), values.shape[1])
        scores = (values / sizes.clamp(min=1)).gather(1, self.player_of_token.clamp(min=0))
        return Attributions(self.subjects, scores, self.empty, evaluations, error)
