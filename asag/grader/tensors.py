"""The two ends of any grader that runs on torch: ids to embeddings, and logits to the explained quantity."""

from typing import Any

import torch

from asag.grader.interface import ZERO_ID


def embed(model: Any, ids: torch.Tensor) -> torch.Tensor:
    return model.get_input_embeddings()(ids.clamp(min=0)).masked_fill_((ids == ZERO_ID)[..., None], 0)


def credit_log_odds(logits: torch.Tensor, credits: torch.Tensor) -> torch.Tensor:
    """The log-odds of the expected credit. `credits` holds each class's."""
    return (logits + credits.log()).logsumexp(1) - (logits + (1 - credits).log()).logsumexp(1)
