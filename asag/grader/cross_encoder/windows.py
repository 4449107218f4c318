"""Inputs that take several passes: a long answer is read in overlapping windows, and a long context in parts.

Both are cut from the embeddings, inside the network, so every explainer sees one function of the whole answer.
"""

import numpy as np
import torch

from asag.grader.batching import Batch, padding_mask
from asag.grader.cross_encoder.encoding import count_windows
from asag.grader.hardware import to_device
from asag.grader.token_inputs import TokenInputs


class _Cuts:
    """`batch` has a row for each cut of the batch that was given.

    `is_cut` has a row for each input. A cut takes `lengths` tokens, each from `skipped` places further on in its input.
    """

    def __init__(
        self, batch: Batch, is_cut: np.ndarray, lengths: np.ndarray, skipped: np.ndarray, answer_places: np.ndarray
    ) -> None:
        mask, device = padding_mask(lengths), batch.ids.device
        self._places = to_device(mask * (np.arange(lengths.max()) + skipped), device)
        self._owners = to_device(np.nonzero(is_cut)[0][:, None], device)
        self._of_input = to_device(is_cut.cumsum().reshape(is_cut.shape) - 1, device)
        self._is_padding = to_device(~is_cut, device)
        ids, type_ids = self.cut(batch.ids), self.cut(batch.type_ids)
        self.batch = Batch(ids, type_ids, to_device(mask, device), lengths, answer_places)

    def cut(self, tokens: torch.Tensor) -> torch.Tensor:
        return tokens[self._owners, self._places]

    def pool(self, outputs: torch.Tensor, log_weights: torch.Tensor) -> torch.Tensor:
        """A weighted mean over each input's cuts."""
        weights = log_weights[self._of_input].masked_fill(self._is_padding, float("-inf")).softmax(1)
        return (weights[..., None] * outputs[self._of_input]).sum(1)


class Windows(_Cuts):
    """Each stands beside the whole context.

    Pooled by their log-odds, they give a smooth maximum: what earns the marks may stand in any one window.
    """

    def __init__(self, batch: Batch, max_tokens: int) -> None:
        starts, stops = batch.answer_places.T
        rooms, counts = _rooms_and_counts(batch.lengths, stops - starts, max_tokens)
        owners, numbers = np.nonzero(is_window := padding_mask(counts))
        # The windows of an answer are spread evenly from its start to its end.
        spare, lengths = (stops - starts - rooms)[owners, None], np.minimum(batch.lengths, max_tokens)[owners]
        shifts = (numbers[:, None] * (spare / np.maximum(counts - 1, 1)[owners, None])).round().astype(np.int64)
        answers = np.column_stack([starts, starts + rooms])[owners]
        past_start, past_room = (np.arange(lengths.max()) >= edge[:, None] for edge in answers.T)
        super().__init__(batch, is_window, lengths, np.where(past_room, spare, past_start * shifts), answers)
        if batch.part_sizes is not None:
            self.batch = self.batch._replace(part_sizes=batch.part_sizes[owners])


class Parts(_Cuts):
    """Each stands beside the whole answer, and each counts the same."""

    def __init__(self, batch: Batch, sizes: np.ndarray) -> None:
        owners, _ = np.nonzero(is_part := sizes > 0)
        boundaries = (batch.lengths - sizes.sum(1))[owners]
        lengths, earlier = boundaries + sizes[is_part], (sizes.cumsum(1) - sizes)[is_part]
        in_context = np.arange(lengths.max()) >= boundaries[:, None]
        super().__init__(batch, is_part, lengths, in_context * earlier[:, None], batch.answer_places[owners])
        self.are_several = (~self._is_padding).sum(1) > 1

    def mean(self, outputs: torch.Tensor) -> torch.Tensor:
        return self.pool(outputs, outputs.new_zeros(len(outputs)))


def tokens_read(inputs: TokenInputs, max_tokens: int) -> np.ndarray:
    """Each window holds the context again, and each part the answer."""
    _, windows = _rooms_and_counts(inputs.lengths, inputs.answer_sizes, max_tokens)
    tokens = np.minimum(inputs.lengths, max_tokens)
    if (sizes := inputs.part_sizes) is not None:
        tokens = tokens + (np.count_nonzero(sizes, axis=1) - 1) * (tokens - sizes.sum(1))
    return tokens * windows


def _rooms_and_counts(lengths: np.ndarray, answer_sizes: np.ndarray, max_tokens: int) -> tuple[np.ndarray, np.ndarray]:
    """For each input, how many of its answer's tokens a window holds, and how many windows it takes."""
    rooms = answer_sizes - np.maximum(lengths - max_tokens, 0)
    return rooms, count_windows(answer_sizes, np.maximum(rooms, 1))
