"""How a model understood an answer, and the fitted head that turns that into a grade."""

from typing import Any

import numpy as np
import torch

from asag.grader.batching import Batch
from asag.grader.hardware import to_device


def mean_states(batch: Batch, hidden: torch.Tensor) -> torch.Tensor:
    """The mean state of the answer's tokens, and then that of the context's.

    They are taken below the last layer. There they tell more of a new exam than the state under the model's head does.
    """
    starts, stops = batch.answer_places.T
    edges = to_device(np.column_stack([starts, stops + 1, stops, batch.lengths - 1])[..., None], hidden.device)
    places = torch.arange(hidden.shape[1], device=hidden.device)
    sides = ((places >= edges[:, :2]) & (places < edges[:, 2:])).float()
    return (sides @ hidden.float() / sides.sum(2, keepdim=True).clamp(min=1)).flatten(1)


class FittedHead(torch.nn.Module):
    """A logistic regression on the states."""

    def __init__(self, fitted: dict[str, Any], device: torch.device) -> None:
        super().__init__()
        self.weights, self.bias = (
            torch.nn.Parameter(torch.tensor(fitted[name], dtype=torch.float32, device=device), requires_grad=False)
            for name in ("weights", "bias")
        )

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        return self.by_class((states * self.weights).sum(1) + self.bias)

    @staticmethod
    def by_class(log_odds: torch.Tensor) -> torch.Tensor:
        """The logits of `incorrect` and `correct`."""
        return torch.column_stack([-log_odds, log_odds]) / 2
