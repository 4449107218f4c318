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
        inputs = zip(batch.lengths, batch.answer_places, strict=True)
        by_input = [window_places(length, answer, max_tokens) for length, answer in inputs]
        windows = [places for of_input in by_input for places in of_input]
        counts, lengths = np.array(list(map(len, by_input))), np.array(list(map(len, windows)))
        mask, is_window, device = padding_mask(lengths), padding_mask(counts), batch.ids.device
        places = np.zeros(mask.shape, dtype=np.int64)
        places[mask] = np.concatenate(windows)
        self._places = to_device(places, device)
        self._owners = to_device(np.repeat(np.arange(len(counts)), counts)[:, None], device)
        self._of_input = to_device(is_window.cumsum().reshape(is_window.shape) - 1, device)
        self._is_padding = to_device(~is_window, device)
        self.batch = Batch(self.cut(batch.ids), self.cut(batch.type_ids), to_device(mask, device), lengths, [])

    def cut(self, tokens: torch.Tensor) -> torch.Tensor:
        return tokens[self._owners, self._places]

    def pool(self, logits: torch.Tensor, log_odds: torch.Tensor) -> torch.Tensor:
        """A smooth maximum: what earns the marks may stand in any one window, and the others need not repeat it."""
        weights = log_odds[self._of_input].masked_fill(self._is_padding, float("-inf")).softmax(1)
        return (weights[..., None] * logits[self._of_input]).sum(1)


def window_places(length: int, answer: slice, max_tokens: int) -> list[np.ndarray]:
    """For each window of an input, the places of its tokens."""
    if length <= max_tokens:
        return [np.arange(length)]
    tokens = answer.stop - answer.start
    room = max_tokens - (length - tokens)
    starts = answer.start + np.linspace(0, tokens - room, count_windows(tokens, room)).round().astype(int)
    return [np.r_[: answer.start, start : start + room, answer.stop : length] for start in starts]
