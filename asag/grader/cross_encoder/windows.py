"""An answer past the model's length is read in overlapping windows, each beside the whole context.

The windows are cut from the embeddings, inside the network, so every explainer sees one function of the whole answer.
"""

import numpy as np
import torch

from asag.grader.batching import Batch, padding_mask
from asag.grader.cross_encoder.encoding import count_windows
from asag.grader.hardware import to_device


class Windows:
    """`batch` has a row for each window of the batch that was given."""

    def __init__(self, batch: Batch, max_tokens: int) -> None:
        starts, stops = batch.answer_places.T
        rooms, counts = _rooms_and_counts(batch.lengths, stops - starts, max_tokens)
        is_window, device = padding_mask(counts), batch.ids.device
        owners, numbers = np.nonzero(is_window)
        # The windows of an answer are spread evenly from its start to its end.
        spare, lengths = (stops - starts - rooms)[owners, None], np.minimum(batch.lengths, max_tokens)[owners]
        shifts = (numbers[:, None] * (spare / np.maximum(counts - 1, 1)[owners, None])).round().astype(np.int64)
        mask, places = padding_mask(lengths), np.arange(lengths.max())
        past_start, past_room = (places >= edge[owners, None] for edge in (starts, starts + rooms))
        places = mask * (places + np.where(past_room, spare, past_start * shifts))
        self._places = to_device(places, device)
        self._owners = to_device(owners[:, None], device)
        self._of_input = to_device(is_window.cumsum().reshape(is_window.shape) - 1, device)
        self._is_padding = to_device(~is_window, device)
        answers = np.column_stack([starts, starts + rooms])[owners]
        self.batch = Batch(self.cut(batch.ids), self.cut(batch.type_ids), to_device(mask, device), lengths, answers)

    def cut(self, tokens: torch.Tensor) -> torch.Tensor:
        return tokens[self._owners, self._places]

    def pool(self, logits: torch.Tensor, log_odds: torch.Tensor) -> torch.Tensor:
        """A smooth maximum: what earns the marks may stand in any one window, and the others need not repeat it."""
        weights = log_odds[self._of_input].masked_fill(self._is_padding, float("-inf")).softmax(1)
        return (weights[..., None] * logits[self._of_input]).sum(1)


def tokens_read(lengths: np.ndarray, answer_sizes: np.ndarray, max_tokens: int) -> np.ndarray:
    """Each window holds the context again."""
    _, counts = _rooms_and_counts(lengths, answer_sizes, max_tokens)
    return np.minimum(lengths, max_tokens) * counts


def _rooms_and_counts(lengths: np.ndarray, answer_sizes: np.ndarray, max_tokens: int) -> tuple[np.ndarray, np.ndarray]:
    """For each input, how many of its answer's tokens a window holds, and how many windows it takes."""
    rooms = answer_sizes - np.maximum(lengths - max_tokens, 0)
    return rooms, count_windows(answer_sizes, np.maximum(rooms, 1))
